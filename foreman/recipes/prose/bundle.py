"""The files that the model is shown, and which of them it really read."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

import foreman
from foreman import files
from foreman.recipes.common import usage_error

INLINE = "<inline-text>"  # the origin of a text that came from no file
_MAX_NAME_CHARACTERS = 80
_READING_TOOLS = ("read_file", "view_file")
_PRINTS_FILES = re.compile(r"(?:^|[;&|] *)(?:cat|head|sed|tail)\b([^;&|]*)")


def resolve_source(name: str, confined: bool) -> Path:
    """Return the path of a source file. One that a model names is `confined` to this folder."""
    path = Path(name.removeprefix("@")).expanduser().resolve()
    if confined and not path.is_relative_to(Path.cwd()):
        raise usage_error(f"{name} is outside {Path.cwd()}.", "Name a file inside it.")
    if not path.is_file():
        raise usage_error(f"{name} is not a file.", "Check the path.")
    return path


class Bundle:
    """Copies of files under plain, unique names, so that a tool call can be traced to its file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.origins: dict[str, str] = {}  # by the copy's name

    def add(self, role: str, origin: Path | str, text: str | None = None) -> None:
        """Copy the file at `origin`, or write `text` in its place."""
        plain_name = re.sub(r"[^\w.-]+", "-", os.path.basename(origin)).strip("-")
        number = len(self.origins) + 1
        name = f"{role}-{number}-{plain_name[-_MAX_NAME_CHARACTERS:]}"
        content = files.read_bytes(Path(origin)) if text is None else text
        files.replace(self._folder / name, content, durable=False)
        self.origins[name] = str(origin)

    @property
    def paths(self) -> list[Path]:
        """The paths of all the copies."""
        return [self._folder / name for name in self.origins]

    def names(self, *roles: str) -> list[str]:
        """Return the names of the copies that have one of these roles."""
        prefixes = tuple(f"{role}-" for role in roles)
        return [name for name in self.origins if name.startswith(prefixes)]

    def names_read_in(self, turn_id: str) -> set[str]:
        """Return the names of the copies that a turn's transcript shows being read."""
        patterns: list[str] = []
        for call in foreman.calls_made(turn_id):
            if call.name in _READING_TOOLS and call.path:
                patterns.append(call.path)
            for operands in _PRINTS_FILES.findall(call.command or ""):
                patterns.extend(word.strip("'\"") for word in operands.split())
        return {name for name in self.origins if _matches_any(name, patterns)}


def _matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, os.path.basename(pattern)) for pattern in patterns)
