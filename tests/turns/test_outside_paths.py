"""Which of the paths in a transcript are listed as outside the job, and which reject it."""

import os
import tempfile
import time
from pathlib import Path

import pytest
from support.helpers import UUID, as_lines, logs_of, reply_row, request_row, row, write

from foreman.errors import ForemanError
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment, new_id
from foreman.model.events import Controls
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.model.workspace import Worktree
from foreman.turns.outcome import Outcome
from foreman.turns.outside import judge_writes
from foreman.turns.owner import Owner

REJECTED = "wrote_outside"


@pytest.fixture
def judge(agy):
    """Judge a turn that wrote one path. Returns its code, and what it lists as outside."""

    def judge(path, *, folder=agy.workspace, worktree=None, earlier=(), fault=None, **fields):
        call = {"name": "write_to_file", "args": {"TargetFile": str(path)}}
        rows = [
            request_row(0, "Work"),
            reply_row(1, "", tool_calls=[call]),
            row(2, "MODEL", "GENERIC", content="Written"),
        ]
        write(logs_of(agy) / "transcript.jsonl", as_lines(rows))
        job = Job(new_id(), new_id(), folder=str(folder), workspace=worktree)
        turn = TurnRecord(job.id, "run", job=job.id, cwd=str(folder))
        for differences in earlier:
            ledger.reserve(turn._replace(id=new_id(), sent=True, **differences), job)
        owner = Owner.reserve(ledger, turn._replace(**fields), job, Controls())
        try:
            outcome = judge_writes(owner, Outcome(fault, sent=True, calls_after={UUID: 0}))
        finally:
            owner.lease.release()
        return outcome.fault and outcome.fault.code, outcome.details.get("outside")

    with Ledger() as ledger:
        yield judge


def repository(folder, age=3600):
    (folder / ".git").mkdir(parents=True)
    made = time.time() - age
    os.utime(folder / ".git", (made, made))
    return folder


def question(*granted):
    allow = [f"write_file({path})" for path in granted]
    return {"details": {"level": "read-only"}, "options": Assignment(allow=allow)}


@pytest.fixture
def theirs(agy):
    """A file in another repository of the user's."""
    return f"{repository(agy.root / 'other')}/file"


def test_the_report_is_the_jobs_own_wherever_it_lies(judge, theirs):
    assert judge(theirs, report=theirs) == (None, None)
    assert judge(theirs) == (REJECTED, [theirs])


def test_a_turn_that_failed_keeps_its_cause_and_lists_the_write(agy, judge, theirs):
    write(agy.data / "settings.json", "{ even if no saved grant can be read")
    assert judge(theirs, fault=ForemanError("timed_out", "Slow.")) == ("timed_out", [theirs])


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ({"state": "failed", "code": "timed_out"}, REJECTED),
        ({"state": "rejected", "code": REJECTED}, None),
        ({"state": "delivered"}, None),
    ],
)
def test_an_earlier_turns_write_stays_listed_and_is_judged_once(judge, theirs, ending, code):
    earlier = {**ending, "details": {"outside": [theirs]}}
    assert judge("own.txt", earlier=[earlier]) == (code, [theirs])


def test_a_job_and_a_side_question_do_not_answer_for_each_others_writes(judge, theirs):
    failed = {"state": "failed", "details": {"outside": [theirs]}}
    assert judge("own.txt", earlier=[{**failed, "side": True}]) == (None, None)
    assert judge("own.txt", earlier=[failed], side=True) == (None, None)


def test_a_question_owns_only_what_is_both_granted_and_in_its_folder(agy, judge, theirs):
    own = f"{repository(agy.workspace)}/file"
    assert judge(own, **question()) == (REJECTED, [own])
    assert judge(own, **question(own)) == (None, None)
    assert judge(own, **question(agy.root)) == (None, None)
    assert judge(theirs, **question(theirs)) == (None, [theirs])


def test_a_saved_grant_excuses_a_run_and_not_a_question(agy, judge, theirs):
    agy.set_settings(permissions={"allow": [f"write_file({theirs})"]})
    assert judge(theirs) == (None, [theirs])
    assert judge(theirs, **question()) == (REJECTED, [theirs])


def test_a_cache_is_temporary_unless_it_holds_a_repository_of_the_users(agy, judge):
    assert judge(agy.home / ".cache/tool/index") == (None, None)
    cloned = f"{repository(agy.home / '.cache/clone')}/file"
    assert judge(cloned) == (REJECTED, [cloned])


def test_a_repository_that_is_younger_than_the_job_is_the_workers_own(agy, judge):
    path = f"{repository(agy.home / 'new', age=-3600)}/file"
    assert judge(path) == (None, [path])


def test_what_lies_beside_the_project_or_the_home_is_not_temporary(agy, judge):
    with tempfile.TemporaryDirectory() as temporary:
        part = Path(temporary).resolve()
        assert judge(part / "notes") == (None, None)
        for path in (f"{part}/notes", f"{agy.home}/notes"):
            assert judge(path, folder=part / "project") == (None, [path])


def test_a_worktree_job_needs_a_grant_inside_the_users_checkout_to_write_there(agy, judge, theirs):
    checkout = repository(agy.workspace)
    main = repository(agy.root / "main")
    worktree = Worktree("1", str(checkout), str(agy.root / "tree"), main=str(main))
    everything = Assignment(yolo=True, allow=[f"write_file({agy.root})"])
    assert judge(theirs, worktree=worktree, options=everything) == (None, [theirs])
    for path in (f"{checkout}/file", f"{main}/file"):
        assert judge(path, worktree=worktree, options=everything) == (REJECTED, [path])
        by_name = Assignment(allow=[f"write_file({path})"])
        assert judge(path, worktree=worktree, options=by_name) == (None, [path])
