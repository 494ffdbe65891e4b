"""The process's edges: its streams, its signals and its exit status."""

import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from foreman.errors import EXIT_CANCELLED

if TYPE_CHECKING:
    from foreman.system.waiting import CancelToken


def cancel_on_signals() -> "CancelToken":
    """Make Ctrl-C, Ctrl-\\, TERM and a hang-up end work in good order. `nohup` is respected."""
    from foreman.system.waiting import CancelToken

    token = CancelToken()
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: token.cancel())
    return token


def run_to_exit(command: Callable[[], int]) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Until a command has a token, Ctrl-\ unwinds as Ctrl-C does, so that its children are ended.
    signal.signal(signal.SIGQUIT, signal.default_int_handler)
    try:
        if sys.stdout is None:
            raise BrokenPipeError
        status = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = EXIT_CANCELLED
    except (OSError, MemoryError) as error:
        closed = isinstance(error, BrokenPipeError)
        from foreman.system.text import say

        say(
            "stdout is closed. `agy-foreman status` keeps any result."
            if closed
            else f"error: {error!r}"
        )
        status = 1
    with suppress(OSError, AttributeError):
        sys.stderr.flush()
    os._exit(status)  # everything is closed by now, and unloading modules would cost 10 ms
