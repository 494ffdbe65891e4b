"""Putting an outcome into the fields of its row, with the sentences that people read."""

import os
import shlex
import time
from typing import Any

from foreman import files
from foreman.errors import ForemanError
from foreman.model.details import Details, describe_leftovers
from foreman.model.turn import TurnRecord
from foreman.system.marks import Leftovers
from foreman.turns.driver import Outcome
from foreman.turns.request import CONTINUE

NEEDS_AN_ANSWER = ("question_asked", "worker_blocked")
# After these, the conversation no longer holds our request on our model, or would fail alike.
_HOPELESS = (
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
    return _FOLLOW_UPS.get(code or "", CONTINUE)


def unwritten_report(record: TurnRecord) -> str | None:
    """Give the report that was asked for by path, while a follow-up can still write it."""
    report = record.options.report
    return str(report) if report and not os.path.lexists(report) else None


def fields_for(record: TurnRecord, outcome: Outcome, leftovers: Leftovers) -> dict[str, Any]:
    fault = outcome.fault
    details: Details = {**record.details, **outcome.details}
    details.pop("grant", None)
    record = record._replace(sent=outcome.sent, conversation=outcome.conversation)
    message = _explained(fault, record) if fault else "Delivered."
    if stopped := [*outcome.stopped, *leftovers.stopped]:
        details["stopped"] = stopped
    if leftovers.left:
        details["left"] = list(leftovers.left)
    message += describe_leftovers(details)
    if fault and fault.grant:
        details["grant"] = list(fault.grant)
    if fault and fault.resets_in is not None:
        details["resets_at"] = time.time() + fault.resets_in
    if fault and record.sent and record.conversation and fault.code not in _HOPELESS:
        details["resume"] = _continuation(record, fault)
        how = (
            "To answer, type it and then Ctrl-D after"
            if fault.code in NEEDS_AN_ANSWER
            else "To continue"
        )
        message += f"\n{how}: {details['resume']}"
    return {
        "sent": outcome.sent,
        "code": fault.code if fault else None,
        "message": message,
        "conversation": outcome.conversation,
        "footer": outcome.footer or record.footer,
        "selection": outcome.selection,
        "response": outcome.response,
        "usage": outcome.usage,
        "details": details,
        "report": record.report,
        "report_sha256": files.digest(record.report) if record.report and record.sent else None,
    }


def _allow_flags(fault: ForemanError) -> list[str]:
    return [word for rule in fault.grant for word in ("--allow", rule)]


def _explained(fault: ForemanError, record: TurnRecord) -> str:
    if not fault.grant:
        return fault.about(record.id)
    advice = f"`agy-foreman approve {record.id}` grants {shlex.join(_allow_flags(fault))}."
    return str(ForemanError(fault.code, fault.detail, advice))


def _continuation(record: TurnRecord, fault: ForemanError) -> str:
    """Write the whole command that picks the conversation up. It holds no placeholder."""
    words = ["agy-foreman", record.kind, "--resume", record.id, *_allow_flags(fault)]
    if owed := unwritten_report(record):
        words += ["--report", owed]
    words.append("-" if fault.code in NEEDS_AN_ANSWER else follow_up_for(fault.code))
    return shlex.join(words)
