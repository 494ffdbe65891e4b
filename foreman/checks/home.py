"""The user's home folder, and the private one that a confined command gets in its place."""

import os
import pwd
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from foreman.checks.project import is_within_any
from foreman.system import paths, trees

XDG_FOLDERS = {
    ".config": "XDG_CONFIG_HOME",
    ".cache": "XDG_CACHE_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
}
_OTHER_PRIVATE_FOLDERS = ("/tmp", "/var/tmp", "/run", "/mnt/c/Users")
_PRIVATE_FOLDER_VARIABLES = ("TMPDIR", "XDG_RUNTIME_DIR")


class UserHome:
    """Finds what is usually in the home folder, wherever a variable has moved it.

    `moved_by` maps a name in the home folder, such as `.cargo`, to the variable that can move it.
    """

    def __init__(self, moved_by: Mapping[str, str]) -> None:
        self.moved_by = XDG_FOLDERS | dict(moved_by)
        self.path = str(Path.home())
        self._locations: dict[str, str] = {}  # of the names that are moved, the deepest first
        for name in sorted(self.moved_by, reverse=True):
            value = os.environ.get(self.moved_by[name], "")
            location = value.split(os.pathsep)[0]
            if os.path.isabs(location):
                self._locations[name] = location

    def locate(self, name: str) -> str:
        """Return the real place of a name in the home folder, whether or not it exists."""
        for moved_name, location in self._locations.items():
            if paths.is_within(name, moved_name):
                return os.path.normpath(location + name.removeprefix(moved_name))
        return os.path.join(self.path, name)

    def name_of(self, path: str) -> str | None:
        """Return a path relative to the home folder, or None if it lies outside."""
        for home in (self.path, os.path.realpath(self.path)):
            if paths.is_within(path, home):
                return os.path.relpath(path, home)
        return None

    @property
    def private_folders(self) -> list[str]:
        """The folders that hold the user's own files, or those of their running programs."""
        folders = [self.path]
        folders += [self.locate(name) for name in (*XDG_FOLDERS, ".cargo")]
        with suppress(KeyError):  # the user may have no entry in the password database
            folders.append(pwd.getpwuid(os.getuid()).pw_dir)
        folders += _OTHER_PRIVATE_FOLDERS
        folders.append(str(paths.state_dir()))
        folders += [os.environ.get(name, "") for name in _PRIVATE_FOLDER_VARIABLES]
        resolved = [os.path.realpath(folder) for folder in folders if os.path.isabs(folder)]
        return [folder for folder in dict.fromkeys(resolved) if folder != "/"]


@contextmanager
def populate(home: Path, links: Mapping[str, str], texts: Mapping[str, str]) -> Iterator[None]:
    """Put links and files into a private home for one command, and remove them afterwards.

    Both are keyed by their names in the home folder. An earlier command may have left anything
    there, so no link that is found is followed.
    """
    if home.is_symlink() or not home.is_dir():
        trees.make_room(home.parent, home.name).mkdir()
    placed = []
    for name, text in texts.items():
        if is_within_any(name, links):
            continue
        path = trees.make_room(home, name)
        path.write_bytes(os.fsencode(text))
        placed.append(path)
    for name, target in _flatten_links(links).items():
        path = trees.make_room(home, name)
        path.symlink_to(target)
        placed.append(path)
    try:
        yield
    finally:
        for path in placed:
            if trees.stays_inside(path, home):
                trees.remove(path)


def _flatten_links(links: Mapping[str, str]) -> dict[str, str]:
    """Replace each link that would have to hold another with a link to each of its entries."""
    flat = dict(links)
    pending = sorted(flat)
    while pending:
        name = pending.pop(0)
        if not _must_be_folder(name, flat):
            continue
        target = flat.pop(name)
        try:
            entries = os.listdir(target)
        except OSError:
            continue
        for entry in entries:
            entry_name = os.path.normpath(os.path.join(name, entry))
            if entry_name not in flat:
                flat[entry_name] = os.path.join(target, entry)
                pending.append(entry_name)
    return flat


def _must_be_folder(name: str, links: Mapping[str, str]) -> bool:
    if name == ".":
        return True
    return any(other != name and paths.is_within(other, name) for other in links)
