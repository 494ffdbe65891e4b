"""What print mode writes. Exit 0 with SUCCESS can hide a timeout, a denial or an empty reply."""

import re
from typing import Any, NamedTuple

from foreman.antigravity_native import notices
from foreman.antigravity_native.log import is_uuid
from foreman.antigravity_native.steps import load_json
from foreman.errors import ForemanError

DISPLAY_FIELDS = ("toolAction", "toolSummary")
_COUNTS = ("input", "output", "thinking", "cache_read")
_QUIET_FAILURE = re.compile(r"^(?:\[agy\] print timeout|.*no output produced).*", re.MULTILINE)
_KILLED_TASKS = re.compile(r"terminating [1-9]\d* background task")
_RESULT_EVENT = re.compile(rb'\{ ?"event": ?"result"')


class Printed(NamedTuple):
    """`fault` is None only for a clean, non-empty answer; the transcript must still prove it."""

    fault: ForemanError | None
    conversation: str | None
    text: str
    structured: Any
    total_tokens: dict[str, int]  # of the whole conversation
    step_tokens: dict[str, int]  # of this call's steps
    turns: int
    error: str = ""  # as a result with the status ERROR gave it
    killed_tasks: bool = False
    denied_bypass: bool = False
    fault_without_error: ForemanError | None = None  # what remains if `error` is excused


def is_result(line: bytes) -> bool:
    """Whether this line of the stream is agy's last word."""
    return _RESULT_EVENT.match(line) is not None


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _tokens(usages: list[Any]) -> dict[str, int]:
    listed = [usage for usage in usages if isinstance(usage, dict)]
    counts = {name: [usage.get(f"{name}_tokens") for usage in listed] for name in _COUNTS}
    return {
        name: sum(n for n in values if type(n) is int) for name, values in counts.items() if values
    }


def read_printed(stdout: str, stderr: str, exit_status: int | None) -> Printed:
    """Read `json` or `stream-json` output, finished or not."""
    events = [_object(load_json(line)) for line in stdout.split("\n") if line.startswith("{")]
    results = [_object(event.get("result", event)) for event in events]
    envelope: dict[str, Any] = next(
        (result for result in reversed(results) if "status" in result), {}
    )
    steps = [_object(event.get("step_update")) for event in events]
    text = envelope.get("response")
    if not (text and isinstance(text, str)):
        text = "".join(delta for step in steps if isinstance(delta := step.get("text_delta"), str))
    ids = (part.get("conversation_id") for part in (envelope, *events))
    turns = envelope.get("num_turns")
    excused = envelope | {"status": "SUCCESS", "error": ""}
    return Printed(
        fault=_fault(envelope, text, stderr, exit_status),
        conversation=next(filter(is_uuid, ids), None),
        text=text,
        structured=envelope.get("structured_output"),
        total_tokens=_tokens([envelope.get("usage")]),
        step_tokens=_tokens([step.get("usage") for step in steps if step.get("state") == "DONE"]),
        turns=turns if type(turns) is int else 0,
        error=str(envelope.get("error") or "") if envelope.get("status") == "ERROR" else "",
        killed_tasks=_KILLED_TASKS.search(stderr) is not None,
        denied_bypass="unsandboxed" in _denied_actions(envelope),
        fault_without_error=_fault(excused, text, stderr, 0),
    )


def _denied_actions(envelope: dict[str, Any]) -> list[str]:
    denied = envelope.get("denied_actions")
    if not isinstance(denied, list):
        return []
    return [re.sub(r"\W", "", str(_object(one).get("action", "command"))) for one in denied]


def _fault(
    envelope: dict[str, Any], text: str, stderr: str, exit_status: int | None
) -> ForemanError | None:
    status, error = envelope.get("status"), str(envelope.get("error") or "")
    failed = bool(exit_status) or status != "SUCCESS"
    # After a success, stderr may still tell of errors that a retry overcame.
    said = [error, stderr]
    if not failed:
        said = _QUIET_FAILURE.findall(stderr)
        if not text.strip() and "auto-denied" in stderr:
            said.append(stderr)
    known = next(filter(None, map(notices.recognise, said)), None)
    denied = _denied_actions(envelope)
    if denied and (not known or known.code == "permission_required"):
        detail = f"agy denied a tool that needs the {denied[0]} permission."
        return ForemanError("permission_required", detail)
    if envelope.get("finished_reason") == "print_timeout":
        spent = known and known.code == "quota_exhausted"
        return known if spent else ForemanError("timed_out", "agy's print timeout expired.")
    if known:
        return known
    if status in ("CANCELED", "INTERRUPTED") or envelope.get("finished_reason") == "interrupted":
        return ForemanError("agy_interrupted", "agy cancelled the turn.")
    if failed:
        detail = (
            f'agy gave no result (exit status {exit_status}): "{notices.quoted(error or stderr)}"'
        )
        return ForemanError("agy_failed" if envelope else "agy_exited", detail)
    if text.strip() or envelope.get("structured_output") is not None:
        return None
    if envelope.get("duration_seconds") == 0 and envelope.get("num_turns"):
        return ForemanError("timed_out", "agy left while the turn was still in progress.")
    return ForemanError("empty_reply", "The reply is empty.")
