"""Putting a Python environment in a job's folder, and activating it for the folder's commands."""

import os
from enum import Enum

from foreman.checks import relocation
from foreman.checks.ecosystems import base
from foreman.checks.ecosystems.base import InstalledCheckout
from foreman.checks.ecosystems.python import environments, layers
from foreman.checks.ecosystems.python.installation import UserInstallation
from foreman.checks.ecosystems.python.layers import Interpreter
from foreman.checks.layout import Layout
from foreman.checks.project import Folder
from foreman.system import paths

_NAME_BESIDE_TREE = "python"  # for an environment that does not lie in its tree


class Activation(Enum):
    """How far an environment is activated. A repository may have several."""

    FULL = "full"  # the only one: on PATH, and named in VIRTUAL_ENV and the like
    PATH_ONLY = "path only"  # the main one of several: uv and poetry still choose by the folder
    OWN_FOLDER = "own folder"  # any other: on PATH for a command that starts in its project


class EnvironmentPlacer:
    """Sets a folder up with one project's environment, from the user's install or from ours."""

    def __init__(self, installation: UserInstallation, activation: Activation) -> None:
        self._installation = installation
        self._project = installation.project
        self._activation = activation

    def provide(self, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        """Make the environment of `source` usable in a folder."""
        layout.no_install_variables["UV_NO_SYNC"] = "1"
        self._allow_other_projects(layout)
        self._allow_users_python(layout)
        if source.is_users:
            self._provide_users(source, folder, layout)
        else:
            self._provide_ours(source, folder, layout)

    def find_in_our_install(self, source: InstalledCheckout) -> str | None:
        """Return the environment in a checkout where we ran an install."""
        assert source.aside
        created = source.resolve(base.from_top(self._installation.root, ".venv"))
        beside_tree = str(source.aside / _NAME_BESIDE_TREE)
        if self._installation.has_dependencies:  # then we updated a copy of the user's
            candidates: list[str | None] = [beside_tree, created]
            name = self._name_in_tree()
            if name:
                candidates.insert(0, source.resolve(name))
        else:
            candidates = [created, beside_tree]

        for prefix in candidates:
            if not prefix or os.path.islink(prefix):
                continue
            if environments.is_environment(prefix):
                return prefix
        return None

    def _allow_other_projects(self, layout: Layout) -> None:
        """Let commands read the user's other projects that are installed as editable."""
        for folder in environments.editable_folders(self._installation.sites):
            if not self._project.is_in_checkout(folder):
                layout.listable.append(folder)
                layout.readable += environments.importable_in(folder)

    def _allow_users_python(self, layout: Layout) -> None:
        """Let commands read the parts of the user's Python that a copy or a layer still uses."""
        prefix = self._installation.prefix
        if not prefix:
            python = self._installation.shared_python
            if python:
                layout.readable += [python.program, *python.sites]
        elif self._project.is_in_checkout(prefix):
            layout.readable.append(os.path.realpath(f"{prefix}/bin/python"))
        else:
            layout.readable.append(prefix)  # conda's programs name their files in it

    def _provide_users(self, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        installation = self._installation
        if self._activation is not Activation.OWN_FOLDER and installation.has_copy_of_project:
            layout.stand_ins.append(f"the copy of the project in {installation.sites[0]}")

        if source.top == folder.top:  # the job works in place
            if installation.prefix:
                self._activate(installation.prefix, layout)
        elif installation.prefix and installation.has_dependencies:
            self._copy(installation.prefix, source, folder, layout)
        elif installation.shared_python:
            self._create_layer(installation.shared_python, folder, layout)

    def _provide_ours(self, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        assert source.aside
        prefix = self.find_in_our_install(source)
        if not prefix:
            return
        self._copy(prefix, source, folder, layout)
        interpreter = os.path.realpath(f"{prefix}/bin/python")
        if paths.is_within(interpreter, source.aside):  # uv downloaded it
            layout.readable.append(str(source.aside))

    def _create_layer(self, python: Interpreter, folder: Folder, layout: Layout) -> None:
        target = folder.aside / _NAME_BESIDE_TREE
        if self._activation_for(layout) is Activation.OWN_FOLDER or target.exists():
            return
        moves = dict.fromkeys(self._project.checkouts, folder.top)
        layers.create(python, target, relocation.Moves(moves))
        self._activate(str(target), layout)

    def _name_in_tree(self) -> str | None:
        """Return where a copy belongs in a tree, since commands may name it there.

        None means beside the tree.
        """
        if self._installation.name_in_checkout:
            return self._installation.name_in_checkout
        if self._installation.has_dependencies and self._activation is Activation.FULL:
            return None
        return base.from_top(self._installation.root, ".venv")

    def _copy(self, prefix: str, source: InstalledCheckout, folder: Folder, layout: Layout) -> None:
        """Copy an environment into the folder's tree, or else beside it, and activate the copy."""
        name = self._name_in_tree()
        is_users_folder = folder.top == self._installation.checkout.top
        if name and not is_users_folder and _is_vacant(folder.top, name):
            target = os.path.join(folder.top, name)
            layout.placed.append(name)
        elif self._activation_for(layout) is Activation.OWN_FOLDER:
            return  # the one place beside the tree is for the main environment
        else:
            target = str(folder.aside / _NAME_BESIDE_TREE)

        moves = dict.fromkeys([source.top, *self._project.checkouts], folder.top)
        moves[prefix] = target
        environments.copy(prefix, target, relocation.Moves(moves))
        if self._installation.prefix:
            layout.moved_environments[self._installation.prefix] = target
        self._activate(target, layout)

    def _activation_for(self, layout: Layout) -> Activation:
        if layout.is_for_install:  # an install sees one project alone
            return Activation.FULL
        return self._activation

    def _activate(self, prefix: str, layout: Layout) -> None:
        activation = self._activation_for(layout)
        programs = os.path.join(prefix, "bin")
        if activation is Activation.OWN_FOLDER:
            layout.programs_by_folder.setdefault(self._installation.root, programs)
            return
        layout.search_path.append(programs)
        if activation is Activation.PATH_ONLY:
            return

        layout.variables["UV_PROJECT_ENVIRONMENT"] = prefix
        if environments.is_conda(prefix):
            layout.variables["CONDA_PREFIX"] = prefix
            layout.variables["VIRTUAL_ENV"] = None
        else:
            layout.variables["VIRTUAL_ENV"] = prefix
            # poetry ignores VIRTUAL_ENV while conda's base is active.
            layout.variables["CONDA_DEFAULT_ENV"] = None


def _is_vacant(top: str, name: str) -> bool:
    """Return whether nothing is at this path, and no link is on the way to it.

    Its parent need not exist: it may be an ignored folder, such as .tox, which a new tree lacks.
    """
    path = os.path.join(top, name)
    return os.path.realpath(path) == path and not os.path.lexists(path)
