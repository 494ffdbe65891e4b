"""From a proven reply to an accepted one. The worker's part is done by hand, without agy."""

import os
import shutil
from pathlib import Path

import pytest
from support.helpers import UUID, git, make_repository, write
from support.stored_jobs import make_worktree, new_job, stored_job, turn_of

from foreman.agy import agent_files
from foreman.checks import checker
from foreman.checks.review import Review
from foreman.checks.verdict import Verdict
from foreman.errors import ForemanError
from foreman.git import ignored, starting_points
from foreman.jobs import acceptance
from foreman.jobs.checking import JobChecks
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment, new_id
from foreman.model.events import Controls
from foreman.model.workspace import InPlace
from foreman.system.waiting import CancelToken
from foreman.turns.lifecycle import Lifecycle
from foreman.turns.outcome import Outcome
from foreman.turns.owner import Owner

PROVEN = Outcome(None, sent=True, conversation=UUID)
TIMED_OUT = PROVEN.failed(ForemanError("timed_out", "It took too long."))
UNSENT = Outcome(ForemanError("setup_failed", "The set-up failed."), sent=False)
PASSING = Assignment(check=["true"])
PROTECTING = Assignment(protect=["old.txt"])


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository({".gitignore": "local*\n"})


@pytest.fixture
def worktree():
    return make_worktree("a", {"new.txt": "work\n"})


@pytest.fixture
def in_place():
    return starting_points.begin_in_place(InPlace(new_id(), os.getcwd()))


def judge(workspace, outcome=PROVEN, controls=None, checks=None, **turn):
    """Judge a turn of the job `a` that has come this far, and return its result."""
    job = new_job("a", workspace)
    state = "accepted" if outcome.sent else "reserved"
    record = turn_of(job, state=state, sent=outcome.sent, **turn)
    with Ledger() as ledger, Owner.reserve(ledger, record, job, controls or Controls()) as owner:
        lifecycle = Lifecycle(owner, agy=None)
        lifecycle.outcome = outcome
        with checks or JobChecks() as checks:
            acceptance.judge(lifecycle, checks)
            return lifecycle.finish()


def warnings_among(events):
    return [event.text for event in events if event.stage == "warning"]


def test_a_change_with_nothing_to_meet_is_listed_and_put_on_its_branch_unchecked(worktree):
    events = []
    result = judge(worktree, controls=Controls(events.append))
    assert result.delivered
    assert result.details["changed"] == ["new.txt"]
    assert "1 file changed" in result.details["worktree"]["diffstat"]
    assert git("show", "agy/a:new.txt") == "work\n"
    assert git("show", f"{stored_job('a').worktree.latest}:new.txt") == "work\n"
    assert "warning" not in result.details
    assert events == []
    with Ledger() as ledger:
        assert "checking" not in ledger.turns.get(result.id).timings


def test_a_side_question_leaves_the_jobs_change_alone(worktree):
    result = judge(worktree, side=True, options=Assignment(check=["false"]))
    assert result.delivered
    assert "changed" not in result.details


def test_a_report_that_says_blocked_is_not_checked_or_delivered(agy, worktree):
    report = write(agy.root / "report.md", "## BLOCKED\n\nWhich database?\n")
    result = judge(worktree, report=str(report), options=PASSING)
    assert result.code == "worker_blocked"
    assert "checks" not in result.details


def test_the_change_of_an_unproven_turn_is_listed_and_not_checked(agy, worktree):
    result = judge(worktree, TIMED_OUT, report=str(agy.root / "unwritten.md"), options=PASSING)
    assert result.code == "timed_out"
    assert result.details["changed"] == ["new.txt"]
    assert "checks" not in result.details


@pytest.mark.parametrize(("options", "code"), [(Assignment(), None), (PASSING, "git_failed")])
def test_a_change_that_cannot_be_read_fails_only_a_job_that_has_checks(worktree, options, code):
    shutil.rmtree(worktree.path)
    result = judge(worktree, options=options)
    assert result.code == code
    assert result.details["worktree"]["branch"] == "agy/a"
    assert "checks" not in result.details


def test_an_ignored_file_is_not_listed_once_nothing_is_protected(in_place):
    write("local.env", "")
    ignored.record_start(in_place, ["local.env"])
    assert judge(in_place).details["changed"] == []


def test_a_hook_that_only_git_saw_written_in_a_subfolder_is_the_workers(in_place):
    write("sub/.agents/hooks.json", {"mine": {"PreInvocation": [{"command": "true"}]}})
    judge(in_place)
    assert [file.author for file in agent_files.find(os.path.abspath("sub"))] == ["worker"]


def test_the_users_repository_keeps_a_commit_that_the_worker_left_on_another_branch(worktree):
    git("switch", "-qc", "aside", cwd=worktree.path)
    git("commit", "-q", "--allow-empty", "-m", "Aside", cwd=worktree.path)
    git("switch", "-q", "-", cwd=worktree.path)
    judge(worktree)
    assert "Aside" in git("log", "--all", "--format=%s").splitlines()


def test_a_branch_that_could_not_be_updated_is_a_warning(worktree):
    git("switch", "-q", "agy/a")
    events = []
    result = judge(worktree, controls=Controls(events.append))
    assert result.delivered
    assert result.details["warning"] == "agy/a is checked out, so it was not updated"
    assert warnings_among(events) == [result.details["warning"]]


def test_a_turn_that_was_cancelled_gets_no_verdict(worktree):
    cancel = CancelToken()
    cancel.cancel()
    result = judge(worktree, controls=Controls(cancel=cancel), options=PROTECTING)
    assert result.status == "cancelled"


def test_a_failed_check_is_recorded_with_where_it_ran(worktree):
    def note_state(event):
        with Ledger() as ledger:
            states.append((event.stage, ledger.turns.get(event.id).state))

    states = []
    result = judge(worktree, controls=Controls(note_state), options=Assignment(check=["false"]))
    assert result.code == "check_failed"
    assert [check["exit"] for check in result.details["checks"]] == [1]
    assert result.details["checked_in"] == "clean checkout"
    assert "protected" not in result.details
    assert states == [("checking", "checking")]


def test_a_protected_change_is_named_and_no_check_is_said_to_have_run(worktree):
    write(Path(worktree.path, "old.txt"), "edited")
    result = judge(worktree, options=PROTECTING)
    assert result.code == "protected_changed"
    assert result.details["protected"] == ["old.txt"]
    assert "checked_in" not in result.details


def test_the_warning_of_a_verdict_reaches_the_listener(in_place, monkeypatch):
    verdict = Verdict(None, warning="a hook was put back")
    monkeypatch.setattr(Review, "judge_change", lambda *_: verdict)
    events = []
    judge(in_place, controls=Controls(events.append), options=PASSING)
    assert warnings_among(events) == ["a hook was put back"]


def test_a_worktree_that_no_worker_saw_is_removed_once_its_baseline_has_stopped(worktree):
    class BusyChecks(JobChecks):
        """Its baseline writes until the moment at which it is stopped."""

        is_running = True

        def close(self):
            if self.is_running:
                write(state / "baseline" / "output", "")
            self.is_running = False

    state = checker.state_folder_of(worktree.id)
    result = judge(worktree, UNSENT, checks=BusyChecks())
    assert result.details["worktree"]["removed"]
    assert not os.path.exists(worktree.path)
    assert not state.exists()
    assert stored_job("a").workspace is None


def test_a_worktree_that_was_never_checked_out_is_not_said_to_be_removed(worktree):
    shutil.rmtree(worktree.path)
    assert "worktree" not in judge(worktree, UNSENT).details
    assert git("branch", "--list", "agy/a") == ""


def test_an_unsent_turn_in_the_users_folder_leaves_no_workspace(in_place):
    assert judge(in_place, UNSENT).code == "setup_failed"
    assert stored_job("a").workspace is None


def test_an_unsent_follow_up_leaves_the_jobs_worktree(worktree):
    judge(worktree, UNSENT, id=new_id())
    assert Path(worktree.path, "new.txt").exists()
