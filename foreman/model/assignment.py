"""What is asked for. Flags, batch lines, follow-ups and detached work all build an Assignment."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple

from foreman import files
from foreman.antigravity_native.settings import Mode
from foreman.errors import usage_error
from foreman.model import values
from foreman.model.values import Duration, Location
from foreman.panes.kinds import PaneKind
from foreman.system.paths import absolute

Command = Literal["run", "ask"]
AskTier = Literal["flash", "flash-lo", "pro"]
AskType = Literal["search", "code", "review", "analysis", "implement"]
# How long an option lasts:
#   turn    one request
#   launch  one start of agy; a Worker takes it once
#   job     every later turn of the same command, too
#   first   the job's first turn, which alone may give it
Span = Literal["turn", "launch", "job", "first"]
# What else is true of an option:
#   identifies     two dispatches that differ in it are different work
#   accumulates    what a follow-up or a flag gives is added to what was there
#   saved          `project` can save it
#   chooses_model  it takes part in the choice of the model
#   starts_job     as a default, it applies to a new job and not to a follow-up
#   resent         a batch gives its current value again when it follows a line up
#   account        it stays with the conversation, whichever command continues that
Trait = Literal[
    "identifies", "accumulates", "saved", "chooses_model", "starts_job", "resent", "account"
]


class Option(NamedTuple):
    """What the rest of the program needs to know about one option."""

    read: values.Reader
    span: Span
    command: Command | None  # the one command that takes it, or None for both
    traits: tuple[Trait, ...]


def _option(
    read: values.Reader,
    span: Span,
    *traits: Trait,
    command: Command | None = None,
    default: Any = None,
) -> Any:
    return field(default=default, metadata={"option": Option(read, span, command, traits)})


def _run_option(read: values.Reader, span: Span, *traits: Trait, default: Any = None) -> Any:
    return _option(read, span, *traits, command="run", default=default)


def _ask_option(read: values.Reader, span: Span, *traits: Trait, default: Any = None) -> Any:
    return _option(read, span, *traits, command="ask", default=default)


@dataclass(frozen=True, kw_only=True, repr=False)
class Assignment:
    """Describe one piece of work.

    Args:
        task: What to do. Every other field is an option of `run` or `ask` under the name of its
            flag, as docs/commands.md explains them. None means that it was not given.
    """

    task: str | None = _option(values.any_text, "turn", "identifies")
    brief: Location | None = _option(values.path, "turn")
    name: str | None = _option(values.text, "turn")
    resume: str | None = _option(values.text, "launch", "identifies")
    detach: bool | None = _option(values.switch, "turn")
    model: str | None = _option(
        values.text, "launch", "identifies", "saved", "chooses_model", "starts_job"
    )
    effort: str | None = _option(
        values.text, "launch", "identifies", "saved", "chooses_model", "starts_job"
    )
    cwd: Location | None = _option(values.path, "launch", "starts_job")
    timeout: Duration | None = _option(values.time_limit, "job", "saved", "resent")
    mode: Mode | None = _option(values.one_of(Mode), "job", "saved", "resent")
    allow: Sequence[str] = _option(
        values.rules, "job", "accumulates", "saved", "resent", default=()
    )
    pass_env: Sequence[str] = _option(
        values.variable_names, "job", "accumulates", "saved", "resent", default=()
    )
    yolo: bool | None = _option(values.switch, "job", "saved", "resent")
    trust: bool | None = _option(values.switch, "job", "saved", "account")
    use_credits: bool | None = _option(values.switch, "job", "saved", "resent")
    inherit_auth: bool | None = _option(values.switch, "job", "saved", "account")
    ignore_quota: bool | None = _option(values.switch, "launch", "resent")
    notify: str | None = _option(values.text, "job", "saved")

    role: str | None = _run_option(values.text, "job", "identifies", "chooses_model", "starts_job")
    round: str | None = _run_option(values.text, "job", "identifies")
    fix_round: int | None = _run_option(values.count, "launch", "identifies")
    round_context: Location | None = _run_option(values.path, "launch")
    config: Location | None = _run_option(values.path, "job", "saved")
    report: Location | None = _run_option(values.path, "turn", "identifies")
    grace: Duration | None = _run_option(values.duration, "job", "saved", "resent")
    pane: PaneKind | None = _run_option(values.one_of(PaneKind), "launch", "saved", "resent")
    worktree: bool | None = _run_option(values.switch, "first", "saved", "starts_job")
    base: str | None = _run_option(values.text, "first", "saved", "starts_job")
    after: Sequence[str] = _run_option(values.texts, "first", "starts_job", default=())
    setup: str | None = _run_option(values.text, "job", "saved", "starts_job")
    check: Sequence[str] | None = _run_option(values.texts, "job", "saved")
    check_allow: Sequence[str] = _run_option(
        values.allowances, "job", "accumulates", "saved", "resent", default=()
    )
    check_timeout: Duration | None = _run_option(values.time_limit, "job", "saved", "resent")
    fixes: int | None = _run_option(values.count, "job", "saved", "resent")
    fix_timeout: Duration | None = _run_option(values.time_limit, "job", "saved", "resent")
    protect: Sequence[str] = _run_option(
        values.texts, "job", "accumulates", "saved", "resent", default=()
    )
    handover: bool | None = _run_option(values.switch, "launch")
    rebase: bool | None = _run_option(values.switch, "launch")
    project: bool | None = _run_option(values.switch, "launch")

    tier: AskTier | None = _ask_option(values.one_of(AskTier), "launch", "identifies")
    type: AskType | None = _ask_option(values.one_of(AskType), "job", "identifies")
    dirs: Sequence[Location] = _ask_option(values.paths, "job", "identifies", default=())
    files: Sequence[Location] = _ask_option(values.paths, "turn", "identifies", default=())
    schema: Location | None = _ask_option(values.path, "job", "identifies")
    digest: bool | None = _ask_option(values.switch, "job")
    read_only: bool | None = _ask_option(values.switch, "job")
    no_tools: bool | None = _ask_option(values.switch, "job")
    isolated: bool | None = _ask_option(values.switch, "launch")
    sandbox: bool | None = _ask_option(values.switch, "job")
    force: bool | None = _ask_option(values.switch, "job")

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.to_dict().items())
        return f"Assignment({given})"

    @classmethod
    def of(cls, task: "str | Assignment | None", options: Mapping[str, Any]) -> "Assignment":
        """Build an assignment from the arguments of a library call."""
        unknown = sorted(options.keys() - OPTIONS.keys())
        if unknown:
            raise usage_error(f"There is no option {', '.join(unknown)}.", "Check its spelling.")
        if isinstance(task, Assignment):
            arguments = {**task.to_dict(), **options}
        else:
            arguments = {"task": task, **options}
        return cls(**{name: value for name, value in arguments.items() if value is not None})

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Assignment":
        """Read what `to_dict` returned. Keys that are no option are ignored."""
        return cls(**{name: value for name, value in stored.items() if name in OPTIONS})

    def to_dict(self) -> dict[str, Any]:
        """Return the options that were given. After `checked`, they are JSON values."""
        given = {}
        for name, value in vars(self).items():
            if value is None:
                continue
            if name in _LIST_OPTIONS and value in ((), []):
                continue
            given[name] = value
        return given

    def names_in_use(self) -> list[str]:
        """List the options that are set and not switched off, in alphabetical order."""
        return sorted(name for name, value in self.to_dict().items() if value)

    def checked(self, command: Command) -> "Assignment":
        """Check each value. The copy has absolute paths, and its durations in seconds."""
        given = self.to_dict()
        for name, value in given.items():
            is_taken = OPTIONS[name].command in (None, command)
            if not is_taken and value is not False:
                raise usage_error(f"`{command}` has no option {name}.", "Leave it out.")
        read = {name: OPTIONS[name].read(name, value) for name, value in given.items()}
        return Assignment(**read)

    def with_task(self) -> "Assignment":
        """Read the brief, once: later edits to the file change nothing."""
        return replace(self, task=values.task_text(self.task, self.brief))

    def only(self, *kinds: Span | Trait) -> "Assignment":
        """Keep the options that have one of these spans or traits."""
        return self._select(lambda option: _is_any(option, kinds))

    def without(self, *kinds: Span | Trait) -> "Assignment":
        """Drop the options that have one of these spans or traits."""
        return self._select(lambda option: not _is_any(option, kinds))

    def _select(self, is_wanted: Callable[[Option], bool]) -> "Assignment":
        given = self.to_dict()
        return Assignment(**{name: given[name] for name in given if is_wanted(OPTIONS[name])})

    def as_follow_up_defaults(self) -> "Assignment":
        """Keep the defaults that may apply to a job that has begun.

        The job has a model and a folder already. Trust that is given again would also cover the
        hooks that its worker wrote, so a default never gives it.
        """
        return replace(self.without("starts_job"), trust=None)

    def over(self, defaults: "Assignment") -> "Assignment":
        """Fill in what was not given. New work that picks a model takes no part of another."""
        picks_model = self.model is not None or self.role is not None
        if picks_model and self.resume is None:
            defaults = defaults.without("chooses_model")
        merged = defaults.to_dict()
        for name, value in self.to_dict().items():
            if "accumulates" in OPTIONS[name].traits:
                both = [*merged.get(name, ()), *value]
                merged[name] = list(dict.fromkeys(both))
            else:
                merged[name] = value
        return Assignment(**merged)

    def directory(self) -> str:
        """Return the folder in which it was asked for, with links resolved."""
        folder = os.path.realpath(absolute(self.cwd or "."))
        if not os.path.isdir(folder):
            raise usage_error(f"{folder} is not a directory.", "Check --cwd.")
        return folder

    def fingerprint(self) -> str:
        """Hash what makes two dispatches the same work. Grants and time limits don't."""
        identity = self.only("identifies").to_dict()
        if self.resume:
            identity["cwd"] = self.cwd
        else:
            identity["cwd"] = self.directory()
        return files.sha256(json.dumps(identity, sort_keys=True).encode())

    @property
    def uses_subscription_quota(self) -> bool:
        """Whether a spent subscription quota keeps it from being sent."""
        return not (self.inherit_auth or self.ignore_quota or self.use_credits)


OPTIONS: dict[str, Option] = {entry.name: entry.metadata["option"] for entry in fields(Assignment)}
_LIST_OPTIONS = frozenset(entry.name for entry in fields(Assignment) if entry.default == ())
NO_OPTIONS = Assignment()


def _is_any(option: Option, kinds: Sequence[Span | Trait]) -> bool:
    if option.span in kinds:
        return True
    return any(trait in kinds for trait in option.traits)


def new_id() -> str:
    """Make the id of a turn, a job or a batch."""
    return os.urandom(6).hex()
