"""Writes beyond a job's folder: which to list, and which reject the job."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from foreman.agy import settings as user_settings
from foreman.antigravity_native import rules
from foreman.antigravity_native.settings import READING_LEVELS
from foreman.errors import ForemanError
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.system import paths
from foreman.system.text import some_of

CODE = "wrote_outside"
_TEMPORARY = ("/tmp", "/var/tmp", "/dev", "/proc")
# git leaves these alone after it has made a repository, so their times tell its age.
_MADE_BY_GIT_INIT = (".git", ".git/config", ".git/description", ".git/hooks", ".git/info")


class Surroundings:
    """Sorts the paths that one of a job's turns wrote."""

    def __init__(self, record: TurnRecord, job: Job) -> None:
        self._record = record
        self._job = job
        self._granted = rules.targets_of(record.options.allow, "write_file")
        own = [str(paths.state_dir()), str(paths.agy_data())]
        folders = [job.workspace.top if job.workspace else paths.project_of(record.cwd)]
        folders += map(str, record.options.dirs)
        if record.details.get("level") in READING_LEVELS:  # of its folders, only what was granted
            own += [path for path in self._granted if rules.covers(folders, path)]
            own += [folder for folder in folders if rules.covers(self._granted, folder)]
        else:
            own += folders
        if record.report:
            own.append(record.report)
        self._own = [os.path.realpath(path) for path in own]

    def beyond(self, written: Iterable[str]) -> list[str]:
        """Keep the paths that are neither the job's own nor temporary."""
        found = [path for path in dict.fromkeys(written) if not rules.covers(self._own, path)]
        return [path for path in found if not self._is_temporary(path)]

    def objection_to(self, outside: Sequence[str]) -> ForemanError | None:
        # A repository is no longer found once the worker has removed its .git.
        forbidden = [
            path for path in outside if path.endswith("/.git") or self._users_repository_of(path)
        ]
        forbidden = [path for path in forbidden if not self._is_granted(path)]
        if not forbidden:
            return None
        return ForemanError(CODE, f"The worker wrote {some_of(forbidden)}, which it was not given.")

    def _is_temporary(self, path: str) -> bool:
        caches = os.path.realpath(paths.cache_home())
        if paths.is_within(path, caches):  # the home around it may be a repository
            return not paths.is_within(self._users_repository_of(path) or "/", caches)
        for folder in map(os.path.realpath, (*_TEMPORARY, os.environ.get("TMPDIR") or "/tmp")):
            if paths.is_within(path, folder):
                return not (self._users_repository_of(path) or self._is_near_user(path, folder))
        return False

    def _is_near_user(self, path: str, temporary: str) -> bool:
        """Whether it lies in the part of a temporary folder that holds the project or the home."""
        part = os.path.join(temporary, os.path.relpath(path, temporary).split(os.sep)[0])
        users = (self._job.folder, os.path.realpath(os.path.expanduser("~")))
        return any(paths.is_within(folder, part) for folder in users)

    def _users_repository_of(self, path: str) -> str | None:
        """Find the repository that holds a path, unless the job made that itself."""
        top = paths.checkout_of(path)
        for name in _MADE_BY_GIT_INIT if top else ():
            with suppress(OSError):
                if os.lstat(f"{top}/{name}").st_mtime < self._job.created:
                    return top
        return None

    def _is_granted(self, path: str) -> bool:
        options, worktree = self._record.options, self._job.worktree
        granted = self._granted
        checkouts = [worktree.repository, worktree.main] if worktree else []
        for checkout in filter(None, checkouts):
            if paths.is_within(path, checkout):  # only a path inside it opens that, by its name
                return rules.covers(
                    [one for one in granted if paths.is_within(one, checkout)], path
                )
        if options.yolo:
            return True
        if self._record.details.get("level") in READING_LEVELS:  # it gets no saved write rule
            return rules.covers(granted, path)
        saved = user_settings.read_saved().permissions.allow
        anchored = [rules.anchored(rule, self._record.cwd) for rule in saved]
        return rules.covers([*granted, *rules.targets_of(anchored, "write_file")], path)


def not_yet_judged(earlier_turns: Sequence[TurnRecord]) -> list[str]:
    """List what earlier turns wrote outside and ended too early to be rejected for."""
    judged: set[str] = set()
    listed: list[str] = []
    for turn in earlier_turns:
        listed = turn.details.get("outside", listed)
        if turn.state == "delivered" or turn.code == CODE:
            judged.update(listed)
    return [path for path in listed if path not in judged]
