"""Short structured results. Whatever is neither delivered nor still going is an error."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from foreman.errors import CAUSES, ForemanError
from foreman.model.result import Result

LONGEST_TEXT = 40_000
_TAIL = 1500
_DETAILS = (
    "job",
    "grant",
    "progress",
    "protected",
    "failed_commands",
    "fate",
    "commit",
    "confinement",
)


class Reply(NamedTuple):
    facts: Mapping[str, Any]
    is_error: bool = False


def clipped(text: str, whole: str) -> str:
    """Cut a long text, saying which command prints the `whole`."""
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}\n[Cut at {LONGEST_TEXT} characters; `{whole}` prints all.]"


def still_going(id: str) -> Reply:
    return Reply({"id": id, "status": "running", "next": "Call wait with this id."})


def of_error(error: ForemanError) -> Reply:
    facts = {"status": "refused", "code": error.code, "message": error.detail}
    advice = error.next_step or CAUSES[error.code].next_step
    if advice == CAUSES["usage_error"].next_step:  # that is about the command line
        advice = "Correct the arguments, and call again."
    return Reply(facts | {"next": advice}, is_error=True)


def of_result(result: Result) -> Reply:
    details: Mapping[str, Any] = result.details
    facts: dict[str, Any] = {
        "id": result.id,
        "status": result.status,
        "code": result.code,
        "message": result.message if result.code else None,
        "model": result.model.transcript,
        "response": clipped(_text_of(result), f"agy-foreman wait {result.id}"),
        "changed": result.details.get("changed", [])[:50],
        "checks": [
            {**check, "tail": "" if check["exit"] == 0 else check["tail"][-_TAIL:]}
            for check in result.details.get("checks", ())
        ],
        **{name: details.get(name) for name in _DETAILS},
        "next": _next_step(result),
    }
    is_error = bool(result.code) or not (result.delivered or result.pending)
    return Reply({name: value for name, value in facts.items() if value}, is_error)


def _text_of(result: Result) -> str:
    with suppress(OSError):
        if result.report and result.status in ("delivered", "rejected"):
            return result.read_report()
    return result.response or ""


def _next_step(result: Result) -> str | None:
    details = result.details
    if result.pending:
        return "Call wait with this id. Don't start it again."
    if details.get("grant"):
        return "Call approve, which asks the person."
    if "resume" in details and result.kind == "run" and result.code != "merge_refused":
        return "Call steer to go on. Don't start it again."
    if result.code:
        return CAUSES[result.code].next_step
    can_land = details.get("changed") and "worktree" in details and "fate" not in details
    return "Read the diff; merge then asks the person." if can_land else None
