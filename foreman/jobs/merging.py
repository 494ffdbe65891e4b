"""Landing a job's change on the user's branch. No model takes part."""

import os
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

from foreman import files
from foreman.checks import checker, review
from foreman.checks.runner import Runner
from foreman.errors import ForemanError, as_error, usage_error
from foreman.git import backups, changes, fast_forward, hooks, landing
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.git.fast_forward import Tip
from foreman.jobs import checking, commit_messages, locks, projects, removal, users_code, worktrees
from foreman.jobs.orphans import settle_orphans
from foreman.ledger.store import Ledger
from foreman.model import values
from foreman.model.batch import BatchRecord
from foreman.model.check_spec import CheckSpec
from foreman.model.details import Details
from foreman.model.events import Controls, Listener
from foreman.model.job import Job
from foreman.model.result import MergeResult, result_of
from foreman.model.turn import TurnRecord
from foreman.model.workspace import Worktree
from foreman.system import paths
from foreman.system.processes import ProcessTree
from foreman.system.text import some_of
from foreman.system.waiting import CancelToken


def merge(
    *names: str,
    force: bool = False,
    progress: Listener | None = None,
    cancel: CancelToken | None = None,
) -> list[MergeResult]:
    """Land jobs on the current branch of their repository, in order, with a result for each.

    A job lands only if its checks pass on the merged result. One that can't is `refused`, with the
    code `merge_refused`, and changes nothing; the others go on.

    Args:
        names: Jobs' names or ids. A batch's name stands for its accepted jobs. A name must be
            one of the current repository.
        force: Also take a job that is not `delivered`. Its checks must still pass.
        progress: Called with each Event.
        cancel: Stops the checks.
    """
    controls = Controls(progress, cancel)
    force = values.switch("force", force)
    with Ledger() as ledger:
        settle_orphans(ledger)
        jobs = []
        for name in names:
            work = ledger.find_own(name)
            if isinstance(work, BatchRecord):
                jobs += _accepted_jobs(work, ledger)
            else:
                jobs.append(work)
        return [_Merge(job, force, ledger, controls).attempt() for job in jobs]


def _accepted_jobs(batch: BatchRecord, ledger: Ledger) -> list[Job]:
    """List a batch's jobs that are ready to merge, each after those that it was built on."""
    accepted = []
    for job in ledger.jobs.of_batch(batch.id):
        if job.open_worktree and ledger.current(job).status == "delivered":
            accepted.append(job)
    return sorted(accepted, key=_dependency_count)


def _dependency_count(job: Job) -> int:
    assert job.worktree
    return len(job.worktree.after)


def _current_checkout() -> str | None:
    try:
        return paths.checkout_of(os.getcwd())
    except FileNotFoundError:
        return None


class _Merge:
    """One attempt to merge one job."""

    def __init__(self, job: Job, force: bool, ledger: Ledger, controls: Controls) -> None:
        self._job = job
        self._force = force
        self._ledger = ledger
        self._controls = controls
        self._details = Details()
        self._skipped_hooks = ""  # a sentence for the message, if any were
        self._here = _current_checkout()

    def attempt(self) -> MergeResult:
        try:
            with locks.exclusive(self._job, self._ledger, busy_code="merge_refused") as job:
                self._job = worktrees.repair(job, self._ledger)
                message = self._land()
        except (ForemanError, OSError) as error:
            return self._refusal(as_error(error))
        return replace(self._result(), code=None, message=message)

    def _result(self) -> MergeResult:
        current = self._ledger.current(self._ledger.reload(self._job))
        return MergeResult.about(result_of(current)).with_details(**self._details)

    def _refusal(self, error: ForemanError) -> MergeResult:
        message = f"{self._job.name}: {error}"
        if isinstance(error, landing.NeedsRebase):
            reference = self._ledger.reference_to(self._job)
            command = shlex.join(["agy-foreman", "run", "--resume", reference, "--rebase"])
            self._details["resume"] = command
            message += f"\nTo have the worker fix it: {command}"
        code = "cancelled" if error.code == "cancelled" else "merge_refused"
        return replace(self._result(), status="refused", code=code, message=message)

    def _land(self) -> str:
        """Merge the job, unless an earlier attempt has, and clean up. Returns the message."""
        job = self._job
        worktree = worktrees.require_worktree(job)
        if job.state == "discarded":
            raise usage_error("It has been discarded.")
        removal.refuse_while_it_has_guests(worktree, self._ledger)
        place = "already"
        if job.state != "merged":
            with files.Lock(Path(worktree.repository), wait=True):  # one merge at a time
                fast_forward.repair(worktree.repository)
                change = changes.current_change(worktree)
                if landing.has_landed(worktree, change):
                    backups.back_up(worktree, change)
                else:
                    self._refuse_unready(worktree, change)
                    tip = landing.tip_of(worktree)
                    worktree = self._move_branch(tip, worktree, change)
                    place = self._describe_place(tip, worktree)
        self._ledger.jobs.mark_merged(job.id)
        removed = removal.remove(worktree)
        self._details.update(removed.details(worktree))

        if worktree.landing:
            self._details["commit"] = worktree.landing
            message = f"{job.name} is merged {place}, as {landing.short_commit(worktree)}."
        else:
            message = f"{job.name} is merged: it changed nothing that the branch lacks."
        return message + self._skipped_hooks + removed.describe(worktree)

    def _describe_place(self, tip: Tip, worktree: Worktree) -> str:
        if self._here == worktree.repository:
            return f"into {tip.branch}"
        return f"into {tip.branch} in {worktree.repository}"

    def _refuse_unready(self, worktree: Worktree, change: Change) -> None:
        if self._force:
            return
        status = self._ledger.current(self._job).status
        if status != "delivered":
            _refuse_what_force_cannot_override(worktree, change)
            raise usage_error(f"It is {status}, not delivered.", "Follow up, or add --force.")
        for id in worktree.after:
            earlier = self._ledger.jobs.get(id)
            if earlier and earlier.worktree and earlier.state != "merged":
                raise usage_error(f"It was built on {earlier.name}.", "Merge that first.")

    def _move_branch(self, tip: Tip, worktree: Worktree, change: Change) -> Worktree:
        turn = self._ledger.latest_turn(self._job)
        assert turn  # a turn made the worktree
        spec = _spec_for_merge(turn, worktree)
        self._refuse_change(change, worktree, spec)
        commit = landing.commit_on(tip, worktree, change, self._commit_message(turn))
        if commit and spec.commands:
            self._check(commit, change, worktree, spec, turn)
            if changes.current_change(worktree).tree != change.tree:
                raise usage_error("Its files changed during the checks.", "Merge again.")
        backups.back_up(worktree, change)

        # The intent is on disk before the branch moves, so a second attempt can tell that it did.
        worktree = landing.with_intent(tip, worktree, change, commit)
        worktrees.saver_for(self._job.id, self._ledger)(worktree)
        if commit:
            run_hooks = self._may_run_hooks(tip, worktree, commit)
            landing.move_branch(tip, worktree, commit, run_hooks=run_hooks)
        return worktree

    def _may_run_hooks(self, tip: Tip, worktree: Worktree, commit: str) -> bool:
        """Let the user's git hooks run, unless they would run what a worker wrote."""
        repository = worktree.repository
        changed = Git(repository).changed_paths(tip.commit, commit)
        changed_in_place = partial(users_code.changed_in_place, repository, self._ledger)
        suspect = hooks.written_by_workers(repository, changed, changed_in_place)
        if suspect:
            self._skipped_hooks = (
                f" No git hook ran, since a job wrote {some_of(suspect)}."
                " Once you have read that, `git hook run post-merge -- 0` runs yours."
            )
        return not suspect

    def _refuse_change(self, change: Change, worktree: Worktree, spec: CheckSpec) -> None:
        """Look at the files again, since they may have been edited after the job was accepted."""
        objection = review.precheck(change, worktree, CheckSpec(protected=spec.protected))
        if objection and not self._force:
            _refuse_what_force_cannot_override(worktree, change)
            raise usage_error(objection.detail, "Undo that, or add --force.")
        landing.refuse_ignored_work(worktree, change)

    def _check(
        self, commit: str, change: Change, worktree: Worktree, spec: CheckSpec, turn: TurnRecord
    ) -> None:
        is_users_code = users_code.is_users_code(worktree, self._ledger)
        environment = checker.environment_of(worktree, spec, is_users_code)
        with checker.Checker(environment) as checks:
            verdict = checks.check_merged(commit, change.paths, self._runner(turn, spec))
        self._details.update(checking.details_of(verdict))
        if not verdict.fault:
            return
        detail = f"On the merged result, {verdict.fault.detail}"
        if verdict.fault.code != "check_failed":  # no worker can fix that
            raise usage_error(detail, verdict.fault.next_step)
        borrowed = landing.uncommitted_base_files(worktree)
        if borrowed:
            detail += f" It lacks your uncommitted {some_of(borrowed)}."
            detail += " If the checks need that, commit it and merge again."
        raise landing.NeedsRebase("merge_refused", detail, "")

    def _runner(self, turn: TurnRecord, spec: CheckSpec) -> Runner:
        mark = f"{self._job.id}-merge"
        ProcessTree(mark).end()  # the checks of a merge that was killed

        def announce(command: str) -> None:
            self._controls.emit(turn.id, "checking", f"{self._job.name}: {command}")

        return Runner.stopped_by(self._controls.cancel, mark, spec.seconds, announce)

    def _commit_message(self, turn: TurnRecord) -> str:
        task = commit_messages.first_task(self._job, self._ledger)
        return commit_messages.commit_message(
            task, body=_report_text(turn), job=self._job.name, model=turn.selection
        )


def _refuse_what_force_cannot_override(worktree: Worktree, change: Change) -> None:
    """Call this before advising `--force`, so that the user gets these reasons first."""
    landing.refuse_ignored_work(worktree, change)
    landing.refuse_unmergeable(worktree, change)


def _spec_for_merge(turn: TurnRecord, worktree: Worktree) -> CheckSpec:
    """What the project has opened to its checks since the job ran counts too."""
    if turn.options.project is False:
        return turn.check_spec
    return turn.check_spec.allowing(projects.defaults_for(worktree.repository).check_allow)


def _report_text(turn: TurnRecord) -> str:
    try:
        return files.read_leniently(Path(turn.report or ""))
    except OSError:
        return ""
