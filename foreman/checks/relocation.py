"""Copy installed dependencies, so that the paths in them lead to the copy's own folder."""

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
_MAX_SCRIPT_BYTES = 2**20
_MAX_SHEBANG_LENGTH = 127
_ABSOLUTE_PATH = r"""(?<![\w.~$})-])/[^\s'"`:;,=()<>|&\[\]{}\\]+"""
# A path must not be part of a longer name, but may follow a compiler's -I or -L directly.
_START_OF_PATH = r"(?:(?<![\w.~$})-])|(?<=-[IL]))"
_END_OF_NAME = r"(?![\w.+@-])"
_PYTHON_SHEBANG = r"#!(?P<python>/.*/(?:python|pypy)[\w.]*)(?P<option> -\w+)?\n"


class Moves:
    """Replaces each old folder with a new one, wherever a text names it or a path inside it.

    The paths in `kept` stay as they are, even inside an old folder.
    """

    def __init__(self, moves: Mapping[str, str], kept: Iterable[str] = ()) -> None:
        self._moves = dict(moves)
        for path in kept:
            self._moves[path] = path

    def of_path(self, path: str) -> str:
        """Return where a path leads now. It may reach an old folder through a link."""
        spellings = [path, *_resolve_links_stepwise(path)]
        for spelling in spellings:
            containing = [old for old in self._moves if paths.is_within(spelling, old)]
            deepest = max(containing, key=len, default=None)
            if deepest:
                return self._moves[deepest] + spelling.removeprefix(deepest)
        return path

    def in_text(self, text: str) -> str:
        """Return a text with each of its paths and file URLs leading to the new folders."""
        if "/" not in text or not self._moves:
            return text
        replacements = self._replacements_for(text)
        present = [old for old in replacements if old in text]
        if not present:
            return text
        longest_first = sorted(present, key=len, reverse=True)
        alternatives = "|".join(re.escape(old) for old in longest_first)
        pattern = f"{_START_OF_PATH}(?:{alternatives}){_END_OF_NAME}"
        return re.sub(pattern, lambda match: replacements[match[0]], text)

    def _replacements_for(self, text: str) -> dict[str, str]:
        """Map each way in which a text may spell an old folder to its new spelling."""
        replacements = {}
        for old, new in self._moves.items():
            replacements[f"file://{quote(old)}"] = f"file://{quote(new)}"
        for old, new in self._moves.items():
            replacements[f"file://{old}"] = f"file://{quote(new)}"
        replacements |= self._moves
        for path in set(re.findall(_ABSOLUTE_PATH, text)):
            moved = self.of_path(path)
            if moved != path:
                replacements.setdefault(path, moved)
        return replacements


def _resolve_links_stepwise(path: str) -> Iterator[str]:
    """Yield the spellings of a path with its links resolved one by one, from the root down."""
    parts = path.split("/")
    for count in range(2, len(parts) + 1):
        head = "/".join(parts[:count])
        if not os.path.lexists(head):
            return
        if os.path.islink(head):
            yield "/".join([os.path.realpath(head), *parts[count:]])


def names_any(text: str, folders: Iterable[str], but: Iterable[str] = ()) -> bool:
    """Return whether a text names one of the folders, or a path in one that is not in `but`."""
    # Move every folder to a marker, and see whether the text gains one.
    marker = "\0"
    marked = Moves(dict.fromkeys(folders, marker), kept=but).in_text(text)
    return marked.count(marker) > text.count(marker)


def paths_in(text: str) -> list[str]:
    """List the absolute paths that a text names, each once."""
    found = [path.rstrip("./") for path in re.findall(_ABSOLUTE_PATH, text)]
    return list(dict.fromkeys(found))


class LinksAndScripts(NamedTuple):
    """The entries of a folder that may hold paths, relative to it."""

    links: list[str]
    scripts: list[str]  # the files in any `.bin` folder


def scan(folder: str) -> LinksAndScripts:
    """Find the links and scripts at any depth of a folder. No link is followed."""
    found = LinksAndScripts(links=[], scripts=[])
    prefix_length = len(folder) + 1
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
                found.links.append(entry.path[prefix_length:])
            elif entry.is_dir():
                pending.append(entry.path)
            elif holds_scripts:
                found.scripts.append(entry.path[prefix_length:])
    return found


def copy_dependencies(source: str, target: str, moves: Moves) -> list[str]:
    """Copy a folder, and re-point its links and scripts.

    Returns the targets of the links that `moves` does not cover, which a command must be able to
    read where they are.
    """
    with trees.copying(source, target):
        found = scan(source)
    unmoved_targets = _repoint_links(found.links, source, target, moves)
    for name in found.scripts:
        repoint_file(Path(target, name), target, moves)
    for entry in Path(target).iterdir():  # a Makefile's stamp must be newer than the new checkout
        os.utime(entry, follow_symlinks=False)
    return unmoved_targets


def _repoint_links(names: Iterable[str], source: str, copy: str, moves: Moves) -> list[str]:
    """Re-point the links in a copy of `source`, and return the targets that did not move."""
    unmoved_targets = []
    for name in names:
        link_text = os.readlink(os.path.join(source, name))
        old_target = os.path.normpath(os.path.join(source, os.path.dirname(name), link_text))
        if paths.is_within(old_target, source) and not os.path.isabs(link_text):
            continue  # a relative link within the folder works in the copy too
        new_target = moves.of_path(old_target)
        if new_target == old_target:
            unmoved_targets.append(old_target)
        link = os.path.join(copy, name)
        current_target = os.path.normpath(os.path.join(os.path.dirname(link), link_text))
        if current_target != new_target:
            os.unlink(link)
            os.symlink(new_target, link)
    return unmoved_targets


def read_script(path: str | Path) -> str | None:
    """Return the text of a small regular file, or None for anything else, such as a binary."""
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_SCRIPT_BYTES:
            return None
        data = Path(path).read_bytes()
    except OSError:
        return None
    if b"\0" in data:
        return None
    return os.fsdecode(data)


def repoint_file(path: Path, folder: str, moves: Moves) -> None:
    """Re-point the paths in a text file of `folder`. No link is followed out of that folder."""
    if not trees.stays_inside(path, folder):
        return
    text = read_script(path)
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
    """Return a Python script that starts through sh, if the kernel would cut its shebang.

    The kernel cuts a shebang at a space, and when it is long.
    """
    shebang = re.match(_PYTHON_SHEBANG, script)
    if not shebang:
        return script
    has_space = " " in shebang["python"]
    is_too_long = len(shebang[0]) > _MAX_SHEBANG_LENGTH
    if not has_space and not is_too_long:
        return script
    python = shlex.quote(shebang["python"])
    if shebang["option"]:
        python += shebang["option"]
    body = script[shebang.end() :]
    # sh reads these lines as a call of exec, and Python reads them as a string.
    return f"#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n{body}"


def can_place(top: str, name: str) -> bool:
    """Return whether a tree has a real folder for this entry, and nothing under its name."""
    path = os.path.join(top, name)
    if not os.path.isdir(os.path.dirname(path)):
        return False
    if not trees.stays_inside(path, top):
        return False
    return not os.path.lexists(path)


def copy_generated(source_top: str, top: str, name: str) -> None:
    """Copy a file or folder that a build left in a source tree, if it is small."""
    source = os.path.join(source_top, name)
    if os.path.islink(source) or not can_place(top, name):
        return
    if _is_too_large(source):
        return
    target = os.path.join(top, name)
    if os.path.isdir(source):
        trees.copy(source, target)
    else:
        shutil.copy2(source, target)


def _is_too_large(path: str) -> bool:
    size = os.lstat(path).st_size
    for folder, _, names in os.walk(path):
        for name in names:
            size += os.lstat(os.path.join(folder, name)).st_size
        if size > MAX_GENERATED_BYTES:
            break
    return size > MAX_GENERATED_BYTES
