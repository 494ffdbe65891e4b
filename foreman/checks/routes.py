"""Ways in which a check could test the user's checkout in place of the job's own code."""

import os
from collections.abc import Sequence

from foreman.checks import relocation
from foreman.checks.ecosystems.base import read_manifest
from foreman.checks.ready_folder import ReadyFolder
from foreman.errors import ForemanError
from foreman.model.check_spec import CheckSpec
from foreman.system import paths

# The files in which test runners take a path to import from.
_SETTINGS = (
    *("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "conftest.py", "tests/conftest.py"),
    *("package.json", "tsconfig.json", "jest.config.js", "go.mod", "go.work", "Cargo.toml"),
    *(".env", "Makefile"),
)


def as_error(route: str) -> ForemanError:
    detail = f"There is no verdict: {route} leads to other code than the job's own."
    advice = "Remove it, or make its path relative. For data, add --check-allow read:PATH."
    return ForemanError("check_unrunnable", detail, advice)


def find(ready: ReadyFolder, spec: CheckSpec, *, is_confined: bool) -> list[str]:
    """Confinement hides the checkout, so that a route fails loudly. Without it, look harder."""
    found = list(ready.layout.stand_ins)
    if ready.folder.top == ready.project.top:
        return found
    project = ready.project
    opened = [path for path in spec.allowances.paths if project.is_in_checkout(path)]
    for command in spec.commands:
        if relocation.names_any(ready.repoint_command(command), project.checkouts, but=opened):
            found.append(f"the path of your checkout in the check `{command}`")
    variables = ready.variables(spec.allowances)
    for dependencies in ready.dependencies:
        found += dependencies.routes(variables)
    is_visible = not is_confined or _opens_checkout(spec.allowances.paths, project.checkouts)
    data = [path for path in opened if path not in project.checkouts]
    if is_visible or spec.setup:
        found += links_to_checkout(ready, data)
    if is_visible:
        found += settings_that_name_checkout(ready, data)
    return found


def _opens_checkout(opened: Sequence[str], checkouts: Sequence[str]) -> bool:
    return any(paths.is_within(checkout, path) for checkout in checkouts for path in opened)


def links_to_checkout(ready: ReadyFolder, but: Sequence[str] = ()) -> list[str]:
    top = ready.folder.top
    found = []
    for name in relocation.scan(top).links:
        target = os.path.realpath(os.path.join(top, name))
        is_opened = any(paths.is_within(target, path) for path in but)
        if ready.project.is_in_checkout(target) and not (is_opened or paths.is_within(target, top)):
            found.append(f"the link {name}, to {target},")
    return found


def settings_that_name_checkout(ready: ReadyFolder, but: Sequence[str] = ()) -> list[str]:
    found = []
    for folder in dict.fromkeys([".", *ready.project.working_folders]):
        for name in _SETTINGS:
            text = read_manifest(ready.folder.top, folder, name)
            if relocation.names_any(text, ready.project.checkouts, but):
                found.append(f"the path of your checkout in {os.path.normpath(f'{folder}/{name}')}")
    return found
