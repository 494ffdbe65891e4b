"""Importing a heavy third-party library on first use, since every command pays for its imports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any


class LazyModule:
    """Stands for a module until one of its attributes is read.

    importlib's own LazyLoader is not thread-safe before Python 3.12.3, and a batch uses threads.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import psutil as psutil
else:
    psutil = LazyModule("psutil")
