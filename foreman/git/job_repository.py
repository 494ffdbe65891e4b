"""A job's own git directory, which borrows the user's objects.

The worker commits, branches and stashes there, and needs no write access to the user's repository.
It may have written anything in it. So we read its refs as plain files, follow no link when we
write there, and start no git in it but that of a fetch, which obeys none of its settings.
"""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.errors import ForemanError
from foreman.git import filters, formats, job_hooks
from foreman.git.command import (
    Git,
    common_dir_of,
    file_name_for,
    git_dir_of,
    one_per_line,
)
from foreman.git.lending import Lender, format_settings, object_format_config
from foreman.model.workspace import Worktree
from foreman.system import paths, trees

# What decides how files are stored and shown, who commits, and where remotes are. No credential.
_COPIED_SETTINGS = (
    r"^(user\.(name|email)|init\.defaultbranch|(filter|diff|merge|index)\..*"
    r"|core\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|precomposeunicode|whitespace"
    r"|sparsecheckout.*|excludesfile|attributesfile|hookspath|sshcommand)"
    r"|remote\..*\.(url|pushurl|fetch|promisor|partialclonefilter)|submodule\..*\.(url|active))$"
)
_OWN_SETTINGS = (
    ("core.splitIndex", "false"),  # we read its index with the user's git
    ("commit.gpgSign", "false"),  # the sandbox has no key
    ("tag.gpgSign", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
)
_FETCH_COMMAND = (
    "-c protocol.file.allow=always -c protocol.version=2 "
    "fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules --no-auto-gc --stdin"
).split()


class ReflogEntry(NamedTuple):
    """One move of HEAD."""

    commit: str
    action: str  # such as "commit (merge): Merge branch 'main'"


def folder_of(id: str) -> Path:
    """Return the folder that holds a job's git directory, and those of its submodules."""
    return paths.state_path("repositories", id)


def git_dir_for(id: str, submodule: str = "") -> Path:
    """Return the git directory of a job, or of one of its submodules."""
    if not submodule:
        return folder_of(id)
    return folder_of(id) / "modules" / file_name_for(submodule)


def all_of(workspace: Worktree) -> list["JobRepository"]:
    """List a job's repositories, each submodule after its parent."""
    submodules = ["", *sorted(workspace.submodules)]
    return [JobRepository(workspace, submodule) for submodule in submodules]


class JobRepository:
    """The git directory of a job's worktree, or of one of its submodules."""

    def __init__(self, workspace: Worktree, submodule: str = "") -> None:
        self.submodule = submodule
        self.git_dir = git_dir_for(workspace.id, submodule)
        self.top = os.path.normpath(os.path.join(workspace.path, submodule))
        self.users_git = Git(os.path.normpath(os.path.join(workspace.repository, submodule)))
        self._root = folder_of(workspace.id)
        # The refs that we last copied from the user. The file lies where no worker can write.
        self._copied_refs_file = paths.state_path(
            "workspaces", workspace.id, f"refs-{self.git_dir.name}"
        )
        self._job_branch: str | None
        if submodule:
            self.base = workspace.submodules[submodule]
            self._job_branch = None
        else:
            self.base = workspace.base
            self._job_branch = f"refs/heads/{workspace.branch}"

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.git_dir / "HEAD")

    def _read(self, name: str) -> str:
        """Return the text of a file in the git directory, or "" if it can't be read."""
        try:
            with files.open_regular(self.git_dir / name) as stream:
                return os.fsdecode(stream.read())
        except OSError:
            return ""

    def _write(self, name: str, content: str | bytes) -> None:
        self._make_room(name).write_bytes(os.fsencode(content))

    def _make_room(self, name: str) -> Path:
        """Delete an entry of the git directory and any link on the way to it. Return its path."""
        from_root = os.path.relpath(self.git_dir / name, self._root)
        return trees.make_room(self._root, from_root)

    def create(self, head: str, index: Path, branch: str | None = None) -> None:
        """Make the git directory. It counts as existing once HEAD, the last file, is there."""
        lender = Lender(self.users_git.folder)
        settings = [*lender.settings_matching(_COPIED_SETTINGS), *_OWN_SETTINGS]
        self._write("config", format_settings(settings) + object_format_config(self.base))
        self._make_room("hooks").mkdir()
        self._make_room("refs").mkdir()
        for name, script in job_hooks.SCRIPTS.items():
            self._write(f"hooks/{name}", script)
            (self.git_dir / "hooks" / name).chmod(0o755)
        self._copy_from(lender)
        self._write_dot_git()
        self.reset(head, index, branch)

    def refresh(self) -> None:
        """Show the worker the user's refs as they are now."""
        self._copy_from(Lender(self.users_git.folder))
        self._write_dot_git()

    def reset(self, commit: str, index: Path, branch: str | None = None) -> None:
        """Do what `git reset` does, with this index. HEAD goes to `branch`, or the job's own."""
        self._write("index", index.read_bytes())
        # git trusts an entry only if the index is newer than the file.
        original = index.stat()
        os.utime(self.git_dir / "index", ns=(original.st_atime_ns, original.st_mtime_ns))
        self._make_room("MERGE_HEAD")  # ends a merge that is under way
        if self.conflict_log().has_seen_any:
            self._write(job_hooks.CONFLICT_LOG, job_hooks.CLEARED_LOG)

        if not branch:
            branch = self._job_branch
        if branch:
            self._write(branch, f"{commit}\n")
            self._write("HEAD", f"ref: {branch}\n")
        else:
            self._write("HEAD", f"{commit}\n")

    def _write_dot_git(self) -> None:
        """Point the worktree's `.git` file at this git directory."""
        is_behind_link = os.path.realpath(self.top) != self.top
        if is_behind_link or not os.path.isdir(self.top):
            return
        if Path(self.top, ".git").is_dir():  # it may hold the worker's commits
            return
        dot_git = trees.make_room(self.top, ".git")
        dot_git.write_bytes(os.fsencode(f"gitdir: {self.git_dir}\n"))

    def _copy_from(self, lender: Lender) -> None:
        for name, text in lender.borrowing_files().items():
            self._write(name, text)

        info_files = [
            Path(lender.common_dir, "info", "exclude"),
            Path(lender.common_dir, "info", "attributes"),
            Path(git_dir_of(lender.top), "info", "sparse-checkout"),
        ]
        for path in info_files:
            name = f"info/{path.name}"
            if path.is_file() and not self._read(name):
                self._write(name, path.read_bytes())

        for key in filters.keys_of_git_crypt(lender.top):
            name = f"git-crypt/keys/{key.name}"
            self._write(name, key.read_bytes())
            (self.git_dir / name).chmod(0o600)

        self._copy_refs(lender)

    def _copy_refs(self, lender: Lender) -> None:
        """Replace the refs that we copied last time. Those that the worker has set stay."""
        users_refs = _parse_refs(lender.refs)
        if self._job_branch:
            users_refs.pop(self._job_branch, None)

        copied = self._copied_refs()
        in_use = (self._job_branch, self._checked_out_branch())
        refs = dict(users_refs)
        for name, target in self._packed_refs().items():
            is_workers = copied.get(name) != target
            if is_workers or name in in_use:
                refs[name] = target

        self._write("packed-refs", _format_refs(refs))
        files.replace(self._copied_refs_file, os.fsencode(_format_refs(users_refs)), durable=False)

    def _copied_refs(self) -> dict[str, str]:
        try:
            content = self._copied_refs_file.read_bytes()
        except FileNotFoundError:
            return {}
        return _parse_refs(os.fsdecode(content))

    def _packed_refs(self) -> dict[str, str]:
        return _parse_refs(self._read("packed-refs"))

    def _all_refs(self) -> dict[str, str]:
        refs = self._packed_refs()
        for folder, _, names in os.walk(self.git_dir / "refs"):
            for name in names:
                ref = os.path.relpath(os.path.join(folder, name), self.git_dir)
                refs[ref] = self._read(ref).strip()
        return refs

    def _stashes(self) -> list[str]:
        stashes = []
        for line in self._read("logs/refs/stash").split("\n"):
            if " " in line:
                _previous, commit, *_ = line.split(" ")
                stashes.append(commit)
        return stashes

    def _checked_out_branch(self) -> str | None:
        head = self._read("HEAD").strip()
        if not head.startswith("ref: refs/"):
            return None
        return head.removeprefix("ref: ")

    def head(self) -> str | None:
        """Return the commit that is checked out, or None if HEAD names none."""
        branch = self._checked_out_branch()
        if branch:
            target = self._read(branch).strip()
            if not target:
                target = self._packed_refs().get(branch, "")
        else:
            target = self._read("HEAD").strip()
        if not _is_object_id(target):
            return None
        return target

    def merge_head(self) -> str | None:
        """Return the commit that the worker has begun to merge, and has not committed yet."""
        target, _, _ = self._read("MERGE_HEAD").partition("\n")
        if not _is_object_id(target):
            return None
        return target

    def reached_by_reset(self) -> set[str]:
        """Return the commits to which HEAD first came by `git reset`, which may change no file."""
        return self._first_reached_by("reset:")

    def committed_by_worker(self) -> set[str]:
        """Return the commits that the worker made with `git commit`."""
        return self._first_reached_by("commit")

    def _first_reached_by(self, kind: str) -> set[str]:
        first_actions: dict[str, str] = {}
        for entry in self.reflog():
            first_actions.setdefault(entry.commit, entry.action)
        return {commit for commit, action in first_actions.items() if action.startswith(kind)}

    def reflog(self) -> list[ReflogEntry]:
        """List the moves of the worker's HEAD, oldest first."""
        entries = []
        for line in self._read("logs/HEAD").split("\n"):
            ids, _, action = line.partition("\t")
            _previous, _, rest = ids.partition(" ")
            commit, _, _ = rest.partition(" ")
            if _is_object_id(commit):
                entries.append(ReflogEntry(commit, action))
        return entries

    def conflict_log(self) -> job_hooks.ConflictLog:
        """Return the conflicts that the worker's git has met since the last reset."""
        return job_hooks.parse_conflict_log(self._read(job_hooks.CONFLICT_LOG))

    def workers_tips(self) -> list[str]:
        """List the tips of the worker's own branches, tags and stashes."""
        targets = []
        for name, target in self._all_refs().items():
            if not name.startswith("refs/remotes/"):
                targets.append(target)
        targets += self._stashes()
        head = self.head()
        if head:
            targets.append(head)

        from_user = {self.base, *self._copied_refs().values()}
        tips = []
        for target in dict.fromkeys(targets):
            if target not in from_user and _is_object_id(target):
                tips.append(target)
        return tips

    def fetch(self, objects: Iterable[str]) -> None:
        """Copy these, with their history, to the user's repository. git verifies each object."""
        wanted = one_per_line(objects)
        result = self.users_git.attempt(*_FETCH_COMMAND, str(self.git_dir), stdin=wanted)
        if not result.succeeded:
            detail = f"The worker's commits can't be read: \"{result.error_line}\""
            advice = f"To give them up and keep its files, delete {self._root}."
            raise ForemanError("git_failed", detail, advice)
        self._fetch_lfs_files()

    def _fetch_lfs_files(self) -> None:
        """Copy the files of Git LFS too, since a commit holds only pointers to them."""
        users_store = Path(common_dir_of(self.users_git.folder), "lfs", "objects")
        for path in (self.git_dir / "lfs" / "objects").glob("*/*/*"):
            sha256 = path.name
            copy = users_store / sha256[:2] / sha256[2:4] / sha256
            if copy.exists() or files.digest(path) != sha256:
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            draft = copy.with_name(f".{sha256}")
            shutil.copyfile(path, draft)
            draft.replace(copy)

    def fetch_workers_commits(self) -> list[str]:
        """Fetch what the worker keeps here, and return the commits at its tips."""
        tips = self.workers_tips()
        head = self.head()
        if head and head != self.base:  # it may be on a branch of the user's
            tips.append(head)
        if not tips:
            return []
        self.fetch(tips)
        commits = self.users_git.run("rev-list", "--no-walk", "--stdin", stdin=one_per_line(tips))
        return commits.split()


def _is_object_id(text: str) -> bool:
    return re.fullmatch(formats.OBJECT_ID, text) is not None


def _parse_refs(text: str) -> dict[str, str]:
    """Parse the format of `packed-refs` into targets by name."""
    refs = {}
    for line in text.split("\n"):
        target, _, name = line.partition(" ")
        if name and _is_object_id(target):
            refs[name] = target
    return refs


def _format_refs(refs: Mapping[str, str]) -> str:
    return "".join(f"{target} {name}\n" for name, target in refs.items())
