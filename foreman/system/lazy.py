"""Heavy third-party libraries, imported on first use, since every command pays for its imports.

Reading any attribute imports the library. So a module that uses these must not read one at its top
level or in a default argument, and needs `from __future__ import annotations` to name their types.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class LazyModule:
    """Stand in for a module until one of its attributes is read.

    importlib's own LazyLoader is not thread-safe before Python 3.12.3, and a batch uses threads.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import pexpect as pexpect
    import psutil as psutil
    import pyte as pyte
else:
    pexpect = LazyModule("pexpect")
    psutil = LazyModule("psutil")
    pyte = LazyModule("pyte")
