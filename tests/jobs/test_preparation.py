"""Getting a job's folder ready: on real git and a real ledger, and with no agy."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.helpers import commit_all, git, make_repository, refusal, write

from foreman.checks.checker import state_folder_of
from foreman.checks.verdict import Verdict
from foreman.git import changes, ignored, job_repository, publishing
from foreman.jobs import checking, locks
from foreman.jobs.checking import JobChecks
from foreman.jobs.preparation import FolderPreparation
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls
from foreman.model.workspace import InPlace, Worktree
from foreman.system import paths
from foreman.turns.owner import Owner
from foreman.turns.planning.access import Access
from foreman.turns.planning.intent import EarlierConversation, new_intent
from foreman.turns.planning.plan import LaunchPlan

EARLIER = EarlierConversation("conversation", "label")


class Turn:
    """A reserved turn, with as much of a plan as its preparation reads."""

    def __init__(self, ledger, intent, workspace):
        self.ledger = ledger
        self.events = []
        self.checks = JobChecks()
        self.owner = Owner.reserve(
            ledger, intent.to_record(), intent.job, Controls(self.events.append)
        )
        grants = Access("auto", intent.cwd, edits=True, saved=None, own_rules=None)
        self.plan = LaunchPlan(intent, "launch", None, None, intent.cwd, grants, workspace)

    def prepare(self):
        preparation = FolderPreparation(self.owner, self.checks)
        self.plan = preparation.before_launch(self.plan)
        preparation.before_sending(self.plan)
        return self

    def end(self):
        self.checks.close()
        self.owner.settle(self.owner.record._replace(state="cancelled"))
        return self

    def said(self, stage):
        return [event.text for event in self.events if event.stage == stage]

    @property
    def job(self):
        return self.ledger.job_of(self.owner.record)

    @property
    def workspace(self):
        return self.job.workspace

    @property
    def details(self):
        return self.ledger.turns.get(self.owner.record.id).details

    def file(self, name):
        return Path(self.workspace.top, name)


def workspace_for(intent):
    top = paths.checkout_of(intent.cwd)
    if not top:
        return None
    if intent.options.worktree:
        return Worktree(intent.id, top, path=str(paths.state_path("worktrees", intent.id)))
    return InPlace(intent.id, top)


@pytest.fixture
def reserve(agy):
    """Reserves a turn: of a new job, or of the job of the turn `of`."""
    with Ledger() as ledger, ExitStack() as stack:

        def reserve(command="run", *, of=None, intent=(), **options):
            new = new_intent(command, Assignment(task="Do a", **options).checked(command))
            workspace = workspace_for(new)
            if of:
                new = new._replace(job=of.job, earlier=EARLIER)
                workspace = of.plan.workspace
            turn = Turn(ledger, new._replace(**dict(intent)), workspace)
            stack.callback(turn.owner.lease.release)
            stack.enter_context(turn.checks)
            return turn

        yield reserve


@pytest.fixture
def repository(agy):
    make_repository({".gitignore": "local*\n", ".worktreeinclude": "local.env\n"})


def fix_round_of(turn):
    return {"of": turn, "intent": {"started_by": turn.owner.record.id}}


def collect_garbage():
    git("prune", "--expire=now")


# Other turns


def test_only_earlier_workers_in_the_same_folder_are_warned_of(agy, reserve):
    os.mkdir("inside")
    reserve(cwd=agy.home)
    reserve("ask")
    first = reserve(cwd="inside")
    second = reserve()
    later = reserve()
    warning = f"1 other worker(s) may be editing {agy.workspace}; --worktree keeps them apart"
    assert first.prepare().said("warning") == []
    assert second.prepare().said("warning") == [warning]
    assert second.details["warning"] == warning
    assert reserve("ask").prepare().said("warning") == []
    assert reserve(**fix_round_of(later)).prepare().said("warning") == []


def test_of_two_turns_with_one_report_the_later_is_refused(reserve):
    first = reserve(report="a.md")
    second = reserve(report="a.md")
    first.prepare()
    reserve(report="b.md").prepare()
    error = refusal(second.prepare)
    assert error.detail == f"{first.owner.record.id} is writing {first.plan.report}."


# In the user's own folder


def test_a_check_that_is_not_installed_refuses_a_turn_but_not_its_fix_round(reserve):
    first = reserve(check=["no-such-program"])
    assert refusal(first.prepare).code == "check_unrunnable"
    reserve(check=["no-such-program"], **fix_round_of(first)).prepare()


def test_a_worker_may_read_the_checks_programs_unless_no_rule_can_name_them(agy, reserve):
    plain = write(agy.home / "tools" / "plain", "#!/bin/sh\n")
    starred = write(agy.home / "odd*name" / "tool", "#!/bin/sh\n")
    for program in (plain, starred):
        program.chmod(0o755)
    os.symlink(starred, agy.home / "link")
    turn = reserve(check=[f"{plain} && {agy.home}/link"]).prepare()
    assert turn.plan.grants.readable == [str(plain)]


def test_a_follow_up_in_place_counts_from_the_jobs_base_and_a_first_turn_anew(repository, reserve):
    first = reserve().prepare().end()
    write("old.txt", "work")
    latest = changes.current_change(first.workspace).tree
    first.ledger.jobs.save_workspace(first.job.id, first.workspace._replace(latest=latest))
    follow_up = reserve(of=first).prepare().end()
    assert changes.current_change(follow_up.workspace).paths == ["old.txt"]
    anew = reserve(of=first, intent={"earlier": None}).prepare()
    assert changes.current_change(anew.workspace).paths == []


def test_a_protected_file_that_git_ignores_is_noted_before_the_turn(repository, reserve):
    write("local.env", "mine")
    turn = reserve(protect=["local.env"]).prepare()
    write("local.env", "theirs")
    assert ignored.changed(turn.workspace, ["local.env"]) == ["local.env"]


def test_a_folder_that_git_cannot_read_stops_only_a_turn_that_needs_a_verdict(repository, reserve):
    first = reserve().prepare().end()
    write(".git/index", "damaged")
    assert refusal(reserve(of=first, protect=["old.txt"]).prepare).code == "git_failed"
    assert reserve(of=first).prepare().workspace is None
    Path(".git/index").unlink()
    assert reserve(of=first).prepare().workspace.base


# A new worktree


def test_a_new_worktree_has_its_branch_and_included_files_and_names_what_it_lacks(
    repository, reserve
):
    write("local.env", "secret")
    git("init", "-q", "tool")
    turn = reserve(worktree=True, name="a").prepare()
    assert turn.file("old.txt").read_text() == "old\n"
    assert turn.file("local.env").read_text() == "secret"
    assert git("rev-parse", "agy/a") == git("rev-parse", "main")
    assert turn.said("warning") == ["the worktree lacks tool: it is another repository"]


def test_a_worktree_builds_only_on_open_jobs_of_its_own_repository(agy, repository, reserve):
    make_repository({"other.txt": "other"}, folder=agy.root / "other")
    earlier = {
        "open": reserve(worktree=True),
        "discarded": reserve(worktree=True),
        "foreign": reserve(worktree=True, cwd=agy.root / "other"),
    }
    for name, turn in earlier.items():
        write(turn.prepare().end().file(name), "work")
    turn.ledger.jobs.mark_discarded(earlier["discarded"].job.id)
    after = [one.job for one in earlier.values()]
    last = reserve(worktree=True, intent={"after": after}).prepare()
    assert [name for name in earlier if last.file(name).exists()] == ["open"]
    assert last.said("warning") == []


def test_an_install_that_fails_is_a_warning(agy, reserve, monkeypatch):
    make_repository({"package.json": {"dependencies": {"left": "1"}}})
    write(agy.home / "bin" / "npm", "#!/bin/sh\necho no registry; exit 7\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(agy.home / "bin"), prepend=os.pathsep)
    (warning,) = reserve(worktree=True).prepare().said("warning")
    assert warning.endswith("exited 7:\nno registry")


def test_a_set_up_that_fails_refuses_the_turn_even_with_no_check(repository, reserve):
    turn = reserve(worktree=True, setup="echo why; exit 3")
    error = refusal(turn.prepare)
    assert error.code == "setup_failed"
    assert error.detail == "The set-up `echo why; exit 3` exited 3:\nwhy"
    assert turn.details["activity"]["last_action"] == "echo why; exit 3"


def test_what_the_set_up_left_is_no_change_and_outlasts_gc(repository, reserve):
    turn = reserve(worktree=True, setup="echo made > made.txt").prepare()
    collect_garbage()
    assert git("show", f"{turn.workspace.base}:made.txt") == "made\n"
    assert changes.current_change(turn.workspace).paths == []


# A worktree's later turns


def test_a_job_that_is_being_merged_or_has_been_takes_no_turn(repository, reserve):
    first = reserve(worktree=True, name="a").prepare().end()
    with locks.try_lock(first.job.id):
        assert refusal(reserve(of=first).prepare).code == "conversation_busy"
    follow_up = reserve(of=first)
    first.ledger.jobs.mark_merged(first.job.id)
    assert refusal(follow_up.prepare).detail == "a has been merged."


def test_a_follow_up_mends_the_git_directory_and_a_fix_round_touches_nothing(repository, reserve):
    first = reserve(worktree=True).prepare().end()
    git_dir = job_repository.folder_of(first.job.id)
    shutil.rmtree(git_dir)
    write("later.txt", "mine")
    reserve(**fix_round_of(first)).prepare().end()
    assert not git_dir.exists()
    reserve(of=first).prepare()
    assert git("status", "--porcelain", cwd=first.workspace.path) == ""
    assert not first.file("later.txt").exists()


def test_a_rebase_backs_the_work_up_and_moves_the_base_and_the_branch(repository, reserve):
    first = reserve(worktree=True, name="a").prepare().end()
    write(first.file("old.txt"), "work\n")
    publishing.publish(first.workspace, changes.current_change(first.workspace), "Work")
    write("old.txt", "mine\n")
    commit_all()
    write("notes.txt", "uncommitted")
    turn = reserve(of=first, rebase=True).prepare()
    collect_garbage()
    assert turn.said("note") == ["the worker has conflicts to settle in old.txt"]
    assert git("status", "--porcelain", cwd=turn.workspace.path) == " M old.txt\n"
    assert git("show", f"{turn.workspace.base}:notes.txt") == "uncommitted"
    assert git("rev-parse", "agy/a") == git("rev-parse", "main")
    kept = git("for-each-ref", "--format=%(refname)", "refs/agy-foreman").split()
    assert "work\n" in [git("show", f"{ref}:old.txt") for ref in kept]


@pytest.mark.parametrize(
    ("setup", "warnings"),
    [("touch made", []), ("touch made; false", ["the set-up `touch made; false` exited 1"])],
)
def test_a_rebase_runs_the_set_up_again_and_goes_on_if_that_fails(
    repository, reserve, setup, warnings
):
    first = reserve(worktree=True).prepare().end()
    turn = reserve(of=first, rebase=True, setup=setup).prepare()
    assert turn.file("made").exists()
    assert changes.current_change(turn.workspace).paths == []
    assert (turn.said("warning"), turn.said("note")) == (warnings, [])


# The job's checks


def test_a_jobs_clean_checkouts_are_deleted_when_its_work_is_interrupted(repository, reserve):
    turn = reserve(worktree=True).prepare()
    clean = state_folder_of(turn.job.id) / "clean"
    with pytest.raises(KeyboardInterrupt), turn.checks:
        clean.mkdir()
        raise KeyboardInterrupt
    assert not clean.exists()


def test_the_details_of_a_verdict_hold_its_evidence_and_no_empty_field():
    outcome = {"command": "true", "exit": 0}
    verdict = Verdict(None, [outcome], "landlock", ["network"], ["env:KEY"], "Take care")
    assert checking.details_of(Verdict(None)) == {}
    assert checking.details_of(verdict) == {
        "checks": [outcome],
        "confinement": "landlock",
        "left_open": ["network"],
        "check_allow": ["env:KEY"],
        "warning": "Take care",
    }
