"""Short structured replies. Whatever is neither delivered nor still running is an error."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from foreman.errors import CAUSES, ForemanError
from foreman.model.result import Result

_MAX_TEXT_CHARS = 40_000
_MAX_CHANGED_PATHS = 50
_CHECK_TAIL_CHARS = 1500
_COPIED_DETAILS = (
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
    """The JSON object that a tool returns, and whether the client should treat it as an error."""

    content: Mapping[str, Any]
    is_error: bool = False


def truncate(text: str, full_text_command: str) -> str:
    """Cut a long text, and say which command prints all of it."""
    if len(text) <= _MAX_TEXT_CHARS:
        return text
    notice = f"[Cut at {_MAX_TEXT_CHARS} characters; `{full_text_command}` prints all.]"
    return f"{text[:_MAX_TEXT_CHARS]}\n{notice}"


def still_running(id: str) -> Reply:
    """Return the reply for work that outlasted its call."""
    return Reply({"id": id, "status": "running", "next": "Call wait with this id."})


def from_error(error: ForemanError) -> Reply:
    """Return the reply for a call that was refused."""
    advice = error.next_step or CAUSES[error.code].next_step
    if advice == CAUSES["usage_error"].next_step:  # that advice is about the command line
        advice = "Correct the arguments, and call again."
    content = {"status": "refused", "code": error.code, "message": error.detail, "next": advice}
    return Reply(content, is_error=True)


def from_result(result: Result) -> Reply:
    """Return the reply for a result, without its empty fields."""
    details: Mapping[str, Any] = result.details
    fields: dict[str, Any] = {"id": result.id, "status": result.status}
    if result.code:
        fields["code"] = result.code
        fields["message"] = result.message
    fields["model"] = result.model.transcript
    fields["response"] = truncate(_report_or_response(result), f"agy-foreman wait {result.id}")
    fields["changed"] = details.get("changed", [])[:_MAX_CHANGED_PATHS]
    fields["checks"] = [_shorten_check(check) for check in details.get("checks", ())]
    for name in _COPIED_DETAILS:
        fields[name] = details.get(name)
    fields["next"] = _next_step(result)

    content = {name: value for name, value in fields.items() if value}
    return Reply(content, is_error=result.exit_status != 0)


def _shorten_check(check: Mapping[str, Any]) -> dict[str, Any]:
    """Keep only the end of a failed check's output, and none of a passed one's."""
    if check["exit"] == 0:
        return {**check, "tail": ""}
    return {**check, "tail": check["tail"][-_CHECK_TAIL_CHARS:]}


def _report_or_response(result: Result) -> str:
    if result.report and result.status in ("delivered", "rejected"):
        with suppress(OSError):
            return result.read_report()
    return result.response or ""


def _next_step(result: Result) -> str | None:
    """Return what the calling model should do next, in terms of our tools."""
    details = result.details
    if result.pending:
        return "Call wait with this id. Don't start it again."
    if details.get("grant"):
        return "Call approve, which asks the person."
    can_resume = "resume" in details and result.kind == "run"
    if can_resume and result.code != "merge_refused":
        return "Call steer to go on. Don't start it again."
    if result.code:
        return CAUSES[result.code].next_step
    has_open_worktree = "worktree" in details and "fate" not in details
    if has_open_worktree and details.get("changed"):
        return "Read the diff; merge then asks the person."
    return None
