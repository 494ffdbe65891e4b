"""What a follow-up continues, and what it inherits."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from foreman import files
from foreman.agy.transcripts import TranscriptFile
from foreman.antigravity_native.log import is_uuid
from foreman.errors import ForemanError, usage_error
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment, Command
from foreman.model.job import IdleLine, Job
from foreman.model.turn import TurnRecord
from foreman.system import paths
from foreman.turns import request
from foreman.turns.plan import Earlier

_LONGEST_REPORT = 20_000


def find_earlier(reference: str, command: Command, ledger: Ledger) -> tuple[Earlier, Job | None]:
    """Find the conversation that a name, an id or agy's own UUID stands for, and its job."""
    conversation = _conversation_of(reference, ledger)
    in_conversation = ledger.turns.in_conversation(conversation)
    job = ledger.job_of(in_conversation[-1]) if in_conversation else None
    turns = ledger.turns.of_job(job.id) if job else []
    if busy := next((turn for turn in turns if not turn.settled), None):
        advice = f"Wait for it, or redirect it with `agy-foreman steer {busy.id} TEXT`."
        raise ForemanError("conversation_busy", f"Turn {busy.id} holds {conversation}.", advice)
    if job and job.is_finished and command == "run":
        raise usage_error(f"{job.name} has been {job.state}.", "Start a new job.")
    facts = TranscriptFile(conversation).refresh().turn
    if facts is None:
        detail = f"agy has no conversation {conversation}, and would open a new one."
        raise ForemanError("not_found", detail, "Check the id, or start afresh without --resume.")
    if facts.selection is None:
        detail = f"The transcript of {conversation} does not say which model it runs on."
        raise usage_error(detail, "Start a new conversation.")
    working = [turn for turn in turns if turn.sent and not turn.side]
    latest = working[-1] if working else None
    fix_rounds = max((turn.options.fix_round or 0 for turn in working), default=0)
    return Earlier(conversation, facts.selection, latest, _folders_of(turns), fix_rounds), job


def _conversation_of(reference: str, ledger: Ledger) -> str:
    if is_uuid(reference.lower()):
        return reference.lower()
    named = ledger.find(reference)
    turn = named.earlier_turn if isinstance(named, IdleLine) else named
    if not turn or not turn.conversation:
        code = "not_found" if named.settled else "conversation_busy"
        raise ForemanError(code, f"{reference} has no conversation to continue.")
    return turn.conversation


def _folders_of(turns: Sequence[TurnRecord]) -> list[str]:
    """List where earlier briefs and attachments lie: a follow-up may read them again."""
    needed = (
        turn for turn in turns if (turn.expected and turn.expected.brief) or turn.options.files
    )
    folders = {paths.state_path("launches", turn.launch.get("id", ""), "files") for turn in needed}
    return sorted(str(folder) for folder in folders if folder.is_dir())


def inherit(asked: Assignment, earlier: TurnRecord, command: Command) -> Assignment:
    """Fill in every option that lasts. agy's own resume keeps neither the mode nor a grant."""
    first_only = asked.only("first").names_in_use()
    if first_only:
        detail = f"This conversation works in {earlier.cwd}."
        raise usage_error(detail, f"Leave --{first_only[0]} out.")
    if earlier.kind == command:
        kept = earlier.options.only("job")
    else:
        kept = earlier.options.only("account")
    kept = _without_contradictions(kept, asked)
    # The file that was given may have changed or gone since.
    schema_copy = paths.state_path("launches", earlier.launch.get("id", ""), "schema.json")
    if kept.schema and schema_copy.exists():
        kept = replace(kept, schema=str(schema_copy))
    return asked.over(kept)


def _without_contradictions(kept: Assignment, asked: Assignment) -> Assignment:
    """Drop the earlier options that give way to what is asked for now."""
    if asked.read_only or asked.no_tools:
        kept = replace(kept, mode=None, yolo=None, type=None, allow=())
    elif asked.yolo or asked.mode or asked.type or asked.allow:
        kept = replace(kept, read_only=None, no_tools=None)
    if asked.role or asked.fix_round or kept.round == "mechanical":
        kept = replace(kept, round=None)
    return kept


def with_handover(options: Assignment, job: Job, ledger: Ledger) -> Assignment:
    """Put before the task all that a new conversation must know of its job."""
    turns = [turn for turn in ledger.turns.of_job(job.id) if turn.sent and not turn.side]
    by_people = [turn for turn in turns if turn.kind == "run" and not turn.started_by]
    tasks = [request.task_of(turn) for turn in by_people]
    details = turns[-1].details
    changes = details.get("worktree", {}).get("diffstat") or "\n".join(details.get("changed", ()))
    sections = {
        "The task that another worker began": "\n\n".join(
            t for t in tasks if t != request.CONTINUE
        ),
        "Its last report": _last_report(turns) or "It wrote none.",
        "The changes so far, which are in the project": changes or "There are none.",
        "Now": options.task or "",
    }
    text = "\n\n".join(f"# {title}\n\n{body}" for title, body in sections.items())
    return replace(options, task=text)


def _last_report(turns: Sequence[TurnRecord]) -> str | None:
    for turn in reversed(turns):
        with suppress(OSError):
            if turn.report and not os.path.islink(turn.report):
                return files.read_leniently(Path(turn.report))[:_LONGEST_REPORT]
    return None
