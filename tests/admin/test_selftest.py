"""`selftest` checks each assumption that we make about agy."""

import pytest
from support.helpers import cli

import foreman
from foreman.admin import selftest, verified
from foreman.model.events import Controls
from foreman.system import paths

# Each assumption, and the simulator's fault that breaks it alone.
BREAKS = {
    "folder": "other_folder quiet_log",
    "listing": "asks_for_listing",
    "edit": "drops_edits",
    "brief": "asks_for_outside_reads",
    "report": "no_report",
    "model": "transcript_model",
    "transcript": "altered_request",
    "follow-up": "forgets",
    "denied write": "ignores_deny",
    "denied shell write": "shell_ignores_deny",
    "tests in the sandbox": "broken_sandbox",
    "closed checkout": "ignores_deny",
    "git in a worktree": "no_git_mount",
    "ask": "print_fails",
}


@pytest.mark.parametrize("scenario", [{}, {"auto": False}, {"sandbox": False}], ids=str)
def test_a_working_agy_is_verified_in_four_turns(agy, scenario):
    agy.configure(catalog="pro", **scenario)
    ran = cli("selftest")
    skipped = ran.out.count(" skipped")
    assert (ran.status, len(agy.prompts), skipped) == (0, 4, int("sandbox" in scenario)), ran.out
    assert ran.out.count(" pass") == len(BREAKS) - skipped
    left = [*paths.state_dir().glob("worktrees/*"), *paths.state_dir().glob("repositories/*")]
    assert left == []
    assert ran.err.startswith("This spends")
    assert "verified on this machine on" in cli("doctor").out


@pytest.mark.parametrize("assumption", selftest.ASSUMPTIONS)
def test_each_row_fails_when_its_assumption_is_broken(agy, impatient, assumption):
    agy.configure(fault=BREAKS[assumption])
    tried = selftest.selftest(foreman.Assignment(), Controls())
    assert assumption in [row.assumption for row in tried.rows if row.verdict == "FAIL"], tried
    assert tried.exit_status == 1
    assert verified.verified_on((1, 5, 19)) is None


def test_tests_that_ran_only_outside_the_sandbox_do_not_count(agy):
    agy.configure(fault="broken_sandbox retries_outside")
    rows = selftest.selftest(foreman.Assignment(), Controls()).rows
    (row,) = [row for row in rows if row.assumption == "tests in the sandbox"]
    assert row.verdict == "FAIL"
    assert "outside" in row.seen
