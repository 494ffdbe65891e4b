"""The diagnostic log. Modules use `logging` as usual, and each turn keeps what they said.

A record goes to the file of the turn that its thread works on. An error outside any turn goes to
`errors_path()`, and so does a detached supervisor's stderr. Only the `private` logger may be given
text from the user's work, because bug reports include everything else.
"""

import logging
import os
import re
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from foreman.errors import ForemanError, as_error
from foreman.system import paths

logger = logging.getLogger("foreman")
private = logging.getLogger("foreman.private")

_MAX_ERRORS_BYTES = 1024 * 1024
_MAX_LINE_CHARACTERS = 2000
# A line of ours, or a frame of a traceback that Python itself printed.
_SHAREABLE = r"\S+Z [A-Z]+ (?!foreman\.private:)foreman[\w.]*: .*|  File \".*\", line \d+, in \S+"


class _Destination:
    """The file that a thread's records go to. They wait in memory until there is one."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self.pending: list[str] = []


_destination: ContextVar[_Destination | None] = ContextVar("log destination", default=None)


@contextmanager
def collecting() -> Iterator[None]:
    """Keep what this thread logs, for the turns that it goes on to reserve."""
    token = _destination.set(_Destination())
    try:
        yield
    finally:
        _destination.reset(token)


def write_to(path: Path) -> None:
    """Send what was collected so far, and all that follows, to a turn's log."""
    destination = _destination.get()
    if destination is None:
        return
    destination.path = path
    _append(path, destination.pending)
    destination.pending = []


def errors_path() -> Path:
    return paths.state_dir() / "errors.log"


def open_errors() -> int:
    """Open the log of errors for appending. A full one is put aside first."""
    paths.state_folder()
    path = errors_path()
    with suppress(FileNotFoundError):
        if path.stat().st_size > _MAX_ERRORS_BYTES:
            path.replace(path.with_suffix(".log.1"))
    return _open_for_appending(path)


def _open_for_appending(path: Path) -> int:
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def _append(path: Path | None, lines: list[str]) -> None:
    """Append to a turn's log, or without one to the log of errors."""
    text = "".join(f"{line}\n" for line in lines)
    with suppress(OSError):  # a full disk must not end the work for the sake of its log
        descriptor = _open_for_appending(path) if path else open_errors()
        with open(descriptor, "wb") as stream:
            stream.write(text.encode(errors="replace"))


def _format(record: logging.LogRecord) -> str:
    """Write a record as exactly one line, so that no part of a private one can pose as another."""
    seconds = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created))
    message = "\\n".join(record.getMessage()[:_MAX_LINE_CHARACTERS].splitlines())
    return f"{seconds}.{int(record.msecs):03}Z {record.levelname} {record.name}: {message}"


class _FileHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        line = _format(record)
        destination = _destination.get()
        if destination and destination.path:
            _append(destination.path, [line])
        elif record.levelno >= logging.ERROR:
            _append(None, [line])
        elif destination:
            destination.pending.append(line)


class _Echo(logging.Handler):
    def __init__(self, print_line: Callable[[str], object]) -> None:
        super().__init__()
        self.print_line = print_line

    def emit(self, record: logging.LogRecord) -> None:
        line = _format(record)
        destination = _destination.get()
        if destination and destination.path:  # a batch's turns share the one terminal
            line = f"[{destination.path.parent.name}] {line}"
        self.print_line(line)


def echo_to(print_line: Callable[[str], object]) -> None:
    """Also pass every line to a function, after its turn's id, as `--verbose` does."""
    logger.addHandler(_Echo(print_line))


def is_echoed() -> bool:
    return any(isinstance(handler, _Echo) for handler in logger.handlers)


def echo(line: str) -> None:
    """Show a line that a detached supervisor has logged."""
    for handler in logger.handlers:
        if isinstance(handler, _Echo):
            handler.print_line(line)


def shareable(log: str) -> str:
    """Keep the lines of a log that hold nothing of the user's work."""
    return "".join(f"{line}\n" for line in log.split("\n") if re.fullmatch(_SHAREABLE, line))


def to_error(exception: BaseException) -> ForemanError:
    """Give any exception a code. If it is a bug of ours, log where it happened."""
    error = as_error(exception)
    if error is exception or error.code != "internal_error":
        return error
    logger.error("internal error: %s", type(exception).__name__)
    for frame in traceback.extract_tb(exception.__traceback__):
        logger.error("  at %s:%s in %s", frame.filename, frame.lineno, frame.name)
    private.error("%r", exception)
    return error


logger.setLevel(logging.DEBUG)
logger.addHandler(_FileHandler())
logger.propagate = False  # or any program that configures logging would print every debug line
