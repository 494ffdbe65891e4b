"""Input that was piped in beside a prompt."""

import os
import stat
import sys
from contextlib import suppress

from foreman import files
from foreman.errors import usage_error
from foreman.system.text import say
from foreman.system.waiting import ready

# A program that calls us often leaves our stdin open and never writes. A pipeline's writer does.
_FOR_A_CALLER = 0.5
_FOR_A_PIPELINE = 30


def _stdin_mode() -> int:
    with suppress(OSError, ValueError, AttributeError):
        return os.fstat(sys.stdin.fileno()).st_mode
    return stat.S_IFCHR


def read_piped() -> str:
    """Give what was piped in, or nothing if stdin is a terminal or stays silent."""
    if stat.S_ISCHR(_stdin_mode()):
        return ""
    if ready([sys.stdin.fileno()], _FOR_A_CALLER):
        return files.read_stdin()
    if not _has_pipeline_writer():
        say("note: stdin is open and silent, so it was left out; a final - waits for it")
        return ""
    if not ready([sys.stdin.fileno()], _FOR_A_PIPELINE):
        detail = f"The command before the pipe has printed nothing in {_FOR_A_PIPELINE}s."
        raise usage_error(detail, "End the prompt with - to wait for it.")
    return files.read_stdin()


def _has_pipeline_writer() -> bool:
    import psutil

    with suppress(psutil.Error, OSError):
        for other in psutil.Process(os.getppid()).children():
            if other.pid != os.getpid() and _writes_to_us(other.pid, other.create_time()):
                return True
    return False


def _writes_to_us(pid: int, started: float) -> bool:
    if sys.platform != "linux":  # a shell starts a pipeline's commands together
        import psutil

        return abs(psutil.Process().create_time() - started) < 0.5
    with suppress(OSError):
        return os.path.samestat(os.stat(f"/proc/{pid}/fd/1"), os.fstat(sys.stdin.fileno()))
    return False


def data_waits() -> bool:
    """Whether stdin holds unread data. None of it is taken."""
    import fcntl
    import termios

    if stat.S_ISCHR(_stdin_mode()):
        return False
    with suppress(OSError):
        return any(fcntl.ioctl(sys.stdin.fileno(), termios.FIONREAD, b"\0\0\0\0"))
    return False
