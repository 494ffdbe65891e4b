"""The two proofs alone, for workers that something else launched. Nothing is sent or recorded."""

import os
import time
from dataclasses import replace
from typing import NamedTuple, TypedDict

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
from foreman.panes.herdr import HerdrPane
from foreman.proof import pane as pane_proof
from foreman.proof import patience, turn
from foreman.proof.delivery import Delivery
from foreman.proof.evidence import check_delivery
from foreman.proof.screen_reader import ScreenReader
from foreman.system import durations
from foreman.system.paths import absolute
from foreman.system.processes import Process


class PaneProof(TypedDict):
    """What was seen in a pane that passed. `native_model` is in the host foreman's shape."""

    proven: bool
    pane_id: str
    pid: int
    argv: list[str]
    model: dict[str, str | None]
    native_model: dict[str, str]


class _WorkerState(NamedTuple):
    """The conversation that a worker is in, and its process if it is in a pane."""

    conversation: str
    pid: int | None = None


def prove(pane: str, model: str, effort: str | None = None, *, timeout: Duration = 10) -> PaneProof:
    """Prove that a Herdr pane is idle and empty on a model, or raise ForemanError.

    Args:
        pane: Herdr's id for the pane.
        model: The model's id.
        effort: Its effort, if the id has none.
        timeout: How long the pane may take to be ready.
    """
    tier = tiers.parse_tier(model, effort)
    seconds = durations.parse_seconds(timeout)
    footer = labels.labels_for(tier).footer
    process = _prove_pane(HerdrPane.attach(pane), tier, footer, seconds)
    return PaneProof(
        proven=True,
        pane_id=pane,
        pid=process.pid,
        argv=process.argv,
        model=ModelSeen(requested=tier.model, effort=tier.effort, footer=footer)._asdict(),
        native_model={
            "source": "native_display",
            "label": footer,
            "effort": tier.effort or "unknown",
        },
    )


def _prove_pane(pane: HerdrPane, tier: tiers.Tier, footer: str, timeout: float) -> Process:
    """Run a turn that has no request. Return the proven process, or raise the turn's fault."""
    now = time.monotonic()
    terms = turn.TurnSettings(
        wanted=pane_proof.ExpectedScreen([footer]),
        deadline=now + timeout + 1,  # later than the patience, whose error says what is wrong
        timeout=timeout,
        patience=patience.PATIENCE._replace(start=timeout),
    )
    machine = turn.Turn(terms, now)
    reader = ScreenReader()
    while True:
        reading = reader.read(pane.screen())
        process = pane.identity().process
        argv_fits = process is not None and tiers.argv_runs(process.argv, tier)
        mismatch = pane_proof.process_error(process, argv_fits, cwd=None)
        seen = turn.Observation(time.monotonic(), reading, mismatch=mismatch, gone=pane.gone)
        action = machine.step(seen)
        if not isinstance(action, turn.Wait):
            break
        pane.wait(action.seconds)
    if isinstance(action, turn.Finish) and action.fault:
        raise action.fault
    assert process
    return process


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
    report_path = _path_in_marker(report)
    label = labels.labels_for(tier).transcript
    expected = Expectation(request=request, slug=tier.slug, label=label, report=report_path)
    if conversation:
        conversation = transcripts.conversation_id(conversation)
    result = TurnResult(
        id=None,
        status="unconfirmed",
        sent=True,
        conversation_id=conversation,
        model=ModelSeen(requested=tier.model, effort=tier.effort),
        report=report_path,
    )
    attached = None
    if pane:
        attached = HerdrPane.attach(pane)
    try:
        return _verify_worker(result, expected, attached)
    except ForemanError as error:
        return _with_fault(result, error)


def _path_in_marker(report: Location) -> str:
    """Return the report's path as the request wrote it: an absolute one keeps any `..`."""
    if os.path.isabs(report):
        return str(report)
    return absolute(report)


def _verify_worker(result: Result, expected: Expectation, pane: HerdrPane | None) -> Result:
    """Judge the worker's transcript, and return `result` with the outcome filled in."""
    worker = _WorkerState(result.conversation_id or "")
    if pane is not None:
        worker = _idle_worker_in(pane)
    if result.conversation_id not in (None, worker.conversation):
        detail = f"The pane is in conversation {worker.conversation}."
        raise ForemanError("conversation_changed", detail)

    transcript = TranscriptFile(worker.conversation).refresh()
    delivery = check_delivery(transcript, _allow_editor_changes(expected, transcript))
    details = _details(worker.conversation, delivery)
    fault = delivery.fault
    if fault is None and _has_moved_on(worker, pane, transcript):
        fault = ForemanError("conversation_changed", "The worker moved on during the proof.")

    result = replace(result, conversation_id=worker.conversation, details=details)
    if delivery.turn:
        model = result.model._replace(transcript=delivery.turn.selection)
        result = replace(result, model=model, response=delivery.response, usage=delivery.turn.usage)
    if fault:
        return _with_fault(result, fault)
    return replace(result, status="delivered", message="Delivered.")


def _idle_worker_in(pane: HerdrPane) -> _WorkerState:
    """Return the state of the pane's worker, or raise if it is gone or not idle."""
    reading = read_screen(pane.screen())
    identity = pane.identity()
    if pane.gone:
        raise ForemanError("pane_lost", pane.gone.detail)
    if identity.process is None:
        raise ForemanError("pane_lost", "agy is not in the pane.")
    if not identity.session:
        raise ForemanError("request_unrecorded", "Herdr names no agy session for the pane.")
    # The pane is looked at twice, so a screen that may be idle can be taken for idle.
    if not reading.once_stable().at_rest:
        dialog = pane_proof.dialog_error(reading)
        if dialog:
            raise dialog
        raise ForemanError("reply_missing", "agy is not idle.", "Wait.")
    return _WorkerState(identity.session, identity.process.pid)


def _allow_editor_changes(expected: Expectation, transcript: TranscriptFile) -> Expectation:
    """Expect the recorded request, if it differs from ours only in what an editor adds."""
    if transcript.turn is None:
        return expected
    recorded = user_request(transcript.turn.request.content)
    if recorded and _as_typed(recorded) == _as_typed(expected.request):
        return expected._replace(request=recorded)
    return expected


def _as_typed(text: str) -> str:
    """Undo what editors add: a final newline, or CRLF. agy drops trailing space itself."""
    return text.replace("\r\n", "\n").rstrip()


def _details(conversation: str, delivery: Delivery) -> Details:
    """Name the transcript. For delivered work, add its digest and any task that still runs."""
    path = transcripts.transcript_path(conversation)
    if delivery.fault:
        return Details(source={"path": str(path), "sha256": None})
    details = Details(source={"path": str(path), "sha256": files.digest(path)})
    if delivery.turn and delivery.turn.tasks.open:
        details["running"] = delivery.turn.tasks.open
    return details


def _has_moved_on(worker: _WorkerState, pane: HerdrPane | None, transcript: TranscriptFile) -> bool:
    """Look a second time, and return whether the pane or the transcript has changed."""
    if pane is not None and _idle_worker_in(pane) != worker:
        return True
    judged_revision = transcript.revision
    return transcript.refresh().revision != judged_revision


def _with_fault(result: Result, fault: ForemanError) -> Result:
    message = fault.about(result.conversation_id or "UUID")
    return replace(result, status=ending_for(fault, sent=True), code=fault.code, message=message)
