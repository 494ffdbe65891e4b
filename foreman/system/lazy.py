"""Heavy third-party libraries, imported on first use, since every command pays for its imports.

Reading any attribute imports the library. So a module that uses these must not read one at its top
level or in a default argument, and needs `from __future__ import annotations` to name their types.
"""

import sys
import threading
from contextlib import suppress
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


def preload(*names: str) -> None:
    """Import libraries on a thread, while the caller waits for other processes."""
    missing = [name for name in names if name not in sys.modules]
    if missing:
        threading.Thread(target=_import_all, args=(missing,), daemon=True).start()


def _import_all(names: list[str]) -> None:
    for name in names:
        with suppress(Exception):  # its first use will raise this again, where it can be reported
            import_module(name)


if TYPE_CHECKING:
    import pexpect as pexpect
    import psutil as psutil
    import pyte as pyte
else:
    pexpect = LazyModule("pexpect")
    psutil = LazyModule("psutil")
    pyte = LazyModule("pyte")
