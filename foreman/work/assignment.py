"""What is asked for. Flags, batch lines, follow-ups and detached work all build an Assignment."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from foreman import durations, files
from foreman.errors import usage_error
from foreman.panes.kinds import KINDS
from foreman.paths import absolute
from foreman.waiting import CancelToken

Location = str | Path
MODES = ("accept-edits", "auto")
RULE = r"([a-z_]+)\((.*)\)"
_PATHS = ("brief", "cwd", "report", "config", "round_context", "schema")
_PATH_LISTS = ("dirs", "files")
ASK_ONLY = frozenset(
    {"tier", "type", "digest", "read_only", "schema", "sandbox", "inherit_auth", "force"}
    | set(_PATH_LISTS)
)
RUN_ONLY = frozenset(
    {"role", "round", "fix_round", "round_context", "config", "report", "grace", "trust", "pane"}
    | {"worktree"}
)


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """Every option of `run` and `ask`, under the name of its flag."""

    task: str | None = None
    brief: Location | None = None
    model: str | None = None
    effort: str | None = None
    cwd: Location | None = None
    timeout: float | str | None = None
    mode: str | None = None
    allow: Sequence[str] = ()
    yolo: bool = False
    name: str | None = None
    resume: str | None = None
    detach: bool = False
    # run
    role: str | None = None
    round: str | None = None
    fix_round: int | None = None
    round_context: Location | None = None
    config: Location | None = None
    report: Location | None = None
    grace: float | str = 30
    trust: bool = False
    pane: str | None = None
    worktree: bool = False
    # ask
    tier: str | None = None
    type: str | None = None
    dirs: Sequence[Location] = ()
    files: Sequence[Location] = ()
    digest: bool = False
    read_only: bool = False
    schema: Location | None = None
    sandbox: bool = False
    inherit_auth: bool = False
    force: bool = False

    @classmethod
    def of(cls, task: "str | Assignment | None", options: Mapping[str, Any]) -> "Assignment":
        """From the arguments of a library call."""
        if unknown := sorted(options.keys() - cls.__dataclass_fields__.keys()):
            raise usage_error(f"There is no option {', '.join(unknown)}.", "Check its spelling.")
        return replace(task if isinstance(task, Assignment) else cls(task=task), **options)

    @property
    def options(self) -> dict[str, Any]:
        """What differs from the defaults. After `checked`, these are JSON values."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            field.name: values[field.name]
            for field in fields(self)
            if values[field.name] != field.default and values[field.name] != []
        }

    def checked(self, kind: str) -> "Assignment":
        """Valid for `run` or `ask`, with absolute paths and durations in seconds."""
        given = self.options
        if foreign := sorted((RUN_ONLY if kind == "ask" else ASK_ONLY) & given.keys()):
            raise usage_error(f"`{kind}` has no option {', '.join(foreign)}.", "Leave it out.")
        # An unset shell variable must not turn `--resume "$ID"` into a new conversation.
        if empty := [name for name, value in given.items() if value == "" and name != "task"]:
            raise usage_error(f"The {empty[0]} option is empty.", "Give a value, or leave it out.")
        for option, value, choices in (("mode", self.mode, MODES), ("pane", self.pane, KINDS)):
            if value not in (None, *choices):
                raise usage_error(f"{value!r} is not a {option}.", f"Use {' or '.join(choices)}.")
        allow = _listed(self.allow)
        for rule in allow:
            if not (parts := re.fullmatch(RULE, rule)) or not parts[2].strip():
                raise usage_error(f"{rule!r} is not a rule.", "Write it like 'command(git)'.")
        timeout = None if self.timeout is None else durations.seconds(self.timeout)
        if timeout == 0:
            raise usage_error("The timeout must be above zero.")
        changes: dict[str, Any] = {
            **{name: absolute(path) for name in _PATHS if (path := getattr(self, name))},
            **{name: list(map(absolute, _listed(getattr(self, name)))) for name in _PATH_LISTS},
        }
        grace = durations.seconds(self.grace)
        return replace(self, allow=allow, timeout=timeout, grace=grace, **changes)

    def with_task(self) -> "Assignment":
        """With the brief read, once: later edits to the file change nothing."""
        if self.brief and self.task is not None:
            raise usage_error("Both a task and a brief were given.", "Give one of them.")
        task = files.read_exact(Path(self.brief)) if self.brief else self.task or ""
        if not task.strip("\ufeff \t\r\n"):
            raise usage_error("The task is empty.", "Give it as an argument, or - for stdin.")
        try:
            size = len(task.encode())
        except UnicodeEncodeError:
            raise usage_error("The task is not valid UTF-8.", "Convert it.") from None
        if size > files.MAX_TEXT_BYTES:
            raise usage_error("The task is over the 10 MB limit.", "Split it, or name the file.")
        return replace(self, task=task)

    def directory(self) -> str:
        folder = os.path.realpath(absolute(self.cwd or "."))
        if not os.path.isdir(folder):
            raise usage_error(f"{folder} is not a directory.", "Check --cwd.")
        return folder


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | Path) else list(value)


def new_id() -> str:
    return os.urandom(6).hex()


class Event(NamedTuple):
    """A step of progress. `stage` is a ledger state, proven, working, repeated or warning."""

    id: str
    stage: str
    text: str


Progress = Callable[[Event], object]


class Controls:
    """How a caller watches and stops work."""

    def __init__(self, progress: Progress | None = None, cancel: CancelToken | None = None) -> None:
        self.progress: Progress = progress or (lambda event: None)
        self.cancel = cancel or CancelToken()
