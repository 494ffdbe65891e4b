"""For `doctor`: whether a project's saved checks can judge a job."""

from collections.abc import Sequence

from foreman.checks import checker, environment, verdict
from foreman.checks.baseline import Baseline
from foreman.checks.runner import Runner
from foreman.errors import ForemanError
from foreman.git import starting_points, workspaces
from foreman.jobs.users_code import is_users_code
from foreman.ledger.store import Ledger
from foreman.model.assignment import new_id
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome
from foreman.model.workspace import Worktree
from foreman.system import paths, trees
from foreman.system.waiting import CancelToken


def run_saved_checks(
    top: str, inside: str, spec: CheckSpec, cancel: CancelToken
) -> Sequence[CheckOutcome]:
    """Run the checks as a job's baseline, which the next job then reuses.

    Args:
        top: The top of the user's checkout.
        inside: The folder that the checks run in, relative to `top`.
        spec: The project's saved checks and set-up.
        cancel: Stops the checks.

    Raises:
        ForemanError: The error with which a job would be refused.
    """
    id = new_id()
    worktree_path = paths.state_path("worktrees", id)
    workspace = Worktree(id, top, path=str(worktree_path), inside=inside)
    runner = Runner.stopped_by(cancel, id, spec.seconds)
    try:
        installed = environment.installed_folders(top)
        workspace, _ = starting_points.choose_base(workspace, None, [], installed)
        workspaces.record_included(workspace, installed)
        with Ledger() as ledger:
            users_code = is_users_code(workspace, ledger)
        paths.state_folder("checkouts", id)
        job_environment = checker.environment_of(workspace, spec, users_code)
        assert job_environment.base
        baseline = Baseline(job_environment, job_environment.base, id)
        result = baseline.run_all_now(runner)
    finally:
        trees.remove(checker.state_folder_of(id))
        trees.remove(workspaces.folder_of(workspace))
    if result.failed_setup:
        raise ForemanError(
            "setup_failed", f"The set-up {verdict.describe_with_output(result.failed_setup)}"
        )
    refusal = verdict.before_turn(result).fault
    if refusal:
        raise refusal
    return result.outcomes
