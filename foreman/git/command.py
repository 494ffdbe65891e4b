"""Running git, and finding a checkout's git folders without it."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from foreman.errors import ForemanError, cancellation
from foreman.git.formats import DiffEntry, parse_raw_diff
from foreman.system.spawning import GIT_LOCATION, environment_without
from foreman.system.text import one_line

logger = logging.getLogger(__name__)

_TERMINAL_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)

# A hook or monitor may be a file that the worker can edit, and none of our commands needs one.
_GUARD_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "submodule.recurse=false",
    # With any other value of these, git could miss an edit.
    "core.ignoreStat=false",
    "core.checkStat=default",
    "core.trustCtime=true",
    "index.sparse=false",
)

SNAPSHOT_AUTHOR = "agy-foreman"
OUR_IDENTITY = {
    "GIT_AUTHOR_NAME": SNAPSHOT_AUTHOR,
    "GIT_AUTHOR_EMAIL": "",
    "GIT_COMMITTER_NAME": SNAPSHOT_AUTHOR,
    "GIT_COMMITTER_EMAIL": "",
}
# With a fixed author and date, the same files always make the same commit.
_SNAPSHOT_DATE = "2000-01-01T00:00:00Z"
_SNAPSHOT_IDENTITY = {
    **OUR_IDENTITY,
    "GIT_AUTHOR_DATE": _SNAPSHOT_DATE,
    "GIT_COMMITTER_DATE": _SNAPSHOT_DATE,
}

_MAX_ERROR_LENGTH = 400
_MAX_HOOK_OUTPUT_BYTES = 65536
_MAX_FILE_NAME_LENGTH = 200


class GitResult(NamedTuple):
    """The exit status and output of a git command."""

    status: int
    out: str
    err: str

    @property
    def succeeded(self) -> bool:
        return self.status == 0

    @property
    def error_line(self) -> str:
        """What git printed on stderr, shortened to fit in a message."""
        return one_line(self.err, _MAX_ERROR_LENGTH)


class Git(NamedTuple):
    """Runs git in one folder.

    With `git_dir`, the folder's own `.git` file is never read: a worker could point it elsewhere.
    With `index_file`, neither the user's index nor the worker's is read or written.
    Unless `guarded` is False, git runs no hook or file monitor.
    """

    folder: str
    git_dir: str | None = None
    index_file: Path | None = None
    guarded: bool = True
    settings: Sequence[str] = ()  # each as NAME=VALUE, outranking the user's
    extra_objects: Path | None = None  # another object folder to read from

    def with_index(self, index_file: Path) -> "Git":
        """Return a copy that uses another index."""
        return self._replace(index_file=index_file)

    def argv(self, *arguments: str) -> list[str]:
        """Return the whole command line for these arguments."""
        argv = ["git", "-C", self.folder]
        if self.git_dir:
            argv += [f"--git-dir={self.git_dir}", f"--work-tree={self.folder}"]
        settings = list(self.settings)
        if self.guarded:
            settings += _GUARD_SETTINGS
        for setting in settings:
            argv += ["-c", setting]
        return [*argv, *arguments]

    def attempt(
        self, *arguments: str, stdin: str = "", variables: Mapping[str, str] | None = None
    ) -> GitResult:
        """Run a command that may fail, and return its result."""
        process = self._execute(arguments, stdin, variables or {}, output=subprocess.PIPE)
        return GitResult(
            status=process.returncode,
            out=os.fsdecode(process.stdout),
            err=os.fsdecode(process.stderr),
        )

    def attempt_with_hooks(self, *arguments: str) -> GitResult:
        """Do as `attempt` does, without waiting for what a hook leaves running.

        That would hold a pipe open, so all output goes to a file, and comes back as `err`.
        """
        import tempfile  # slow to import, and only a merge runs hooks

        with tempfile.TemporaryFile() as output:
            process = self._execute(arguments, stdin="", variables={}, output=output.fileno())
            output.seek(0)
            printed = output.read(_MAX_HOOK_OUTPUT_BYTES)
        return GitResult(status=process.returncode, out="", err=os.fsdecode(printed))

    def _execute(
        self, arguments: Sequence[str], stdin: str, variables: Mapping[str, str], output: int
    ) -> "subprocess.CompletedProcess[bytes]":
        environment = environment_without(GIT_LOCATION)
        environment.update(variables)
        if self.index_file:
            environment["GIT_INDEX_FILE"] = str(self.index_file)
        if self.extra_objects:
            environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = str(self.extra_objects)

        started = time.monotonic()
        try:
            process = subprocess.run(
                self.argv(*arguments),
                env=environment,
                input=os.fsencode(stdin),
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C must not stop git halfway through a checkout
            )
        except FileNotFoundError:
            raise ForemanError("git_failed", "git was not found.", "Install git.") from None
        milliseconds = (time.monotonic() - started) * 1000
        # The log goes into bug reports, so it gets no other argument and no output.
        logger.debug(
            "git %s: exit %d, %.0f ms", _subcommand_of(arguments), process.returncode, milliseconds
        )
        if -process.returncode in _TERMINAL_SIGNALS:  # it came before git had its own session
            raise cancellation()
        return process

    def run(
        self, *arguments: str, stdin: str = "", variables: Mapping[str, str] | None = None
    ) -> str:
        """Run a command and return its output. If it fails, raise git's own message."""
        result = self.attempt(*arguments, stdin=stdin, variables=variables)
        if not result.succeeded:
            raise ForemanError("git_failed", f'git says: "{result.error_line}"')
        return result.out.removesuffix("\n")

    def fields(self, *arguments: str) -> list[str]:
        """Run a command that has the option -z, and return the fields of its output."""
        output = self.run(*arguments)
        return [field for field in output.split("\0") if field]

    def commit_of(self, revision: str) -> str | None:
        """Return the id of the commit that a revision names, or None if there is none."""
        commit = f"{revision}^{{commit}}"
        result = self.attempt("rev-parse", "-q", "--verify", "--end-of-options", commit)
        if not result.succeeded:
            return None
        return result.out.strip()

    def tree_of(self, revision: str) -> str:
        """Return the id of a revision's tree."""
        return self.run("rev-parse", f"{revision}^{{tree}}")

    def is_ancestor(self, ancestor: str, *, of: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", ancestor, of).succeeded

    def has_change_of(self, commit: str, *, on: str) -> bool:
        """Return whether a history holds a commit, or a reworded or rebased copy of it."""
        if self.is_ancestor(commit, of=on):
            return True
        return self.attempt("cherry", on, commit, f"{commit}^").out.startswith("-")

    def is_enabled(self, setting: str) -> bool:
        """Return whether a boolean setting of git's config is true."""
        return self.attempt("config", "--bool", setting).out.strip() == "true"

    def snapshot_commit(self, tree: str, message: str, *parents: str) -> str:
        """Make a commit that only we use, and return its id. No branch moves."""
        arguments = ["commit-tree", "--no-gpg-sign"]
        for parent in parents:
            arguments += ["-p", parent]
        arguments += ["-m", message, tree]
        return self.run(*arguments, variables=_SNAPSHOT_IDENTITY)

    def changed_entries(self, before: str, after: str) -> list[DiffEntry]:
        """List the files that differ between two trees or commits, as `after` has them."""
        if before == after:
            return []
        return parse_raw_diff(self.fields("diff-tree", "-r", "-z", "--no-renames", before, after))

    def set_entries(self, entries: Iterable[DiffEntry]) -> None:
        """Write entries to the index. One that is deleted has the mode 0, which removes it."""
        lines = [f"{entry.mode} {entry.blob}\t{entry.path}" for entry in entries]
        if lines:
            self.run("update-index", "-z", "--index-info", stdin=nul_separated(lines))

    def update_index(self, *options: str, paths: Collection[str]) -> None:
        """Run `git update-index` on these paths, if there are any."""
        if paths:
            self.run("update-index", "-z", *options, "--stdin", stdin=nul_separated(paths))

    def ignored_among(self, paths: Collection[str]) -> list[str]:
        """List those of these paths that a pattern ignores, whether or not they are tracked."""
        if not paths:
            return []
        query = ("check-ignore", "--no-index", "-z", "--stdin")
        # With "./", a name that starts with a colon is not read as a pathspec's magic.
        output = self.attempt(*query, stdin=nul_separated(f"./{path}" for path in paths)).out
        return [path.removeprefix("./") for path in output.split("\0") if path]

    def changed_paths(self, before: str, after: str) -> list[str]:
        """List the paths that differ between two trees or commits."""
        if before == after:
            return []
        return self.fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after)


def _subcommand_of(arguments: Sequence[str]) -> str:
    """Return the first argument after git's own options, such as `-c NAME=VALUE`."""
    previous = ""
    for argument in arguments:
        is_option_value = previous in ("-c", "-C")
        if not is_option_value and not argument.startswith("-"):
            return argument
        previous = argument
    return "(none)"


def nul_separated(items: Iterable[str]) -> str:
    """Format the input of a command that has the options -z and --stdin."""
    return "".join(f"{item}\0" for item in items)


def one_per_line(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def file_name_for(submodule: str) -> str:
    """Make a file name from a submodule's path, which may be long and hold any character."""
    encoded = os.fsencode(submodule).hex()
    return encoded[-_MAX_FILE_NAME_LENGTH:]


def git_dir_of(top: str) -> str:
    """Return the git folder of the checkout at `top`, following a `.git` file."""
    dot_git = Path(top, ".git")
    if not dot_git.is_file():
        return os.path.realpath(dot_git)
    content = os.fsdecode(dot_git.read_bytes())
    target = content.removeprefix("gitdir:").strip()
    return os.path.realpath(Path(top, target))


def common_dir_of(top: str) -> str:
    """Return the git folder that all of a repository's worktrees share."""
    git_dir = git_dir_of(top)
    try:
        target = os.fsdecode(Path(git_dir, "commondir").read_bytes()).strip()
    except OSError:
        return git_dir
    return os.path.realpath(Path(git_dir, target))


def is_sparse(git_dir: str | Path) -> bool:
    """Return whether a checkout has, or once had, a sparse checkout."""
    return os.path.lexists(Path(git_dir, "info", "sparse-checkout"))


def checked_out_branch(top: str) -> str | None:
    """Return the full name of the branch that is checked out, or None if HEAD is detached."""
    return Git(top).attempt("symbolic-ref", "-q", "HEAD").out.strip() or None


def submodules_of(top: str) -> list[str]:
    """List the submodules that are checked out, nested ones too, each after its parent."""
    if not os.path.isfile(os.path.join(top, ".gitmodules")):
        return []
    query = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    settings = Git(top).attempt(*query).out.split("\0")

    submodules = []
    for setting in settings:
        _key, _, value = setting.partition("\n")
        path = os.path.normpath(value)
        if path == "." or path.startswith(("..", "/")):
            continue
        folder = os.path.join(top, path)
        if not os.path.lexists(os.path.join(folder, ".git")):
            continue
        submodules.append(path)
        for nested in submodules_of(folder):
            submodules.append(os.path.join(path, nested))
    return submodules
