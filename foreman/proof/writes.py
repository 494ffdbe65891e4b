"""The writes that a transcript shows."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from foreman.agy import transcripts
from foreman.antigravity_native import shell
from foreman.antigravity_native.steps import Step
from foreman.errors import ForemanError
from foreman.system import paths

_REFUSAL = re.compile(r"Read-only file system|Operation not permitted|Permission denied")
# The sandbox hides most folders, and the rest of the line then runs where it was.
_NO_SUCH_FOLDER = re.compile(r"can't cd to|cannot change to|\bcd:.*[Nn]o such file")


def writes_in(conversation: str, after_step: int, cwd: str, since: float) -> Iterator[str]:
    """Yield each resolved path that was written after a step. The turn began at `since`."""
    with suppress(ForemanError):  # a subagent may have left no transcript
        for call, result in transcripts.answered_calls(transcripts.transcript_path(conversation)):
            if result.index <= after_step or result.status == "ERROR":
                continue
            if path := call.written_path:
                yield os.path.realpath(os.path.join(cwd, path))
            elif call.command:
                folder = os.path.join(cwd, call.argument("Cwd") or "")
                targets = _expanded(shell.written_by(call.command, folder))
                yield from (_resolved(one) for one in targets if _happened(one, result, since))


def _expanded(targets: list[shell.Target]) -> Iterator[shell.Target]:
    """Expand patterns. What a pattern removed is gone, so that one stands for its files."""
    for target in targets:
        if target.effect == "write" and not os.path.lexists(target.path):
            yield from map(shell.Target, sorted(glob.glob(target.path)))
        else:
            yield target


def _resolved(target: shell.Target) -> str:
    if target.effect == "remove":  # that takes a link, and not what it points to
        folder, name = os.path.split(target.path)
        return os.path.join(os.path.realpath(folder), name)
    return os.path.realpath(target.path)


def _happened(target: shell.Target, result: Step, since: float) -> bool:
    """A command's words show only an intent, so its output and the disk must bear that out."""
    refusals = [line for line in result.content.split("\n") if _REFUSAL.search(line)]
    if _NO_SUCH_FOLDER.search(result.content):
        return False
    if target.effect == "git":
        top = paths.checkout_of(target.path)
        if refusals or not top:
            return False
        git_folder = os.path.join(top, ".git")
        if os.path.isfile(git_folder):  # it only points to the folder that would show a change
            return not result.exit_code
        git_failed = result.exit_code and "fatal: " in result.content
        return not git_failed and _changed(git_folder, since)
    if any(os.path.basename(target.path) in line for line in refusals):
        return False
    if target.effect == "remove":
        return not os.path.lexists(target.path) and _changed(os.path.dirname(target.path), since)
    if os.path.isdir(target.path) and not _changed(target.path, since):
        # A copy into a folder may have replaced one of its files.
        with suppress(OSError), os.scandir(target.path) as entries:
            return any(_changed(entry.path, since) for entry in entries)
    return _changed(target.path, since)


def _changed(path: str, since: float) -> bool:
    try:
        return os.stat(path).st_ctime >= since
    except OSError:
        return False
