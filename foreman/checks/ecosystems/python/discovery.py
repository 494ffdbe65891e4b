"""Finding a repository's Python projects, and the environment that the user tests each in."""

import os
import re
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Dependencies, InstalledCheckout
from foreman.checks.ecosystems.python import environments
from foreman.checks.ecosystems.python.dependencies import PythonEnvironment
from foreman.checks.ecosystems.python.installation import UserInstallation
from foreman.checks.ecosystems.python.manifests import MARKERS, Manifests
from foreman.checks.ecosystems.python.placement import Activation
from foreman.checks.project import Project


class _PythonProject(NamedTuple):
    """A project's folder, and the user's environment for it if there is one."""

    root: str
    prefix: str | None


def find(project: Project, user_checkout: InstalledCheckout, tree: str) -> list[Dependencies]:
    """Return the environment of each Python project, the main one first."""
    roots = _find_roots(project, user_checkout, tree)
    if not roots:
        return []
    main_root, *other_roots = roots
    main = _PythonProject(main_root, _find_users_environment(project, main_root, user_checkout))
    others = _find_other_projects(project, user_checkout, main, other_roots)

    def environment_of(found: _PythonProject, activation: Activation) -> PythonEnvironment:
        installation = UserInstallation(
            project,
            root=found.root,
            checkout=user_checkout,
            prefix=found.prefix,
            manifests=Manifests(os.path.join(tree, found.root)),
        )
        return PythonEnvironment(installation, activation)

    main_activation = Activation.FULL
    if any(other.root != main.root for other in others):
        main_activation = Activation.PATH_ONLY
    dependencies: list[Dependencies] = [environment_of(main, main_activation)]
    for other in others:
        dependencies.append(environment_of(other, Activation.OWN_FOLDER))
    return dependencies


def _find_roots(project: Project, user_checkout: InstalledCheckout, tree: str) -> list[str]:
    """List the projects that the commands run in, the main one first."""
    roots = base.find_roots(MARKERS, project, tree)
    if roots:
        workspace_roots = [_uv_workspace_root(root, tree) for root in roots]
        return list(dict.fromkeys(workspace_roots))

    # A command such as `make test` may go down into a project that has an environment.
    active = environments.find_activated()
    names = environments.find_in_checkout(user_checkout)
    active_first = sorted(names, key=lambda name: user_checkout.resolve(name) != active)
    for name in active_first:
        folder = os.path.dirname(name)
        if folder and base.has_any_file(os.path.join(tree, folder), MARKERS):
            return [folder]

    if _looks_like_python(project, user_checkout, tree):
        return [project.working_folders[0]]
    return []


def _uv_workspace_root(root: str, tree: str) -> str:
    for folder in (root, *base.folders_above(root)):
        if "[tool.uv.workspace]" in base.read_manifest(tree, folder, "pyproject.toml"):
            return folder
    return root


def _looks_like_python(project: Project, user_checkout: InstalledCheckout, tree: str) -> bool:
    """Return whether a project with no manifest uses Python all the same."""
    if environments.find_in_checkout(user_checkout):
        return True
    if any(re.search(r"\bpip3? install\b", command) for command in project.commands):
        return True
    if not environments.find_activated():
        return False
    names = base.list_folder(os.path.join(tree, project.inside))
    return any(name.endswith(".py") for name in names)


def _find_users_environment(
    project: Project, root: str, user_checkout: InstalledCheckout
) -> str | None:
    """Choose the environment that the user tests this project in."""
    # Best is one that the commands would use, and that belongs to this checkout.
    active = environments.find_activated()
    in_use = environments.find_in_commands(project)
    if active:
        in_use.append(active)
    in_use += environments.find_on_path(project)
    for prefix in in_use:
        if project.is_in_checkout(prefix):
            return prefix
        if environments.find_link_to_checkout(environments.site_folders(prefix), project):
            return prefix

    # Next is the nearest one in the project's folder or above it.
    names = environments.find_in_checkout(user_checkout)
    for folder in (root, *base.folders_above(root)):
        for name in names:
            if base.parent_of(name) == folder:
                return user_checkout.resolve(name)

    project_folder = os.path.join(project.top, root)
    if os.path.exists(os.path.join(project_folder, "pyproject.toml")):
        poetry_prefix = environments.find_for_poetry(project_folder)
        if poetry_prefix:
            return os.path.realpath(poetry_prefix)
    return active


def _find_other_projects(
    project: Project,
    user_checkout: InstalledCheckout,
    main: _PythonProject,
    other_roots: Sequence[str],
) -> list[_PythonProject]:
    """List the other parts of the repository that have, or need, an environment of their own."""
    others = []
    for name in environments.find_in_checkout(user_checkout):
        other = _PythonProject(root=base.parent_of(name), prefix=user_checkout.resolve(name))
        if other.prefix == main.prefix:
            continue
        # A second environment of the main project counts only if a command names it.
        is_named = any(f"{name}/" in command for command in project.commands)
        if other.root != main.root or is_named:
            others.append(other)

    if _serves_whole_repository(main.prefix, project):
        return others
    for root in other_roots:
        is_listed = any(other.root == root for other in others)
        if is_listed or base.is_under(main.root, root):
            continue
        prefix = environments.find_for_poetry(os.path.join(project.top, root))
        others.append(_PythonProject(root=root, prefix=prefix))
    return others


def _serves_whole_repository(prefix: str | None, project: Project) -> bool:
    if prefix is None:
        return False
    return prefix == environments.find_activated() or os.path.dirname(prefix) == project.top


def usual_check(folder: str) -> str:
    """Return the command that runs pytest in the project's own environment.

    A `pytest` from outside that environment would not find its dependencies.
    """
    if _has_pytest_program(folder):
        return "pytest"
    return "python3 -m pytest"


def _has_pytest_program(folder: str) -> bool:
    for prefix in (f"{folder}/.venv", f"{folder}/venv", environments.find_for_poetry(folder)):
        if prefix and environments.is_environment(prefix):
            return os.path.exists(f"{prefix}/bin/pytest")
    return shutil.which("pytest") is not None
