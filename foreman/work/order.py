"""Turns what was asked into what will be launched, refusing before anything is written."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from foreman import paths, tiers
from foreman.antigravity_native.log import is_uuid
from foreman.antigravity_native.screen import GLYPH
from foreman.errors import ForemanError, usage_error
from foreman.ledger import Ledger, Record
from foreman.panes.kinds import default_kind
from foreman.tiers import Tier
from foreman.work import request
from foreman.work.assignment import Assignment

DEFAULT_TIMEOUT = 3600.0
# Mode and grants do not carry over agy's own resume, so a follow-up sets them again.
_INHERITED = (
    *("mode", "yolo", "trust", "config"),
    *("type", "dirs", "read_only", "sandbox", "inherit_auth", "force"),
)


class Order(NamedTuple):
    assignment: Assignment
    tier: Tier
    cwd: str
    glyph: str = GLYPH
    conversation: str | None = None
    earlier: Record | None = None
    earlier_folders: Sequence[str] = ()

    @property
    def timeout(self) -> float:
        return float(self.assignment.timeout or DEFAULT_TIMEOUT)

    def record(self, id: str, kind: str) -> Record:
        options = self.assignment.options
        options.pop("task", None)
        inherited = self.earlier.evidence.get("worktree") if self.earlier else None
        return Record(
            id,
            kind,
            cwd=self.cwd,
            model=self.tier.model,
            effort=self.tier.effort,
            conversation=self.conversation,
            report=options.get("report"),
            options=options,
            evidence={"worktree": {**inherited, "inherited": True}} if inherited else {},
        )


class Thread(NamedTuple):
    """The conversation that a follow-up continues."""

    assignment: Assignment
    conversation: str
    label: str
    earlier: Record | None
    folders: Sequence[str]

    def check_model(self, label: str) -> None:
        if label != self.label:
            detail = f"This conversation runs on {self.label}, not {label}."
            raise usage_error(detail, "Leave the model out, or start a new conversation.")


def find_thread(assignment: Assignment, kind: str, ledger: Ledger) -> Thread:
    """With the recorded directory and grants filled in."""
    from foreman.agy.transcripts import TranscriptFile
    from foreman.work.recover import settle_orphans

    settle_orphans(ledger)
    reference = assignment.resume or ""
    named = None if is_uuid(reference.lower()) else ledger.find(reference)
    conversation = named.conversation if named else reference.lower()
    if not conversation:
        code = "not_found" if named and named.settled else "conversation_busy"
        raise ForemanError(code, f"{reference} has no conversation to continue.")
    records = ledger.in_conversation(conversation)
    if busy := next((record for record in records if not record.settled), None):
        raise ForemanError("conversation_busy", f"Assignment {busy.id} holds {conversation}.")
    turn = TranscriptFile(conversation).refresh().turn
    if turn is None:
        detail = f"agy has no conversation {conversation}, and would open a new one."
        raise ForemanError("not_found", detail, "Check the id, or start afresh without --resume.")
    if turn.selection is None:
        detail = f"The transcript of {conversation} does not say which model it runs on."
        raise usage_error(detail, "Start a new conversation.")
    earlier = next((record for record in reversed(records) if record.sent), None)
    if earlier:
        assignment = _inherit(assignment, earlier, kind)
    return Thread(assignment, conversation, turn.selection, earlier, earlier_folders(records))


def earlier_folders(records: Sequence[Record]) -> list[str]:
    """Where a conversation's briefs and attachments lie: a follow-up may read them again."""
    needed = (
        record for record in records if record.expected.get("brief") or "files" in record.options
    )
    folders = (
        paths.state_dir() / "launches" / record.launch.get("id", "") / "files" for record in needed
    )
    return sorted({str(folder.resolve()) for folder in folders if folder.is_dir()})


def _inherit(assignment: Assignment, earlier: Record, kind: str) -> Assignment:
    if assignment.worktree or (assignment.cwd and assignment.directory() != earlier.cwd):
        detail = f"This conversation works in {earlier.cwd}."
        raise usage_error(detail, "Leave --cwd and --worktree out.")
    recorded = earlier.options if earlier.kind == kind else {}
    kept: dict[str, Any] = {key: recorded[key] for key in _INHERITED if key in recorded}
    # What is asked for now outranks an earlier option that contradicts it.
    if assignment.read_only:
        kept = {key: kept[key] for key in kept if key not in ("mode", "yolo", "type")}
    elif assignment.yolo or assignment.mode or assignment.type:
        kept.pop("read_only", None)
    if not assignment.role and "role" in recorded:
        kept["role"] = recorded["role"]
        if not assignment.fix_round and recorded.get("round") != "mechanical":
            kept["round"] = recorded.get("round")
    earlier_rules = () if assignment.read_only else recorded.get("allow", ())
    allow = list(dict.fromkeys([*earlier_rules, *assignment.allow]))
    return replace(Assignment(**kept | assignment.options), cwd=earlier.cwd, allow=allow)


def resolve(assignment: Assignment, ledger: Ledger) -> Order:
    thread = find_thread(assignment, "run", ledger) if assignment.resume else None
    assignment = thread.assignment if thread else assignment
    if assignment.effort and not assignment.model:
        raise usage_error("--effort needs --model.")
    tier = tiers.parse_tier(assignment.model, assignment.effort) if assignment.model else None
    if thread:
        tier = _thread_tier(thread, tier)
    glyph, yolo = GLYPH, assignment.yolo
    seated = bool(assignment.options.keys() & {"role", "round", "fix_round", "round_context"})
    configured = assignment.config or paths.own_config().exists() or paths.host_config().exists()
    if tier is None or seated or configured:  # otherwise pydantic need not load
        from foreman.capacity.seating import SeatRequest, choose_profile

        asked = SeatRequest(
            assignment.role or ("developer" if seated else None),
            assignment.round,
            assignment.fix_round,
            Path(assignment.round_context) if assignment.round_context else None,
        )
        config = Path(assignment.config) if assignment.config else None
        tier, glyph, skips_permissions = choose_profile(config, asked, tier)
        yolo = yolo or skips_permissions
    pane = assignment.pane or default_kind()
    assignment = replace(request.with_report(assignment), yolo=yolo, pane=pane)
    following = (thread.conversation, thread.earlier, thread.folders) if thread else ()
    return Order(assignment, tier, assignment.directory(), glyph, *following)


def _thread_tier(thread: Thread, asked: Tier | None) -> Tier:
    from foreman.agy import labels

    admitted = labels.admitted()
    earlier = thread.earlier
    fitting = (
        tiers.listed_tier(slug) for slug in admitted if admitted[slug].transcript == thread.label
    )
    tier = asked or (
        Tier(earlier.model, earlier.effort) if earlier and earlier.model else next(fitting, None)
    )
    if tier is None:
        detail = f"This conversation runs on {thread.label}, which is not admitted."
        raise ForemanError("model_uncaptured", detail)
    thread.check_model(labels.labels_for(tier).transcript)
    return tier
