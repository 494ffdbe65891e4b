"""The command line: parse, call the library, print. Only this package handles signals.

`app` has the table of commands, and loads the one module that defines the command which was typed.
`options` has the flags that commands share. `output`, `progress`, `tables` and `board` print, and
`console` looks after the streams, the signals and the exit status. `supervisor` is the program
that detached work runs in.
"""

import gc
import sys


def main() -> None:
    """Start the program that the arguments ask for. Each loads only what it needs."""
    # Nearly all that start-up allocates lives until the end, so collecting early finds nothing.
    gc.set_threshold(100_000)
    from foreman.cli import console

    arguments = sys.argv[1:]
    # These two are not for people, and skip click.
    if arguments == ["supervise"]:
        from foreman.cli import supervisor

        supervisor.main()
    if arguments[:1] == ["shim"]:
        from foreman.hosts.shims import run_shim

        name, *rest = arguments[1:]
        console.run_to_exit(lambda: run_shim(name, rest, console.cancel_on_signals))
    from foreman.cli.app import invoke

    console.run_to_exit(lambda: invoke(arguments))
