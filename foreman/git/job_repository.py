"""A job's own git directory, which borrows the user's objects.

The worker commits, branches and stashes there, and needs no write access to the user's repository.
It may have written anything in it. So we read its refs as plain files, follow no link when we
write there, and start no git in it but that of a fetch, which obeys none of its settings.
"""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.errors import ForemanError
from foreman.git.bases import UNCOMMITTED_SUBJECT
from foreman.git.command import SNAPSHOT_AUTHOR, Git, common_dir_of, file_name_for, git_dir_of
from foreman.git.lending import Lender, as_config, format_config
from foreman.model.workspace import Worktree
from foreman.system import paths, trees
from foreman.system.text import one_line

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
_OBJECT_ID = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_FETCH = (
    *("-c", "protocol.file.allow=always", "-c", "protocol.version=2", "fetch", "--quiet"),
    *("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--stdin"),
)
# The worker's own history may begin with the user's uncommitted files.
_PRE_PUSH = f"""#!/bin/sh
while read -r _ commit _; do
    found=$(git log -1 --format=%H -F --author={SNAPSHOT_AUTHOR} --grep='{UNCOMMITTED_SUBJECT}' \\
        "$commit" -- 2>/dev/null)
    if [ -n "$found" ]; then
        echo "This would push files that the user has not committed. Leave the push to them." >&2
        exit 1
    fi
done
"""


def folder_of(id: str) -> Path:
    """The folder that holds a job's git directory, and those of its submodules."""
    return paths.state_path("repositories", id)


def git_dir_for(id: str, submodule: str = "") -> Path:
    if not submodule:
        return folder_of(id)
    return folder_of(id) / "modules" / file_name_for(submodule)


def all_of(workspace: Worktree) -> list["JobRepository"]:
    """List a job's repositories, each submodule after its parent."""
    return [JobRepository(workspace, path) for path in ("", *sorted(workspace.submodules))]


def _parse_refs(text: str) -> dict[str, str]:
    refs = {}
    for line in text.split("\n"):
        target, _, name = line.partition(" ")
        if name and _OBJECT_ID.fullmatch(target):
            refs[name] = target
    return refs


def _format_refs(refs: Mapping[str, str]) -> str:
    return "".join(f"{target} {name}\n" for name, target in refs.items())


class JobRepository:
    """The git directory of a job's worktree, or of one of its submodules."""

    def __init__(self, workspace: Worktree, submodule: str = "") -> None:
        self.submodule = submodule
        self.git_dir = git_dir_for(workspace.id, submodule)
        self.top = os.path.normpath(os.path.join(workspace.path, submodule))
        self.base = workspace.submodules[submodule] if submodule else workspace.base
        self.users_git = Git(os.path.normpath(os.path.join(workspace.repository, submodule)))
        self._root = folder_of(workspace.id)
        self._branch = None if submodule else f"refs/heads/{workspace.branch}"
        # Which refs we last copied from the user. It lies where no worker can write.
        self._copied_refs = paths.state_path(
            "workspaces", workspace.id, f"refs-{self.git_dir.name}"
        )

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.git_dir / "HEAD")

    def read(self, name: str) -> str:
        with suppress(OSError), files.open_regular(self.git_dir / name) as stream:
            return os.fsdecode(stream.read())
        return ""

    def write(self, name: str, content: str | bytes) -> None:
        self._make_room(name).write_bytes(os.fsencode(content))

    def _make_room(self, name: str) -> Path:
        return trees.make_room(self._root, os.path.relpath(self.git_dir / name, self._root))

    def create(self, head: str, index: Path, branch: str | None = None) -> None:
        """Make the git directory. It counts as existing once HEAD, the last file, is there."""
        lender = Lender(self.users_git.folder)
        settings = [*lender.settings_matching(_COPIED_SETTINGS), *_OWN_SETTINGS]
        self.write("config", as_config(settings) + format_config(self.base))
        for folder in ("hooks", "refs"):
            self._make_room(folder).mkdir()
        self.write("hooks/pre-push", _PRE_PUSH)
        (self.git_dir / "hooks" / "pre-push").chmod(0o755)
        self._copy_from(lender)
        self.point_checkout_here()
        self.reset(head, index, branch)

    def refresh(self) -> None:
        """Show the worker the user's refs as they are now."""
        self._copy_from(Lender(self.users_git.folder))
        self.point_checkout_here()

    def point_checkout_here(self) -> None:
        pointer = Path(self.top, ".git")
        is_reachable = os.path.realpath(self.top) == self.top and os.path.isdir(self.top)
        if is_reachable and not pointer.is_dir():  # a folder there may hold the worker's commits
            trees.make_room(self.top, ".git").write_bytes(os.fsencode(f"gitdir: {self.git_dir}\n"))

    def _copy_from(self, lender: Lender) -> None:
        for name, text in lender.borrowing_files().items():
            self.write(name, text)
        shared = [Path(lender.common_dir, "info", name) for name in ("exclude", "attributes")]
        for path in (*shared, Path(git_dir_of(lender.top), "info", "sparse-checkout")):
            if path.is_file() and not self.read(f"info/{path.name}"):
                self.write(f"info/{path.name}", path.read_bytes())
        self._copy_refs(_parse_refs(lender.refs))

    def _copy_refs(self, users: dict[str, str]) -> None:
        """Replace the refs that we copied last time. Those that the worker has set stay."""
        copied = self._copied()
        in_use = (self._branch, self._checked_out_branch())
        kept = {}
        for name, target in _parse_refs(self.read("packed-refs")).items():
            if copied.get(name) != target or name in in_use:
                kept[name] = target
        users.pop(self._branch or "", None)
        self.write("packed-refs", _format_refs(users | kept))
        files.replace(self._copied_refs, os.fsencode(_format_refs(users)), durable=False)

    def _copied(self) -> dict[str, str]:
        with suppress(FileNotFoundError):
            return _parse_refs(os.fsdecode(self._copied_refs.read_bytes()))
        return {}

    def reset(self, commit: str, index: Path, branch: str | None = None) -> None:
        """Do what `git reset` does, given the index. HEAD goes to `branch`, or the job's own."""
        branch = branch or self._branch
        self.write("index", index.read_bytes())
        # git trusts an entry only if the index is newer than the file.
        stamp = index.stat()
        os.utime(self.git_dir / "index", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
        self._make_room("MERGE_HEAD")
        if branch:
            self.write(branch, f"{commit}\n")
        self.write("HEAD", f"ref: {branch}\n" if branch else f"{commit}\n")

    def _checked_out_branch(self) -> str | None:
        head = self.read("HEAD").strip()
        return head.removeprefix("ref: ") if head.startswith("ref: refs/") else None

    def head(self) -> str | None:
        target = self.read("HEAD").strip()
        if branch := self._checked_out_branch():
            target = self.read(branch).strip()
            target = target or _parse_refs(self.read("packed-refs")).get(branch, "")
        return target if _OBJECT_ID.fullmatch(target) else None

    def _refs(self) -> dict[str, str]:
        refs = _parse_refs(self.read("packed-refs"))
        for folder, _, names in os.walk(self.git_dir / "refs"):
            for name in names:
                ref = os.path.relpath(os.path.join(folder, name), self.git_dir)
                refs[ref] = self.read(ref).strip()
        return refs

    def workers_tips(self) -> list[str]:
        """List the tips of the worker's own branches, tags and stashes."""
        refs = self._refs()
        tips = [refs[name] for name in refs if not name.startswith("refs/remotes/")]
        stashes = self.read("logs/refs/stash").split("\n")
        tips += [entry.split(" ")[1] for entry in stashes if " " in entry]
        tips.append(self.head() or "")
        known = {self.base, *self._copied().values()}
        return [
            tip for tip in dict.fromkeys(tips) if _OBJECT_ID.fullmatch(tip) and tip not in known
        ]

    def fetch(self, objects: Iterable[str]) -> None:
        """Copy these, with their history, to the user's repository. git verifies each object."""
        wanted = "".join(f"{one}\n" for one in objects)
        answer = self.users_git.attempt(*_FETCH, str(self.git_dir), stdin=wanted)
        if answer.status:
            detail = f"The worker's commits can't be read: \"{one_line(answer.err, 400)}\""
            advice = f"To give them up and keep its files, delete {self._root}."
            raise ForemanError("git_failed", detail, advice)
        self._fetch_large_files()

    def _fetch_large_files(self) -> None:
        """A commit holds only a pointer to a file of Git LFS, which is stored under its SHA-256."""
        users = Path(common_dir_of(self.users_git.folder), "lfs", "objects")
        for path in (self.git_dir / "lfs" / "objects").glob("*/*/*"):
            copy = users / path.name[:2] / path.name[2:4] / path.name
            if not copy.exists() and files.digest(path) == path.name:
                copy.parent.mkdir(parents=True, exist_ok=True)
                draft = copy.with_name(f".{path.name}")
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
        listing = "".join(f"{tip}\n" for tip in tips)
        return self.users_git.run("rev-list", "--no-walk", "--stdin", stdin=listing).split()
