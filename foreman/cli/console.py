"""The process's edges: its streams, its signals and its exit status."""

import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from foreman.errors import EXIT_CANCELLED
from foreman.system.text import say
from foreman.system.waiting import CancelToken


def cancel_on_signals() -> CancelToken:
    """Make Ctrl-C, Ctrl-\\, TERM and a hang-up end work in good order. `nohup` is respected."""
    token = CancelToken()
    signals = [signal.SIGINT, signal.SIGQUIT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signals.append(signal.SIGHUP)
    for number in signals:
        signal.signal(number, lambda *_: token.cancel())
    return token


def run_to_exit(command: Callable[[], int]) -> NoReturn:
    """Run a command, and end the process with the status that it returns."""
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
    except BrokenPipeError:
        say("stdout is closed. `agy-foreman status` keeps any result.")
        status = 1
    except (OSError, MemoryError) as error:
        say(f"error: {error!r}")
        status = 1
    with suppress(OSError, AttributeError):
        sys.stderr.flush()
    os._exit(status)  # everything is closed by now, and unloading modules would cost 10 ms
