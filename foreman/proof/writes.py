"""Finding the paths that a transcript shows as written."""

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

_REFUSAL = r"Read-only file system|Operation not permitted|Permission denied"
# The sandbox hides most folders, and the rest of the line then runs where it was.
_NO_SUCH_FOLDER = r"can't cd to|cannot change to|\bcd:.*[Nn]o such file"


def writes_in(conversation: str, after_step: int, cwd: str, since: float) -> Iterator[str]:
    """Yield each resolved path that was written after a step. The turn began at `since`."""
    with suppress(ForemanError):  # a subagent may have left no transcript
        transcript = transcripts.transcript_path(conversation)
        for call, result in transcripts.answered_calls(transcript):
            if result.index <= after_step or result.status == "ERROR":
                continue
            if call.written_path:
                yield os.path.realpath(os.path.join(cwd, call.written_path))
            elif call.command:
                folder = os.path.join(cwd, call.argument("Cwd") or "")
                yield from _command_writes(call.command, folder, result, since)


def _command_writes(command: str, folder: str, result: Step, since: float) -> Iterator[str]:
    for target in _expand_patterns(shell.written_by(command, folder)):
        if _took_effect(target, result, since):
            yield _resolve(target)


def _expand_patterns(targets: list[shell.Target]) -> Iterator[shell.Target]:
    """Expand each write to a pattern. A removal stays a pattern, since its files are gone."""
    for target in targets:
        if target.effect == "write" and not os.path.lexists(target.path):
            for path in sorted(glob.glob(target.path)):
                yield shell.Target(path)
        else:
            yield target


def _resolve(target: shell.Target) -> str:
    if target.effect == "remove":  # that removes a link, and not what it points to
        folder, name = os.path.split(target.path)
        return os.path.join(os.path.realpath(folder), name)
    return os.path.realpath(target.path)


def _took_effect(target: shell.Target, result: Step, since: float) -> bool:
    """Return whether the output and the disk confirm what the command's text only intends."""
    if re.search(_NO_SUCH_FOLDER, result.content):
        return False
    refusals = [line for line in result.content.split("\n") if re.search(_REFUSAL, line)]
    if target.effect == "git":
        return not refusals and _has_git_written(target.path, result, since)
    name = os.path.basename(target.path)
    if any(name in refusal for refusal in refusals):
        return False
    if target.effect == "remove":
        is_gone = not os.path.lexists(target.path)
        return is_gone and _has_changed(os.path.dirname(target.path), since)
    if _has_changed(target.path, since):
        return True
    # A copy into a folder may have replaced one of its files.
    return os.path.isdir(target.path) and _has_changed_entry(target.path, since)


def _has_git_written(folder: str, result: Step, since: float) -> bool:
    checkout = paths.checkout_of(folder)
    if not checkout:
        return False
    git_folder = os.path.join(checkout, ".git")
    if os.path.isfile(git_folder):  # it only points to the folder that would show a change
        return not result.exit_code
    if result.exit_code and "fatal: " in result.content:
        return False
    return _has_changed(git_folder, since)


def _has_changed_entry(folder: str, since: float) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(_has_changed(entry.path, since) for entry in entries)
    except OSError:
        return False


def _has_changed(path: str, since: float) -> bool:
    try:
        return os.stat(path).st_ctime >= since
    except OSError:
        return False
