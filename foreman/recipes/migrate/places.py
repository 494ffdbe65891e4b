"""Where Claude Code and agy keep things, and what the user asked to have moved."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from foreman import ForemanError, files


class Choices(NamedTuple):
    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    roots: Sequence[str] = ()
    include_repos: bool = False
    include_orphan_memory: bool = False
    register_projects: bool = True
    apply_permissions: bool = False


def read_json(path: Path) -> dict[str, Any]:
    """Read a file that may be absent or empty. One that can't be parsed is an error."""
    if not os.path.lexists(path) or not files.read_text(path, "config_error").strip():
        return {}
    return files.read_object(path, "config_error")


def table(holder: dict[str, Any], key: str) -> dict[str, Any]:
    """Give the object under a key of a file of Claude Code's, or an empty one."""
    return value if isinstance(value := holder.get(key), dict) else {}


def items(holder: dict[str, Any], key: str) -> list[Any]:
    return value if isinstance(value := holder.get(key), list) else []


class Places:
    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.claude = (
            Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()
        )
        self.gemini = Path.home() / ".gemini"
        self.config = self.gemini / "config"
        self.agy_settings = self.gemini / "antigravity-cli" / "settings.json"
        self.store = self.gemini / ".agy-migrate"

    def require(self, *folders: Path) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise ForemanError("not_found", f"There is no {folder}.", "Run its program once.")

    @cached_property
    def state(self) -> dict[str, Any]:
        """Claude Code's list of projects and servers. Its sign-in file is never opened."""
        inside = self.claude / ".claude.json"
        return read_json(inside if inside.exists() else self.claude.parent / ".claude.json")

    @cached_property
    def settings(self) -> dict[str, Any]:
        return read_json(self.claude / "settings.json")

    @cached_property
    def projects(self) -> dict[Path, dict[str, Any]]:
        """The projects that still exist, with what Claude Code notes of each."""
        noted = table(self.state, "projects")
        known = {Path(path): table(noted, path) for path in noted if os.path.isabs(path)}
        if roots := [Path(os.path.abspath(os.path.expanduser(one))) for one in self.choices.roots]:
            under = (path for path in known if any(map(path.is_relative_to, roots)))
            known = {path: known.get(path, {}) for path in [*roots, *under]}
        return {path: facts for path, facts in known.items() if os.path.isdir(path)}

    @property
    def repositories(self) -> list[Path]:
        """The projects that are, or are in, a git checkout other than the home folder."""
        return [path for path in self.projects if _is_in_checkout(path)]


def _is_in_checkout(path: Path) -> bool:
    below_home = (one for one in (path, *path.parents) if not Path.home().is_relative_to(one))
    return any((folder / ".git").exists() for folder in below_home)
