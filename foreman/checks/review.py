"""Deciding whether a change is accepted. Only our own run of a check counts."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from foreman import paths
from foreman.checks import commands as checks
from foreman.checks.runner import Runner
from foreman.errors import ForemanError
from foreman.git import landing, patterns, rebasing, workspaces, worktrees
from foreman.git.command import Git, git_dir_of
from foreman.git.workspaces import Change
from foreman.ledger.records import CheckOutcome, InPlace, Oracle, Workspace, Worktree
from foreman.text import some_of

DEFAULT_SECONDS = 1800.0


class Demands(NamedTuple):
    """What a job's change must meet, as fixed at dispatch."""

    commands: Sequence[str] = ()
    protected: Sequence[str] = ()
    oracle: Oracle | None = None
    setup: str | None = None
    seconds: float = DEFAULT_SECONDS

    @classmethod
    def stored_in(cls, options: Mapping[str, Any]) -> "Demands":
        return cls(
            options.get("check", ()),
            options.get("protect", ()),
            Oracle(*options["oracle"]) if "oracle" in options else None,
            options.get("setup"),
            options.get("check_timeout", DEFAULT_SECONDS),
        )

    @property
    def has_checks(self) -> bool:
        return bool(self.commands or self.oracle)


class Review(NamedTuple):
    fault: ForemanError | None
    outcomes: Sequence[CheckOutcome] = ()


def protected_in(change: Change, workspace: Workspace, demands: Demands) -> list[str]:
    touched = dict.fromkeys([*change.paths, *change.committed, *change.ignored])
    return patterns.protected_among(touched, demands.protected, workspace.inside)


def object_to(change: Change, workspace: Workspace, demands: Demands) -> ForemanError | None:
    """Find what rejects a change before any check runs."""
    if protected := protected_in(change, workspace, demands):
        return ForemanError("protected_changed", f"The job changed {some_of(protected)}.")
    if demands.has_checks and not change.paths:
        return ForemanError("nothing_changed", "The job changed no file.")
    return None


def review(change: Change, workspace: Workspace, demands: Demands, runner: Runner) -> Review:
    """Judge a job's change: in a clean checkout if it has a worktree, and else in place."""
    if objection := object_to(change, workspace, demands):
        return Review(objection)
    marked = rebasing.unresolved(workspace) if isinstance(workspace, Worktree) else []
    if marked:
        tail = "\n".join(f"{path} still holds conflict markers" for path in marked)
        outcome = CheckOutcome(command="conflict check", exit=1, seconds=0, tail=tail)
        return Review(_failure([outcome]), [outcome])
    verdict = _run_on(change, workspace, demands, runner)
    failed = [outcome for outcome in verdict.outcomes if outcome["exit"] != 0]
    if any(checks.runs_one_of(outcome["command"], change.paths) for outcome in failed):
        return verdict._replace(fault=_failure(failed))  # if it can't start, the worker broke it
    return verdict


def _run_on(change: Change, workspace: Workspace, demands: Demands, runner: Runner) -> Review:
    compared = []
    if demands.oracle:
        from foreman.checks import oracles

        git = workspaces.scratch_git(workspace)
        compared = [oracles.compare(demands.oracle, git, workspace.base, change.tree, change.paths)]
    if isinstance(workspace, InPlace) or not demands.commands:
        cwd = os.path.join(workspace.repository, workspace.inside)
        return run_checks(demands.commands, cwd, runner, compared)
    origin, tree = workspaces.without_setup(workspace, change)
    commit = Git(workspace.repository).snapshot_commit(tree, "To check", origin)
    return check_commit(commit, change.snapshot.submodules, workspace, demands, runner, compared)


def check_commit(
    commit: str,
    submodules: Mapping[str, str],
    workspace: Worktree,
    demands: Demands,
    runner: Runner,
    earlier: Sequence[CheckOutcome] = (),
) -> Review:
    """Run the checks on a clean checkout of a commit."""
    checkout = CleanCheckout(workspace)
    if failed_setup := checkout.prepare(commit, submodules, demands.setup, runner):
        return Review(_failure([failed_setup]), [*earlier, failed_setup])
    return run_checks(demands.commands, checkout.cwd, runner, earlier)


def check_merged(workspace: Worktree, commit: str, demands: Demands, runner: Runner) -> Review:
    """Run the job's checks on what the user's branch is about to become."""
    if not demands.commands:
        return Review(None)
    submodules = workspaces.submodules_at(workspace.repository, commit)
    return check_commit(commit, submodules, workspace, demands, runner)


def run_checks(
    commands: Sequence[str], cwd: str, runner: Runner, earlier: Sequence[CheckOutcome] = ()
) -> Review:
    """Run all of them, even after one fails, so that a fix round hears of every failure."""
    outcomes = [*earlier, *(runner.run(command, cwd) for command in commands)]
    for outcome in outcomes:
        if checks.could_not_start(outcome, cwd):
            detail = f"The check `{outcome['command']}` can't start:\n{outcome['tail'].strip()}"
            return Review(ForemanError("check_unrunnable", detail), outcomes)
    failed = [outcome for outcome in outcomes if outcome["exit"] != 0]
    return Review(_failure(failed) if failed else None, outcomes)


def how_it_ended(outcome: CheckOutcome) -> str:
    if outcome["exit"] is None:
        return f"`{outcome['command']}` ran out of time"
    return f"`{outcome['command']}` exited {outcome['exit']}"


def _failure(failed: Sequence[CheckOutcome]) -> ForemanError:
    return ForemanError("check_failed", f"{'; '.join(map(how_it_ended, failed))}.")


def remove_workspace(workspace: Workspace) -> None:
    """Delete a job's clean checkout, worktree and branch."""
    if isinstance(workspace, Worktree):
        CleanCheckout(workspace).remove()
    landing.remove(workspace)


class CleanCheckout:
    """Where a worktree job's checks run. It holds the change, the included files and the set-up.

    It is kept between rounds, but only its tracked files are. The rest was built from an earlier
    change, and the worker's code has run beside it.
    """

    def __init__(self, workspace: Worktree) -> None:
        self._workspace = workspace
        self.path = str(paths.state_path("checkouts", f"{workspace.id}-check"))
        self.cwd = os.path.join(self.path, workspace.inside)
        self._receipt = workspaces.folder_of(workspace) / "prepared"  # the checkout is whole

    def prepare(
        self, commit: str, submodules: Mapping[str, str], setup: str | None, runner: Runner
    ) -> CheckOutcome | None:
        """Bring it to `commit`; gives the set-up's outcome if that failed."""
        workspace = self._workspace
        if submodules or not self._move_to(commit):
            self.remove()
            paths.state_folder("checkouts")
            with worktrees.one_at_a_time():
                worktrees.add(workspace.repository, self.path, commit, submodules)
        self._receipt.touch()
        worktrees.copy_files(workspace.repository, self.path, workspaces.included_in(workspace))
        os.makedirs(self.cwd, exist_ok=True)
        if setup and (outcome := runner.run(setup, self.cwd))["exit"] != 0:
            return outcome
        return None

    def _move_to(self, commit: str) -> bool:
        """Reuse the checkout. False if it must be made anew."""
        with suppress(OSError, ForemanError):
            self._receipt.unlink()
            git = Git(self.path, git_dir_of(self.path))
            git.run("reset", "--quiet", "--hard", commit)
            git.run("clean", "-ffdxq")
            return True
        return False

    def remove(self) -> None:
        self._receipt.unlink(missing_ok=True)
        if os.path.lexists(self.path):
            worktrees.remove(self._workspace.repository, self.path, self._workspace.submodules)
