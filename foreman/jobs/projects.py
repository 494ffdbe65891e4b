"""A repository's default options. They live in the user's config folder, where no clone reaches."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from foreman import files
from foreman.agy import agent_files
from foreman.agy.settings import root_of
from foreman.errors import ForemanError, usage_error
from foreman.model.assignment import OPTIONS, Assignment
from foreman.model.values import Location
from foreman.system import paths

if TYPE_CHECKING:
    from foreman.model.options import ProjectOptions

FORMAT = 1


def store_path() -> Path:
    return paths.config_dir() / "projects.toml"


def _document() -> dict[str, Any]:
    path = store_path()
    document = files.read_store(path, "projects", FORMAT)
    projects = document["projects"]
    if not isinstance(projects, dict) or not all(
        isinstance(one, dict) for one in projects.values()
    ):
        raise ForemanError("config_error", f'{path}: write each project as [projects."/its/path"].')
    return document


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    given = Assignment.of(None, options).checked("run").options
    if unsaved := [name for name in given if not OPTIONS[name].saved]:
        raise usage_error(f"{', '.join(unsaved)} can't be a project's default.", "Leave it out.")
    return given


def defaults_for(folder: str) -> dict[str, Any]:
    if not store_path().exists():
        return {}
    root = root_of(folder)
    saved = _document()["projects"].get(root, {})
    try:
        return _checked({name.replace("-", "_"): value for name, value in saved.items()})
    except ForemanError as error:
        raise ForemanError("config_error", f"{store_path()}, for {root}: {error}", "") from None


def as_seen_from(folder: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """Make the saved commands run at the repository's top, wherever in it the job works."""
    commands: dict[str, Any] = {}
    if not defaults or (way_up := os.path.relpath(paths.project_of(folder), folder)) == ".":
        return defaults
    if checks := defaults.get("check"):
        commands["check"] = [one if one == "auto" else f"cd {way_up} && {one}" for one in checks]
    if setup := defaults.get("setup"):
        commands["setup"] = f"cd {way_up} && {setup}"
    return defaults | commands


def project(
    cwd: Location | None = None, *, clear: bool = False, **options: Unpack[ProjectOptions]
) -> dict[str, Any]:
    """Save, clear or just read a repository's default options for `run`; gives what they now are.

    Args:
        cwd: A folder of the repository. Default: here.
        clear: Forget what was saved.
        options: Those of `run` that last. A switch that is False is forgotten.
    """
    folder = Assignment(cwd=cwd).directory()
    if not (options or clear):
        return defaults_for(folder)
    saved = _save(folder, options, clear)
    if options.get("trust"):
        agent_files.trust_all(folder)
    return saved


def _save(folder: str, options: Mapping[str, Any], clear: bool) -> dict[str, Any]:
    import tomli_w

    root, changes = root_of(folder), _checked(options)
    if not root.isprintable():
        raise usage_error(f"{root!r} can't be stored as text.", "Rename the folder.")
    paths.config_dir().mkdir(parents=True, exist_ok=True)
    with files.Lock(paths.config_dir(), wait=True):
        document = _document()
        merged = Assignment(**changes).over({} if clear else defaults_for(folder)).options
        kept = {name: value for name, value in merged.items() if value is not False and value != []}
        document["projects"].pop(root, None)
        if kept:
            document["projects"][root] = kept
        files.replace(store_path(), tomli_w.dumps(document))
    return kept


def as_flags(options: Mapping[str, Any]) -> str:
    """Write options as they are typed."""
    import shlex

    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            words.append(flag if value else flag.replace("--", "--no-", 1))
        else:
            items = value if isinstance(value, list) else [value]
            for item in items:
                words += [flag, f"{item:g}" if isinstance(item, float) else str(item)]
    return shlex.join(words)
