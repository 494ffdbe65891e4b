"""Drop-in commands with the flags, output and exit codes of other agy wrappers."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from foreman.errors import as_fault, is_expected
from foreman.text import say
from foreman.waiting import CancelToken

Signals = Callable[[], CancelToken]


class Shim(NamedTuple):
    module: str
    function: str = "main"
    usage_status: int = 1
    signs_errors: bool = True  # whether its errors start with its name


SHIMS = {
    "agy-delegate": Shim("delegate"),
    "agy-job": Shim("job"),
    "agy-trace": Shim("inspection", "trace"),
    "agy-doctor": Shim("inspection", "doctor"),
    "agy-bridge": Shim("bridge", usage_status=2, signs_errors=False),
    "gemini": Shim("gemini", usage_status=2, signs_errors=False),
}


def run_shim(name: str, arguments: list[str], signals: Signals) -> int:
    shim = SHIMS[name]
    main = getattr(import_module(f"{__name__}.{shim.module}"), shim.function)
    try:
        return int(main(arguments, signals))
    except Exception as error:
        if isinstance(error, BrokenPipeError) or not is_expected(error):
            raise
        signature = f"{name}: " if shim.signs_errors else ""
        say(f"{signature}ERROR: {as_fault(error)}")
        return shim.usage_status
