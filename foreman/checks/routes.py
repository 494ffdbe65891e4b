"""Find routes: ways in which a check could test the user's checkout in place of the job's code.

A route is an absolute path in a command or a settings file, a symlink, or an installed copy of the
project. Each is returned as a phrase for `as_error`. While there is one, a pass proves nothing.
"""

import os
from collections.abc import Sequence

from foreman.checks import relocation
from foreman.checks.ecosystems.base import read_manifest
from foreman.checks.project import is_within_any
from foreman.checks.ready_folder import ReadyFolder
from foreman.errors import ForemanError
from foreman.model.check_spec import CheckSpec

# The files in which test runners take a path to import from.
_SETTINGS_FILES = (
    "pytest.ini",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "conftest.py",
    "tests/conftest.py",
    "package.json",
    "tsconfig.json",
    "jest.config.js",
    "go.mod",
    "go.work",
    "Cargo.toml",
    ".env",
    "Makefile",
)


def as_error(route: str) -> ForemanError:
    detail = f"There is no verdict: {route} leads to other code than the job's own."
    advice = "Remove it, or make its path relative. For data, add --check-allow read:PATH."
    return ForemanError("check_unrunnable", detail, advice)


def find(ready: ReadyFolder, spec: CheckSpec, *, is_confined: bool) -> list[str]:
    """List the routes from a folder to the user's code.

    Confinement hides the checkout, so that most routes fail loudly and need not be searched for.
    """
    project = ready.project
    routes = list(ready.layout.stand_ins)
    if ready.folder.top == project.top:
        return routes

    allowances = spec.allowances
    opened = [path for path in allowances.paths if project.is_in_checkout(path)]
    for command in spec.commands:
        if relocation.names_any(ready.repoint_command(command), project.checkouts, but=opened):
            routes.append(f"the path of your checkout in the check `{command}`")
    variables = ready.variables(allowances)
    for dependencies in ready.dependencies:
        routes += dependencies.routes(variables)

    is_checkout_visible = not is_confined or _opens_checkout(allowances.paths, project.checkouts)
    data_paths = [path for path in opened if path not in project.checkouts]
    if is_checkout_visible or spec.setup:
        routes += links_to_checkout(ready, but=data_paths)
    if is_checkout_visible:
        routes += settings_that_name_checkout(ready, but=data_paths)
    return routes


def _opens_checkout(opened: Sequence[str], checkouts: Sequence[str]) -> bool:
    return any(is_within_any(checkout, opened) for checkout in checkouts)


def links_to_checkout(ready: ReadyFolder, but: Sequence[str] = ()) -> list[str]:
    """List the folder's symlinks into the user's checkout, except those to a path in `but`."""
    top = ready.folder.top
    routes = []
    for name in relocation.scan(top).links:
        target = os.path.realpath(os.path.join(top, name))
        if is_within_any(target, [top, *but]):
            continue
        if ready.project.is_in_checkout(target):
            routes.append(f"the link {name}, to {target},")
    return routes


def settings_that_name_checkout(ready: ReadyFolder, but: Sequence[str] = ()) -> list[str]:
    """List the settings files that name a path in the user's checkout that is not in `but`."""
    routes = []
    for folder in dict.fromkeys([".", *ready.project.working_folders]):
        for name in _SETTINGS_FILES:
            text = read_manifest(ready.folder.top, folder, name)
            if relocation.names_any(text, ready.project.checkouts, but=but):
                path = os.path.normpath(f"{folder}/{name}")
                routes.append(f"the path of your checkout in {path}")
    return routes
