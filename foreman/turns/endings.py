"""Putting a turn's outcome into its record, with the sentences that people read."""

import os
import shlex
import time

from foreman import files
from foreman.errors import ForemanError
from foreman.model.details import Details, describe_leftovers
from foreman.model.turn import TurnRecord, ending_for
from foreman.system.marks import Leftovers
from foreman.turns.outcome import Outcome
from foreman.turns.planning.request import CONTINUE

NEEDS_AN_ANSWER = ("question_asked", "worker_blocked")
# After these, the conversation no longer holds our request on our model, or would fail alike.
_NOT_RESUMABLE = (
    "model_substituted",
    "model_unproven",
    "request_unrecorded",
    "conversation_changed",
    "wrong_folder",
    "safety_filter",
    "check_unrunnable",
    "wrote_outside",  # a person must look first
)
_FOLLOW_UPS = {
    "check_failed": "Make the foreman's checks pass, without changing them.",
    "protected_changed": "Undo your changes to the protected paths, and finish without them.",
    "nothing_changed": "No file has changed yet. Make the change that the task asks for.",
}


def follow_up_for(code: str | None) -> str:
    """Return the task that continues a turn which ended with this code."""
    return _FOLLOW_UPS.get(code or "", CONTINUE)


def unwritten_report(record: TurnRecord) -> str | None:
    """Return the report that was asked for by path, while a follow-up can still write it."""
    report = record.options.report
    if not report or os.path.lexists(report):
        return None
    return str(report)


def ended_record(record: TurnRecord, outcome: Outcome, leftovers: Leftovers) -> TurnRecord:
    """Return a turn's record as it is to be settled."""
    report_sha256 = None
    if record.report and outcome.sent:
        report_sha256 = files.digest(record.report)
    details = _final_details(record, outcome, leftovers)
    record = record._replace(
        state=ending_for(outcome.fault, outcome.sent),
        sent=outcome.sent,
        conversation=outcome.conversation,
        selection=outcome.selection,
        response=outcome.response,
        usage=outcome.usage,
        report_sha256=report_sha256,
        details=details,
    )
    if outcome.fault:
        return _with_fault(record, outcome.fault)
    return record._replace(code=None, message=f"Delivered.{describe_leftovers(details)}")


def _final_details(record: TurnRecord, outcome: Outcome, leftovers: Leftovers) -> Details:
    details: Details = {**record.details, **outcome.details}
    details.pop("grant", None)  # that of a dialog which has been answered since
    stopped = [*outcome.stopped, *leftovers.stopped]
    if stopped:
        details["stopped"] = stopped
    if leftovers.left:
        details["left"] = list(leftovers.left)
    return details


def _with_fault(record: TurnRecord, fault: ForemanError) -> TurnRecord:
    details = record.details.copy()
    message = _explain(fault, record.id) + describe_leftovers(details)
    if fault.grant:
        details["grant"] = list(fault.grant)
    if fault.resets_in is not None:
        details["resets_at"] = time.time() + fault.resets_in
    if record.sent and record.conversation and fault.code not in _NOT_RESUMABLE:
        details["resume"] = _resume_command(record, fault)
        if fault.code in NEEDS_AN_ANSWER:
            message += f"\nTo answer, type it and then Ctrl-D after: {details['resume']}"
        else:
            message += f"\nTo continue: {details['resume']}"
    return record._replace(code=fault.code, message=message, details=details)


def _explain(fault: ForemanError, id: str) -> str:
    if fault.grant:
        advice = f"`agy-foreman approve {id}` grants {shlex.join(_allow_flags(fault))}."
    elif fault.code == "internal_error":
        advice = f"Please report it, with `agy-foreman bug-report {id}`."
    else:
        return fault.about(id)
    return str(ForemanError(fault.code, fault.detail, advice))


def _allow_flags(fault: ForemanError) -> list[str]:
    flags = []
    for rule in fault.grant:
        flags += ["--allow", rule]
    return flags


def _resume_command(record: TurnRecord, fault: ForemanError) -> str:
    """Write the whole command that picks the conversation up. It holds no placeholder."""
    words = ["agy-foreman", record.kind, "--resume", record.id, *_allow_flags(fault)]
    report = unwritten_report(record)
    if report:
        words += ["--report", report]
    if fault.code in NEEDS_AN_ANSWER:
        words.append("-")
    else:
        words.append(follow_up_for(fault.code))
    return shlex.join(words)
