"""The two proofs alone, for workers that something else launched. Nothing is sent or recorded."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from foreman import files, tiers
from foreman.agy import labels, transcripts
from foreman.agy.transcripts import TranscriptFile
from foreman.antigravity_native.envelope import user_request
from foreman.antigravity_native.screen import read_screen
from foreman.errors import ForemanError, usage_error
from foreman.model.details import Details
from foreman.model.expectation import Expectation
from foreman.model.result import ModelSeen, Result, TurnResult
from foreman.model.turn import ending_for
from foreman.model.values import Duration, Location
from foreman.proof import pane as pane_proof
from foreman.proof import turn
from foreman.proof.evidence import check_delivery
from foreman.proof.screen_reader import ScreenReader
from foreman.system import durations
from foreman.system.paths import absolute

if TYPE_CHECKING:
    from foreman.panes.herdr import HerdrPane


class PaneProof(TypedDict):
    """What was seen in a pane that passed. `native_model` is in the host foreman's shape."""

    proven: bool
    pane_id: str
    pid: int
    argv: list[str]
    model: dict[str, str | None]
    native_model: dict[str, str]


class _Place(NamedTuple):
    conversation: str
    pid: int = 0


def _pane(pane_id: str) -> "HerdrPane":
    from foreman.panes.herdr import HerdrPane  # loads psutil

    return HerdrPane.attach(pane_id)


def prove(pane: str, model: str, effort: str | None = None, *, timeout: Duration = 10) -> PaneProof:
    """Prove that a Herdr pane is idle and empty on a model, or raise ForemanError.

    Args:
        pane: Herdr's id for the pane.
        model: The model's id.
        effort: Its effort, if the id has none.
        timeout: How long the pane may take to be ready.
    """
    tier, seconds = tiers.parse_tier(model, effort), durations.parse_seconds(timeout)
    footer, attached, now = labels.labels_for(tier).footer, _pane(pane), time.monotonic()
    terms = turn.Terms(pane_proof.Wanted([footer]), now + seconds + 1, seconds)
    machine = turn.Turn(terms._replace(patience=turn.PATIENCE._replace(start=seconds)), now)
    reader = ScreenReader()
    while True:
        reading, process = reader.read(attached.screen()), attached.identity().process
        fits = process is not None and tiers.argv_runs(process.argv, tier)
        mismatch = pane_proof.process_error(process, fits, None)
        seen = turn.Observation(time.monotonic(), reading, mismatch=mismatch, gone=attached.gone)
        if not isinstance(action := machine.step(seen), turn.Wait):
            break
        attached.wait(action.seconds)
    if isinstance(action, turn.Finish) and action.fault:
        raise action.fault
    assert process
    return PaneProof(
        proven=True,
        pane_id=pane,
        pid=process.pid,
        argv=process.argv,
        model=ModelSeen(tier.model, tier.effort, footer)._asdict(),
        native_model={
            "source": "native_display",
            "label": footer,
            "effort": tier.effort or "unknown",
        },
    )


def _as_typed(text: str) -> str:
    """Undo what editors add: a final newline, or CRLF. agy drops trailing space itself."""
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
    """Prove the delivery of work that something else sent. It judges delivery alone.

    Args:
        request: The exact request that was sent.
        report: The report that the reply's last line must name.
        model: The model's id.
        effort: Its effort, if the id has none.
        conversation: agy's id for the conversation.
        pane: A Herdr pane, which must be idle in that conversation.
    """
    if not (conversation or pane):
        raise usage_error("Nothing to verify.", "Give --conversation or --pane.")
    tier = tiers.parse_tier(model, effort)
    # The marker holds the path as the request wrote it, `..` and all.
    path = str(report) if os.path.isabs(report) else absolute(report)
    expected = Expectation(request, tier.slug, labels.labels_for(tier).transcript, path)
    conversation = conversation and transcripts.conversation_id(conversation)
    result: Result = TurnResult(
        None, "unconfirmed", None, "", True, conversation, ModelSeen(*tier), path
    )
    look = _pane_looker(pane) if pane else lambda: _Place(conversation or "")
    try:
        result, fault = _judged(result, expected, look)
    except ForemanError as error:
        fault = error
    if fault is None:
        return replace(result, status="delivered", message="Delivered.")
    message = fault.about(result.conversation_id or "UUID")
    return replace(result, status=ending_for(fault, sent=True), code=fault.code, message=message)


def _judged(
    result: Result, expected: Expectation, look: Callable[[], _Place]
) -> tuple[Result, ForemanError | None]:
    place = look()
    if result.conversation_id not in (None, place.conversation):
        detail = f"The pane is in conversation {place.conversation}."
        raise ForemanError("conversation_changed", detail)
    transcript = TranscriptFile(place.conversation).refresh()
    recorded = user_request(transcript.turn.request.content) if transcript.turn else None
    if recorded and _as_typed(recorded) == _as_typed(expected.request):
        expected = expected._replace(request=recorded)
    fault, facts, _ = verdict = check_delivery(transcript, expected)
    source = transcripts.transcript_path(place.conversation)
    details = Details(
        source={"path": str(source), "sha256": None if fault else files.digest(source)}
    )
    if not fault and facts and facts.tasks.open:
        details["running"] = facts.tasks.open
    revision = transcript.revision
    if not fault and (look() != place or transcript.refresh().revision != revision):
        fault = ForemanError("conversation_changed", "The worker moved on during the proof.")
    result = replace(result, conversation_id=place.conversation, details=details)
    if facts:
        model = result.model._replace(transcript=facts.selection)
        result = replace(result, model=model, response=verdict.response, usage=facts.usage)
    return result, fault


def _pane_looker(pane_id: str) -> Callable[[], _Place]:
    pane = _pane(pane_id)

    def look() -> _Place:
        reading, (process, session) = read_screen(pane.screen()), pane.identity()
        if pane.gone or process is None:
            detail = pane.gone.detail if pane.gone else "agy is not in the pane."
            raise ForemanError("pane_lost", detail)
        if not session:
            raise ForemanError("request_unrecorded", "Herdr names no agy session for the pane.")
        if not reading.after_standing_still().at_rest:  # it is looked at twice
            busy = ForemanError("reply_missing", "agy is not idle.", "Wait.")
            raise pane_proof.dialog_error(reading) or busy
        return _Place(session, process.pid)

    return look
