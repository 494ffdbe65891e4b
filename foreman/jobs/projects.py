"""A repository's default options. They live in the user's config folder, where no clone reaches."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from foreman import files
from foreman.agy import agent_files
from foreman.errors import ForemanError, usage_error
from foreman.model.assignment import NO_OPTIONS, Assignment
from foreman.model.options import ProjectOptions
from foreman.model.values import Location
from foreman.system import paths

FORMAT = 1


def project(
    cwd: Location | None = None, *, clear: bool = False, **options: Unpack[ProjectOptions]
) -> dict[str, Any]:
    """Save, clear or just read a repository's default options for `run`, and return them.

    Args:
        cwd: A folder of the repository. Default: here.
        clear: Forget what was saved.
        options: Those of `run` that last. A switch that is False is forgotten.
    """
    folder = Assignment(cwd=cwd).directory()
    if not options and not clear:
        return defaults_for(folder).to_dict()
    changes = _checked(options)
    saved = _save(folder, changes, clear)
    if changes.trust:
        agent_files.trust_all(folder)
    return saved


def store_path() -> Path:
    return paths.config_dir() / "projects.toml"


def defaults_for(folder: str) -> Assignment:
    """Read the defaults of the repository that holds `folder`."""
    if not store_path().exists():
        return NO_OPTIONS
    root = paths.root_of(folder)
    saved = _read_store()["projects"].get(root, {})
    options = {name.replace("-", "_"): value for name, value in saved.items()}
    try:
        return _checked(options)
    except ForemanError as error:
        raise ForemanError("config_error", f"{store_path()}, for {root}: {error}", "") from None


def as_seen_from(folder: str, defaults: Assignment) -> Assignment:
    """Make the saved commands run at the repository's top, wherever in it the job works."""
    if not defaults.check and not defaults.setup:
        return defaults
    way_up = os.path.relpath(paths.project_of(folder), folder)
    if way_up == os.curdir:
        return defaults
    if defaults.check:
        checks = [_check_at_top(command, way_up) for command in defaults.check]
        defaults = replace(defaults, check=checks)
    if defaults.setup:
        defaults = replace(defaults, setup=f"cd {way_up} && {defaults.setup}")
    return defaults


def _check_at_top(command: str, way_up: str) -> str:
    if command == "auto":
        return command
    return f"cd {way_up} && {command}"


def applied_defaults(defaults: Assignment, *, before: Assignment, after: Assignment) -> str:
    """Write, as flags, the defaults that made a difference between two sets of options."""
    applied = {}
    for name, value in defaults.to_dict().items():
        if getattr(before, name) != getattr(after, name):
            applied[name] = value
    return as_flags(applied)


def as_flags(options: Mapping[str, Any]) -> str:
    """Write options as they are typed."""
    words = []
    for name, value in options.items():
        words += _flag_words(name.replace("_", "-"), value)
    return shlex.join(words)


def _flag_words(flag: str, value: object) -> list[str]:
    if value is True:
        return [f"--{flag}"]
    if value is False:
        return [f"--no-{flag}"]
    if isinstance(value, float):
        return [f"--{flag}", f"{value:g}"]
    if not isinstance(value, list):
        return [f"--{flag}", str(value)]
    words = []
    for item in value:
        words += _flag_words(flag, item)
    return words


def _read_store() -> dict[str, Any]:
    path = store_path()
    document = files.read_store(path, "projects", FORMAT)
    if not _is_table_of_tables(document["projects"]):
        raise ForemanError("config_error", f'{path}: write each project as [projects."/its/path"].')
    return document


def _is_table_of_tables(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    return all(isinstance(entry, dict) for entry in value.values())


def _checked(options: Mapping[str, Any]) -> Assignment:
    checked = Assignment.of(None, options).checked("run")
    unsavable = checked.without("saved").to_dict()
    if unsavable:
        raise usage_error(f"{', '.join(unsavable)} can't be a project's default.", "Leave it out.")
    return checked


def _save(folder: str, changes: Assignment, clear: bool) -> dict[str, Any]:
    import tomli_w  # only saving needs it

    root = paths.root_of(folder)
    if not root.isprintable():
        raise usage_error(f"{root!r} can't be stored as text.", "Rename the folder.")
    paths.config_dir().mkdir(parents=True, exist_ok=True)
    with files.Lock(paths.config_dir(), wait=True):
        document = _read_store()
        earlier = NO_OPTIONS if clear else defaults_for(folder)
        kept = _without_switched_off(changes.over(earlier))
        document["projects"].pop(root, None)
        if kept:
            document["projects"][root] = kept
        files.replace(store_path(), tomli_w.dumps(document))
    return kept


def _without_switched_off(options: Assignment) -> dict[str, Any]:
    kept = {}
    for name, value in options.to_dict().items():
        if value is not False and value != []:
            kept[name] = value
    return kept
