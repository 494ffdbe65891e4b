"""How a folder's dependencies are found: what its commands need in their variables and rights."""

import json
import os
from pathlib import Path

from foreman import files


class Layout:
    """Where one folder's dependencies were put, and how its commands find them.

    It starts empty, and each ecosystem adds to it. A worktree's layout is stored for follow-ups,
    by the names of these attributes, so they must not be renamed.
    """

    def __init__(self, *, is_for_install: bool = False) -> None:
        self.is_for_install = is_for_install  # then it holds one project's dependencies alone
        self.moved_environments: dict[str, str] = {}  # from the user's to this folder's copy
        self.variables: dict[str, str | None] = {}  # None removes one
        self.no_install_variables: dict[str, str] = {}  # for checks and the worker, not set-up
        self.offline_variables: dict[str, str] = {}  # for checks that have no network
        self.setup_variables: dict[str, str] = {}  # a leading ~ is the private home
        self.search_path: list[str] = []  # goes before PATH
        self.programs_by_folder: dict[str, str] = {}  # the same, for commands that start there
        self.readable: list[str] = []
        self.listable: list[str] = []  # folders of which only some entries are readable
        self.stores: dict[str, str] = {}  # our package stores, by their names in the home folder
        self.placed: list[str] = []  # folders of dependencies in the tree
        self.built: list[str] = []  # ignored files in the tree that a build made
        self.stand_ins: list[str] = []  # installed copies of the project that could not be replaced

    def save(self, path: Path) -> None:
        files.replace(path, json.dumps(vars(self)), durable=False)

    @classmethod
    def load(cls, path: Path) -> "Layout":
        """Return the stored layout, or an empty one if none is stored."""
        layout = cls()
        if os.path.exists(path):
            vars(layout).update(files.read_object(path, "state_error"))
        return layout
