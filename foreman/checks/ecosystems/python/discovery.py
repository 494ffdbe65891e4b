"""Finding a repository's Python projects, and the environment that the user tests each in."""

import os
import re
import shutil

from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Dependencies, Source
from foreman.checks.ecosystems.python import environments, manifests
from foreman.checks.ecosystems.python.dependencies import PythonEnvironment
from foreman.checks.project import Project


def _users_environment(project: Project, root: str, users: Source) -> str | None:
    """Choose the environment that the user tests this project in."""
    active = environments.activated()
    in_use = [*environments.named_by_commands(project), active, *environments.on_path(project)]
    for prefix in filter(None, in_use):
        sites = environments.site_folders(prefix)
        if project.is_in_checkout(prefix) or environments.link_to_checkout(sites, project):
            return prefix
    present = environments.in_checkout(users)
    for folder in (root, *base.folders_above(root)):
        for name in present:
            if (os.path.dirname(name) or ".") == folder:
                return users.resolve(name)
    folder = os.path.join(project.top, root)
    kept = environments.of_poetry(folder) if os.path.exists(f"{folder}/pyproject.toml") else None
    return os.path.realpath(kept) if kept else active


def _looks_like_python(project: Project, users: Source, tree: str) -> bool:
    """For a project with no manifest."""
    if environments.in_checkout(users):
        return True
    if any(re.search(r"\bpip3? install\b", command) for command in project.commands):
        return True
    names = base.listing(os.path.join(tree, project.inside))
    return bool(environments.activated()) and any(name.endswith(".py") for name in names)


def _workspace_root(root: str, tree: str) -> str:
    for folder in (root, *base.folders_above(root)):
        if "[tool.uv.workspace]" in base.read_manifest(tree, folder, "pyproject.toml"):
            return folder
    return root


def find(project: Project, users: Source, tree: str) -> list[Dependencies]:
    roots = base.roots_with(manifests.MARKERS, project, tree)
    if not roots and not _looks_like_python(project, users, tree):
        return []
    root = _workspace_root(roots[0], tree) if roots else project.working_folders[0]
    prefix = _users_environment(project, root, users)
    found: list[Dependencies] = [PythonEnvironment(project, root, users, tree, prefix)]
    # Other parts of the repository may have their own. A second one for this part is left out.
    for name in environments.in_checkout(users):
        folder = os.path.dirname(name) or "."
        is_named = any(f"{name}/" in command for command in project.commands)
        if users.resolve(name) != prefix and (folder != root or is_named):
            other = users.resolve(name)
            found.append(PythonEnvironment(project, folder, users, tree, other, is_active=False))
    return found


def usual_check(folder: str) -> str:
    """A `pytest` from outside the project's environment would not find its dependencies."""
    prefixes = [f"{folder}/.venv", f"{folder}/venv", environments.of_poetry(folder)]
    for prefix in filter(None, prefixes):
        if environments.is_environment(prefix):
            return "pytest" if os.path.exists(f"{prefix}/bin/pytest") else "python3 -m pytest"
    return "pytest" if shutil.which("pytest") else "python3 -m pytest"
