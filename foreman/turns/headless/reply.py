"""Judging a headless turn once agy has ended, from what it printed and from its transcript."""

import json
import time

from foreman import files
from foreman.agy import calls, environment
from foreman.antigravity_native import catalog, notices, releases
from foreman.antigravity_native.printed import Printed, read_printed
from foreman.antigravity_native.transcript import Continued
from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.model.turn import TurnRecord
from foreman.proof import headless as headless_proof
from foreman.proof.delivery import Delivery
from foreman.proof.evidence import Evidence, check_delivery
from foreman.proof.structured import checked_result
from foreman.system.waiting import poll
from foreman.turns import blocked
from foreman.turns.launch import Launch
from foreman.turns.outcome import Outcome, outcome_from

MAX_OUTPUT_BYTES = 160 * 2**20  # a 10 MB reply comes twice, and JSON may escape every character
_OVERSIZED_SAMPLE_BYTES = 4096
_TRANSCRIPT_LAG_SECONDS = 2.0  # an older agy could exit ahead of its last rows


def evidence_for(launch: Launch, conversation: str | None, expected: Expectation) -> Evidence:
    """Begin to read a launch's log and transcript."""
    if not expected.structured:
        return Evidence(launch.log, conversation)
    return Evidence(launch.log, conversation, Continued(expected.request, expected.earlier_request))


def judge_reply(
    record: TurnRecord,
    launch: Launch,
    evidence: Evidence,
    stop: ForemanError | None,
    exit_status: int | None,
) -> Outcome:
    """Return the outcome. A cut reply looks whole in the transcript, so agy's result counts too."""
    expected = record.expectation
    output = _read_output(launch, stop)
    printed = read_printed(output.stdout, output.stderr, exit_status)
    patience = 0.0 if stop or printed.fault else _TRANSCRIPT_LAG_SECONDS
    delivery = _await_delivery(evidence, printed, expected, patience)
    fault = stop or _first_fault(record, evidence, printed, delivery, output.stderr)
    if fault:
        blocking = blocked.blocked_calls(evidence)
        allowed = record.options.allow
        fault = blocked.with_grant(fault, blocking, allowed, bypass=printed.denied_bypass)
        fault = environment.explain_sign_out(fault)
    outcome = outcome_from(evidence, delivery, fault)
    outcome = outcome._replace(conversation=printed.conversation or evidence.conversation)
    if delivery.turn:
        outcome = outcome._replace(stopped=delivery.turn.tasks.surely_open)
    if printed.text and (fault or _came_in_parts(delivery, expected)):
        outcome = outcome._replace(response=printed.text.removesuffix("\n"))
    if expected.structured and not fault:
        outcome = _with_structured_result(outcome, printed, launch)
    seconds = round(time.time() - record.created, 3)
    outcome = outcome.with_details(turns=printed.turns, seconds=seconds)
    return _with_tokens(outcome, printed, resumed=bool(record.options.resume))


def _read_output(launch: Launch, stop: ForemanError | None) -> calls.Output:
    if stop and stop.code == "output_too_large":
        return calls.read_output(launch.folder, _OVERSIZED_SAMPLE_BYTES)
    return calls.read_output(launch.folder, MAX_OUTPUT_BYTES)


def _came_in_parts(delivery: Delivery, expected: Expectation) -> bool:
    """Whether agy went on in a new reply, after a token limit or a late task."""
    if expected.structured or delivery.turn is None:
        return False
    return delivery.turn.replies > 1


def _first_fault(
    record: TurnRecord, evidence: Evidence, printed: Printed, delivery: Delivery, stderr: str
) -> ForemanError | None:
    if _is_other_conversation(evidence, printed) or notices.resume_failed(stderr):
        detail = "agy opened a new conversation in place of the one resumed."
        return ForemanError("conversation_changed", detail)
    wrong_folder = evidence.wrong_folder(record.cwd)
    if wrong_folder:
        return wrong_folder
    if record.options.mode == "auto" and evidence.log.prompted_in_auto is False:
        return ForemanError("mode_unavailable", "agy ran in its default mode, not in auto mode.")
    version = catalog.parse_version(record.launch["agy"]) or ()
    return headless_proof.first_fault(printed, delivery, releases.has(version, "waits for tasks"))


def _is_other_conversation(evidence: Evidence, printed: Printed) -> bool:
    if evidence.conversation_error:
        return True
    if not evidence.conversation:
        return False
    return printed.conversation not in (None, evidence.conversation)


def _with_structured_result(outcome: Outcome, printed: Printed, launch: Launch) -> Outcome:
    try:
        schema = files.read_object(launch.folder / "schema.json")
        structured = checked_result(printed.structured, outcome.response or "", schema)
    except ForemanError as error:
        return outcome.failed(error)
    outcome = outcome.with_details(structured=structured)
    return outcome._replace(response=json.dumps(structured, ensure_ascii=False))


def _with_tokens(outcome: Outcome, printed: Printed, resumed: bool) -> Outcome:
    # agy's totals run over the whole conversation, so they serve for a first turn only.
    tokens = dict(printed.total_tokens)
    if resumed:
        tokens = {**printed.step_tokens, **outcome.usage}
    outcome = outcome.with_details(thinking_tokens=tokens.pop("thinking", None))
    if not any(tokens.values()):
        return outcome
    return outcome._replace(usage=tokens)


def _await_delivery(
    evidence: Evidence, printed: Printed, expected: Expectation, patience: float
) -> Delivery:
    """Judge the transcript, waiting up to `patience` seconds for rows that would fix a fault."""
    for _ in poll(patience):
        evidence.refresh()
        if printed.conversation and not evidence.conversation:
            evidence.consider(printed.conversation)
        _restore_cut_reply(evidence, printed)
        delivery = check_delivery(evidence.transcript, expected)
        fault = delivery.fault or headless_proof.reply_mismatch(printed, delivery, expected)
        if not fault or delivery.final:
            break
        if fault.code == "safety_filter" or evidence.conversation_error:
            break
    return delivery._replace(fault=fault)


def _restore_cut_reply(evidence: Evidence, printed: Printed) -> None:
    """Where the transcript has only the ends of a long reply, take the rest from agy's output."""
    if not evidence.transcript or not evidence.transcript.turn:
        return
    turn = evidence.transcript.turn
    if not turn.last or not turn.last.is_reply or not turn.last.is_cut:
        return
    turn.last = turn.last.restored_from_end(printed.text.removesuffix("\n")) or turn.last
    turn.spoken = turn.last
