"""For `doctor`: whether a project's saved checks can judge a job."""

from collections.abc import Sequence

from foreman.checks import checker, environment, verdict
from foreman.checks.baseline import Baseline
from foreman.checks.runner import Runner
from foreman.errors import ForemanError
from foreman.git import starting_points, workspaces
from foreman.jobs.checking import is_users_code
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
    """Run them as a job's baseline, which the next job then reuses. Raises what would refuse it."""
    id = new_id()
    workspace = Worktree(id, top, path=str(paths.state_path("worktrees", id)), inside=inside)
    runner = Runner.stopped_by(cancel, id, spec.seconds)
    try:
        installed = environment.installed_folders(top)
        workspace, _ = starting_points.choose_base(workspace, None, [], installed)
        workspaces.note_included(workspace, installed)
        with Ledger() as ledger:
            is_users = is_users_code(workspace, ledger)
        paths.state_folder("checkouts", id)
        jobs_view = checker.environment_of(workspace, spec, is_users)
        assert jobs_view.base
        baseline = Baseline(jobs_view, jobs_view.base, id)
        result = baseline.whole_result(runner)
    finally:
        trees.remove(checker.state_of(id))
        trees.remove(workspaces.folder_of(workspace))
    if result.failed_setup:
        raise ForemanError("setup_failed", f"The set-up {verdict.with_output(result.failed_setup)}")
    refusal = verdict.before_turn(result).fault
    if refusal:
        raise refusal
    return result.outcomes
