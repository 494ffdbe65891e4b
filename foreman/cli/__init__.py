"""The command line: parse, call the library, print. Only this package handles signals."""

import gc
import sys


def main() -> None:
    # Nearly all that start-up allocates lives until the end, so collecting early finds nothing.
    gc.set_threshold(100_000)
    from foreman.cli import console

    # Two entries that are not for people, and skip click.
    if sys.argv[1:] == ["supervise"]:
        from foreman.cli import supervisor

        supervisor.main()
    if sys.argv[1:2] == ["shim"]:
        from foreman.hosts.shims import run_shim

        console.run_to_exit(lambda: run_shim(sys.argv[2], sys.argv[3:], console.cancel_on_signals))
    from foreman.cli.app import invoke

    console.run_to_exit(lambda: invoke(sys.argv[1:]))
