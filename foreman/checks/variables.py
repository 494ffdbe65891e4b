"""The variables of a command that runs in a job's folder."""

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

_OF_THE_CALLER = (*GIT_LOCATION, "PWD", "OLDPWD", "_")
# agy and we find our own files by these.
_NEVER_MOVED = re.compile(r"HOME|XDG_\w+|AGY_\w+|HERDR_\w+")
# These lead to the user's files or running programs, which a confined command can't reach.
_UNREACHABLE = re.compile(
    r"XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS|TMUX|STY|HERDR_\w+|TE?MP|GIT_CONFIG_GLOBAL"
)
_NAMES_A_CACHE = re.compile(r"(?i)\w*cache(?:_dir|_folder|_home|prefix)?")
_PROXY = re.compile(r"(?i)\w+_proxy")


def for_folder(
    project: Project, folder: Folder, layout: Layout, allowances: Allowances
) -> dict[str, str]:
    """Return the user's variables, with each path in their checkout leading to this folder."""
    moves = dict.fromkeys(project.checkouts, folder.top) | layout.moved_environments
    if folder.top == project.top:
        moves = layout.moved_environments
    opened = [path for path in allowances.paths if path not in moves]
    mover = Moves(moves, kept=filter(project.is_in_checkout, opened))
    variables = {}
    for name, value in os.environ.items():
        if name not in _OF_THE_CALLER:
            variables[name] = value if _NEVER_MOVED.fullmatch(name) else mover.in_text(value)
    for name, setting in layout.variables.items():
        if setting is None:
            variables.pop(name, None)
        else:
            variables[name] = setting
    search_path = [*layout.search_path, *os.get_exec_path(variables)]
    variables["PATH"] = os.pathsep.join(dict.fromkeys(search_path))
    return variables


def for_our_stores(layout: Layout) -> dict[str, str]:
    """Point a command that has the user's own home folder at the packages that we downloaded."""
    variables = {}
    for ecosystem in ECOSYSTEMS:
        usual_names = {variable: name for name, variable in ecosystem.moved_by.items()}
        for name, variable in ecosystem.stores.items():
            store = layout.stores.get(name)
            if store and os.path.isdir(store):
                below = name.removeprefix(usual_names[variable])
                variables[variable] = store.removesuffix(below) if below else store
    return variables


def for_confinement(
    variables: Mapping[str, str], home: Path, allowances: Allowances
) -> dict[str, str]:
    """Leave out secrets, and turn whatever leads to the user's own folders to the private home."""
    moved = set(toolchains.user_home().moved_by.values())
    kept = {}
    for name, value in credentials.without_secrets(variables, allowances.variables).items():
        is_users_cache = os.path.isabs(value) and _NAMES_A_CACHE.fullmatch(name)
        if is_users_cache or name.upper() in moved or _UNREACHABLE.fullmatch(name):
            continue
        kept[name] = value
    for ecosystem in ECOSYSTEMS:
        kept |= expand_home(ecosystem.confined_variables, home)
    kept["HOME"] = str(home)
    return kept | {name: variables[name] for name in allowances.variables if name in variables}


def expand_home(variables: Mapping[str, str], home: Path) -> dict[str, str]:
    """Expand a leading ~ to a private home."""
    return {name: re.sub("^~", lambda _: str(home), value) for name, value in variables.items()}


def for_registries(settings: str, *, with_credentials: bool) -> dict[str, str]:
    """Return the secret-looking variables that installs need. `settings` may name more."""
    prefixes = tuple(prefix for ecosystem in ECOSYSTEMS for prefix in ecosystem.registry_variables)
    named = re.findall(r"\$\{?(\w+)", settings)
    variables = {}
    for name, value in os.environ.items():
        is_needed = name.startswith(prefixes) or name in named or _PROXY.fullmatch(name)
        if not (is_needed and credentials.is_secret(name, value)):
            continue
        if with_credentials:
            variables[name] = value
        elif not credentials.is_secret(name, credentials.without_logins(value)):
            variables[name] = credentials.without_logins(value)
    return variables


def withheld_names(allowances: Allowances) -> list[str]:
    """Name the variables that a check doesn't get because they look like secrets."""
    names = [name for name, value in os.environ.items() if credentials.is_secret(name, value)]
    return [name for name in names if name not in (*allowances.variables, *_OF_THE_CALLER)]
