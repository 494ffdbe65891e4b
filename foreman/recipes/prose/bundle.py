"""The files that the model is shown, and which of them it really read."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

import foreman
from foreman import files
from foreman.recipes.common import refused

INLINE = "<inline-text>"
_READING_TOOLS = ("read_file", "view_file")
_PRINTS_FILES = re.compile(r"(?:^|[;&|] *)(?:cat|head|sed|tail)\b([^;&|]*)")


def source_path(given: str, confined: bool) -> Path:
    """Check a source. A model that names one is `confined` to the current folder."""
    path = Path(given.removeprefix("@")).expanduser().resolve()
    if confined and not path.is_relative_to(Path.cwd()):
        raise refused(f"{given} is outside {Path.cwd()}.", "Name a file inside it.")
    if not path.is_file():
        raise refused(f"{given} is not a file.", "Check the path.")
    return path


class Bundle:
    """Copies under plain names that are unique, so that a tool call can be traced to its file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.origins: dict[str, str] = {}  # by the copy's name

    def add(self, role: str, origin: Path | str, text: str | None = None) -> None:
        plain = re.sub(r"[^\w.-]+", "-", os.path.basename(origin)).strip("-")[-80:]
        name = f"{role}-{len(self.origins) + 1}-{plain}"
        content = files.read_bytes(Path(origin)) if text is None else text
        files.replace(self._folder / name, content, durable=False)
        self.origins[name] = str(origin)

    @property
    def paths(self) -> list[Path]:
        return [self._folder / name for name in self.origins]

    def names(self, *roles: str) -> list[str]:
        return [name for name in self.origins if name.partition("-")[0] in roles]

    def read_in(self, turn: str) -> set[str]:
        """Give the copies that a turn's transcript shows being read."""
        patterns: list[str] = []
        for call in foreman.calls_made(turn):
            if call.name in _READING_TOOLS and call.path:
                patterns.append(call.path)
            for operands in _PRINTS_FILES.findall(call.command or ""):
                patterns += (word.strip("'\"") for word in operands.split())
        return {name for name in self.origins if _is_named(name, patterns)}


def _is_named(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, os.path.basename(pattern)) for pattern in patterns)
