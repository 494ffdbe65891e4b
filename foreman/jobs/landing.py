"""Reviewing a job's change, and landing or dropping it. No model takes part."""

import os
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from foreman import files
from foreman.checks import checker, review
from foreman.checks.runner import Runner
from foreman.errors import ForemanError, usage_error
from foreman.git import changes, job_branch, landing
from foreman.git.command import Git
from foreman.jobs import batch_status, checking, commit_messages, follow, projects
from foreman.ledger.store import Ledger
from foreman.model import values
from foreman.model.check_spec import CheckSpec
from foreman.model.details import Details, Fate
from foreman.model.events import Controls, Listener
from foreman.model.job import Job
from foreman.model.result import Result, status_of
from foreman.model.turn import TurnRecord
from foreman.model.workspace import Workspace, Worktree
from foreman.system import paths
from foreman.system.text import some_of
from foreman.system.waiting import CancelToken
from foreman.turns import leases


def diff_command(name: str, *, stat: bool = False) -> tuple[Git, list[str]]:
    """Give the git command that shows all of a job's change."""
    with Ledger() as ledger:
        job = ledger.find_job(name)
    if not (workspace := job.workspace):
        raise usage_error(f"{job.name} has changed no file of a git repository.")
    _require_repository(workspace)
    if job.worktree and job.fate:
        tree = landing.backup_ref(job.worktree)
    elif job.worktree or follow.status(name).status == "running":
        tree = changes.current_change(workspace).tree
    else:  # in the user's own folder, what came after its last turn is not its change
        tree = workspace.latest or workspace.base
    form = ["--stat"] if stat else ["--submodule=diff"]
    return Git(workspace.repository), ["diff", "--no-ext-diff", *form, workspace.base, tree, "--"]


def diff(name: str, *, stat: bool = False) -> str:
    """Give all of a job's change as a patch, new files included.

    Args:
        name: The job's name, or the id of one of its turns.
        stat: Give a line for each file instead.
    """
    git, (verb, *arguments) = diff_command(name, stat=stat)
    patch = git.run(verb, "--no-color", *arguments)
    return f"{patch}\n" if patch else ""


def merge(
    *names: str,
    force: bool = False,
    progress: Listener | None = None,
    cancel: CancelToken | None = None,
) -> list[Result]:
    """Land jobs on the current branch of their repository, in order; gives a result for each.

    A job lands only if its checks pass on the merged result. One that can't is `refused`, with the
    code `merge_refused`, and changes nothing; the others go on.

    Args:
        names: Jobs' names or ids. A batch's name stands for its accepted jobs.
        force: Also take a job that is not `delivered`. Its checks must still pass.
        progress: Called with each Event.
        cancel: Stops the checks.
    """
    controls, force = Controls(progress, cancel), values.switch("force", force)
    with Ledger() as ledger:
        follow.settle_orphans(ledger)
        jobs = [job for name in names for job in _jobs_called(name, ledger)]
        return [_Merge(job, ledger, controls).attempt(force) for job in jobs]


def discard(*names: str) -> list[Result]:
    """Remove jobs' worktrees, keeping their work under the ref in `details["backup"]`.

    Args:
        names: Jobs' names or ids.
    """
    with Ledger() as ledger:
        follow.settle_orphans(ledger)
        jobs = [ledger.find_job(name) for name in names]
        for job in jobs:
            _worktree_of(job)
        return [_discard(job, ledger) for job in jobs]


def _jobs_called(name: str, ledger: Ledger) -> list[Job]:
    if not (batch := batch_status.find(ledger, name)):
        return [ledger.find_job(name)]
    lines = [job for job in ledger.jobs.of_batch(batch.id) if not job.fate]
    accepted = [job for job in lines if ledger.standing(job).state == "delivered"]
    ordered = [(len(job.worktree.after), job) for job in accepted if job.worktree]
    return [job for _, job in sorted(ordered, key=lambda pair: pair[0])]


def _require_repository(workspace: Workspace) -> None:
    if not os.path.isdir(workspace.repository):
        detail = f"{workspace.repository} is gone."
        if isinstance(workspace, Worktree):
            detail += f" The job's files are in {workspace.path}."
        raise usage_error(detail, "If it moved, move it back.")


def _worktree_of(job: Job) -> Worktree:
    if not job.worktree:
        detail = f"{job.name} has no worktree: whatever it changed is in {job.folder} already."
        raise usage_error(detail, "Use git there.")
    _require_repository(job.worktree)
    return job.worktree


@contextmanager
def _held(job: Job, ledger: Ledger, code: str) -> Iterator[Job]:
    """Keep follow-ups and other merges away from a job; gives it as it is now."""
    if not (lock := leases.lock_named("jobs", job.id)):
        raise ForemanError(code, f"Another command is landing {job.name}.", "Wait for it.")
    with lock:
        inside = job.worktree.path if job.worktree else None
        for turn in ledger.turns.unsettled():
            if turn.job == job.id or (inside and Path(turn.cwd).is_relative_to(inside)):
                advice = f"Wait for it, or run `agy-foreman cancel {turn.id}`."
                raise ForemanError(code, f"Turn {turn.id} is still at work in {job.name}.", advice)
        yield ledger.jobs.get(job.id) or job


def _result(job: Job, ledger: Ledger, message: str, details: Details) -> Result:
    result = Result.of(ledger.standing_now(job))
    return replace(result, code=None, message=message, details={**result.details, **details})


def _put_away(job: Job, workspace: Worktree, fate: Fate, ledger: Ledger) -> None:
    """Record the fate, and only then delete: a half-deleted worktree must never be read as work."""
    with ledger.durably():
        ledger.jobs.change(job.id, fate=fate, updated=time.time())
    checker.remove_workspace(workspace)


def _discard(job: Job, ledger: Ledger) -> Result:
    with _held(job, ledger, "conversation_busy") as job:
        workspace = _worktree_of(job)
        if not job.fate and Path(workspace.path).exists():
            change = changes.current_change(workspace)
            if apart := landing.beyond_git(workspace, change):
                detail = f"No ref can keep {some_of(apart)}, which is a repository of its own."
                raise usage_error(detail, f"Move it out of {workspace.path}, or delete it.")
            landing.back_up(workspace, change)
        elif not job.fate:
            landing.back_up_branch(workspace)
        _put_away(job, workspace, job.fate or "discarded", ledger)
    ref = landing.backup_ref(workspace)
    name = job_branch.free_name(workspace.repository, job.name, workspace.id)
    command = shlex.join(["git", "-C", workspace.repository, "branch", name, ref])
    message = f"{job.name} is {job.fate or 'discarded'}. To get its work back: {command}"
    return _result(job, ledger, message, Details(backup=ref))


def _spec_for_merge(record: TurnRecord, workspace: Worktree) -> CheckSpec:
    """What the project has opened to its checks since the job ran counts too."""
    spec = record.check_spec
    if record.options.project is False:
        return spec
    return spec.allowing(projects.defaults_for(workspace.repository).check_allow)


class _Merge:
    def __init__(self, job: Job, ledger: Ledger, controls: Controls) -> None:
        self._job = job
        self._ledger = ledger
        self._controls = controls
        self._details = Details()

    def attempt(self, force: bool) -> Result:
        job = self._job
        try:
            with _held(job, self._ledger, "merge_refused") as self._job:
                return _result(job, self._ledger, self._land(force), self._details)
        except ForemanError as error:
            refused = _result(job, self._ledger, "", self._details)
            message = str(error)
            if isinstance(error, landing.NeedsRebase):
                command = shlex.join(["agy-foreman", "run", "--resume", job.name, "--rebase"])
                refused.details["resume"] = command
                message += f"\nTo have the worker fix it: {command}"
            code = "cancelled" if error.code == "cancelled" else "merge_refused"
            return replace(refused, status="refused", code=code, message=f"{job.name}: {message}")

    def _land(self, force: bool) -> str:
        job, workspace = self._job, _worktree_of(self._job)
        if job.fate == "discarded":
            raise usage_error("It has been discarded.")
        place = "already"
        if not job.fate and not landing.has_landed(workspace):
            record = self._ledger.standing(job)
            self._refuse_unready(record, workspace, force)
            with files.Lock(Path(workspace.repository), wait=True):  # one merge at a time
                tip = landing.tip_of(workspace)
                workspace = self._move_branch(tip, workspace, record, force)
            place = f"into {tip.branch}"
            if paths.checkout_of(os.getcwd()) != workspace.repository:
                place += f" in {workspace.repository}"
        _put_away(job, workspace, "merged", self._ledger)
        if not workspace.landing:
            return f"{job.name} is merged: it changed nothing that the branch lacks."
        self._details["commit"] = workspace.landing
        return f"{job.name} is merged {place}, as {workspace.landing[:10]}."

    def _refuse_unready(self, record: TurnRecord, workspace: Worktree, force: bool) -> None:
        if record.state != "delivered" and not force:
            raise usage_error(
                f"It is {status_of(record)}, not delivered.", "Follow up, or add --force."
            )
        for earlier in filter(None, map(self._ledger.jobs.get, workspace.after)):
            unmerged = earlier.worktree and earlier.fate != "merged"
            if unmerged and not force:
                raise usage_error(f"It was built on {earlier.name}.", "Merge that first.")

    def _move_branch(
        self, tip: landing.Tip, workspace: Worktree, record: TurnRecord, force: bool
    ) -> Worktree:
        spec = _spec_for_merge(record, workspace)
        change = changes.current_change(workspace)
        # The files may have been edited since the job was accepted.
        objection = review.precheck(change, workspace, CheckSpec(protected=spec.protected))
        if objection and not force:
            raise usage_error(objection.detail, "Undo that, or add --force.")
        if not (change.paths or spec.setup):
            landing.refuse_ignored_work(workspace)
        commit = landing.commit_on(tip, workspace, change, self._commit_message(record))
        if commit:
            if spec.commands:
                self._check(commit, workspace, change.paths, record, spec)
            if changes.current_change(workspace).tree != change.tree:
                raise usage_error("Its files changed during the checks.", "Merge again.")
        landing.back_up(workspace, change)
        workspace = workspace._replace(landing=commit)
        with self._ledger.durably():
            self._ledger.jobs.change(self._job.id, workspace=workspace)
        if commit:
            landing.fast_forward(tip, workspace, commit)
        return workspace

    def _check(
        self,
        commit: str,
        workspace: Worktree,
        changed: Sequence[str],
        record: TurnRecord,
        spec: CheckSpec,
    ) -> None:
        is_users_code = checking.is_users_code(workspace, self._ledger)
        with checker.Checker(checker.environment_of(workspace, spec, is_users_code)) as checks:
            verdict = checks.check_merged(commit, changed, self._runner(record, spec))
        self._details.update(checking.details_of(verdict))
        if not verdict.fault:
            return
        detail = f"On the merged result, {verdict.fault.detail}"
        if verdict.fault.code != "check_failed":  # no worker can fix that
            raise usage_error(detail, verdict.fault.next_step)
        if borrowed := landing.borrowed_files(workspace):
            detail += f" It lacks your uncommitted {some_of(borrowed)}."
            detail += " If the checks need that, commit it and merge again."
        raise landing.NeedsRebase("merge_refused", detail, "")

    def _runner(self, record: TurnRecord, spec: CheckSpec) -> Runner:
        from foreman.system.processes import Tree

        cancel, mark = self._controls.cancel, f"{self._job.id}-merge"
        Tree(mark).end()  # of a merge that was killed

        def announce(command: str) -> None:
            self._controls.emit(record.id, "checking", f"{self._job.name}: {command}")

        return Runner.stopped_by(cancel, mark, spec.seconds, announce)

    def _commit_message(self, latest: TurnRecord) -> str:
        report = ""
        with suppress(OSError):
            report = files.read_leniently(Path(latest.report or ""))
        task = commit_messages.first_task(self._job, self._ledger)
        return commit_messages.commit_message(task, report, self._job.name, latest.selection)
