"""Kill a call of the library with SIGKILL, at a chosen git command or in the middle of one."""

import os
import signal
import threading
import traceback
from pathlib import Path

from foreman.git.command import Git
from support.helpers import git, write

# Stands in for a full disk, a failing download or a power cut while git writes a file.
_SMUDGE = """#!/bin/sh
trap={trap}
[ -s "$trap" ] || exec cat
read -r action victim < "$trap"
[ "$action" = keep-failing ] || : > "$trap"
[ "$action" = kill ] && kill -9 "$victim" "$PPID"
exit 1
"""


class FragileFiles:
    """Gives the files named `fragile*` of the repository here a smudge filter that can fail."""

    def __init__(self, folder):
        self._trap = Path(folder, "trap")
        script = write(Path(folder, "smudge"), _SMUDGE.format(trap=self._trap))
        script.chmod(0o755)
        git("config", "filter.fragile.smudge", script)
        git("config", "filter.fragile.clean", "cat")
        git("config", "filter.fragile.required", "true")
        write(".git/info/attributes", "fragile* filter=fragile\n")

    def keep_failing(self):
        write(self._trap, "keep-failing\n")

    def kill_git_and_this_process(self):
        write(self._trap, f"kill {os.getpid()}\n")

    def work_again(self):
        write(self._trap, "")


def is_killed(call):
    """Make a call in a process of its own, and return whether SIGKILL ended that."""
    pid = os.fork()
    if pid == 0:
        status = 0
        try:
            call()
        except BaseException:
            traceback.print_exc()
            status = 1
        os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def die_at_git(moment=None, after=None):
    """Arrange this process's death: after a subcommand, or at a moment counted from zero.

    Each git command has two moments, one before it and one after it.
    """
    execute = Git._execute
    moments = iter(range(10**9))

    def reach_a_moment():
        if threading.current_thread() is threading.main_thread() and next(moments) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def execute_or_die(self, arguments, *others, **options):
        reach_a_moment()
        process = execute(self, arguments, *others, **options)
        if after in arguments:
            os.kill(os.getpid(), signal.SIGKILL)
        reach_a_moment()
        return process

    Git._execute = execute_or_die


def kill_after(subcommand, call, *arguments, **options):
    """Make a call that dies once that git command has run."""

    def doomed():
        die_at_git(after=subcommand)
        call(*arguments, **options)

    assert is_killed(doomed)
