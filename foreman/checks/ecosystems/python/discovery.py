"""Finding a repository's Python projects, and the environment that the user tests each in."""

import os
import re
import shutil

from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import Dependencies, Source
from foreman.checks.ecosystems.python import environments, manifests
from foreman.checks.ecosystems.python.dependencies import PythonEnvironment, Rank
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


def _roots(project: Project, users: Source, tree: str) -> list[str]:
    """List the projects that the commands run in, the main one first."""
    roots = base.roots_with(manifests.MARKERS, project, tree)
    if roots:
        return list(dict.fromkeys(_workspace_root(root, tree) for root in roots))
    # A command such as `make test` may go down into a project that has an environment.
    active = environments.activated()
    present = sorted(environments.in_checkout(users), key=lambda one: users.resolve(one) != active)
    for folder in map(os.path.dirname, present):
        is_project = any(os.path.isfile(f"{tree}/{folder}/{name}") for name in manifests.MARKERS)
        if folder and is_project:
            return [folder]
    return project.working_folders[:1] if _looks_like_python(project, users, tree) else []


def find(project: Project, users: Source, tree: str) -> list[Dependencies]:
    roots = _roots(project, users, tree)
    if not roots:
        return []
    main = roots[0]
    prefix = _users_environment(project, main, users)
    # Other parts of the repository may have their own. A second one for this part is left out.
    others: list[tuple[str, str | None]] = []
    for name in environments.in_checkout(users):
        folder = os.path.dirname(name) or "."
        is_named = any(f"{name}/" in command for command in project.commands)
        if users.resolve(name) != prefix and (folder != main or is_named):
            others.append((folder, users.resolve(name)))
    is_shared = prefix is not None and (
        prefix == environments.activated() or os.path.dirname(prefix) == project.top
    )
    for root in roots[1:]:
        has_own = any(folder == root for folder, _ in others)
        if not (is_shared or has_own or base.is_under(main, root)):
            others.append((root, environments.of_poetry(os.path.join(project.top, root))))
    rank = Rank.MAIN if any(folder != main for folder, _ in others) else Rank.ONLY
    found: list[Dependencies] = [PythonEnvironment(project, main, users, tree, prefix, rank)]
    for root, other in others:
        found.append(PythonEnvironment(project, root, users, tree, other, Rank.OTHER))
    return found


def usual_check(folder: str) -> str:
    """A `pytest` from outside the project's environment would not find its dependencies."""
    prefixes = [f"{folder}/.venv", f"{folder}/venv", environments.of_poetry(folder)]
    for prefix in filter(None, prefixes):
        if environments.is_environment(prefix):
            return "pytest" if os.path.exists(f"{prefix}/bin/pytest") else "python3 -m pytest"
    return "pytest" if shutil.which("pytest") else "python3 -m pytest"
