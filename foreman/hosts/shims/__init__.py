"""Drop-in commands with the flags, output and exit codes of other agy wrappers."""

from collections.abc import Callable
from importlib import import_module

from foreman.errors import ForemanError
from foreman.text import say
from foreman.waiting import CancelToken

Signals = Callable[[], CancelToken]

# Each command's function, and its exit status for a usage error.
SHIMS = {
    "agy-delegate": ("delegate.main", 1),
    "agy-job": ("job.main", 1),
    "agy-trace": ("inspection.trace", 1),
    "agy-doctor": ("inspection.doctor", 1),
    "agy-bridge": ("bridge.bridge", 2),
    "gemini": ("bridge.gemini", 2),
}


def run_shim(name: str, arguments: list[str], signals: Signals) -> int:
    place, usage_status = SHIMS[name]
    module, function = place.split(".")
    try:
        return int(getattr(import_module(f"{__name__}.{module}"), function)(arguments, signals))
    except ForemanError as error:
        say(f"{name}: ERROR: {error}")
        return usage_status
