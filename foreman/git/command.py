"""Running git, and finding a checkout's git folders without it."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.system.spawning import GIT_LOCATION, environment_without
from foreman.system.text import one_line

# A hook or monitor may be a file that the worker can edit, and none of ours needs one.
_GUARDS = (
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.splitIndex=false"),
    *("-c", "core.untrackedCache=false"),
    *("-c", "submodule.recurse=false"),
)
SNAPSHOT_AUTHOR = "agy-foreman"
# With a fixed author and date, the same files always give the same commit.
_SNAPSHOT_IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", SNAPSHOT_AUTHOR), ("EMAIL", ""), ("DATE", "2000-01-01T00:00:00Z"))
}


class Answer(NamedTuple):
    status: int
    out: str
    err: str


class Git(NamedTuple):
    """git in one folder.

    With `git_dir`, the folder's own `.git` file is never read: a worker could point it elsewhere.
    With `index_file`, neither the user's index nor the worker's is read or written.
    """

    folder: str
    git_dir: str | None = None
    index_file: Path | None = None
    guarded: bool = True

    def argv(self, *arguments: str) -> list[str]:
        argv = ["git", "-C", self.folder]
        if self.git_dir:
            argv += [f"--git-dir={self.git_dir}", f"--work-tree={self.folder}"]
        if self.guarded:
            argv += _GUARDS
        return [*argv, *arguments]

    def attempt(
        self, *arguments: str, stdin: str = "", variables: Mapping[str, str] | None = None
    ) -> Answer:
        environment = environment_without(GIT_LOCATION) | dict(variables or {})
        if self.index_file:
            environment["GIT_INDEX_FILE"] = str(self.index_file)
        try:
            done = subprocess.run(
                self.argv(*arguments),
                env=environment,
                input=os.fsencode(stdin),
                capture_output=True,
                start_new_session=True,  # Ctrl-C must not stop git halfway through a checkout
            )
        except FileNotFoundError:
            raise ForemanError("git_failed", "git was not found.", "Install git.") from None
        return Answer(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    def run(
        self, *arguments: str, stdin: str = "", variables: Mapping[str, str] | None = None
    ) -> str:
        """Give a command's output, or raise what git says."""
        answer = self.attempt(*arguments, stdin=stdin, variables=variables)
        if answer.status:
            raise ForemanError("git_failed", f'git says: "{one_line(answer.err, 400)}"')
        return answer.out.removesuffix("\n")

    def paths(self, *arguments: str, stdin: str = "") -> list[str]:
        """Run a command that was given -z."""
        return [path for path in self.run(*arguments, stdin=stdin).split("\0") if path]

    def commit_of(self, revision: str) -> str | None:
        answer = self.attempt(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )
        return None if answer.status else answer.out.strip()

    def tree_of(self, revision: str) -> str:
        return self.run("rev-parse", f"{revision}^{{tree}}")

    def snapshot_commit(self, tree: str, message: str, *parents: str) -> str:
        """Make a commit that only we use. No branch moves."""
        lineage = [word for parent in parents for word in ("-p", parent)]
        command = ("commit-tree", "--no-gpg-sign", *lineage, "-m", message, tree)
        return self.run(*command, variables=_SNAPSHOT_IDENTITY)

    def changed_paths(self, before: str, after: str) -> list[str]:
        if before == after:
            return []
        return self.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after)


def nul_separated(items: Iterable[str]) -> str:
    return "".join(f"{item}\0" for item in items)


def file_name_for(submodule: str) -> str:
    """Name a file of ours after a submodule's path, which may be long and hold any character."""
    return os.fsencode(submodule).hex()[-200:]


def git_dir_of(top: str) -> str:
    """Give the git folder of the checkout at `top`, following a `.git` file."""
    entry = Path(top, ".git")
    if entry.is_file():
        entry = Path(top, os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip())
    return os.path.realpath(entry)


def common_dir_of(top: str) -> str:
    """Give the git folder that all of a repository's worktrees share."""
    own = Path(git_dir_of(top))
    with suppress(OSError):
        return os.path.realpath(own / os.fsdecode((own / "commondir").read_bytes()).strip())
    return str(own)


def submodules_of(top: str) -> list[str]:
    """List the submodules that are checked out, and theirs, each after its parent."""
    if not os.path.isfile(os.path.join(top, ".gitmodules")):
        return []
    query = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    found = []
    for entry in Git(top).attempt(*query).out.split("\0"):
        path = os.path.normpath(entry.partition("\n")[2])
        is_inside = not path.startswith(("..", "/")) and path != "."
        if is_inside and os.path.lexists(os.path.join(top, path, ".git")):
            inner = submodules_of(os.path.join(top, path))
            found += [path, *(os.path.join(path, deeper) for deeper in inner)]
    return found
