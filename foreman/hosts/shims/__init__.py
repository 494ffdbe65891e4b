"""Drop-in commands with the flags, output and exit codes of other agy wrappers."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from foreman.errors import as_error, is_expected
from foreman.hosts.shims import exits
from foreman.system.text import say
from foreman.system.waiting import CancelToken

Signals = Callable[[], CancelToken]


class Shim(NamedTuple):
    module: str
    function: str = "main"
    usage_status: int = 1
    signs_errors: bool = True  # whether its errors start with its name
    table: exits.ExitTable | None = None  # for errors that are not all usage errors


SHIMS = {
    "agy-delegate": Shim("delegate"),
    "agy-job": Shim("job"),
    "agy-trace": Shim("inspection", "trace"),
    "agy-doctor": Shim("inspection", "doctor"),
    "agy-handoff": Shim("handoff"),
    "agy-cost-compare": Shim("costs", "compare"),
    "measure-session": Shim("costs", "measure_session"),
    "agy-media": Shim("digests", "media", table=exits.MEDIA),
    "cloud-debug": Shim("digests", "cloud_debug", table=exits.CLOUD_DEBUG),
    "agy-migrate": Shim("migrate", table=exits.MIGRATE),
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
        fault = as_error(error)
        say(f"{signature}ERROR: {fault}")
        if shim.table:
            return shim.table.of(fault.exit_status, fault.code).status
        return shim.usage_status
