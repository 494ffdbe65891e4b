"""The user's agy settings, which are only read, and the folders that they trust."""

import os
import re
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.antigravity_native.settings import Saved
from foreman.errors import ForemanError
from foreman.system import paths


def read_saved() -> Saved:
    return Saved(files.read_optional_object(paths.agy_data() / "settings.json"))


def trusts(saved: Saved, folder: str) -> bool:
    """Whether the user trusts this folder, or the repository of which it is a worktree."""
    trusted = set(map(os.path.realpath, saved.trusted))
    if os.path.realpath(folder) in trusted:
        return True
    top = paths.checkout_of(folder)
    if not top or not (main := main_checkout(Path(top))):
        return False
    return str(main) in trusted or str(main / Path(folder).relative_to(top)) in trusted


def main_checkout(top: Path) -> Path | None:
    """Find the repository of which `top` is a job's worktree, or a linked one."""
    if top.parent == paths.state_path("worktrees"):
        with suppress(ForemanError):
            noted = files.read_bytes(paths.state_path("workspaces", top.name, "checkout"))
            return Path(os.fsdecode(noted))
    with suppress(ForemanError):
        link = re.match(r"gitdir: (.+)", os.fsdecode(files.read_bytes(top / ".git")))
        if link and (record := (top / link[1]).resolve()).parent.name == "worktrees":
            # Any folder can claim to be a worktree; only the repository can say that it is one.
            pointer = record / os.fsdecode(files.read_bytes(record / "gitdir")).strip()
            if pointer.resolve() == (top / ".git").resolve():
                return record.parents[2]
    return None


def root_of(folder: str) -> str:
    """Return the project that a folder belongs to. A repository's worktrees are one project."""
    top = paths.project_of(folder)
    return str(main_checkout(Path(top)) or top)
