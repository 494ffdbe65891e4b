"""Checking a batch's lines, all at once, and giving each its defaults and its key."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from foreman import files
from foreman.batches.reading import LineErrors, RawLine, refuse_too_many, unticked
from foreman.errors import ForemanError, usage_error
from foreman.model import values
from foreman.model.assignment import OPTIONS, Assignment

# Where the work is, and where its task comes from, tell lines apart as they are written.
_IDENTIFY_AS_WRITTEN = ("brief", "cwd")
# Most lines differ in these alone, so the rest of their options is checked once.
_USUALLY_DIFFERENT = ("task", "name", "after")


class Line(NamedTuple):
    """A line that has been checked."""

    number: int
    key: str  # stays the same wherever the line moves, and whatever its brief comes to say
    options: Assignment  # with the defaults and the task
    own_model: Assignment  # the options that choose a model, as far as the line itself has them

    @property
    def task(self) -> str:
        return self.options.task or ""

    def with_default_model(self, defaults: Assignment) -> Assignment:
        """Return the line's options as they would be if these defaults had chosen its model."""
        model = defaults.only("chooses_model").to_dict() | self.own_model.to_dict()
        return replace(self.options.without("chooses_model"), **model)


class _Shared(NamedTuple):
    """The checked options that a line may have in common with many others."""

    options: Assignment
    own_model: Assignment


def prepare(raw_lines: Iterable[RawLine], defaults: Assignment, errors: LineErrors) -> list[Line]:
    """Check each line, fill in the defaults, and give it its key."""
    checked: dict[str, _Shared] = {}
    lines = []
    for raw, key in with_keys(raw_lines):
        if raw.done:
            continue
        try:
            shared = _shared_options(raw, defaults, checked)
            options = _with_own_options(shared.options, raw)
        except ForemanError as error:
            errors.add(raw.number, error)
            continue
        lines.append(Line(raw.number, key, options, shared.own_model))
    refuse_too_many(len(lines))
    _check_order(lines, errors)
    return lines


def with_keys(raw_lines: Iterable[RawLine]) -> Iterator[tuple[RawLine, str]]:
    """Pair each line with its key. Equal lines are told apart by their order."""
    repeats: Counter[str] = Counter()
    for raw in raw_lines:
        identity = _identity(raw.options)
        repeats[identity] += 1
        digest = files.sha256(f"{identity}\0{repeats[identity]}".encode())
        yield raw, digest[:16]


def common_part(options: Assignment) -> Assignment:
    """Reduce a line to what its planning depends on, so that equal lines are planned once."""
    return replace(options.without("turn"), task="-", after=())


def _identity(written: Mapping[str, Any]) -> str:
    identity = {}
    for name, value in written.items():
        if name not in OPTIONS or value is None:
            continue
        if "identifies" in OPTIONS[name].traits or name in _IDENTIFY_AS_WRITTEN:
            identity[name] = value
    if isinstance(identity.get("task"), str):
        identity["task"] = unticked(identity["task"])
    return json.dumps(identity, sort_keys=True, default=str)


def _shared_options(raw: RawLine, defaults: Assignment, checked: dict[str, _Shared]) -> _Shared:
    written = {name: value for name, value in raw.options.items() if name not in _USUALLY_DIFFERENT}
    cache_key = repr(written)
    if cache_key not in checked:
        own = Assignment.of(None, written).checked("run")
        checked[cache_key] = _Shared(_with_defaults(own, defaults), own.only("chooses_model"))
    return checked[cache_key]


def _with_defaults(own: Assignment, defaults: Assignment) -> Assignment:
    if own.detach:
        raise usage_error("A line can't detach.", "Use `batch --detach`.")
    defaults = replace(defaults, pane=defaults.pane or "pty")
    if own.resume:
        return own.over(defaults.as_follow_up_defaults())
    options = own.over(defaults)
    return replace(options, cwd=options.directory())


def _with_own_options(shared: Assignment, raw: RawLine) -> Assignment:
    own = {}
    for name in _USUALLY_DIFFERENT:
        value = raw.options.get(name)
        if value is not None:
            own[name] = OPTIONS[name].read(name, value)
    own["task"] = values.task_text(own.get("task"), shared.brief)
    return replace(shared, **own)


def _check_order(lines: list[Line], errors: LineErrors) -> None:
    """Check that names are unique, and that the `after` options can be met."""
    named: dict[str, Line] = {}
    for line in lines:
        name = line.options.name
        if name in named:
            errors.add(line.number, usage_error(f"An earlier line has the name {name}."))
        elif name:
            named[name] = line
    for line in lines:
        unknown = [name for name in line.options.after if name not in named]
        if unknown:
            errors.add(line.number, usage_error(f"No line has the name {', '.join(unknown)}."))
    graph = {name: line.options.after for name, line in named.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1]
        detail = f"These come after one another in a circle: {' → '.join(cycle)}."
        errors.add(named[cycle[0]].number, usage_error(detail))
