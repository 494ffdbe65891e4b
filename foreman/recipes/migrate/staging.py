"""What a migration would write, and the steps that say so. Nothing here writes to disk."""

import copy
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from foreman import ForemanError, files
from foreman.recipes.migrate.places import read_json

Level = Literal["ok", "warn", "skip", "error"]
_Container = TypeVar("_Container", list[Any], dict[str, Any])


class MigrationStep(NamedTuple):
    """One line of the report. It names files, servers and rules, and never a secret's value."""

    unit: str
    level: Level
    action: str
    target: str
    detail: str = ""


class Content(NamedTuple):
    """A file or a symlink to be written."""

    data: bytes
    mode: int = 0o644
    is_link: bool = False  # `data` is then the link's target


def ensure_key(document: dict[str, Any], key: str, empty: _Container) -> _Container:
    """Return the list or object under a key of one of agy's files, adding `empty` if it has none.

    Raise if a value of another type is there.
    """
    if document.get(key) is None:
        document[key] = empty
    value = document[key]
    if not isinstance(value, type(empty)):
        raise ForemanError("config_error", f"Its {key} is not a {type(empty).__name__}.")
    return value


class Staging:
    """The writes that are planned so far, and the report's steps."""

    def __init__(self) -> None:
        self.unit = ""  # the unit that new steps belong to
        self.steps: list[MigrationStep] = []
        self.writes: dict[Path, Content] = {}

    def note(self, level: Level, action: str, target: object, detail: str = "") -> None:
        """Add a step to the report."""
        self.steps.append(MigrationStep(self.unit, level, action, str(target), detail))

    @contextmanager
    def attempt(self, target: object) -> Iterator[None]:
        """Stage everything in the block. If it fails, stage none of it and report the error."""
        step_count = len(self.steps)
        earlier_writes = dict(self.writes)
        try:
            yield
        except (ForemanError, OSError) as error:
            del self.steps[step_count:]
            self.writes = earlier_writes
            self.note("error", "leave", target, str(error))

    def create(self, path: Path, content: Content) -> bool:
        """Stage a file, and return whether it is new. One that exists is the user's, and stays."""
        existing: bytes | None
        if path in self.writes:
            existing = self.writes[path].data
        elif os.path.lexists(path):
            existing = read_file_or_link(path)
        else:
            self.writes[path] = content
            return True
        if existing != content.data:
            self.note("skip", "keep", path, "it exists, and differs")
        return False

    @contextmanager
    def editing(self, path: Path) -> Iterator[dict[str, Any]]:
        """Change a JSON file of agy's. One that can't be parsed raises, and is never replaced."""
        path = path.resolve()
        before = self._read_staged_json(path)
        document = copy.deepcopy(before)
        yield document
        if document != before:
            text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
            self.writes[path] = Content(text.encode(errors="backslashreplace"), mode=0o600)

    def _read_staged_json(self, path: Path) -> dict[str, Any]:
        if path in self.writes:
            return dict(json.loads(self.writes[path].data))
        return read_json(path)


def read_file_or_link(path: Path) -> bytes | None:
    """Return a file's bytes or a link's target, or None if the path is neither."""
    if path.is_symlink():
        return os.fsencode(os.readlink(path))
    if not path.is_file():
        return None
    with files.open_regular(path) as stream:
        return stream.read()
