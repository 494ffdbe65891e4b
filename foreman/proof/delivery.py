"""The delivery proof. `judge` alone decides that a transcript shows delivery."""

from typing import NamedTuple

from foreman.antigravity_native import labels, marker, notices
from foreman.antigravity_native.envelope import user_request
from foreman.antigravity_native.steps import Step
from foreman.antigravity_native.transcript import TurnFacts
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.system.text import one_line

_RETRIED_IN_VAIN = 600  # seconds until the reset


class Files(NamedTuple):
    """What was found on disk beside the transcript's rows."""

    report_written: bool = False
    brief_intact: bool = True
    mid_row: bool = False
    unreadable: str | None = None


class Delivery(NamedTuple):
    """`turn` is set once a new request shows. `final` faults can't be fixed by further rows."""

    fault: ForemanError | None
    turn: TurnFacts | None = None
    final: bool = False

    @property
    def response(self) -> str | None:
        ours = self.fault is None or self.fault.code != "request_mismatch"
        return self.turn.spoken.content if ours and self.turn and self.turn.spoken else None


def judge(expected: Expectation, turn: TurnFacts | None, found: Files) -> Delivery:
    """Say whether the latest turn is our request, answered whole by the expected model."""
    if found.unreadable:
        return Delivery(ForemanError("transcript_damaged", f"{found.unreadable}."), final=True)
    if turn is None or turn.request.index == expected.earlier_request:
        return Delivery(ForemanError("request_unrecorded", "The transcript lacks the request."))
    if turn.request.is_cut:
        return Delivery(_cut("request"), turn)
    if fault := _request_fault(expected, turn) or _model_fault(expected, turn):
        return Delivery(fault, turn, final=True)
    return Delivery(_ending_fault(expected, turn, found), turn)


def _cut(what: str) -> ForemanError:
    detail = f"agy cut the {what} short, and its full transcript does not restore it."
    return ForemanError("transcript_damaged", detail)


def _request_fault(expected: Expectation, turn: TurnFacts) -> ForemanError | None:
    recorded = user_request(turn.request.content) if turn.request.status == "DONE" else None
    if recorded == expected.request:
        return None
    seen = "has no valid envelope" if recorded is None else f'reads "{one_line(recorded, 80)}"'
    return ForemanError("request_mismatch", f"The latest request is not the one sent: it {seen}.")


def _model_fault(expected: Expectation, turn: TurnFacts) -> ForemanError | None:
    if turn.selection is None:
        return ForemanError("model_unproven", "The transcript does not say which model ran.")
    if turn.selection != expected.label:
        detail = f"The transcript shows {turn.selection}, not {expected.label}."
        return ForemanError("model_substituted", detail)
    for model in sorted(turn.row_models):
        if labels.names_another_model(model, expected.slug, frozenset(expected.known_models)):
            return ForemanError("model_substituted", f"{model} replied, not {expected.slug}.")
    return None


def _error_in(step: Step) -> str:
    if step.type == "ERROR_MESSAGE":
        return step.error or step.content
    return "" if step.is_from_model else step.error


def _ending_fault(expected: Expectation, turn: TurnFacts, found: Files) -> ForemanError | None:
    last = turn.last
    if turn.damage or found.mid_row:
        how = turn.damage or "the last row is unfinished"
        return ForemanError("transcript_damaged", f"In this turn, {how}.")
    if not found.brief_intact:
        return ForemanError("brief_changed", f"{expected.brief} changed after it was frozen.")
    if last and (error := _error_in(last)):
        detail = f'The turn ended on an error: "{notices.quoted(error)}"'
        return notices.recognise(error) or ForemanError("reply_missing", detail)
    if last and last.is_reply and (filtered := notices.filtered(last.content)):
        return filtered
    if last and expected.structured:
        return None
    if not last or not last.is_reply:
        return ForemanError("reply_missing", "The turn ended without a final reply.")
    if last.is_cut:
        return _cut("reply")
    if expected.report is None:
        return None
    if not marker.ends_with_marker(last.content, expected.report):
        ending = one_line(last.content.rstrip().rpartition("\n")[2], 80)
        detail = f'The reply does not end with the bare REPORT line; it ends "{ending}".'
        if last.content.rstrip("\r\n").endswith(f"\n{marker.PREFIX}{expected.report}"):
            detail = "The reply's REPORT line is inside a list, a quote or a code fence."
        return ForemanError("marker_missing", detail)
    if not found.report_written:
        return ForemanError("report_missing", f"{expected.report} is not a non-empty regular file.")
    return None


def lasting_quota_error(verdict: Delivery) -> ForemanError | None:
    """Find a quota error that agy would retry in silence. A tool's own stops nothing."""
    fault, turn = verdict.fault, verdict.turn
    if not (fault and turn and turn.last and turn.last.type == "ERROR_MESSAGE"):
        return None
    return fault if (fault.resets_in or 0) > _RETRIED_IN_VAIN else None


def worker_block(report: str) -> ForemanError | None:
    """Find the block that a proven report declares."""
    if (reason := marker.blocked_reason(report)) is None:
        return None
    return ForemanError("worker_blocked", f"The worker is blocked: {one_line(reason, 600)}")
