"""The environment variables of a command that runs in a job's folder."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from foreman.checks import toolchains
from foreman.checks.ecosystems import ECOSYSTEMS
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.checks.relocation import Moves
from foreman.model.check_spec import Allowances
from foreman.system import credentials
from foreman.system.spawning import GIT_LOCATION

# These describe the process that called us, and would mislead a command in another folder.
_CALLERS_VARIABLES = (*GIT_LOCATION, "PWD", "OLDPWD", "_")
# agy and we find our own files by these.
_NEVER_MOVED = r"HOME|XDG_\w+|AGY_\w+|HERDR_\w+"
# These lead to the user's files or running programs, which a confined command can't reach.
_UNREACHABLE = (
    r"XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS|TMUX|STY|HERDR_\w+|TE?MP|GIT_CONFIG_GLOBAL"
)
_CACHE_VARIABLE = r"(?i)\w*cache(?:_dir|_folder|_home|prefix)?"
_PROXY_VARIABLE = r"(?i)\w+_proxy"
_VARIABLE_REFERENCE = r"\$\{?(\w+)"


def for_folder(
    project: Project, folder: Folder, layout: Layout, allowances: Allowances
) -> dict[str, str]:
    """Return the user's variables, with each path in their checkout leading to this folder."""
    moves = _moves_into(folder, project, layout, allowances)
    variables = {}
    for name, value in os.environ.items():
        if name in _CALLERS_VARIABLES:
            continue
        if re.fullmatch(_NEVER_MOVED, name):
            variables[name] = value
        else:
            variables[name] = moves.in_text(value)

    for name, setting in layout.variables.items():
        if setting is None:
            variables.pop(name, None)
        else:
            variables[name] = setting
    search_path = [*layout.search_path, *os.get_exec_path(variables)]
    variables["PATH"] = os.pathsep.join(dict.fromkeys(search_path))
    return variables


def _moves_into(folder: Folder, project: Project, layout: Layout, allowances: Allowances) -> Moves:
    """Move the user's checkouts and environments, but no path in them that the user opened."""
    moved = {}
    if folder.top != project.top:
        moved = dict.fromkeys(project.checkouts, folder.top)
    moved |= layout.moved_environments
    kept = []
    for path in allowances.paths:
        if path not in moved and project.is_in_checkout(path):
            kept.append(path)
    return Moves(moved, kept=kept)


def for_our_stores(layout: Layout) -> dict[str, str]:
    """Point a command that has the user's own home folder at the packages that we downloaded."""
    variables = {}
    for ecosystem in ECOSYSTEMS:
        name_moved_by = {variable: name for name, variable in ecosystem.moved_by.items()}
        for name, variable in ecosystem.stores.items():
            store = layout.stores.get(name)
            if not store or not os.path.isdir(store):
                continue
            # The variable may name a folder above the store, as CARGO_HOME does.
            subfolder = name.removeprefix(name_moved_by[variable])
            variables[variable] = store.removesuffix(subfolder)
    return variables


def for_confinement(
    variables: Mapping[str, str], home: Path, allowances: Allowances
) -> dict[str, str]:
    """Leave out secrets, and turn whatever leads to the user's own folders to the private home."""
    moving_variables = set(toolchains.user_home().moved_by.values())
    kept = {}
    for name, value in credentials.without_secrets(variables, allowances.variables).items():
        is_users_cache = os.path.isabs(value) and re.fullmatch(_CACHE_VARIABLE, name)
        if is_users_cache:
            continue
        if name.upper() in moving_variables or re.fullmatch(_UNREACHABLE, name):
            continue
        kept[name] = value

    for ecosystem in ECOSYSTEMS:
        kept |= expand_home(ecosystem.confined_variables, home)
    kept["HOME"] = str(home)
    for name in allowances.variables:
        if name in variables:
            kept[name] = variables[name]
    return kept


def expand_home(variables: Mapping[str, str], home: Path) -> dict[str, str]:
    """Expand a leading ~ in each value to a private home."""
    expanded = dict(variables)
    for name, value in variables.items():
        if value.startswith("~"):
            expanded[name] = str(home) + value.removeprefix("~")
    return expanded


def for_registries(settings: str, *, with_credentials: bool) -> dict[str, str]:
    """Return the secret-looking variables that installs need.

    `settings` is the text of the installers' settings files, which may refer to more variables.
    Without credentials, only a value that is harmless once its login is cut out is returned.
    """
    referenced = re.findall(_VARIABLE_REFERENCE, settings)
    variables = {}
    for name, value in os.environ.items():
        is_needed = name in referenced or _is_registry_variable(name)
        if not is_needed or not credentials.is_secret(name, value):
            continue
        if with_credentials:
            variables[name] = value
            continue
        without_logins = credentials.without_logins(value)
        if not credentials.is_secret(name, without_logins):
            variables[name] = without_logins
    return variables


def _is_registry_variable(name: str) -> bool:
    for ecosystem in ECOSYSTEMS:
        if name.startswith(tuple(ecosystem.registry_variables)):
            return True
    return re.fullmatch(_PROXY_VARIABLE, name) is not None


def withheld_names(allowances: Allowances) -> list[str]:
    """List the variables that a check doesn't get because they look like secrets."""
    names = []
    for name, value in os.environ.items():
        if name in allowances.variables or name in _CALLERS_VARIABLES:
            continue
        if credentials.is_secret(name, value):
            names.append(name)
    return names
