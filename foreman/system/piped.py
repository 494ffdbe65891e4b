"""Input that was piped in beside a prompt."""

import fcntl
import os
import stat
import sys

from foreman import files
from foreman.errors import usage_error
from foreman.system.lazy import psutil
from foreman.system.text import say
from foreman.system.waiting import ready

# A program that calls us often leaves our stdin open and never writes. A pipeline's writer does.
_CALLER_WAIT_SECONDS = 0.5
_PIPELINE_WAIT_SECONDS = 30
_STARTED_TOGETHER_SECONDS = 0.5
_ZERO_C_INT = b"\0\0\0\0"


def read_piped() -> str:
    """Return what was piped in, or nothing if stdin is a terminal or stays silent."""
    if not _is_stdin_redirected():
        return ""
    if ready([sys.stdin.fileno()], _CALLER_WAIT_SECONDS):
        return files.read_stdin()
    if not _has_pipeline_writer():
        say("note: stdin is open and silent, so it was left out; a final - waits for it")
        return ""
    if not ready([sys.stdin.fileno()], _PIPELINE_WAIT_SECONDS):
        detail = f"The command before the pipe has printed nothing in {_PIPELINE_WAIT_SECONDS}s."
        raise usage_error(detail, "End the prompt with - to wait for it.")
    return files.read_stdin()


def has_unread_data() -> bool:
    """Return whether stdin holds unread data, without reading any."""
    import termios  # only `run` needs it

    if not _is_stdin_redirected():
        return False
    try:
        unread_count = fcntl.ioctl(sys.stdin.fileno(), termios.FIONREAD, _ZERO_C_INT)
    except OSError:
        return False
    return unread_count != _ZERO_C_INT


def _is_stdin_redirected() -> bool:
    """Return whether stdin is open, and is not a device such as a terminal or /dev/null."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except (OSError, ValueError, AttributeError):
        return False
    return not stat.S_ISCHR(mode)


def _has_pipeline_writer() -> bool:
    """Return whether another child of our parent writes to our stdin."""
    try:
        for sibling in psutil.Process(os.getppid()).children():
            if sibling.pid != os.getpid() and _writes_to_us(sibling.pid, sibling.create_time()):
                return True
    except (psutil.Error, OSError):
        return False
    return False


def _writes_to_us(pid: int, started: float) -> bool:
    if sys.platform != "linux":
        # There is no /proc to ask, but a shell starts a pipeline's commands together.
        return abs(psutil.Process().create_time() - started) < _STARTED_TOGETHER_SECONDS
    try:
        its_stdout = os.stat(f"/proc/{pid}/fd/1")
        our_stdin = os.fstat(sys.stdin.fileno())
    except OSError:
        return False
    return os.path.samestat(its_stdout, our_stdin)
