"""What makes a user's first real run informative: doctor, selftest and bug-report."""

import zipfile

import pytest
from helpers import FLASH, SONNET, cli, launches, write

import foreman
from foreman import files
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
def test_a_sound_agy_is_verified_in_four_turns(agy, scenario):
    agy.configure(catalog="pro", **scenario)
    ran = cli("selftest")
    skipped = ran.out.count(" skipped")
    assert (ran.status, len(agy.prompts), skipped) == (0, 4, int("sandbox" in scenario)), ran.out
    assert ran.out.count(" pass") == len(BREAKS) - skipped
    left = [*paths.state_dir().glob("worktrees/*"), *paths.state_dir().glob("repositories/*")]
    assert left == []
    assert ran.err.startswith("This spends") and "verified on this machine on" in cli("doctor").out


@pytest.mark.parametrize("assumption", selftest.ASSUMPTIONS)
def test_each_row_goes_red_when_its_assumption_is_broken(agy, impatient, assumption):
    agy.configure(fault=BREAKS[assumption])
    tried = selftest.selftest(foreman.Assignment(), Controls())
    assert assumption in [row.assumption for row in tried.rows if row.verdict == "FAIL"], tried
    assert tried.exit_status == 1 and verified.day_of((1, 5, 19)) is None


def test_tests_that_ran_only_outside_the_sandbox_do_not_count(agy):
    agy.configure(fault="broken_sandbox retries_outside")
    rows = selftest.selftest(foreman.Assignment(), Controls()).rows
    (row,) = [row for row in rows if row.assumption == "tests in the sandbox"]
    assert row.verdict == "FAIL" and "outside" in row.seen


def test_doctor_launches_once_and_types_nothing(agy):
    assert (cli("doctor").status, len(launches(agy)), agy.received) == (0, 1, b"")


@pytest.mark.parametrize("fault", ["fallback", "onboarding", "other_folder", "api_key", "draft"])
def test_doctor_is_red_whenever_run_would_be_refused(agy, fault):
    agy.configure(fault=fault)
    assert cli("doctor").status == cli("run", "x").status != 0


def test_after_a_renamed_label_doctor_names_capture(agy):
    foreman.capture(FLASH)
    profile = {"tiers": {"build": {"model": FLASH, "effort": "high"}}}
    write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE) | profile)
    agy.configure(catalog={FLASH: "Gemini Flash 3.8 (High)"})
    ran = cli("doctor")
    assert ran.status == 14 and f"capture --model {FLASH}" in ran.out


def test_after_a_new_glyph_doctor_names_the_setting(agy):
    write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE) | {"composer_glyph": "❯ "})
    assert '"composer_glyph": "> "' in cli("doctor").out


@pytest.mark.parametrize("command", ["run", "ask"])
def test_a_bug_report_holds_nothing_of_the_account_or_the_work(agy, command):
    agy.configure(reply="TOPSECRET reply https://example.com/x")
    cli(command, "TOPSECRET task [sim:command=deploy TOPSECRET]", "--model", SONNET)
    ran = cli("bug-report", "--out", "bug.zip")
    with zipfile.ZipFile("bug.zip") as bundle:
        held = {name: bundle.read(name).decode() for name in bundle.namelist()}
    assert all(name in ran.out for name in held) and "workspaceDirs" in held["log.txt"]
    assert SONNET in held["turn.json"] and "USER_INPUT" in held["transcript-shape.jsonl"]
    for private in ("TOPSECRET", "dev@example.com", "https://", str(agy.home)):
        assert private not in "".join(held.values())
    assert cli("bug-report", "--out", "bug.zip").status == 2
