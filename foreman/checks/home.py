"""The user's home folder, and the private one that a confined command gets in its place."""

import os
import pwd
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from foreman.system import paths, trees

XDG_FOLDERS = {
    ".config": "XDG_CONFIG_HOME",
    ".cache": "XDG_CACHE_HOME",
    ".local/share": "XDG_DATA_HOME",
    ".local/state": "XDG_STATE_HOME",
}


class UserHome:
    """Finds what is usually in the home folder, wherever a variable has moved it."""

    def __init__(self, moved_by: Mapping[str, str]) -> None:
        self.moved_by = XDG_FOLDERS | dict(moved_by)
        self.path = str(Path.home())
        self._moved: list[tuple[str, str]] = []  # the deepest first
        for usual in sorted(self.moved_by, reverse=True):
            moved = os.environ.get(self.moved_by[usual], "").split(os.pathsep)[0]
            if os.path.isabs(moved):
                self._moved.append((usual, moved))

    def locate(self, name: str) -> str:
        for usual, moved in self._moved:
            if paths.is_within(name, usual):
                return os.path.normpath(moved + name.removeprefix(usual))
        return os.path.join(self.path, name)

    def name_of(self, path: str) -> str | None:
        """Return a path from the home folder, if it lies inside."""
        for home in (self.path, os.path.realpath(self.path)):
            if paths.is_within(path, home):
                return os.path.relpath(path, home)
        return None

    @property
    def private_folders(self) -> list[str]:
        """The folders that hold the user's own files, or those of their running programs."""
        folders = [self.path, *map(self.locate, XDG_FOLDERS), self.locate(".cargo")]
        with suppress(KeyError):
            folders.append(pwd.getpwuid(os.getuid()).pw_dir)
        folders += ["/tmp", "/var/tmp", "/run", "/mnt/c/Users", str(paths.state_dir())]
        folders += [os.environ.get(name, "") for name in ("TMPDIR", "XDG_RUNTIME_DIR")]
        real = [os.path.realpath(folder) for folder in folders if os.path.isabs(folder)]
        return [folder for folder in dict.fromkeys(real) if folder != "/"]


@contextmanager
def populate(home: Path, links: Mapping[str, str], texts: Mapping[str, str]) -> Iterator[None]:
    """Put links and files into a private home for one command.

    An earlier command may have left anything there, so nothing that is found is followed.
    """
    placed = []
    if home.is_symlink() or not home.is_dir():
        trees.make_room(home.parent, home.name).mkdir()
    for name, text in texts.items():
        if not any(paths.is_within(name, link) for link in links):
            placed.append(trees.make_room(home, name))
            placed[-1].write_bytes(os.fsencode(text))
    for name, target in _side_by_side(links).items():
        placed.append(trees.make_room(home, name))
        placed[-1].symlink_to(target)
    try:
        yield
    finally:
        for path in placed:
            if trees.stays_inside(path, home):
                trees.remove(path)


def _side_by_side(links: Mapping[str, str]) -> dict[str, str]:
    """A link can't hold another, so replace such a one with a link to each of its entries."""
    flat = dict(links)
    pending = sorted(flat)
    for name in pending:
        below = [other for other in flat if other != name and paths.is_within(other, name)]
        if name != "." and not below:
            continue
        target = flat.pop(name)
        with suppress(OSError):
            for entry in os.listdir(target):
                inner = os.path.normpath(os.path.join(name, entry))
                if inner not in flat:
                    flat[inner] = os.path.join(target, entry)
                    pending.append(inner)
    return flat
