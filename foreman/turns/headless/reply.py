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
from foreman.proof import headless as weighing
from foreman.proof.delivery import Delivery
from foreman.proof.evidence import Evidence, check_delivery
from foreman.system.waiting import poll
from foreman.turns.driver import Outcome, blocked_calls, outcome_from, with_grant
from foreman.turns.headless.start import MAX_OUTPUT_BYTES
from foreman.turns.launch import Launch

_TRANSCRIPT_LAG = 2.0  # an older agy could exit ahead of its last rows


def evidence_for(launch: Launch, conversation: str | None, expected: Expectation) -> Evidence:
    continued = (
        Continued(expected.request, expected.earlier_request) if expected.structured else None
    )
    return Evidence(launch.log, conversation, continued)


def judge_reply(
    record: TurnRecord,
    launch: Launch,
    evidence: Evidence,
    stop: ForemanError | None,
    exit_status: int | None,
) -> Outcome:
    """Give the outcome. A cut reply looks whole in the transcript, so agy's result counts too."""
    expected = record.expectation
    oversized = stop is not None and stop.code == "output_too_large"
    output = calls.read_output(launch.folder, 4096 if oversized else MAX_OUTPUT_BYTES)
    printed = read_printed(output.stdout, output.stderr, exit_status)
    verdict = _verdict(evidence, printed, expected, 0 if stop or printed.fault else _TRANSCRIPT_LAG)
    version = catalog.parse_version(record.launch["agy"]) or ()
    fault = (
        stop
        or _wrong_conversation(evidence, printed, output.stderr)
        or evidence.wrong_folder(record.cwd)
        or _mode_refused(record, evidence)
        or weighing.first_fault(printed, verdict, releases.has(version, "waits for tasks"))
    )
    if fault:
        allowed = record.options.allow
        fault = with_grant(fault, blocked_calls(evidence), allowed, bypass=printed.denied_bypass)
        fault = environment.explain_sign_out(fault)
    outcome = outcome_from(evidence, verdict, fault)
    # agy goes on in a new reply after a token limit or a late task; the last is only the tail.
    in_parts = verdict.turn is not None and verdict.turn.replies > 1 and not expected.structured
    if printed.text and (fault or in_parts):
        outcome = outcome._replace(response=printed.text.removesuffix("\n"))
    if expected.structured and not fault:
        outcome = _with_structure(outcome, printed, launch)
    outcome.details.update(
        {"turns": printed.turns, "seconds": round(time.time() - record.created, 3)}
    )
    return _with_tokens(outcome, printed, resumed=bool(record.options.resume))._replace(
        conversation=printed.conversation or evidence.conversation,
        stopped=verdict.turn.tasks.surely_open if verdict.turn else (),
    )


def _mode_refused(record: TurnRecord, evidence: Evidence) -> ForemanError | None:
    if record.options.mode == "auto" and evidence.log.prompted_in_auto is False:
        return ForemanError("mode_unavailable", "agy ran in its default mode, not in auto mode.")
    return None


def _with_structure(outcome: Outcome, printed: Printed, launch: Launch) -> Outcome:
    from foreman.proof.structured import checked_result  # loads jsonschema

    try:
        schema = files.read_object(launch.folder / "schema.json")
        structured = checked_result(printed.structured, outcome.response or "", schema)
    except ForemanError as error:
        return outcome._replace(fault=error)
    outcome.details["structured"] = structured
    return outcome._replace(response=json.dumps(structured, ensure_ascii=False))


def _with_tokens(outcome: Outcome, printed: Printed, resumed: bool) -> Outcome:
    # agy's totals run over the whole conversation, so they serve for a first turn only.
    tokens = {**printed.step_tokens, **outcome.usage} if resumed else dict(printed.total_tokens)
    outcome.details["thinking_tokens"] = tokens.pop("thinking", None)
    return outcome._replace(usage=tokens) if any(tokens.values()) else outcome


def _wrong_conversation(evidence: Evidence, printed: Printed, stderr: str) -> ForemanError | None:
    moved = evidence.conversation and printed.conversation not in (None, evidence.conversation)
    if moved or evidence.strayed or notices.resume_failed(stderr):
        detail = "agy opened a new conversation in place of the one resumed."
        return ForemanError("conversation_changed", detail)
    return None


def _verdict(
    evidence: Evidence, printed: Printed, expected: Expectation, patience: float
) -> Delivery:
    for _ in poll(patience):
        evidence.refresh()
        if printed.conversation and not evidence.conversation:
            evidence.consider(printed.conversation)
        facts = evidence.transcript.turn if evidence.transcript else None
        if facts and facts.last and facts.last.is_reply and facts.last.is_cut:
            whole = facts.last.restored_from_end(printed.text.removesuffix("\n"))
            facts.spoken = facts.last = whole or facts.last
        verdict = check_delivery(evidence.transcript, expected)
        fault = verdict.fault or weighing.disagreement(printed, verdict, expected)
        if verdict.final or not fault or fault.code == "safety_filter" or evidence.strayed:
            break
    return verdict._replace(fault=fault)
