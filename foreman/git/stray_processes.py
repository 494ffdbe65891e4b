"""What an interrupted step leaves of git: a process that goes on alone, or the locks of one."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from foreman.errors import ForemanError
from foreman.system import paths
from foreman.system.lazy import psutil
from foreman.system.waiting import wait_until

_WAIT_SECONDS = 60
_CLOCK_SLACK_SECONDS = 2  # some file systems keep only rough times


def wait_for_our_git(top: str, subcommand: str) -> None:
    """Wait for a git that we started in a checkout. It outlives us if we are killed."""

    def has_ended() -> bool:
        for argv in _git_commands_in(top):
            if argv[1:3] == ["-C", top] and subcommand in argv:
                return False
        return True

    if not wait_until(has_ended, timeout=_WAIT_SECONDS):
        detail = f"The `git {subcommand}` of an interrupted step is still running in {top}."
        raise ForemanError("git_failed", detail, "Wait for it or end it, and try again.")


def remove_stale_locks(top: str, locks: Iterable[Path], since: float) -> None:
    """Remove the locks that were taken after a moment, unless a git runs in the checkout."""
    stale = []
    for lock in locks:
        with suppress(FileNotFoundError):
            if lock.stat().st_mtime >= since - _CLOCK_SLACK_SECONDS:
                stale.append(lock)
    if not stale or _git_commands_in(top):
        return
    for lock in stale:
        lock.unlink(missing_ok=True)


def _git_commands_in(top: str) -> list[list[str]]:
    real_top = os.path.realpath(top)
    commands = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.name() == "git" and paths.is_within(process.cwd(), real_top):
                commands.append(process.cmdline())
    return commands
