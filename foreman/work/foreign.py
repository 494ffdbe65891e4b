"""The two proofs alone, for workers that something else launched. Nothing is sent or recorded."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foreman import durations, tiers
from foreman.agy import labels, transcripts
from foreman.agy.transcripts import TranscriptFile
from foreman.antigravity_native.envelope import user_request
from foreman.antigravity_native.screen import read_screen
from foreman.errors import ForemanError, usage_error
from foreman.paths import absolute
from foreman.work import gate, turn
from foreman.work.assignment import Location
from foreman.work.proof import Expectation
from foreman.work.result import ModelSeen, Result, status_for
from foreman.work.witness import digest, verdict_on

if TYPE_CHECKING:
    from foreman.panes.herdr import HerdrPane


def _pane(pane_id: str) -> "HerdrPane":
    from foreman.panes.herdr import HerdrPane

    return HerdrPane.attach(pane_id)


def prove(
    pane: str, model: str, effort: str | None = None, *, timeout: float | str = 10
) -> dict[str, Any]:
    """The pane proof on a Herdr pane. Gives what was seen, or raises ForemanError."""
    tier, seconds, now = (
        tiers.parse_tier(model, effort),
        durations.seconds(timeout),
        time.monotonic(),
    )
    footer, attached = labels.labels_for(tier).footer, _pane(pane)
    patience = turn.PATIENCE._replace(start=seconds)
    machine = turn.Turn(turn.Terms([footer], now + seconds + 1, seconds, patience=patience), now)
    while True:
        reading = read_screen(attached.screen())
        process = attached.identity().process
        error = gate.process_error(
            process, bool(process and tiers.argv_runs(process.argv, tier)), None
        )
        seen = turn.Observation(time.monotonic(), reading, stranger=error, gone=attached.gone)
        action = machine.step(seen)
        if isinstance(action, turn.Wait):
            attached.wait(action.seconds)
        elif isinstance(action, turn.Finish) and action.fault:
            raise action.fault
        else:
            assert process
            return {
                "proven": True,
                "pane_id": pane,
                "pid": process.pid,
                "argv": process.argv,
                "model": ModelSeen(tier.model, tier.effort, footer)._asdict(),
                "native_model": {
                    "source": "native_display",
                    "label": footer,
                    "effort": tier.effort or "unknown",
                },
            }


def _as_typed(text: str) -> str:
    """Editors add a final newline or CRLF, and agy drops trailing space."""
    return text.replace("\r\n", "\n").rstrip()


def verify(
    *,
    request: str,
    report: Location,
    model: str,
    effort: str | None = None,
    conversation: str | None = None,
    pane: str | None = None,
) -> Result:
    """The delivery proof for a conversation, or for the one that a Herdr pane is in."""
    if not (conversation or pane):
        raise usage_error("Nothing to verify.", "Give --conversation or --pane.")
    tier = tiers.parse_tier(model, effort)
    label = labels.labels_for(tier).transcript
    conversation = conversation and transcripts.conversation_id(conversation)
    result = Result(None, "unconfirmed", sent=True, model=ModelSeen(tier.model, tier.effort))
    result = replace(result, report=absolute(report), conversation_id=conversation)
    look: Callable[[], tuple[str, int]] = (
        _pane_looker(pane) if pane else lambda: (conversation or "", 0)
    )
    try:
        before = look()
        if conversation not in (None, before[0]):
            raise ForemanError("conversation_changed", f"The pane is in conversation {before[0]}.")
        transcript = TranscriptFile(before[0]).refresh()
        recorded = (user_request(transcript.turn.request.content) if transcript.turn else "") or ""
        exact = recorded if _as_typed(recorded) == _as_typed(request) else request
        verdict = verdict_on(transcript, Expectation(exact, tier.slug, label, result.report))
        fault = verdict.fault
        source = transcripts.transcript_path(before[0])
        result = replace(
            result,
            conversation_id=before[0],
            model=result.model._replace(
                transcript=verdict.turn.selection if verdict.turn else None
            ),
            response=verdict.response,
            usage=verdict.turn.usage if verdict.turn else None,
            details={"source": {"path": str(source), "sha256": None if fault else digest(source)}},
        )
        if not fault and verdict.turn and (tasks := verdict.turn.open_tasks):
            result = replace(result, details={**result.details, "running": list(tasks)})
        revision = transcript.revision
        if not fault and (look() != before or transcript.refresh().revision != revision):
            raise ForemanError("conversation_changed", "The worker moved on during the proof.")
    except ForemanError as error:
        fault = error
    if fault is None:
        return replace(result, status="delivered", message="Delivered.")
    message = fault.about(result.conversation_id or "UUID")
    return replace(result, status=status_for(fault, sent=True), code=fault.code, message=message)


def _pane_looker(pane_id: str) -> Callable[[], tuple[str, int]]:
    pane = _pane(pane_id)

    def look() -> tuple[str, int]:
        reading, (process, session) = read_screen(pane.screen()), pane.identity()
        if pane.gone or process is None:
            raise ForemanError(
                "pane_lost", pane.gone.detail if pane.gone else "agy is not in the pane."
            )
        if not session:
            raise ForemanError("request_unrecorded", "Herdr names no agy session for the pane.")
        if not reading.at_rest:
            raise gate.dialog_error(reading) or ForemanError(
                "reply_missing", "agy is not idle.", "Wait."
            )
        return session, process.pid

    return look


def as_probe(result: Result) -> dict[str, Any]:
    """A verification in the shape of the host foreman's `probe`."""
    source = result.details.get("source")
    if not result.delivered:
        available = source is not None and Path(source["path"]).is_file()
        reason = "native_marker_unconfirmed" if available else "native_source_unavailable"
        return {"found": False, "reason": reason, "code": result.code, "message": result.message}
    from foreman.panes.herdr_socket import SESSION

    session = {**SESSION, "value": result.conversation_id}
    return {
        "found": True,
        "basis": "native_final_source",
        "native_session": session,
        "source": source,
    }
