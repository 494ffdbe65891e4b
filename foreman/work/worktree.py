"""A git worktree and branch for one assignment."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from foreman import files, paths
from foreman.errors import ForemanError
from foreman.text import one_line

if TYPE_CHECKING:
    from foreman.work.custody import Custody

_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def _git(folder: str | Path, *arguments: str, **variables: str) -> str:
    inherited = {
        name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES
    }
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            env=inherited | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=600,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ForemanError("git_failed", f"Can't run git: {error}.", "Check git.") from None
    if done.returncode:
        raise ForemanError("git_failed", f'git says: "{one_line(done.stderr)}"')
    return done.stdout.rstrip("\n")


def create(custody: "Custody", cwd: str) -> str:
    """Branch from HEAD; gives the folder in the worktree that corresponds to `cwd`."""
    repository, base = _git(cwd, "rev-parse", "--show-toplevel", "HEAD").rsplit("\n", 1)
    parent = paths.state_folder("worktrees")
    path, branch = Path(os.path.realpath(parent)) / custody.record.id, f"agy/{custody.record.id}"
    custody.note(
        worktree={"path": str(path), "branch": branch, "base": base, "repository": repository}
    )
    with files.Lock(parent, wait=True):  # git fails when two are added at once
        _git(repository, "worktree", "add", "--quiet", "-b", branch, str(path), base)
    inside = path / os.path.relpath(cwd, repository)
    inside.mkdir(parents=True, exist_ok=True)
    custody.update(cwd=os.path.normpath(inside))
    return custody.record.cwd


def summarise(tree: Mapping[str, Any], keep: bool) -> dict[str, Any]:
    """The tree's record with its diffstat. One that no worker ever saw is removed."""
    if not keep and not tree.get("inherited") and remove_if_unchanged(tree):
        return {**tree, "removed": True}
    try:
        # A scratch index shows new files without staging anything for the user.
        with TemporaryDirectory() as scratch:
            index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            own_index = _git(tree["path"], "rev-parse", "--git-path", "index")
            shutil.copy2(Path(tree["path"], own_index), index["GIT_INDEX_FILE"])
            _git(tree["path"], "add", "--all", "--intent-to-add", **index)
            diffstat = _git(tree["path"], "diff", "--no-color", "--stat=100", tree["base"], **index)
    except (ForemanError, OSError):
        diffstat = None
    return {**tree, "diffstat": diffstat}


def remove_if_unchanged(tree: Mapping[str, Any]) -> bool:
    """Ignored files and commits count as changes. True if the worktree is gone."""
    if not os.path.exists(path := tree["path"]):
        return True
    with suppress(ForemanError):
        changed = _git(path, "status", "--porcelain", "--ignored", "--untracked-files=all")
        if not changed and set(_git(path, "rev-parse", "HEAD", tree["branch"]).split()) == {
            tree["base"]
        }:
            with files.Lock(Path(path).parent, wait=True):
                _git(tree["repository"], "worktree", "remove", path)
                _git(tree["repository"], "branch", "-D", tree["branch"])
    return not os.path.exists(path)
