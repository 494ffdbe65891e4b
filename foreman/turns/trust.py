"""Trust covers the agent files that the user wrote. A worker's would run outside the sandbox."""

import os
from collections.abc import Sequence

from foreman import files
from foreman.agy import agent_files
from foreman.agy import settings as user_settings
from foreman.agy.agent_files import AgentFile
from foreman.antigravity_native import rules
from foreman.antigravity_native.settings import READING_LEVELS, Saved
from foreman.errors import ForemanError
from foreman.model.turn import TurnRecord
from foreman.system import paths
from foreman.system.text import some_of
from foreman.turns.plan import Intent


def is_trusted(intent: Intent, saved: Saved) -> bool:
    if intent.options.trust:
        return True
    # A follow-up runs in the job's worktree, and the user trusted the folder that it came from.
    return any(user_settings.trusts(saved, folder) for folder in (intent.cwd, intent.job.folder))


def refuse_untrusted_folders(intent: Intent, saved: Saved) -> None:
    """Refuse a question whose folders hold code. Print mode would not ask before it ran that."""
    if is_trusted(intent, saved) or user_settings.trusts(saved, paths.project_of(intent.cwd)):
        return
    folders = [intent.cwd, *map(str, intent.options.dirs)]
    found = dict.fromkeys(str(path) for one in folders for path in agent_files.configs_in(one))
    if found:
        detail = f"agy would run {some_of(list(found))} without asking, outside its sandbox."
        raise ForemanError("trust_required", detail)


def refuse_workers_files(intent: Intent, cwd: str) -> None:
    """Refuse a launch that would load what a worker is known to have written. Nothing is noted."""
    if not intent.renews_trust:
        _refuse([file for file in agent_files.find(cwd) if file.author == "worker"], intent)


def admit(intent: Intent, cwd: str, unsettled: Sequence[TurnRecord] = ()) -> None:
    """Before a turn, note the agent files that are the user's. Raises if any is not."""
    untrusted = []
    for file in agent_files.find(cwd):
        author = file.author
        if author == "user":
            continue
        if intent.renews_trust or (author is None and _is_users(file, intent, cwd, unsettled)):
            file.note_author("user")
        else:
            untrusted.append(file)
    _refuse(untrusted, intent)


def _may_write(turn: TurnRecord) -> bool:
    only_reads = turn.details.get("level") in READING_LEVELS
    return not only_reads or bool(turn.options.allow)


def note_workers_files(turn: TurnRecord, touched: Sequence[str]) -> None:
    """After a turn, whatever `admit` did not meet before it is the worker's."""
    if not _may_write(turn):
        return
    found = agent_files.find(turn.cwd)
    # `admit` did not look into other folders, so there only what it touched is the worker's.
    by_folder: dict[str, list[str]] = {}
    for path in touched:
        if folder := agent_files.owner_of(path):
            by_folder.setdefault(folder, []).append(path)
    for folder, inside in by_folder.items():
        found += [file for file in agent_files.find(folder) if rules.covers(inside, str(file.path))]
    for file in found:
        if file.author is None:
            file.note_author("worker")


def _is_users(file: AgentFile, intent: Intent, cwd: str, unsettled: Sequence[TurnRecord]) -> bool:
    """Judge a file that no turn has met yet."""
    for turn in unsettled:
        works_here = paths.is_within(turn.cwd, cwd) or paths.is_within(turn.cwd, intent.cwd)
        is_same_checkout = paths.project_of(turn.cwd) == paths.project_of(intent.cwd)
        if turn.sent and works_here and is_same_checkout and _may_write(turn):
            return False  # it appeared during that turn
    worktree = intent.job.worktree if intent.earlier else None
    if not (worktree or intent.after):
        return True
    checkout = worktree.repository if worktree else paths.project_of(intent.cwd)
    return files.digest(os.path.realpath(os.path.join(checkout, file.name))) == file.digest


def _refuse(untrusted: Sequence[AgentFile], intent: Intent) -> None:
    if not untrusted:
        return
    named = some_of([str(file.path) for file in untrusted])
    detail = f"A worker wrote {named}, which agy would run outside its sandbox."
    advice = "Read it. If you trust it, run `agy-foreman project --trust` in the project."
    if intent.earlier:
        advice = "Read it. If you trust it, follow up with --trust."
    raise ForemanError("trust_required", detail, advice)
