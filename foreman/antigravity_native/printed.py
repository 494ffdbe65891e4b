"""What print mode writes. Exit 0 with SUCCESS can hide a timeout, a denial or an empty reply."""

import re
from typing import Any, NamedTuple

from foreman.antigravity_native import notices
from foreman.antigravity_native.log import is_uuid
from foreman.antigravity_native.steps import as_object, load_json
from foreman.errors import ForemanError

DISPLAY_FIELDS = ("toolAction", "toolSummary")
_TOKEN_KINDS = ("input", "output", "thinking", "cache_read")
_QUIET_FAILURE = r"(?m)^(?:\[agy\] print timeout|.*no output produced).*"
_KILLED_TASKS = r"terminating [1-9]\d* background task"
_RESULT_EVENT = rb'\{ ?"event": ?"result"'

_JsonObject = dict[str, Any]


class Printed(NamedTuple):
    """The output of one print-mode call.

    `fault` is None only for a clean, non-empty answer; the transcript must still prove it.
    """

    fault: ForemanError | None
    conversation: str | None
    text: str
    structured: Any
    total_tokens: dict[str, int]  # of the whole conversation
    step_tokens: dict[str, int]  # of this call's steps
    turns: int
    error: str = ""  # from a result with the status ERROR
    killed_tasks: bool = False
    denied_bypass: bool = False
    fault_without_error: ForemanError | None = None  # what remains if `error` is ignored


def is_result(line: bytes) -> bool:
    """Return whether a line of the stream is the result, which is agy's last event."""
    return re.match(_RESULT_EVENT, line) is not None


def read_printed(stdout: str, stderr: str, exit_status: int | None) -> Printed:
    """Read `json` or `stream-json` output, finished or not."""
    events = [as_object(load_json(line)) for line in stdout.split("\n") if line.startswith("{")]
    result = _find_result(events)
    steps = [as_object(event.get("step_update")) for event in events]
    text = _read_reply(result, steps)
    step_usages = [step.get("usage") for step in steps if step.get("state") == "DONE"]

    turns = result.get("num_turns")
    if type(turns) is not int:
        turns = 0
    error = ""
    if result.get("status") == "ERROR":
        error = _read_error(result)
    result_without_error = result | {"status": "SUCCESS", "error": ""}

    return Printed(
        fault=_find_fault(result, text=text, stderr=stderr, exit_status=exit_status),
        conversation=_find_conversation([result, *events]),
        text=text,
        structured=result.get("structured_output"),
        total_tokens=_sum_tokens([result.get("usage")]),
        step_tokens=_sum_tokens(step_usages),
        turns=turns,
        error=error,
        killed_tasks=re.search(_KILLED_TASKS, stderr) is not None,
        denied_bypass="unsandboxed" in _read_denied_actions(result),
        fault_without_error=_find_fault(
            result_without_error, text=text, stderr=stderr, exit_status=0
        ),
    )


def _find_result(events: list[_JsonObject]) -> _JsonObject:
    """Return the last result, or {}. `stream-json` wraps it in an event, and `json` does not."""
    for event in reversed(events):
        result = as_object(event.get("result", event))
        if "status" in result:
            return result
    return {}


def _read_reply(result: _JsonObject, steps: list[_JsonObject]) -> str:
    """Return the result's text, or else the text that has been streamed so far."""
    response = result.get("response")
    if response and isinstance(response, str):
        return response
    deltas = [step.get("text_delta") for step in steps]
    return "".join(delta for delta in deltas if isinstance(delta, str))


def _read_error(result: _JsonObject) -> str:
    return str(result.get("error") or "")


def _find_conversation(objects: list[_JsonObject]) -> str | None:
    for fields in objects:
        conversation = fields.get("conversation_id")
        if is_uuid(conversation):
            return conversation
    return None


def _sum_tokens(usages: list[object]) -> dict[str, int]:
    """Add up the tokens of each kind. Return {} if agy reported no usage at all."""
    reported = [usage for usage in usages if isinstance(usage, dict)]
    if not reported:
        return {}
    totals = {}
    for kind in _TOKEN_KINDS:
        counts = [usage.get(f"{kind}_tokens") for usage in reported]
        totals[kind] = sum(count for count in counts if type(count) is int)
    return totals


def _read_denied_actions(result: _JsonObject) -> list[str]:
    denials = result.get("denied_actions")
    if not isinstance(denials, list):
        return []
    actions = []
    for denial in denials:
        action = as_object(denial).get("action", "command")
        actions.append(re.sub(r"\W", "", str(action)))
    return actions


def _find_fault(
    result: _JsonObject, *, text: str, stderr: str, exit_status: int | None
) -> ForemanError | None:
    """Return why the call has no usable answer. The most specific cause comes first."""
    status = result.get("status")
    finished_reason = result.get("finished_reason")
    error = _read_error(result)
    failed = bool(exit_status) or status != "SUCCESS"
    messages = [error, stderr]
    if not failed:
        messages = _list_quiet_failures(text, stderr)
    notice = _recognise_first(messages)

    denied = _read_denied_actions(result)
    has_other_cause = notice is not None and notice.code != "permission_required"
    if denied and not has_other_cause:
        detail = f"agy denied a tool that needs the {denied[0]} permission."
        return ForemanError("permission_required", detail)
    if finished_reason == "print_timeout":
        if notice and notice.code == "quota_exhausted":
            return notice
        return ForemanError("timed_out", "agy's print timeout expired.")
    if notice:
        return notice
    if status in ("CANCELED", "INTERRUPTED") or finished_reason == "interrupted":
        return ForemanError("agy_interrupted", "agy cancelled the turn.")
    if failed:
        quote = notices.quoted(error or stderr)
        detail = f'agy gave no result (exit status {exit_status}): "{quote}"'
        if result:
            return ForemanError("agy_failed", detail)
        return ForemanError("agy_exited", detail)
    return _check_reply(result, text)


def _list_quiet_failures(text: str, stderr: str) -> list[str]:
    """List the messages that contradict a success. A retry may have overcome any others."""
    messages = re.findall(_QUIET_FAILURE, stderr)
    if not text.strip() and "auto-denied" in stderr:
        messages.append(stderr)
    return messages


def _recognise_first(messages: list[str]) -> ForemanError | None:
    for message in messages:
        notice = notices.recognise(message)
        if notice:
            return notice
    return None


def _check_reply(result: _JsonObject, text: str) -> ForemanError | None:
    """Return an error if a successful result holds no answer."""
    if text.strip() or result.get("structured_output") is not None:
        return None
    if result.get("duration_seconds") == 0 and result.get("num_turns"):
        return ForemanError("timed_out", "agy left while the turn was still in progress.")
    return ForemanError("empty_reply", "The reply is empty.")
