"""What a follow-up continues, what it inherits, and what a handover is told."""

import pytest
from support.helpers import SONNET_LABEL, UUID, as_lines, logs_of, refusal, request_row, write

from foreman.jobs.planning.follow_up import as_follow_up, find_earlier, with_handover
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment, new_id
from foreman.model.check_spec import Oracle
from foreman.model.expectation import Expectation
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.system import paths
from foreman.turns.planning import request
from foreman.turns.planning.intent import EarlierConversation, new_intent

pytestmark = pytest.mark.usefixtures("agy")

JOB = Job("abc", "job", key="job")
INLINE = Expectation("Work", "model", SONNET_LABEL)
UNSENT = {"state": "refused", "sent": False, "expected": None}


def write_transcript(agy, label):
    write(logs_of(agy) / "transcript.jsonl", as_lines([request_row(0, "Work", label)]))


@pytest.fixture
def ledger(agy):
    write_transcript(agy, SONNET_LABEL)
    with Ledger() as ledger:
        yield ledger


def add_turn(ledger, job=JOB, **fields):
    turn = TurnRecord(
        new_id(), "run", "delivered", job=job.id, sent=True, conversation=UUID, expected=INLINE
    )
    return ledger.reserve(turn._replace(**fields), job)


def follow(command, previous, state="open", **options):
    intent = new_intent(command, Assignment(task="x", resume="job"))
    requested = Assignment(task="x", resume="job", **options)
    intent = intent._replace(requested=requested, job=intent.job._replace(state=state))
    return as_follow_up(intent, previous)


def turn_in(folder, kind="run", **options):
    options = Assignment(**options)
    return TurnRecord("1", kind, cwd=str(folder), options=options, launch={"id": "1"})


def test_a_conversation_that_we_did_not_begin_is_continued_with_no_job(ledger):
    assert find_earlier(UUID.upper(), "run", ledger) == (
        EarlierConversation(UUID, SONNET_LABEL),
        None,
    )


def test_a_conversation_with_no_transcript_or_no_known_model_is_refused(agy, ledger):
    assert refusal(find_earlier, UUID[:-1] + "2", "run", ledger).code == "not_found"
    write_transcript(agy, label=None)
    assert refusal(find_earlier, UUID, "run", ledger).next_step == "Start a new conversation."


@pytest.mark.parametrize(
    ("state", "code"), [("refused", "not_found"), ("launched", "conversation_busy")]
)
def test_a_turn_with_no_conversation_cannot_be_continued(ledger, state, code):
    add_turn(ledger, state=state, sent=False, conversation=None)
    error = refusal(find_earlier, "job", "run", ledger)
    assert (error.code, error.detail) == (code, "job has no conversation to continue.")


def test_a_queued_line_cannot_be_continued(ledger):
    ledger.jobs.add(JOB._replace(state="queued"))
    assert refusal(find_earlier, "job", "run", ledger).code == "conversation_busy"


def test_a_job_with_a_running_turn_cannot_be_continued(ledger):
    add_turn(ledger, state="accepted")
    assert refusal(find_earlier, "job", "ask", ledger).code == "conversation_busy"


@pytest.mark.parametrize("state", ["merged", "discarded"])
def test_a_finished_job_takes_questions_and_no_more_work(ledger, state):
    turn = add_turn(ledger, JOB._replace(state=state))
    assert refusal(find_earlier, "job", "run", ledger).detail == f"job has been {state}."
    earlier, _ = find_earlier("job", "ask", ledger)
    assert earlier.turn.id == turn.id


def test_a_follow_up_builds_on_neither_an_unsent_turn_nor_a_side_question(ledger):
    working = add_turn(ledger)
    add_turn(ledger, **UNSENT)
    add_turn(ledger, kind="ask", side=True)
    earlier, _ = find_earlier("job", "run", ledger)
    assert earlier.turn.id == working.id


def test_only_folders_that_still_hold_a_brief_or_an_attachment_are_opened_again(ledger):
    briefed = INLINE._replace(brief="brief.md")
    add_turn(ledger, launch={"id": "attached"}, options=Assignment(files=["/a.png"]))
    add_turn(ledger, launch={"id": "briefed"}, expected=briefed)
    add_turn(ledger, launch={"id": "inline"})
    add_turn(ledger, launch={"id": "pruned"}, expected=briefed)
    add_turn(ledger, launch={"id": "unsent"}, **UNSENT)
    attached, briefed, *_ = [
        str(paths.state_folder("launches", id, "files"))
        for id in ("attached", "briefed", "inline", "unsent")
    ]
    earlier, _ = find_earlier("job", "run", ledger)
    assert earlier.folders == [attached, briefed]


def test_a_follow_up_may_name_its_own_folder_or_the_jobs_and_no_other(agy, monkeypatch):
    previous = turn_in(agy.home)
    for cwd in (None, agy.home, agy.workspace):
        assert follow("run", previous, cwd=cwd).cwd == str(agy.home)
    assert refusal(follow, "run", previous, cwd=agy.root).next_step == "Leave --cwd out."
    intent = new_intent("run", Assignment(task="x"))
    monkeypatch.chdir(agy.root)
    assert as_follow_up(intent, previous).cwd == str(agy.home)


def test_a_folder_that_is_gone_stops_a_follow_up_unless_another_stands_in(agy):
    gone = turn_in(agy.root / "gone")
    assert refusal(follow, "run", gone).next_step == "Start a new job."
    assert follow("ask", gone, state="merged").cwd == str(agy.workspace)
    scratch = turn_in(paths.state_path("scratch", "1"), "ask")
    assert follow("ask", scratch).cwd == scratch.cwd


@pytest.mark.parametrize(
    ("before", "command", "is_side"),
    [("run", "run", False), ("ask", "ask", False), ("ask", "run", False), ("run", "ask", True)],
)
def test_only_the_same_command_inherits_grants_and_a_question_on_a_run_is_aside(
    agy, before, command, is_side
):
    oracle = Oracle("digest", "a" * 64, "")
    previous = turn_in(agy.workspace, before, trust=True, allow=["command(make)"])
    intent = follow(command, previous._replace(oracle=oracle))
    assert (intent.side, intent.oracle) == (is_side, None if is_side else oracle)
    assert (intent.options.trust, bool(intent.options.allow)) == (True, before == command)


def test_a_side_question_may_not_edit(agy):
    error = refusal(follow, "ask", turn_in(agy.workspace), type="implement")
    assert error.next_step == "To change files, use `run --resume`."


def test_a_follow_up_cannot_ask_for_a_worktree(agy):
    error = refusal(follow, "run", turn_in(agy.workspace), worktree=True)
    assert error.next_step == "Leave --worktree out."


def test_a_schema_is_inherited_from_its_copy_if_there_is_one(agy):
    previous = turn_in(agy.workspace, "ask", schema="/given.json")
    assert follow("ask", previous).options.schema == "/given.json"
    copy = write(paths.state_path("launches", "1", "schema.json"), {})
    assert follow("ask", previous).options.schema == str(copy)
    assert follow("ask", turn_in(agy.workspace, "ask")).options.schema is None


GRANTS = {"yolo": True, "mode": "auto", "type": "implement", "allow": ["command(make)"]}
LIMITS = {"read_only": True, "no_tools": True}


@pytest.mark.parametrize("name", [*GRANTS, *LIMITS])
def test_a_grant_ends_the_earlier_limits_and_a_limit_the_earlier_grants(agy, name):
    given = {name: (GRANTS | LIMITS)[name]}
    previous = turn_in(agy.workspace, "ask", **(LIMITS if name in GRANTS else GRANTS))
    assert follow("ask", previous, **given).options.only("job").to_dict() == given


@pytest.mark.parametrize("lasting", [GRANTS, LIMITS])
def test_grants_and_limits_last_while_nothing_contradicts_them(agy, lasting):
    previous = turn_in(agy.workspace, "ask", **lasting)
    assert follow("ask", previous).options.only("job").to_dict() == lasting


@pytest.mark.parametrize(
    ("before", "given", "after"),
    [
        ("build", {}, "build"),
        ("build", {"role": "advisor"}, None),
        ("build", {"fix_round": 1}, None),
        ("mechanical", {}, None),
    ],
)
def test_a_round_lasts_until_a_new_role_or_a_fix_unless_it_is_mechanical(agy, before, given, after):
    previous = turn_in(agy.workspace, role="developer", round=before)
    assert follow("run", previous, **given).options.round == after


def test_a_handover_is_told_what_people_asked_and_the_last_report_that_is_no_link(agy, ledger):
    link = agy.root / "link.md"
    link.symlink_to(write(agy.home / "private.md", "A secret"))
    brief = INLINE._replace(brief=str(write(agy.root / "brief.md", "A question")))
    add_turn(ledger, kind="ask", expected=brief)
    first = add_turn(ledger, task="Build it", report=str(write(agy.root / "r.md", "Half done")))
    add_turn(ledger, task="The checks failed", started_by=first.id, report=str(link))
    add_turn(ledger, task=request.CONTINUE, report=str(agy.root / "unwritten.md"))
    add_turn(ledger, task="Test it", details={"changed": ["main.py"]})
    intent = new_intent("run", Assignment(task="Finish"))._replace(job=JOB)
    assert with_handover(intent, ledger).task.split("\n\n") == [
        "# The task that another worker began",
        "Build it",
        "Test it",
        "# Its last report",
        "Half done",
        "# The changes so far, which are in the project",
        "main.py",
        "# Now",
        "Finish",
    ]
