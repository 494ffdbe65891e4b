"""Copying installed dependencies, so that the paths in them lead to the copy's own folder."""

import os
import re
import shlex
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from foreman.system import paths, trees

MAX_GENERATED_BYTES = 256 * 2**20
_LONGEST_SCRIPT = 2**20
_LONGEST_SHEBANG = 127
_ABSOLUTE_PATH = re.compile(r"""(?<![\w.~$})-])/[^\s'"`:;,=()<>|&\[\]{}\\]+""")
_PYTHON_SHEBANG = re.compile(r"#!(/.*/(?:python|pypy)[\w.]*)( -\w+)?\n")


class Moves:
    """Replaces each old folder with a new one, wherever a text names it or a path inside it."""

    def __init__(self, moves: Mapping[str, str], kept: Iterable[str] = ()) -> None:
        self._moves = {**moves, **{path: path for path in kept}}

    def of_path(self, path: str) -> str:
        """Return where a path leads now. It may reach an old folder through a link."""
        spellings = [path, *_through_links(path)]
        for spelling in spellings:
            old = max(_containing(spelling, self._moves), key=len, default=None)
            if old:
                return self._moves[old] + spelling.removeprefix(old)
        return path

    def in_text(self, text: str) -> str:
        if "/" not in text or not self._moves:
            return text
        replacements = {f"file://{quote(old)}": f"file://{quote(new)}" for old, new in self._items}
        replacements |= {f"file://{old}": f"file://{quote(new)}" for old, new in self._items}
        replacements |= self._moves
        for path in set(_ABSOLUTE_PATH.findall(text)):
            moved = self.of_path(path)
            if moved != path:
                replacements.setdefault(path, moved)
        present = [old for old in replacements if old in text]
        if not present:
            return text
        choices = "|".join(map(re.escape, sorted(present, key=len, reverse=True)))
        pattern = rf"(?:(?<![\w.~$}})-])|(?<=-[IL]))(?:{choices})(?![\w.+@-])"
        return re.sub(pattern, lambda found: replacements[found[0]], text)

    @property
    def _items(self) -> Iterable[tuple[str, str]]:
        return self._moves.items()


def _containing(path: str, folders: Iterable[str]) -> list[str]:
    return [folder for folder in folders if paths.is_within(path, folder)]


def _through_links(path: str) -> Iterator[str]:
    """Spell a path with its links resolved one by one, from the root down."""
    parts = path.split("/")
    for count in range(2, len(parts) + 1):
        head = "/".join(parts[:count])
        if not os.path.lexists(head):
            return
        if os.path.islink(head):
            yield "/".join([os.path.realpath(head), *parts[count:]])


def names_any(text: str, folders: Iterable[str], but: Iterable[str] = ()) -> bool:
    """Whether a text names one of the folders, or a path in one that is not among `but`."""
    return Moves(dict.fromkeys(folders, "\0"), but).in_text(text).count("\0") > text.count("\0")


def paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(path.rstrip("./") for path in _ABSOLUTE_PATH.findall(text)))


class Contents(NamedTuple):
    """The entries of a folder that may hold paths, relative to it."""

    links: list[str]
    scripts: list[str]  # the files in any `.bin` folder


def scan(folder: str) -> Contents:
    contents = Contents([], [])
    start = len(folder) + 1
    pending = [folder]
    while pending:
        current = pending.pop()
        holds_scripts = current.endswith("/.bin")
        try:
            entries = list(os.scandir(current))
        except OSError:
            continue
        for entry in entries:
            if entry.is_symlink():
                contents.links.append(entry.path[start:])
            elif entry.is_dir():
                pending.append(entry.path)
            elif holds_scripts:
                contents.scripts.append(entry.path[start:])
    return contents


def copy_dependencies(source: str, target: str, moves: Moves) -> list[str]:
    """Copy a folder, and re-point its links and scripts. Returns where its links lead outside."""
    with trees.copying(source, target):
        contents = scan(source)
    outside = []
    for name in contents.links:
        written = os.readlink(os.path.join(source, name))
        old = os.path.normpath(os.path.join(source, os.path.dirname(name), written))
        if paths.is_within(old, source) and not os.path.isabs(written):
            continue
        link = os.path.join(target, name)
        new = moves.of_path(old)
        if new == old:
            outside.append(old)
        if new != os.path.normpath(os.path.join(os.path.dirname(link), written)):
            os.unlink(link)
            os.symlink(new, link)
    for name in contents.scripts:
        rewrite(Path(target, name), target, moves)
    for entry in Path(target).iterdir():  # a Makefile's stamp must be newer than the new checkout
        os.utime(entry, follow_symlinks=False)
    return outside


def read_script(path: str | Path) -> str | None:
    """Return the text of a small regular file. A link or a binary has none."""
    try:
        facts = os.lstat(path)
        if not stat.S_ISREG(facts.st_mode) or facts.st_size > _LONGEST_SCRIPT:
            return None
        data = Path(path).read_bytes()
    except OSError:
        return None
    return None if b"\0" in data else os.fsdecode(data)


def rewrite(path: Path, folder: str, moves: Moves) -> None:
    """Re-point the paths in a text file of `folder`. No link is followed out of that."""
    text = read_script(path) if trees.stays_inside(path, folder) else None
    if text is None:
        return
    moved = moves.in_text(text)
    if moved == text:
        return
    mode = stat.S_IMODE(path.stat().st_mode)
    path.unlink()  # it may be read-only
    path.write_bytes(os.fsencode(with_usable_shebang(moved)))
    path.chmod(mode)


def with_usable_shebang(script: str) -> str:
    """The kernel cuts a shebang at a space or when it is long, so such a one goes through sh."""
    shebang = _PYTHON_SHEBANG.match(script)
    if not shebang or (" " not in shebang[1] and len(shebang[0]) <= _LONGEST_SHEBANG):
        return script
    python = shlex.quote(shebang[1]) + (shebang[2] or "")
    return f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n{script[shebang.end() :]}"


def is_free(top: str, name: str) -> bool:
    """Whether a tree has a real folder for this entry, and nothing under its name."""
    path = os.path.join(top, name)
    has_folder = os.path.isdir(os.path.dirname(path)) and trees.stays_inside(path, top)
    return has_folder and not os.path.lexists(path)


def copy_generated(source_top: str, top: str, name: str) -> None:
    """Copy a file or folder that a build left in a source tree, if it is small."""
    source = os.path.join(source_top, name)
    if os.path.islink(source) or not is_free(top, name):
        return
    if _size(source) > MAX_GENERATED_BYTES:
        return
    if os.path.isdir(source):
        trees.copy(source, os.path.join(top, name))
    else:
        shutil.copy2(source, os.path.join(top, name))


def _size(path: str) -> int:
    size = os.lstat(path).st_size
    for folder, _, names in os.walk(path):
        size += sum(os.lstat(os.path.join(folder, name)).st_size for name in names)
        if size > MAX_GENERATED_BYTES:
            break
    return size
