"""The delivery proof. `judge` alone decides that a transcript shows delivery."""

from typing import NamedTuple

from foreman.antigravity_native import labels, marker, notices
from foreman.antigravity_native.envelope import user_request
from foreman.antigravity_native.steps import Step
from foreman.antigravity_native.transcript import TranscriptTurn
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.system.text import one_line

# If a quota's reset is further away than this, agy's retries are not worth waiting for.
_MAX_RESET_WAIT_SECONDS = 600
_QUOTE_LENGTH = 80
_BLOCK_REASON_LENGTH = 600


class DiskState(NamedTuple):
    """What was found on disk, apart from the transcript's rows."""

    report_written: bool = False
    brief_intact: bool = True
    mid_row: bool = False  # the transcript ends in the middle of a row
    unreadable: str | None = None  # why the transcript can't be read


class Delivery(NamedTuple):
    """What a transcript shows about our request. It was delivered if there is no fault."""

    fault: ForemanError | None
    turn: TranscriptTurn | None = None  # set once the transcript shows a new request
    final: bool = False  # no further row can fix the fault

    @property
    def response(self) -> str | None:
        """The model's latest text, unless it answers someone else's request."""
        if self.fault and self.fault.code == "request_mismatch":
            return None
        if self.turn is None or self.turn.spoken is None:
            return None
        return self.turn.spoken.content


def judge(expected: Expectation, turn: TranscriptTurn | None, found: DiskState) -> Delivery:
    """Decide whether the latest turn is our request, answered whole by the expected model."""
    if found.unreadable:
        return Delivery(ForemanError("transcript_damaged", f"{found.unreadable}."), final=True)
    if turn is None or turn.request.index == expected.earlier_request:
        return Delivery(ForemanError("request_unrecorded", "The transcript lacks the request."))
    if turn.request.is_cut:
        return Delivery(_truncation_error("request"), turn)
    fault = _request_fault(expected, turn.request)
    if fault is None:
        fault = _model_fault(expected, turn)
    if fault:
        return Delivery(fault, turn, final=True)
    return Delivery(_ending_fault(expected, turn, found), turn)


def lasting_quota_error(delivery: Delivery) -> ForemanError | None:
    """Return the fault if it is a spent quota that agy would retry silently and in vain."""
    if delivery.fault is None or delivery.turn is None:
        return None
    last = delivery.turn.last
    if last is None or last.type != "ERROR_MESSAGE":  # a tool's own quota error stops nothing
        return None
    resets_in = delivery.fault.resets_in or 0
    if resets_in > _MAX_RESET_WAIT_SECONDS:
        return delivery.fault
    return None


def worker_blocked_error(report: str) -> ForemanError | None:
    """Return an error if the text of a proven report says that the worker is blocked."""
    reason = marker.blocked_reason(report)
    if reason is None:
        return None
    detail = f"The worker is blocked: {one_line(reason, _BLOCK_REASON_LENGTH)}"
    return ForemanError("worker_blocked", detail)


def _truncation_error(what: str) -> ForemanError:
    detail = f"agy cut the {what} short, and its full transcript does not restore it."
    return ForemanError("transcript_damaged", detail)


def _request_fault(expected: Expectation, request: Step) -> ForemanError | None:
    recorded = None
    if request.status == "DONE":
        recorded = user_request(request.content)
    if recorded == expected.request:
        return None
    if recorded is None:
        difference = "it has no valid envelope"
    else:
        difference = f'it reads "{one_line(recorded, _QUOTE_LENGTH)}"'
    detail = f"The latest request is not the one sent: {difference}."
    return ForemanError("request_mismatch", detail)


def _model_fault(expected: Expectation, turn: TranscriptTurn) -> ForemanError | None:
    if turn.selection is None:
        return ForemanError("model_unproven", "The transcript does not say which model ran.")
    if turn.selection != expected.label:
        detail = f"The transcript shows {turn.selection}, not {expected.label}."
        return ForemanError("model_substituted", detail)
    for model in sorted(turn.row_models):
        if labels.names_another_model(model, expected.slug, frozenset(expected.known_models)):
            return ForemanError("model_substituted", f"{model} replied, not {expected.slug}.")
    return None


def _ending_fault(
    expected: Expectation, turn: TranscriptTurn, found: DiskState
) -> ForemanError | None:
    """Return why the turn has not ended in a whole reply, with its report if one is due."""
    if turn.damage:
        return ForemanError("transcript_damaged", f"In this turn, {turn.damage}.")
    if found.mid_row:
        return ForemanError("transcript_damaged", "In this turn, the last row is unfinished.")
    if not found.brief_intact:
        return ForemanError("brief_changed", f"{expected.brief} changed after it was frozen.")

    last = turn.last
    if last is None:
        return _no_reply_error()
    error = _error_in(last)
    if error:
        return error
    if expected.structured:  # the answer is print mode's structured output, not a reply
        return None
    if not last.is_reply:
        return _no_reply_error()
    if last.is_cut:
        return _truncation_error("reply")

    if expected.report is None:
        return None
    if not marker.ends_with_marker(last.content, expected.report):
        return _marker_error(last.content, expected.report)
    if not found.report_written:
        return ForemanError("report_missing", f"{expected.report} is not a non-empty regular file.")
    return None


def _no_reply_error() -> ForemanError:
    return ForemanError("reply_missing", "The turn ended without a final reply.")


def _error_in(last: Step) -> ForemanError | None:
    """Return the error that a turn's last step reports, or the safety filter's refusal."""
    message = _error_message(last)
    if message:
        recognised = notices.recognise(message)
        if recognised:
            return recognised
        detail = f'The turn ended on an error: "{notices.quoted(message)}"'
        return ForemanError("reply_missing", detail)
    if last.is_reply:
        return notices.find_filter_notice(last.content)
    return None


def _error_message(step: Step) -> str:
    if step.type == "ERROR_MESSAGE":
        return step.error or step.content
    if step.is_from_model:
        return ""
    return step.error


def _marker_error(reply: str, report: str) -> ForemanError:
    if reply.rstrip("\r\n").endswith(f"\n{marker.PREFIX}{report}"):
        detail = "The reply's REPORT line is inside a list, a quote or a code fence."
    else:
        _, _, last_line = reply.rstrip().rpartition("\n")
        ending = one_line(last_line, _QUOTE_LENGTH)
        detail = f'The reply does not end with the bare REPORT line; it ends "{ending}".'
    return ForemanError("marker_missing", detail)


def unknown_conversation_error() -> ForemanError:
    """Return the error for a conversation that agy could not resume."""
    detail = "agy does not know that conversation, and would open a new one."
    return ForemanError("not_found", detail, "Start afresh without --resume.")
