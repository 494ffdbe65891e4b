"""Jobs with real folders and real checks, but with no agy and no ledger."""

import os
from contextlib import ExitStack

import pytest

from foreman.checks import baseline, checker
from foreman.checks.confinement.policy import Unconfined
from foreman.checks.runner import Runner
from foreman.git import bases, changes, job_branch, job_setup, starting_points
from foreman.model.check_spec import CheckSpec
from foreman.model.workspace import InPlace, Worktree
from foreman.system import paths
from foreman.system.waiting import CancelToken


class Lenient(Unconfined):
    """Counts as confinement, so that a command gets its private home, but stops nothing."""

    name = "landlock"


class CheckedJob:
    """A workspace, and the checker of its current turn. Its commands run unconfined by default."""

    def __init__(self, workspace, spec, mechanism, cleanup):
        self.workspace = workspace
        self.state = checker.state_folder_of(workspace.id)
        self._spec = spec
        self._mechanism = mechanism
        self._cleanup = cleanup
        self._cancel = CancelToken()
        self.runner = Runner.stopped_by(self._cancel, f"checks-{os.getpid()}", spec.seconds)
        self.next_turn()

    def next_turn(self):
        environment = checker.environment_of(self.workspace, self._spec, is_users_code=True)
        if self._mechanism:
            environment.mechanism = self._mechanism
        self.checker = self._cleanup.enter_context(checker.Checker(environment))

    def start_baseline(self):
        self.checker.start_baseline(f"baseline-{os.getpid()}")

    def prepare(self):
        if isinstance(self.workspace, Worktree):
            self.checker.prepare_worktree(self.workspace, self.runner)
        else:
            self.checker.prepare_in_place(self.runner)

    def refusal(self):
        return self.checker.before_turn(self.runner).fault

    def access(self):
        return self.checker.worker_access(self.workspace.top)

    def judge(self):
        change = changes.current_change(self.workspace)
        return self.checker.review(self.runner).judge_change(change, self.workspace)


def _new_worktree():
    path = str(paths.state_folder("worktrees") / "job")
    planned = Worktree("job", os.getcwd(), path, branch="agy/job")
    worktree, _ = starting_points.choose_base(planned, "HEAD", earlier=[], installed=[])
    job_branch.move(worktree, None, bases.start_of(worktree).commit)
    job_setup.create(worktree)
    return worktree


@pytest.fixture
def lenient():
    return Lenient()


@pytest.fixture
def open_job(agy, monkeypatch):
    """Opens a job in the current repository. Other keywords are fields of its `CheckSpec`."""
    monkeypatch.setattr(baseline, "HOLD_SECONDS", 60)
    monkeypatch.setattr(baseline, "_PREPARING_SECONDS", 60)
    with ExitStack() as cleanup:

        def open_job(*commands, in_place=False, mechanism=None, **fields):
            if not mechanism:
                fields["allow"] = ["all"]
            if in_place:
                workspace = starting_points.begin_in_place(InPlace("job", os.getcwd()))
            else:
                workspace = _new_worktree()
            return CheckedJob(workspace, CheckSpec(commands, **fields), mechanism, cleanup)

        yield open_job
