"""Trust covers the agent files that the user wrote. A worker's would run outside the sandbox."""

import os
from collections.abc import Sequence

from foreman import files
from foreman.agy import agent_files
from foreman.agy import settings as user_settings
from foreman.agy.agent_files import AgentFile
from foreman.antigravity_native import rules
from foreman.antigravity_native.settings import READING_LEVELS, SavedSettings
from foreman.errors import ForemanError
from foreman.model.turn import TurnRecord
from foreman.system import paths
from foreman.system.text import some_of
from foreman.turns.planning.intent import Intent


def is_trusted(intent: Intent, saved: SavedSettings) -> bool:
    """Whether the user trusts the folder, by --trust or in agy's own settings."""
    if intent.options.trust or user_settings.trusts(saved, intent.cwd):
        return True
    # A follow-up runs in the job's worktree, and the user trusted the folder that it came from.
    return user_settings.trusts(saved, intent.job.folder)


def refuse_untrusted_folders(intent: Intent, saved: SavedSettings) -> None:
    """Refuse a question whose folders hold code. Print mode would not ask before it ran that."""
    if is_trusted(intent, saved) or user_settings.trusts(saved, paths.project_of(intent.cwd)):
        return
    configs = []
    for folder in (intent.cwd, *intent.options.dirs):
        configs += [str(path) for path in agent_files.configs_in(str(folder))]
    if configs:
        named = some_of(list(dict.fromkeys(configs)))
        detail = f"agy would run {named} without asking, outside its sandbox."
        raise ForemanError("trust_required", detail)


def refuse_workers_files(intent: Intent, cwd: str) -> None:
    """Refuse a launch that would load what a worker is known to have written. Nothing is noted."""
    if intent.renews_trust:
        return
    workers_files = [file for file in agent_files.find(cwd) if file.author == "worker"]
    if workers_files:
        raise _untrusted_error(workers_files, intent)


def admit(intent: Intent, cwd: str, unsettled: Sequence[TurnRecord] = ()) -> None:
    """Before a turn, note the agent files that are the user's. Raises if any is not."""
    untrusted = []
    for file in agent_files.find(cwd):
        author = file.author
        if author == "user":
            continue
        if intent.renews_trust:
            file.note_author("user")
        elif author == "worker" or not _is_users(file, intent, unsettled):
            untrusted.append(file)
        else:
            file.note_author("user")
    if untrusted:
        raise _untrusted_error(untrusted, intent)


def note_workers_files(turn: TurnRecord, touched: Sequence[str]) -> None:
    """After a turn, whatever `admit` did not meet before it is the worker's."""
    if not _may_write(turn):
        return
    # `admit` did not look into other folders, so there only what it touched is the worker's.
    for file in [*agent_files.find(turn.cwd), *_agent_files_among(touched)]:
        if file.author is None:
            file.note_author("worker")


def _agent_files_among(touched: Sequence[str]) -> list[AgentFile]:
    by_folder: dict[str, list[str]] = {}
    for path in touched:
        folder = agent_files.owner_of(path)
        if folder:
            by_folder.setdefault(folder, []).append(path)
    found = []
    for folder, touched_there in by_folder.items():
        for file in agent_files.find(folder):
            if rules.covers(touched_there, str(file.path)):
                found.append(file)
    return found


def _may_write(turn: TurnRecord) -> bool:
    only_reads = turn.details.get("level") in READING_LEVELS
    return not only_reads or bool(turn.options.allow)


def _is_users(file: AgentFile, intent: Intent, unsettled: Sequence[TurnRecord]) -> bool:
    """Judge a file that no turn has met yet."""
    if any(_may_be_writing_here(turn, intent) for turn in unsettled):
        return False  # it may have appeared during that turn
    if intent.earlier and intent.job.worktree:
        checkout = intent.job.worktree.repository
    elif intent.after:
        checkout = paths.project_of(intent.cwd)
    else:
        return True
    # The folder holds a worker's changes, so only what the user's checkout has too is theirs.
    users_copy = os.path.realpath(os.path.join(checkout, file.name))
    return files.digest(users_copy) == file.digest


def _may_be_writing_here(turn: TurnRecord, intent: Intent) -> bool:
    """A worker may write anywhere in its checkout, whichever folder of it it was started in."""
    if not turn.sent or not _may_write(turn):
        return False
    return paths.is_within(intent.cwd, paths.project_of(turn.cwd))


def _untrusted_error(untrusted: Sequence[AgentFile], intent: Intent) -> ForemanError:
    named = some_of([str(file.path) for file in untrusted])
    detail = f"A worker wrote {named}, which agy would run outside its sandbox."
    advice = "Read it. If you trust it, run `agy-foreman project --trust` in the project."
    if intent.earlier:
        advice = "Read it. If you trust it, follow up with --trust."
    return ForemanError("trust_required", detail, advice)
