"""What a migration would write, and the steps that say so. Nothing here touches the disk."""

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


class Step(NamedTuple):
    """One line of the report. It names files, servers and rules, and never a secret's value."""

    unit: str
    level: Level
    action: str
    target: str
    detail: str = ""


class Content(NamedTuple):
    data: bytes
    mode: int = 0o644
    is_link: bool = False  # `data` is then where it leads


def slot(document: dict[str, Any], key: str, empty: _Container) -> _Container:
    """Give the list or object under a key of one of agy's files, which must be of that kind."""
    if document.get(key) is None:
        document[key] = empty
    if not isinstance(value := document[key], type(empty)):
        raise ForemanError("config_error", f"Its {key} is not a {type(empty).__name__}.")
    return value


class Staging:
    def __init__(self) -> None:
        self.unit = ""
        self.steps: list[Step] = []
        self.writes: dict[Path, Content] = {}

    def note(self, level: Level, action: str, target: object, detail: str = "") -> None:
        self.steps.append(Step(self.unit, level, action, str(target), detail))

    @contextmanager
    def attempt(self, target: object) -> Iterator[None]:
        """Stage all that is inside, or none of it and an error."""
        steps, writes = len(self.steps), dict(self.writes)
        try:
            yield
        except (ForemanError, OSError) as error:
            del self.steps[steps:]
            self.writes = writes
            self.note("error", "leave", target, str(error))

    def create(self, path: Path, content: Content) -> bool:
        """Stage a new file. One that is there and differs is the user's, and stays."""
        if path not in self.writes and not os.path.lexists(path):
            self.writes[path] = content
            return True
        if content.data != (self.writes[path].data if path in self.writes else held_by(path)):
            self.note("skip", "keep", path, "it exists, and differs")
        return False

    @contextmanager
    def editing(self, path: Path) -> Iterator[dict[str, Any]]:
        """Change a JSON file of agy's. One that can't be parsed raises, and is never replaced."""
        path = path.resolve()
        before = json.loads(self.writes[path].data) if path in self.writes else read_json(path)
        document = copy.deepcopy(before)
        yield document
        if document != before:
            text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
            self.writes[path] = Content(text.encode(errors="backslashreplace"), 0o600)


def held_by(path: Path) -> bytes | None:
    """Give a file's bytes or a link's target; None where there is neither."""
    if path.is_symlink():
        return os.fsencode(os.readlink(path))
    if not path.is_file():
        return None
    with files.open_regular(path) as stream:
        return stream.read()
