"""Reading a batch's lines from JSON Lines or Markdown, and checking all of them at once."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from foreman import files
from foreman.antigravity_native.marker import block_parser
from foreman.errors import ForemanError, usage_error
from foreman.model import values
from foreman.model.assignment import OPTIONS, Assignment
from foreman.system.text import one_line

MAX_LINES = 10_000
_MOST_FAULTS = 20
_BOX = re.compile(r"\[([ xX]?)\]\s+(?=\S)")
_TICK = re.compile(r"(?m)^(\s*(?:[-*+]|\d+[.)])\s+)\[[xX]\]")
# Where the work is, and where its task comes from, tell lines apart as they are written.
_WRITTEN = ("brief", "cwd")


class Written(NamedTuple):
    """A line as its file has it."""

    number: int
    options: Mapping[str, Any]
    done: bool = False  # a ticked item, which only keeps its twins apart


class Line(NamedTuple):
    number: int
    key: str  # stays the same wherever the line moves, and whatever its brief comes to say
    written: Mapping[str, Any]
    options: dict[str, Any]  # checked, with the defaults and the task


class Faults:
    """What is wrong with a file's lines. All of it is reported before anything starts."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._found: list[tuple[int, str]] = []

    def add(self, number: int, error: ForemanError) -> None:
        self._found.append((number, one_line(str(error), 400)))

    def raise_any(self) -> None:
        if not self._found:
            return
        listed = [f"line {number}: {text}" for number, text in sorted(self._found)[:_MOST_FAULTS]]
        if len(self._found) > _MOST_FAULTS:
            listed.append(f"and {len(self._found) - _MOST_FAULTS} more")
        raise usage_error("\n".join([f"{self._source}:", *listed]), "Nothing was started.")


def _refuse_too_many(count: int) -> None:
    if count > MAX_LINES:
        raise usage_error(f"The batch has over {MAX_LINES:,} lines.", "Split it.")


def is_markdown(source: str) -> bool:
    return source.lower().endswith((".md", ".markdown"))


def unticked(task: str) -> str:
    return _TICK.sub(r"\1[ ]", task)


def parse(text: str, source: str, faults: Faults) -> list[Written]:
    """Read Markdown if the name says so, or if piped text does not start as JSON does."""
    text = text.removeprefix("\ufeff")
    piped_markdown = source == "stdin" and not text.lstrip().startswith("{")
    if piped_markdown or is_markdown(source):
        return list(_items(text))
    rows = [(number, row) for number, row in enumerate(text.split("\n"), start=1) if row.strip()]
    _refuse_too_many(len(rows))
    written = []
    for number, row in rows:
        try:
            given = files.parse_object(row, "the JSON", one_line=True)
            written.append(Written(number, {key.replace("-", "_"): given[key] for key in given}))
        except ForemanError as error:
            faults.add(number, error)
    return written


def _without_comments(text: str) -> list[str]:
    """Give the text's rows with its HTML comments blanked. One in code or in a sentence stays."""
    rows = re.split(r"\r\n?|\n", text)
    for token in block_parser(html=True).parse(text) if "<!--" in text else ():
        if token.type == "html_block" and token.content.lstrip().startswith("<!--") and token.map:
            start, end = token.map
            rows[start:end] = [""] * (end - start)
    return rows


def _items(text: str) -> Iterator[Written]:
    """Give each `- [ ]` item with all that is indented under it, outside fences and quotes."""
    _refuse_too_many(text.count("[ ]") // 10)
    rows = _without_comments(text)
    tokens = block_parser().parse("\n".join(rows))
    taken_until = 0
    for position, token in enumerate(tokens):
        if not token.map or token.map[0] < taken_until:
            continue
        start, end = token.map
        if token.type == "blockquote_open":
            taken_until = end
        elif token.type == "list_item_open" and (box := _BOX.match(tokens[position + 2].content)):
            taken_until = end
            indent = rows[start].index("[")
            first = tokens[position + 2].content[box.end() :].partition("\n")[0]
            rest = (re.sub(rf"^[ \t]{{0,{indent}}}", "", row) for row in rows[start + 1 : end])
            task = "\n".join([first, *rest]).strip()
            yield Written(start + 1, {"task": task}, done=bool(box[1].strip()))


def prepare(written: Iterable[Written], defaults: Mapping[str, Any], faults: Faults) -> list[Line]:
    """Check each line, fill in the defaults, and give it its key."""
    repeats: Counter[str] = Counter()
    checked: dict[str, dict[str, Any]] = {}  # most lines differ in little but their task
    lines = []
    for number, options, done in written:
        identity = _identity(options)
        repeats[identity] += 1
        if done:
            continue
        try:
            own = {name: options[name] for name in ("task", "name", "after") if name in options}
            shared = {name: options[name] for name in options if name not in own}
            if (memo := repr(shared)) not in checked:
                checked[memo] = _with_defaults(shared, defaults)
            whole = _with_own(checked[memo], own)
        except ForemanError as error:
            faults.add(number, error)
            continue
        key = hashlib.sha256(f"{identity}\0{repeats[identity]}".encode()).hexdigest()[:16]
        lines.append(Line(number, key, options, whole))
    _refuse_too_many(len(lines))
    _check_order(lines, faults)
    return lines


def _identity(options: Mapping[str, Any]) -> str:
    telling = (name for name in options if name in OPTIONS and options[name] is not None)
    facts = {
        name: options[name] for name in telling if OPTIONS[name].identifies or name in _WRITTEN
    }
    if isinstance(task := facts.get("task"), str):
        facts["task"] = unticked(task)
    return json.dumps(facts, sort_keys=True, default=str)


def _with_defaults(shared: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    asked = Assignment.of(None, shared).checked("run")
    if asked.detach:
        raise usage_error("A line can't detach.", "Use `batch --detach`.")
    if asked.resume:  # its job has a model and a folder already
        of_a_job = {"cwd", "setup", "trust"}  # trust given again would cover its worker's hooks
        defaults = {
            name: value
            for name, value in defaults.items()
            if not (
                OPTIONS[name].chooses_model or OPTIONS[name].span == "first" or name in of_a_job
            )
        }
    asked = asked.over({"pane": "pty", **defaults})
    return asked.options if asked.resume else asked.options | {"cwd": asked.directory()}


def _with_own(shared: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: OPTIONS[name].read(name, own[name]) for name in own if own[name] is not None}
    task = values.task_text(given.get("task"), shared.get("brief"))
    return {**shared, **given, "task": task}


def _check_order(lines: list[Line], faults: Faults) -> None:
    named: dict[str, Line] = {}
    for line in lines:
        if (name := line.options.get("name")) and named.setdefault(name, line) is not line:
            faults.add(line.number, usage_error(f"An earlier line has the name {name}."))
    for line in lines:
        if unknown := [name for name in line.options.get("after", ()) if name not in named]:
            faults.add(line.number, usage_error(f"No line has the name {', '.join(unknown)}."))
    try:
        TopologicalSorter({name: named[name].options.get("after", ()) for name in named}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        detail = f"These come after one another in a circle: {' → '.join(cycle)}."
        faults.add(named[cycle[0]].number, usage_error(detail))
