"""A batch's lines: reading them, validating them, and giving each an identity."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from foreman import files
from foreman.errors import ForemanError, usage_error
from foreman.ledger import Ledger
from foreman.text import one_line
from foreman.work.assignment import Assignment
from foreman.work.custody import fingerprint, same_work
from foreman.work.order import resolve

MAX_LINES = 10_000
_MODEL_OPTIONS = ("model", "effort", "role")


class Line(NamedTuple):
    number: int
    assignment: Assignment
    defaulted: tuple[str, ...] = ()  # the parts of its model that the line did not choose itself


def read_lines(text: str, source: str, defaults: dict[str, Any]) -> list[Line]:
    """Every fault in the file is reported at once, before anything starts."""
    from pydantic import TypeAdapter, ValidationError

    adapter = TypeAdapter(Assignment)
    lines, faults = [], []
    for number, row in enumerate(text.removeprefix("\ufeff").split("\n"), start=1):
        if not row.strip():
            continue
        try:
            given = files.parse_object(row, "the JSON", one_line=True)
            options = {key.replace("-", "_"): value for key, value in given.items()}
            if isinstance(options.get("allow"), str):
                options["allow"] = [options["allow"]]
            asked = adapter.validate_python(Assignment.of(None, _over(defaults, options)).options)
            defaulted = tuple(key for key in _MODEL_OPTIONS if key not in options)
            lines.append(Line(number, asked, defaulted))
        except ForemanError as error:
            faults.append(f"line {number}: {error}")
        except ValidationError as error:
            first = error.errors()[0]
            faults.append(f"line {number}: {first['loc'][0]}: {first['msg']}.")
    return prepare(lines, source, faults)


def _over(defaults: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """A line that picks its own model takes no part of the default one."""
    tier = set(_MODEL_OPTIONS) if {"model", "role", "resume"} & options.keys() else set()
    place = {"cwd", "worktree"} if "resume" in options else set()
    return {key: value for key, value in defaults.items() if key not in tier | place} | options


def prepare(lines: list[Line], source: str, faults: list[str]) -> list[Line]:
    """Validate, and name each line after its work rather than its place in the file."""
    if len(lines) > MAX_LINES:
        raise usage_error(f"The batch has over {MAX_LINES} lines.", "Split it.")
    repeats: Counter[str] = Counter()
    claimed: set[str] = set()
    prepared = []
    with Ledger() as ledger:
        for number, asked, defaulted in lines:
            try:
                asked = replace(asked, pane=asked.pane or "pty").checked("run").with_task()
                if asked.detach:
                    raise usage_error("A line can't detach.", "Use `batch --detach`.")
                own = Assignment.of(asked, dict.fromkeys(defaulted))
                repeats[work := fingerprint(own)] += 1
                identity = replace(own, task=f"{source}\0{work}\0{repeats[work]}")
                name = asked.name or f"batch-{fingerprint(identity)[:16]}"
                asked = replace(asked, name=name)
                claims = {f"the name {name}"}
                if existing := ledger.named(name):
                    then = {key: existing.options.get(key) for key in defaulted}
                    same_work(existing, Assignment.of(asked, {} if asked.resume else then), "run")
                elif report := resolve(asked, ledger).assignment.report:
                    claims.add(f"the report {report}")
                if twice := claims & claimed:
                    raise usage_error(f"An earlier line has {twice.pop()}.")
                claimed |= claims
                prepared.append(Line(number, asked))
            except ForemanError as error:
                faults.append(f"line {number}: {one_line(str(error), 400)}")
    if faults or not prepared:
        faults.sort(key=lambda fault: int(fault.split()[1][:-1]))
        more = [f"and {len(faults) - 20} more"] * (len(faults) > 20)
        listed = "\n".join([f"{source}:", *faults[:20], *more]) if faults else f"{source} is empty."
        raise usage_error(listed, "Nothing was started.")
    return prepared
