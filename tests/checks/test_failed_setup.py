"""A set-up that fails before any change is made."""

from support.helpers import make_repository

import foreman
from foreman.checks.baseline import Baseline


def test_a_set_up_that_runs_out_of_time_sends_nothing(agy):
    make_repository()
    result = foreman.run("Fix add", worktree=True, setup="sleep 300", check_timeout=0.05)
    assert (result.code, agy.prompts) == ("setup_failed", [])
    assert "ran out of time" in result.message


def test_a_set_up_that_fails_on_the_base_is_reported_and_no_check_runs(open_job):
    make_repository()
    job = open_job("true", setup="exit 3")
    environment = job.checker.environment
    result = Baseline(environment, environment.base, "unused").run_all_now(job.runner)
    assert result.outcomes == []
    assert result.failed_setup["exit"] == 3
