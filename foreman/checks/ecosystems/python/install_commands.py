"""The shell commands that create or update a Python environment, with the project's own tool."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence

from foreman.checks.ecosystems.python import environments
from foreman.checks.ecosystems.python.environments import LocalPackage
from foreman.checks.ecosystems.python.installation import UserInstallation
from foreman.checks.ecosystems.python.manifests import TEST_GROUPS, Manifests
from foreman.checks.project import Project

_DEACTIVATE = "unset VIRTUAL_ENV UV_PROJECT_ENVIRONMENT CONDA_PREFIX CONDA_DEFAULT_ENV"
_CREATE_VENV = ("python3 -m venv .venv", ". .venv/bin/activate")
_PIP = "python -m pip"
_UV_PIP = "uv pip"
_UV_SYNC_OPTION = r"--(?:extra|group)[ =][\w.-]+|--all-(?:extras|groups|packages)|--locked"


def runs_pytest(project: Project) -> bool:
    return any("pytest" in command for command in project.commands)


def uv_sync_options(project: Project) -> list[str]:
    """List what the commands ask of uv's own sync, which we do in its place."""
    options = re.findall(_UV_SYNC_OPTION, " ".join(project.commands))
    return sorted(set(options))


def steps_to_create(installation: UserInstallation) -> list[str]:
    """List the commands that make a new environment, for a user who has no fitting one."""
    if installation.tool != "pip":
        return [_DEACTIVATE, *_sync_steps(installation, installation.packages)]

    test_runner = []
    if runs_pytest(installation.project):
        test_runner.append("pytest")
    installs = _pip_steps(installation, installation.packages, pip=_PIP, extra=test_runner)
    if not installs:
        return []
    return [_DEACTIVATE, *_CREATE_VENV, *installs]


def steps_to_update(
    installation: UserInstallation,
    *,
    sites: Sequence[str],
    packages: Sequence[LocalPackage],
    earlier: Manifests,
) -> list[str]:
    """List the commands that bring a copy of an environment up to date.

    The environment has these `sites` and local `packages`, and was installed from `earlier`.
    """
    pip = _choose_pip(installation, sites)
    steps = []

    # No install removes anything, and poetry would keep a copy that has the same version.
    unwanted = installation.manifests.dropped_since(earlier)
    if unwanted:
        local_names = {package.name for package in packages}
        unwanted -= environments.required_by_installed(sites, skip=unwanted | local_names)
    unwanted.update(_names_to_rebuild(packages))
    if unwanted:
        steps.append(_uninstall_step(pip, sorted(unwanted)))

    if installation.tool == "pip":
        steps += _pip_steps(installation, packages, pip=pip)
    else:
        steps += _sync_steps(installation, packages)
    return steps


def _names_to_rebuild(packages: Sequence[LocalPackage]) -> list[str]:
    """List the local packages that don't follow their sources."""
    return [package.name for package in packages if package.is_compiled or not package.is_editable]


def _sync_steps(installation: UserInstallation, packages: Sequence[LocalPackage]) -> list[str]:
    """List the commands for a project that uses uv or poetry."""
    if installation.tool == "uv":
        return [_uv_sync_step(installation, packages)]
    extras = "".join(f" --extras {name}" for name in installation.manifests.test_extras)
    return [
        "export POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true",
        # A worker has no network in its sandbox, so its lockfile may lag behind its manifest.
        "{ poetry check --lock --quiet || poetry lock; }",
        f"poetry install{extras}",
    ]


def _uv_sync_step(installation: UserInstallation, packages: Sequence[LocalPackage]) -> str:
    manifests = installation.manifests
    users_options = uv_sync_options(installation.project)
    argv = ["uv", "sync", "--inexact"]  # keeps what the user added
    for name in dict.fromkeys([manifests.name, *_names_to_rebuild(packages)]):
        if name:
            argv += ["--reinstall-package", name]
    for group in manifests.test_groups:
        if group != "dev":
            argv.append(f"--group={group}")
    if "--all-extras" not in users_options:
        for extra in manifests.test_extras:
            argv.append(f"--extra={extra}")
    if manifests.is_uv_workspace:
        argv.append("--all-packages")

    # The user's options are shell text already.
    more_options = [option for option in users_options if option not in argv]
    return " ".join([shlex.join(argv), *more_options])


def _choose_pip(installation: UserInstallation, sites: Sequence[str]) -> str:
    """Return the command that runs pip in a copy of the environment with these `sites`."""
    is_layer = not installation.prefix and installation.has_dependencies
    if is_layer:
        sites = installation.sites
    if "pip" in environments.distributions(sites):
        return _PIP
    if shutil.which("uv"):
        return _UV_PIP
    return f"python -m ensurepip > /dev/null && {_PIP}"


def _uninstall_step(pip: str, names: Sequence[str]) -> str:
    if pip == _UV_PIP:  # it asks no question
        return f"{pip} uninstall --quiet {shlex.join(names)}"
    return f"{pip} uninstall --quiet --yes {shlex.join(names)}"


def _pip_steps(
    installation: UserInstallation,
    packages: Sequence[LocalPackage],
    *,
    pip: str,
    extra: Sequence[str] = (),
) -> list[str]:
    """List the calls of pip that install the project's requirements, and the `extra` ones."""
    manifests = installation.manifests
    # Each file has a call of its own: one with hashes can't be mixed with anything else.
    calls = [["-r", name] for name in manifests.requirement_files]

    arguments = [*manifests.pyproject_requirements, *extra]
    for folder in _folders_to_install(installation, packages):
        target = f"./{folder}"
        if folder == "." and not manifests.has_project_table:
            target += f"[{','.join(TEST_GROUPS)}]"  # pip only warns of an extra that is unknown
        arguments += ["-e", target]
    if arguments:
        calls.append(arguments)
    return [f"{pip} install --quiet {shlex.join(call)}" for call in calls]


def _folders_to_install(
    installation: UserInstallation, packages: Sequence[LocalPackage]
) -> list[str]:
    """List the repository's packages to install as editable, from the project's folder."""
    folders = [os.path.relpath(package.folder, installation.root) for package in packages]
    if "." in folders or not installation.manifests.is_package:
        return folders
    if installation.is_editable or not installation.is_ready:
        folders.append(".")
    return folders
