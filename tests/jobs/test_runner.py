"""How a job ends: between a failed check and its fix round, and after its owner has died."""

import os
from pathlib import Path

import pytest
from support.helpers import SONNET, UUID, make_repository
from support.stored_jobs import make_worktree, new_job, turn_of

import foreman
from foreman.checks import checker
from foreman.jobs import acceptance, runner
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls
from foreman.system.marks import Leftovers
from foreman.system.waiting import CancelToken
from foreman.turns.outcome import Outcome
from foreman.turns.owner import Owner


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository()
    agy.configure(script=[["touch wrong"], ["touch ok"]])


def run(task="x", **options):
    return foreman.run(task, model=SONNET, name="a", check="test -f ok", **options)


def turns():
    with Ledger() as ledger:
        return ledger.turns_called("a")


def test_each_round_keeps_its_own_report_and_the_last_has_the_path_that_was_asked_for(agy):
    result = run(report="../report.md")
    assert result.delivered
    assert result.report == os.path.abspath("../report.md")
    first, _ = turns()
    assert first.report != result.report
    assert Path(first.report).exists()


def test_a_job_that_is_cancelled_after_its_verdict_starts_no_fix_round(monkeypatch):
    def judge_and_cancel(*arguments):
        judge(*arguments)
        cancel.cancel()

    cancel = CancelToken()
    judge = acceptance.judge
    monkeypatch.setattr(acceptance, "judge", judge_and_cancel)
    assert run(cancel=cancel).code == "check_failed"
    assert len(turns()) == 1


def test_a_job_that_is_cancelled_as_its_fix_round_begins_ends_as_cancelled(agy):
    def cancel_the_fix(event):
        if event.stage == "fixing":
            cancel.cancel()

    cancel = CancelToken()
    assert run(cancel=cancel, progress=cancel_the_fix).status == "cancelled"
    assert len(agy.prompts) == 1


def test_a_hook_that_the_worker_wrote_bars_the_fix_round_before_it_is_reserved(agy):
    agy.configure(script=[])
    hook = '{"mine": {"PreInvocation": [{"command": "true"}]}}'
    result = run(f"Write `{hook}` to `.agents/hooks.json`")
    assert "No fix round was started. A worker wrote" in result.message
    assert len(turns()) == 1


def test_a_workers_agy_stays_after_delivered_work_and_ends_after_rejected_work(agy):
    agy.configure(script=[["touch ok"], ["mv ok wrong"]])
    with foreman.Worker.launch(model=SONNET, check="test -f ok", fixes=0) as worker:
        assert worker.assign("one").delivered
        assert agy.survivors()
        assert worker.assign("two").code == "check_failed"
        assert not agy.survivors()


class AdoptedTurn:
    """A turn that outlived its owner, and ends well, with a daemon still running."""

    def watch(self):
        pass

    def outcome(self, stop):
        return Outcome(stop, sent=True, conversation=UUID)

    def close(self):
        return Leftovers(stopped=("daemon",))


def test_an_orphan_is_judged_and_cleaned_up_before_anybody_is_told(agy):
    job = new_job("a", make_worktree("a", {"ok": ""}))
    checkout = checker.state_folder_of(job.id) / "clean"
    told = agy.root / "told"
    options = Assignment(check=["test -f ok"], notify=f"test -e {checkout} || touch {told}")
    record = turn_of(job, state="accepted", options=options)
    with Ledger() as ledger, Owner.reserve(ledger, record, job, Controls()) as owner:
        result = runner.finish_orphan(owner, AdoptedTurn(), AdoptedTurn())
    assert result.delivered
    assert result.details["interrupted"]
    assert [check["exit"] for check in result.details["checks"]] == [0]
    assert result.details["stopped"] == ["daemon"]
    assert told.exists()
