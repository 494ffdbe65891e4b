"""Reading from agy's log whether the account has Auto mode."""

import json

from support.helpers import CAPTURES, needs_recordings

from foreman.antigravity_native.log import LogSummary


def facts_in(lines):
    facts = LogSummary()
    for line in lines:
        facts.feed(line.encode())
    return facts


@needs_recordings
def test_auto_is_undecided_until_the_log_shows_refreshed_experiments():
    lines = (CAPTURES / "november/2026-11-26-startup.log").read_text("utf-8").splitlines()
    refreshed = next(at for at, line in enumerate(lines) if "Experiments refreshed" in line)
    assert facts_in(lines[:refreshed]).auto == "undecided"
    assert facts_in(lines).auto == "granted"
    assert facts_in(lines).prompted_in_auto


@needs_recordings
def test_the_recorded_warning_about_the_account_decides_nothing():
    recorded = json.loads((CAPTURES / "november/1.5.16-print-modes.json").read_bytes())
    for launch in recorded["launches"]:
        expected = "granted" if launch["reached"] == "auto" else "undecided"
        assert facts_in(launch["log"]).auto == expected
