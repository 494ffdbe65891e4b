"""Where Claude Code and agy keep things, and what the user asked to have moved."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from foreman import ForemanError, files


class Choices(NamedTuple):
    """The options of `migrate`."""

    only: Sequence[str] = ()
    skip: Sequence[str] = ()
    roots: Sequence[str] = ()
    include_repos: bool = False
    include_orphan_memory: bool = False
    register_projects: bool = True
    apply_permissions: bool = False


def read_json(path: Path) -> dict[str, Any]:
    """Read a file that may be absent or empty. One that can't be parsed is an error."""
    if not os.path.lexists(path):
        return {}
    if not files.read_text(path, "config_error").strip():
        return {}
    return files.read_object(path, "config_error")


def get_object(parent: dict[str, Any], key: str) -> dict[str, Any]:
    """Return the JSON object under a key, or an empty one if anything else is there."""
    value = parent.get(key)
    if isinstance(value, dict):
        return value
    return {}


def get_list(parent: dict[str, Any], key: str) -> list[Any]:
    """Return the list under a key, or an empty one if anything else is there."""
    value = parent.get(key)
    if isinstance(value, list):
        return value
    return []


def require_folders(*folders: Path) -> None:
    """Raise unless these folders, which Claude Code and agy create, all exist."""
    for folder in folders:
        if not folder.is_dir():
            raise ForemanError("not_found", f"There is no {folder}.", "Run its program once.")


class Places:
    """The folders of Claude Code and agy, and Claude Code's own files, each read on first use."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        claude_folder = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
        self.claude = Path(claude_folder).expanduser().absolute()
        self.gemini = Path.home() / ".gemini"
        self.config = self.gemini / "config"
        self.agy_settings = self.gemini / "antigravity-cli" / "settings.json"
        self.store = self.gemini / ".agy-migrate"

    @cached_property
    def state(self) -> dict[str, Any]:
        """Claude Code's list of projects and servers. Its sign-in file is never opened."""
        path = self.claude / ".claude.json"
        if not path.exists():
            path = self.claude.parent / ".claude.json"
        return read_json(path)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The user's Claude Code settings."""
        return read_json(self.claude / "settings.json")

    @cached_property
    def projects(self) -> dict[Path, dict[str, Any]]:
        """The chosen projects that still exist, each with Claude Code's state for it."""
        recorded = get_object(self.state, "projects")
        states = {}
        for name in recorded:
            if os.path.isabs(name):
                states[Path(name)] = get_object(recorded, name)

        paths = list(states)
        if self.choices.roots:
            paths = _limit_to_roots(paths, self.choices.roots)
        return {path: states.get(path, {}) for path in paths if os.path.isdir(path)}

    @property
    def repositories(self) -> list[Path]:
        """The projects that are, or are in, a git checkout other than the home folder."""
        return [path for path in self.projects if _is_in_checkout(path)]


def _limit_to_roots(projects: list[Path], root_names: Sequence[str]) -> list[Path]:
    """Return the roots themselves, and then the projects under them."""
    roots = [Path(os.path.abspath(os.path.expanduser(name))) for name in root_names]
    chosen = list(roots)
    for project in projects:
        if any(project.is_relative_to(root) for root in roots):
            chosen.append(project)
    return chosen


def _is_in_checkout(path: Path) -> bool:
    for folder in (path, *path.parents):
        is_home_or_above = Path.home().is_relative_to(folder)
        if not is_home_or_above and (folder / ".git").exists():
            return True
    return False
