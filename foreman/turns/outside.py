"""Writes beyond a job's folder: which to list, and which reject the job."""

import os
from collections.abc import Iterable, Sequence

from foreman.agy import settings as user_settings
from foreman.antigravity_native import rules
from foreman.antigravity_native.settings import READING_LEVELS
from foreman.errors import ForemanError
from foreman.model.details import MOST_LISTED_PATHS
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.proof import writes
from foreman.system import paths
from foreman.system.text import some_of
from foreman.turns.outcome import Outcome
from foreman.turns.owner import Owner

_CODE = "wrote_outside"
_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/dev", "/proc")
# git leaves these alone after it has made a repository, so their times tell its age.
_MADE_BY_GIT_INIT = (".git", ".git/config", ".git/description", ".git/hooks", ".git/info")


def judge_writes(owner: Owner, outcome: Outcome) -> Outcome:
    """List what the job has written beyond its folder. Another repository's file rejects it."""
    record = owner.record
    written: list[str] = []
    for conversation, step in outcome.calls_after.items():
        written += writes.writes_in(conversation, step, record.cwd, record.created)
    outcome = outcome._replace(touched=written)
    surroundings = _Surroundings(record, owner.ledger.job_of(record))
    new = surroundings.outside_among(written)
    earlier_turns = []
    listed: list[str] = []
    for turn in owner.ledger.turns.of_job(record.job):
        if turn.id != record.id and turn.side == record.side:
            earlier_turns.append(turn)
            listed += turn.details.get("outside", ())
    listed = list(dict.fromkeys([*listed, *new]))
    if listed:
        outcome = outcome.with_details(outside=listed[:MOST_LISTED_PATHS])
    if outcome.fault:
        return outcome
    forbidden = surroundings.forbidden_among([*_not_yet_judged(earlier_turns), *new])
    if not forbidden:
        return outcome
    detail = f"The worker wrote {some_of(forbidden)}, which it was not given."
    return outcome.failed(ForemanError(_CODE, detail))


def _not_yet_judged(earlier_turns: Sequence[TurnRecord]) -> list[str]:
    """List what earlier turns wrote outside and ended too early to be rejected for."""
    judged: set[str] = set()
    listed: list[str] = []
    for turn in earlier_turns:
        listed = turn.details.get("outside", listed)
        if turn.state == "delivered" or turn.code == _CODE:
            judged.update(listed)
    return [path for path in listed if path not in judged]


class _Surroundings:
    """Sorts the paths that one of a job's turns wrote."""

    def __init__(self, record: TurnRecord, job: Job) -> None:
        self._record = record
        self._job = job
        self._only_reads = record.details.get("level") in READING_LEVELS
        self._granted = rules.targets_of(record.options.allow, "write_file")

    def outside_among(self, written: Iterable[str]) -> list[str]:
        """Keep the paths that are neither the job's own nor temporary."""
        own = [os.path.realpath(path) for path in self._own_paths()]
        outside = []
        for path in dict.fromkeys(written):
            if not rules.covers(own, path) and not self._is_temporary(path):
                outside.append(path)
        return outside

    def forbidden_among(self, outside: Sequence[str]) -> list[str]:
        """Keep the paths that are in one of the user's repositories, and were not granted."""
        forbidden = []
        for path in outside:
            # A repository is no longer found once the worker has removed its .git.
            is_in_repository = path.endswith("/.git") or self._users_repository_of(path)
            if is_in_repository and not self._is_granted(path):
                forbidden.append(path)
        return forbidden

    def _own_paths(self) -> list[str]:
        own = [str(paths.state_dir()), str(paths.agy_data())]
        if self._record.report:
            own.append(self._record.report)
        folders = self._working_folders()
        if not self._only_reads:
            return [*own, *folders]
        # Of a question's folders, only what was granted is its own.
        own += [path for path in self._granted if rules.covers(folders, path)]
        own += [folder for folder in folders if rules.covers(self._granted, folder)]
        return own

    def _working_folders(self) -> list[str]:
        workspace = self._job.workspace
        top = workspace.top if workspace else paths.project_of(self._record.cwd)
        return [top, *map(str, self._record.options.dirs)]

    def _is_temporary(self, path: str) -> bool:
        caches = os.path.realpath(paths.cache_home())
        if paths.is_within(path, caches):
            repository = self._users_repository_of(path)
            # A home folder that is a repository does not make its caches the user's work.
            return repository is None or not paths.is_within(repository, caches)
        for folder in (*_TEMPORARY_FOLDERS, os.environ.get("TMPDIR") or "/tmp"):
            folder = os.path.realpath(folder)
            if paths.is_within(path, folder):
                return not (self._users_repository_of(path) or self._is_near_user(path, folder))
        return False

    def _is_near_user(self, path: str, temporary: str) -> bool:
        """Whether it lies in the part of a temporary folder that holds the project or the home."""
        first_name = os.path.relpath(path, temporary).split(os.sep)[0]
        part = os.path.join(temporary, first_name)
        home = os.path.realpath(os.path.expanduser("~"))
        return paths.is_within(self._job.folder, part) or paths.is_within(home, part)

    def _users_repository_of(self, path: str) -> str | None:
        """Find the repository that holds a path, unless the job made that itself."""
        top = paths.checkout_of(path)
        if top is None:
            return None
        for name in _MADE_BY_GIT_INIT:
            if self._is_older_than_job(os.path.join(top, name)):
                return top
        return None

    def _is_older_than_job(self, path: str) -> bool:
        try:
            return os.lstat(path).st_mtime < self._job.created
        except OSError:
            return False

    def _is_granted(self, path: str) -> bool:
        checkout = self._users_checkout_holding(path)
        if checkout:  # only a grant of a path inside it opens that, and --yolo does not
            inside = [granted for granted in self._granted if paths.is_within(granted, checkout)]
            return rules.covers(inside, path)
        if self._record.options.yolo or rules.covers(self._granted, path):
            return True
        if self._only_reads:  # it gets no saved write rule
            return False
        saved = user_settings.read_saved().permissions.allow
        saved = [rules.anchor_rule(rule, self._record.cwd) for rule in saved]
        return rules.covers(rules.targets_of(saved, "write_file"), path)

    def _users_checkout_holding(self, path: str) -> str | None:
        """Return the checkout that a worktree job came from, if the path is in that."""
        worktree = self._job.worktree
        if not worktree:
            return None
        for checkout in (worktree.repository, worktree.main):
            if checkout and paths.is_within(path, checkout):
                return checkout
        return None
