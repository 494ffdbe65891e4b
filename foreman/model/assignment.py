"""What is asked for. Flags, batch lines, follow-ups and detached work all build an Assignment."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, Literal, NamedTuple

from foreman.antigravity_native.settings import Mode
from foreman.errors import usage_error
from foreman.model import values
from foreman.model.values import Duration, Location
from foreman.panes.kinds import PaneKind
from foreman.system.paths import absolute

Command = Literal["run", "ask"]
AskTier = Literal["flash", "flash-lo", "pro"]
AskType = Literal["search", "code", "review", "analysis", "implement"]
# Who an option belongs to, and so how long it lasts:
#   turn    one request
#   launch  one start of agy; a Worker takes it once
#   job     every later turn of the same command, too
#   first   the job's first turn, which alone may give it
Span = Literal["turn", "launch", "job", "first"]


class About(NamedTuple):
    """What the rest of the program needs to know about one option."""

    read: values.Reader
    span: Span
    only: Command | None
    identifies: bool  # two dispatches that differ in it are different work
    adds_up: bool  # what a follow-up or a flag gives joins what was there
    saved: bool  # `project` can save it
    chooses_model: bool


def _option(
    read: values.Reader,
    span: Span = "launch",
    only: Command | None = None,
    *,
    default: Any = None,
    identifies: bool = False,
    adds_up: bool = False,
    saved: bool = False,
    chooses_model: bool = False,
) -> Any:
    about = About(read, span, only, identifies, adds_up, saved, chooses_model)
    return field(default=default, metadata={"about": about})


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """Describe one piece of work.

    Args:
        task: What to do. Every other field is an option of `run` or `ask` under the name of its
            flag, as docs/commands.md explains them. None means that it was not given.
    """

    task: str | None = _option(values.any_text, "turn", identifies=True)
    brief: Location | None = _option(values.path, "turn")
    name: str | None = _option(values.text, "turn")
    resume: str | None = _option(values.text, identifies=True)
    detach: bool | None = _option(values.switch, "turn")
    model: str | None = _option(values.text, identifies=True, saved=True, chooses_model=True)
    effort: str | None = _option(values.text, identifies=True, saved=True, chooses_model=True)
    cwd: Location | None = _option(values.path)
    timeout: Duration | None = _option(values.time_limit, "job", saved=True)
    mode: Mode | None = _option(values.one_of(Mode), "job", saved=True)
    allow: Sequence[str] = _option(values.rules, "job", default=(), adds_up=True, saved=True)
    pass_env: Sequence[str] = _option(
        values.variable_names, "job", default=(), adds_up=True, saved=True
    )
    yolo: bool | None = _option(values.switch, "job", saved=True)
    trust: bool | None = _option(values.switch, "job", saved=True)
    use_credits: bool | None = _option(values.switch, "job", saved=True)
    inherit_auth: bool | None = _option(values.switch, "job", saved=True)
    ignore_quota: bool | None = _option(values.switch)
    notify: str | None = _option(values.text, "job", saved=True)

    role: str | None = _option(values.text, "job", "run", identifies=True, chooses_model=True)
    round: str | None = _option(values.text, "job", "run", identifies=True)
    fix_round: int | None = _option(values.count, "launch", "run", identifies=True)
    round_context: Location | None = _option(values.path, "launch", "run")
    config: Location | None = _option(values.path, "job", "run", saved=True)
    report: Location | None = _option(values.path, "turn", "run", identifies=True)
    grace: Duration | None = _option(values.duration, "job", "run", saved=True)
    pane: PaneKind | None = _option(values.one_of(PaneKind), "launch", "run", saved=True)
    worktree: bool | None = _option(values.switch, "first", "run", saved=True)
    base: str | None = _option(values.text, "first", "run", saved=True)
    after: Sequence[str] = _option(values.texts, "first", "run", default=())
    setup: str | None = _option(values.text, "job", "run", saved=True)
    check: Sequence[str] | None = _option(values.texts, "job", "run", saved=True)
    check_allow: Sequence[str] = _option(
        values.allowances, "job", "run", default=(), adds_up=True, saved=True
    )
    check_timeout: Duration | None = _option(values.time_limit, "job", "run", saved=True)
    fixes: int | None = _option(values.count, "job", "run", saved=True)
    fix_timeout: Duration | None = _option(values.time_limit, "job", "run", saved=True)
    protect: Sequence[str] = _option(
        values.texts, "job", "run", default=(), adds_up=True, saved=True
    )
    handover: bool | None = _option(values.switch, "launch", "run")
    rebase: bool | None = _option(values.switch, "launch", "run")
    project: bool | None = _option(values.switch, "launch", "run")

    tier: AskTier | None = _option(values.one_of(AskTier), "launch", "ask", identifies=True)
    type: AskType | None = _option(values.one_of(AskType), "job", "ask", identifies=True)
    dirs: Sequence[Location] = _option(values.paths, "job", "ask", default=(), identifies=True)
    files: Sequence[Location] = _option(values.paths, "turn", "ask", default=(), identifies=True)
    schema: Location | None = _option(values.path, "job", "ask", identifies=True)
    digest: bool | None = _option(values.switch, "job", "ask")
    read_only: bool | None = _option(values.switch, "job", "ask")
    no_tools: bool | None = _option(values.switch, "job", "ask")
    isolated: bool | None = _option(values.switch, "launch", "ask")
    sandbox: bool | None = _option(values.switch, "job", "ask")
    force: bool | None = _option(values.switch, "job", "ask")

    @classmethod
    def of(cls, task: "str | Assignment | None", options: Mapping[str, Any]) -> "Assignment":
        """Build one from the arguments of a library call."""
        if unknown := sorted(options.keys() - OPTIONS.keys()):
            raise usage_error(f"There is no option {', '.join(unknown)}.", "Check its spelling.")
        given = task.options if isinstance(task, Assignment) else {"task": task}
        return cls(
            **{name: value for name, value in {**given, **options}.items() if value is not None}
        )

    @property
    def options(self) -> dict[str, Any]:
        """What was given. After `checked`, these are JSON values."""
        return {
            name: value
            for name, value in vars(self).items()
            if value is not None and not (name in _LISTS and value in ((), []))
        }

    def checked(self, command: Command) -> "Assignment":
        """Check each value's type; gives them with absolute paths, and durations in seconds."""
        given = self.options
        for name, value in given.items():
            if OPTIONS[name].only not in (None, command) and value is not False:
                raise usage_error(f"`{command}` has no option {name}.", "Leave it out.")
        return Assignment(**{name: OPTIONS[name].read(name, given[name]) for name in given})

    def with_task(self) -> "Assignment":
        """Read the brief, once: later edits to the file change nothing."""
        return replace(self, task=values.task_text(self.task, self.brief))

    def over(self, defaults: Mapping[str, Any]) -> "Assignment":
        """Fill in what was not given. One that picks its own model takes no part of another."""
        given, merged = self.options, dict(defaults)
        if given.keys() & {"model", "role"} and "resume" not in given:
            merged = {name: merged[name] for name in merged if not OPTIONS[name].chooses_model}
        for name, value in given.items():
            if OPTIONS[name].adds_up:
                merged[name] = list(dict.fromkeys([*merged.get(name, ()), *value]))
            else:
                merged[name] = value
        return Assignment(**merged)

    def directory(self) -> str:
        """Give the folder that it was asked for in, resolved."""
        folder = os.path.realpath(absolute(self.cwd or "."))
        if not os.path.isdir(folder):
            raise usage_error(f"{folder} is not a directory.", "Check --cwd.")
        return folder

    def fingerprint(self) -> str:
        """Digest what makes two dispatches the same work. Grants and time limits don't."""
        import hashlib

        facts = {name: value for name, value in self.options.items() if OPTIONS[name].identifies}
        facts["cwd"] = self.cwd if self.resume else self.directory()
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


OPTIONS: dict[str, About] = {one.name: one.metadata["about"] for one in fields(Assignment)}
_LISTS = frozenset(one.name for one in fields(Assignment) if one.default == ())


@cache
def spanning(*spans: Span) -> frozenset[str]:
    return frozenset(name for name, about in OPTIONS.items() if about.span in spans)


def new_id() -> str:
    return os.urandom(6).hex()
