"""Drop-in commands with the flags, output and exit codes of other agy wrappers.

`install shims` writes a small script for each name in SHIMS. The script calls `run_shim`, which
imports only that command's module. A command takes its arguments and a `Signals`, and returns its
exit status. These modules are shared:

- `grammar` parses a command line by a table of flags.
- `exits` maps our exit statuses to those of the original commands.
- `plugin_options` reads the settings of the Claude Code plugin.

A drop-in that asks a question calls the library as `foreman.ask`, so that it loads no job code.
"""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from foreman.hosts.shims import exits
from foreman.system import logs
from foreman.system.text import say
from foreman.system.waiting import CancelToken

# Installs the signal handlers, and returns the token that they cancel. A command calls it only
# after it has read stdin, so that Ctrl-C still interrupts the reading.
Signals = Callable[[], CancelToken]


class Shim(NamedTuple):
    """Where a drop-in's code is, and how it reports an error."""

    module: str
    function: str = "main"
    usage_status: int = 1
    prefixes_errors: bool = True  # whether its errors start with its name
    exit_table: exits.ExitTable | None = None  # for errors that are not all usage errors


SHIMS = {
    "agy-delegate": Shim("delegate"),
    "agy-job": Shim("job"),
    "agy-trace": Shim("trace"),
    "agy-doctor": Shim("doctor"),
    "agy-handoff": Shim("handoff"),
    "agy-cost-compare": Shim("costs", "compare"),
    "measure-session": Shim("costs", "measure_session"),
    "agy-media": Shim("digests", "digest_media", exit_table=exits.MEDIA),
    "cloud-debug": Shim("digests", "digest_logs", exit_table=exits.CLOUD_DEBUG),
    "agy-migrate": Shim("migrate", exit_table=exits.MIGRATE),
    "agy-bridge": Shim("bridge", usage_status=2, prefixes_errors=False),
    "gemini": Shim("gemini", usage_status=2, prefixes_errors=False),
}


def run_shim(name: str, arguments: list[str], signals: Signals) -> int:
    """Run a drop-in command, and return the exit status that the original would have."""
    shim = SHIMS[name]
    module = import_module(f"{__name__}.{shim.module}")
    main = getattr(module, shim.function)
    try:
        return int(main(arguments, signals))
    except BrokenPipeError:
        raise
    except Exception as exception:
        error = logs.to_error(exception)
        if shim.prefixes_errors:
            say(f"{name}: ERROR: {error}")
        else:
            say(f"ERROR: {error}")
        if shim.exit_table:
            return shim.exit_table.lookup(error.exit_status, error.code).status
        return shim.usage_status
