"""Seeing a headless question through: its row, the wait, and the proof of its reply."""

from __future__ import annotations

import json
import time
from typing import TYPE_CHECKING, Any

from foreman import durations, files
from foreman.agy import calls
from foreman.antigravity_native import notices
from foreman.antigravity_native.catalog import WAITS_FOR_TASKS, Version, dotted, parse_version
from foreman.antigravity_native.printed import Printed, read_printed
from foreman.antigravity_native.transcript import Continued
from foreman.errors import ForemanError, cancellation
from foreman.ledger import Ledger
from foreman.waiting import looks
from foreman.work import gate, question, turn
from foreman.work.assignment import Assignment, Controls
from foreman.work.custody import Custody, NameTaken, as_fault
from foreman.work.headless import MAX_OUTPUT_BYTES
from foreman.work.order import Order
from foreman.work.proof import Expectation, Verdict
from foreman.work.result import Result
from foreman.work.usage_log import log_line, usage_line
from foreman.work.witness import Witness, verdict_on

if TYPE_CHECKING:
    from foreman.work.headless import Inquiry
    from foreman.work.launch import Launch

_TRANSCRIPT_LAG = 2.0  # before 1.1.27, agy could exit ahead of its last rows


def conduct(inquiry: Inquiry, asked: Assignment, controls: Controls) -> Result:
    order = Order(
        inquiry.asked, inquiry.tier, inquiry.cwd, conversation=inquiry.launch.conversation
    )
    with Ledger() as ledger:
        try:
            custody = Custody.reserve(
                ledger, order.record(inquiry.launch.id, "ask"), asked, controls
            )
        except NameTaken as taken:
            from foreman.work.dispatch import collect

            return collect(taken.record.id, asked, controls)
        with custody:
            if inquiry.refusal:
                return custody.settle(inquiry.refusal)
            return _send_and_settle(custody, inquiry, inquiry.began + order.timeout)


def _witness(launch: Launch, conversation: str | None, expected: Expectation) -> Witness:
    continued = (
        Continued(expected.request, expected.earlier_request) if expected.structured else None
    )
    return Witness(launch.log, conversation, continued)


def _send_and_settle(custody: Custody, inquiry: Inquiry, deadline: float) -> Result:
    launch, words, structured = inquiry.launch, inquiry.request, inquiry.schema is not None
    earlier = Witness(launch.log, launch.conversation).latest_request
    expected = Expectation(
        words.text,
        inquiry.tier.slug,
        inquiry.label,
        earlier_request=earlier,
        brief=words.brief,
        brief_sha256=words.brief_sha256,
        known_models=sorted(inquiry.agy.remembered_models()),
        structured=structured,
    )
    witness = _witness(launch, launch.conversation, expected)
    stop, interruption = None, None
    try:
        custody.update(
            state="launched",
            launch={"id": launch.id, "argv": inquiry.argv, "agy": dotted(inquiry.agy.version)},
        )
        if custody.cancelled:
            raise cancellation()
        custody.update(state="sending", sent=True, expected=expected._asdict())
        _await_exit(custody, inquiry.send(), launch, witness, expected, deadline)
    except BaseException as error:
        stop = as_fault(error)
        interruption = None if isinstance(error, ForemanError | OSError) else error
    status = inquiry.call.end() if inquiry.call else None
    if inquiry.call and custody.record.sent:
        result = _conclude(custody, launch, witness, stop, status)
    else:
        result = custody.settle(stop, sent=False)
    if interruption:
        raise interruption
    return result


def _await_exit(
    custody: Custody,
    call: calls.Call,
    launch: Launch,
    witness: Witness,
    expected: Expectation,
    deadline: float,
) -> None:
    call.survey()
    began = quota_last_fine = time.monotonic()
    while True:
        now, accepted = time.monotonic(), custody.record.state == "accepted"
        pause = 1 if accepted else min(0.02 + (now - began) / 4, 1)
        if call.wait(min(deadline, now + pause), custody.wake):
            return
        custody.was_rung()
        if custody.cancelled:
            raise cancellation()
        if time.monotonic() >= deadline:
            limit = durations.spoken(custody.record.options["timeout"])
            raise ForemanError("timed_out", f"agy had not answered after {limit}.")
        witness.refresh(call.pid)
        if witness.strayed:
            return
        verdict = verdict_on(witness.transcript, expected)
        if not (spent := gate.lasting_quota_error(verdict)):
            quota_last_fine = time.monotonic()
        elif time.monotonic() - quota_last_fine > turn.PATIENCE.quota_retries:
            raise spent
        if not accepted and witness.conversation and verdict.turn:
            if not launch.conversation:
                launch.hold(witness.conversation)
            custody.update(state="accepted", conversation=witness.conversation)
            custody.tell("accepted", f"the request is in conversation {witness.conversation}")


def settle_abandoned(custody: Custody, launch: Launch, cancelled: ForemanError | None) -> Result:
    """A reply cut short looks finished in the transcript, so agy's own result is needed too."""
    record = custody.record
    witness = _witness(launch, record.conversation, Expectation(**record.expected))
    return _conclude(custody, launch, witness, cancelled, None, abandoned=True)


def _conclude(
    custody: Custody,
    launch: Launch,
    witness: Witness,
    stop: ForemanError | None,
    exit_status: int | None,
    abandoned: bool = False,
) -> Result:
    record, expected = custody.record, Expectation(**custody.record.expected)
    oversized = stop is not None and stop.code == "output_too_large"
    output = calls.read_output(launch.folder, 4096 if oversized else MAX_OUTPUT_BYTES)
    printed = read_printed(output.stdout, output.stderr, exit_status)
    fault = stop or _wrong_conversation(witness, printed, output.stderr)
    verdict = _verdict(witness, printed, expected, 0 if fault or printed.fault else _TRANSCRIPT_LAG)
    fault = fault or _first_fault(printed, verdict, parse_version(record.launch["agy"]) or ())
    # agy goes on in a new reply after a token limit or a late task; the last is only the tail.
    in_parts = verdict.turn is not None and verdict.turn.replies > 1 and not expected.structured
    response = printed.text.removesuffix("\n") if fault or in_parts else verdict.response
    evidence: dict[str, Any] = {
        "turns": printed.turns,
        "seconds": round(time.time() - record.created, 3),
    }
    if not fault and expected.structured:
        from foreman.work.structured import checked_result

        try:
            schema = files.read_object(launch.folder / "schema.json")
            evidence["structured"] = checked_result(printed.structured, response or "", schema)
            response = json.dumps(evidence["structured"], ensure_ascii=False)
        except ForemanError as error:
            fault = error
    if fault and abandoned and fault.code != "cancelled":
        from foreman.work.recover import after_death

        fault = after_death(fault)
    # agy's totals run over the whole conversation, so they serve for a first turn only.
    tokens = dict(printed.step_tokens if "resume" in record.options else printed.total_tokens)
    if "resume" in record.options and verdict.turn and verdict.turn.usage:
        tokens |= verdict.turn.usage._asdict()
    evidence["thinking_tokens"] = tokens.pop("thinking", None)
    if not record.options.get("model") and "resume" not in record.options:
        evidence["tier"] = question.wanted_model(Assignment(**record.options))[1]
    result = custody.settle(
        fault,
        verdict,
        verdict.turn.open_commands if verdict.turn else (),
        conversation=printed.conversation or witness.conversation,
        response=response or verdict.response,
        evidence={**record.evidence, **evidence},
        **({"usage": tokens} if any(tokens.values()) else {}),
    )
    calls.discard_output(launch.folder)
    log_line(usage_line(result))
    return result


def _wrong_conversation(witness: Witness, printed: Printed, stderr: str) -> ForemanError | None:
    moved = witness.conversation and printed.conversation not in (None, witness.conversation)
    if moved or witness.strayed or notices.resume_failed(stderr):
        return ForemanError(
            "conversation_changed", "agy opened a new conversation in place of the one resumed."
        )
    return None


def _verdict(witness: Witness, printed: Printed, expected: Expectation, patience: float) -> Verdict:
    for _ in looks(patience):
        witness.refresh()
        if printed.conversation and not witness.conversation:
            witness.consider(printed.conversation)
        facts = witness.transcript.turn if witness.transcript else None
        if facts and facts.last and facts.last.is_reply and facts.last.is_cut:
            whole = facts.last.restored_from_end(printed.text.removesuffix("\n"))
            facts.spoken = facts.last = whole or facts.last
        verdict = verdict_on(witness.transcript, expected)
        if verdict.final or not (verdict.fault or _disagreement(printed, verdict, expected)):
            return verdict
    return verdict._replace(fault=verdict.fault or _disagreement(printed, verdict, expected))


def _disagreement(printed: Printed, verdict: Verdict, expected: Expectation) -> ForemanError | None:
    if expected.structured or printed.text.rstrip().endswith((verdict.response or "").strip()):
        return None
    return ForemanError("reply_missing", "What agy printed is not the transcript's final reply.")


def _first_fault(printed: Printed, verdict: Verdict, agy: Version) -> ForemanError | None:
    # With no text to show for it, only the transcript tells a denial or an error from silence.
    explained = verdict.fault and verdict.fault.code in ("permission_required", "quota_exhausted")
    if printed.fault and not (explained and printed.fault.code == "empty_reply"):
        return printed.fault
    if not verdict.final and (facts := verdict.turn):
        # Wake-ups and subagents leave no sure sign of ending, but a newer agy waits for them.
        maybe_waiting = agy < WAITS_FOR_TASKS and (facts.open_tasks or facts.awaits_subagent)
        if facts.open_commands or maybe_waiting:
            return ForemanError("tasks_killed", "agy left before its background tasks had ended.")
    return verdict.fault
