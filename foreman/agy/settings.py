"""The user's agy settings, which are only read, and the folders that they trust."""

import os
import re
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.antigravity_native.settings import SavedSettings
from foreman.errors import ForemanError
from foreman.system import paths


def read_saved() -> SavedSettings:
    """Read the user's settings.json, which may be absent."""
    return SavedSettings(files.read_optional_object(paths.agy_data() / "settings.json"))


def trusts(saved: SavedSettings, folder: str) -> bool:
    """Return whether the user trusts this folder, or the repository of which it is a worktree."""
    trusted = {os.path.realpath(path) for path in saved.trusted}
    if os.path.realpath(folder) in trusted:
        return True
    top = paths.checkout_of(folder)
    if not top:
        return False
    main = main_checkout(Path(top))
    if main is None:
        return False
    if str(main) in trusted:
        return True
    same_folder_in_main = main / Path(folder).relative_to(top)
    return str(same_folder_in_main) in trusted


def main_checkout(top: Path) -> Path | None:
    """Find the repository of which `top` is a job's worktree, or a linked one."""
    if top.parent == paths.state_path("worktrees"):
        with suppress(ForemanError):
            return Path(_read_path(paths.state_path("workspaces", top.name, "checkout")))
    try:
        return _main_checkout_of_linked_worktree(top)
    except ForemanError:  # as when .git is a folder, or missing
        return None


def _main_checkout_of_linked_worktree(top: Path) -> Path | None:
    git_file = top / ".git"
    link = re.match(r"gitdir: (.+)", _read_path(git_file))
    if not link:
        return None
    git_dir = (top / link[1]).resolve()  # MAIN/.git/worktrees/NAME
    if git_dir.parent.name != "worktrees":
        return None
    # Any folder can claim to be a worktree; only the repository can say that it is one.
    link_back = git_dir / _read_path(git_dir / "gitdir").strip()
    if link_back.resolve() != git_file.resolve():
        return None
    return git_dir.parents[2]


def _read_path(file: Path) -> str:
    """Read a file that holds a path, which need not be UTF-8."""
    return os.fsdecode(files.read_bytes(file))


def root_of(folder: str) -> str:
    """Return the project that a folder belongs to. A repository's worktrees are one project."""
    top = paths.project_of(folder)
    return str(main_checkout(Path(top)) or top)
