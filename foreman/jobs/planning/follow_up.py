"""What a follow-up continues, and what it inherits."""

import os
from collections.abc import Sequence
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
from foreman.turns.planning import questions, request
from foreman.turns.planning.intent import EarlierConversation, Intent

_LONGEST_REPORT = 20_000


def find_earlier(
    reference: str, command: Command, ledger: Ledger, folder: str | None = None
) -> tuple[EarlierConversation, Job | None]:
    """Find the conversation that a name, an id or agy's own UUID stands for, and its job."""
    conversation = _conversation_of(reference, ledger, folder)
    in_conversation = ledger.turns.in_conversation(conversation)
    if not in_conversation:  # something else began it
        return EarlierConversation(conversation, _model_label_of(conversation)), None
    job = ledger.job_of(in_conversation[-1])
    turns = ledger.turns.of_job(job.id)
    for turn in turns:
        if not turn.settled:
            detail = f"Turn {turn.id} holds {conversation}."
            advice = f"Wait for it, or redirect it with `agy-foreman steer {turn.id} TEXT`."
            raise ForemanError("conversation_busy", detail, advice)
    if job.is_finished and command == "run":
        raise usage_error(f"{job.name} has been {job.state}.", "Start a new job.")
    working = _working_turns(turns)
    earlier = EarlierConversation(
        id=conversation,
        label=_model_label_of(conversation),
        turn=working[-1] if working else None,
        folders=_input_folders_of(turns),
        fix_rounds=max((turn.options.fix_round or 0 for turn in working), default=0),
    )
    return earlier, job


def _working_turns(turns: Sequence[TurnRecord]) -> list[TurnRecord]:
    return [turn for turn in turns if turn.sent and not turn.side]


def _conversation_of(reference: str, ledger: Ledger, folder: str | None) -> str:
    if is_uuid(reference.lower()):
        return reference.lower()
    found = ledger.find(reference, folder)
    turn = found.earlier_turn if isinstance(found, IdleLine) else found
    if turn and turn.conversation:
        return turn.conversation
    code = "not_found" if found.settled else "conversation_busy"
    raise ForemanError(code, f"{reference} has no conversation to continue.")


def _model_label_of(conversation: str) -> str:
    latest = TranscriptFile(conversation).refresh().turn
    if latest is None:
        detail = f"agy has no conversation {conversation}, and would open a new one."
        raise ForemanError("not_found", detail, "Check the id, or start afresh without --resume.")
    if latest.selection is None:
        detail = f"The transcript of {conversation} does not say which model it runs on."
        raise usage_error(detail, "Start a new conversation.")
    return latest.selection


def _input_folders_of(turns: Sequence[TurnRecord]) -> list[str]:
    """List where earlier briefs and attachments lie: a follow-up may read them again."""
    folders = set()
    for turn in turns:
        had_brief = turn.expected is not None and turn.expected.brief
        folder = paths.state_path("launches", turn.launch.get("id", ""), "files")
        if (had_brief or turn.options.files) and folder.is_dir():
            folders.add(str(folder))
    return sorted(folders)


def as_follow_up(intent: Intent, previous: TurnRecord) -> Intent:
    """Give an intent the folder and the lasting options of the turn that it follows."""
    requested = intent.requested
    if requested.cwd and requested.directory() not in (previous.cwd, intent.job.folder):
        raise usage_error(f"This conversation works in {previous.cwd}.", "Leave --cwd out.")
    cwd = previous.cwd
    if intent.job.is_finished:  # its worktree is gone
        cwd = intent.job.folder
    is_scratch = paths.is_within(cwd, paths.state_path("scratch"))  # a launch makes that again
    if not is_scratch and not os.path.isdir(cwd):
        raise usage_error(f"This conversation worked in {cwd}, which is gone.", "Start a new job.")
    intent = intent._replace(options=_inherit(requested, previous, intent.command), cwd=cwd)
    is_side_question = intent.command == "ask" and previous.kind == "run"
    if not is_side_question:
        return intent._replace(oracle=previous.oracle)
    if questions.edits(intent.options):
        detail = "`ask --resume` is a side question, and would bypass the job's checks."
        raise usage_error(detail, "To change files, use `run --resume`.")
    return intent._replace(side=True)


def _inherit(requested: Assignment, previous: TurnRecord, command: Command) -> Assignment:
    """Fill in every option that lasts. agy's own resume keeps neither the mode nor a grant."""
    first_only = requested.only("first").names_in_use()
    if first_only:
        detail = f"This conversation works in {previous.cwd}."
        raise usage_error(detail, f"Leave --{first_only[0]} out.")
    if previous.kind == command:
        kept = previous.options.only("job")
    else:
        kept = previous.options.only("account")
    kept = _without_contradictions(kept, requested)
    # The file that was given may have changed or gone since.
    schema_copy = paths.state_path("launches", previous.launch.get("id", ""), "schema.json")
    if kept.schema and schema_copy.exists():
        kept = replace(kept, schema=str(schema_copy))
    return requested.over(kept)


def _without_contradictions(kept: Assignment, requested: Assignment) -> Assignment:
    """Drop the earlier options that give way to what is asked for now."""
    if requested.read_only or requested.no_tools:
        kept = replace(kept, mode=None, yolo=None, type=None, allow=())
    elif requested.yolo or requested.mode or requested.type or requested.allow:
        kept = replace(kept, read_only=None, no_tools=None)
    if requested.role or requested.fix_round or kept.round == "mechanical":
        kept = replace(kept, round=None)
    return kept


def with_handover(intent: Intent, ledger: Ledger) -> Intent:
    """Put before the task all that a new conversation must know of its job."""
    turns = _working_turns(ledger.turns.of_job(intent.job.id))
    sections = {
        "The task that another worker began": "\n\n".join(_tasks_from_people(turns)),
        "Its last report": _last_report(turns) or "It wrote none.",
        "The changes so far, which are in the project": _changes_of(turns[-1]) or "There are none.",
        "Now": intent.task,
    }
    task = "\n\n".join(f"# {title}\n\n{body}" for title, body in sections.items())
    return intent._replace(options=replace(intent.options, task=task))


def _tasks_from_people(turns: Sequence[TurnRecord]) -> list[str]:
    tasks = []
    for turn in turns:
        if turn.kind != "run" or turn.started_by:
            continue
        task = request.task_of(turn)
        if task != request.CONTINUE:
            tasks.append(task)
    return tasks


def _changes_of(turn: TurnRecord) -> str:
    diffstat = turn.details.get("worktree", {}).get("diffstat")
    return diffstat or "\n".join(turn.details.get("changed", ()))


def _last_report(turns: Sequence[TurnRecord]) -> str | None:
    for turn in reversed(turns):
        if not turn.report or os.path.islink(turn.report):  # a worker's link may lead anywhere
            continue
        try:
            return files.read_leniently(Path(turn.report))[:_LONGEST_REPORT]
        except OSError:
            continue
    return None
