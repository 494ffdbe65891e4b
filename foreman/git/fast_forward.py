"""Moving the user's branch and files to a commit, wholly or not at all.

Git leaves the files as they happen to be when it fails halfway, so a journal keeps the old ones.
"""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.errors import ForemanError
from foreman.git import stray_processes
from foreman.git.command import Git, common_dir_of, file_name_for, git_dir_of
from foreman.git.formats import parse_raw_diff
from foreman.git.journal import Journal, Record
from foreman.system import paths
from foreman.system.waiting import poll

# Each flag overrules what a branch's mergeOptions may say.
_FLAGS = ("--ff-only", "--no-squash", "--quiet", "--no-overwrite-ignore", "--no-autostash")
# A file monitor may be a worker's script, and the journal's links change each file's ctime.
_SETTINGS = ("core.fsmonitor=false", "core.trustCtime=false")
_NO_HOOKS = "core.hooksPath=/dev/null"
_FOLDER = "landings"


class Tip(NamedTuple):
    """The branch that the user has checked out, and its last commit."""

    branch: str
    commit: str


def _journal_of(repository: str) -> Journal:
    return Journal(paths.state_path(_FOLDER, file_name_for(repository), "journal"))


def _lock_folder(repository: str) -> Path:
    return paths.state_folder(_FOLDER, file_name_for(repository))


def move(repository: str, tip: Tip, commit: str, *, run_hooks: bool) -> str | None:
    """Fast-forward the checkout. Return git's complaint if it could not, and has been put back.

    Git itself refuses to overwrite anything of the user's.
    """
    settings = list(_SETTINGS)
    if not run_hooks:
        settings.append(_NO_HOOKS)
    journal = _journal_of(repository)
    facts = {"branch": tip.branch, "before": tip.commit, "after": commit}
    with files.Lock(_lock_folder(repository), wait=True):
        journal.begin(repository, Git(repository).changed_entries(tip.commit, commit), facts)
        git = Git(repository, guarded=False, settings=settings)
        try:
            result = git.attempt_with_hooks("merge", *_FLAGS, commit)
        except BaseException:
            _finish_or_undo(journal)
            raise
        if result.succeeded:
            journal.close()
            return None
        if _finish_or_undo(journal):  # it failed only after the branch had moved
            return None
    return result.error_line or f"exit status {result.status}"


def repair(repository: str) -> None:
    """Finish or undo a fast-forward of this checkout that was killed, if there is one."""
    journal = _journal_of(repository)
    for _ in poll(math.inf, longest_pause=0.05):
        if not journal.is_open:
            return
        lock = files.Lock.attempt(_lock_folder(repository))
        if lock:
            with lock:
                if journal.is_open:
                    _finish_or_undo(journal)
            return
        try:  # a merge is under way, and we may be one of its hooks
            if _has_moved(journal.read()):
                return
        except FileNotFoundError:
            return


def repair_all() -> None:
    """Do as `repair` does, for every checkout that is still there."""
    for folder in paths.state_dir().glob(f"{_FOLDER}/*/journal"):
        with suppress(FileNotFoundError):  # its merge has ended
            repository = Journal(folder).read().top
            if os.path.isdir(repository):
                repair(repository)


def _has_moved(record: Record) -> bool:
    branch = f"refs/heads/{record.facts['branch']}"
    return Git(record.top).is_ancestor(record.facts["after"], of=branch)


def _finish_or_undo(journal: Journal) -> bool:
    """Close the journal, after putting the files back unless the branch moved. Return if it did."""
    record = journal.read()
    if not _has_moved(record):
        stray_processes.wait_for_our_git(record.top, "merge")
    stray_processes.remove_stale_locks(record.top, _locks_of(record), since=journal.begun_at)
    has_moved = _has_moved(record)
    if not has_moved:
        try:
            _undo(journal, record)
        except (OSError, ForemanError) as error:
            reason = error.detail if isinstance(error, ForemanError) else f"{error.strerror}."
            detail = f"A merge stopped halfway in {record.top}, and can't be undone yet: {reason}"
            advice = "Commit nothing there. Fix that, and run `agy-foreman recover`."
            raise ForemanError("git_failed", detail, advice) from None
    journal.close()
    return has_moved


def _locks_of(record: Record) -> list[Path]:
    git_dir = git_dir_of(record.top)
    locks = [Path(git_dir, f"{name}.lock") for name in ("index", "HEAD", "ORIG_HEAD")]
    locks.append(Path(common_dir_of(record.top), "refs/heads", f"{record.facts['branch']}.lock"))
    return locks


def _undo(journal: Journal, record: Record) -> None:
    git = Git(record.top)
    before = record.facts["before"]
    # What the user has committed or checked out since is theirs.
    spared = frozenset(git.changed_paths(before, "HEAD"))
    restored = set(journal.undo(git, spared))

    # Git writes the index after the files and before the branch.
    ours = {entry.path: entry for entry in record.entries if entry.path not in spared}
    query = ("diff-index", "--cached", "-z", "--no-renames", before)
    staged = parse_raw_diff(git.fields(*query))
    to_unstage = set()
    for entry in staged:
        if entry.path in ours and (entry.path in restored or entry == ours[entry.path]):
            to_unstage.add(entry.path)
    if to_unstage:
        old_entries = git.changed_entries(record.facts["after"], before)
        git.set_entries(entry for entry in old_entries if entry.path in to_unstage)
