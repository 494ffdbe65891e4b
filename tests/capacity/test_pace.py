"""How fast the quota is being used, and when it will run out."""

from support.capacity import usage
from support.helpers import cli

import foreman
from foreman.capacity import pace


def test_pace_compares_use_with_the_clock():
    assert pace.pace_of("g/x-5h", 50, 4 * 3600, 0) == (30, 3600)
    assert pace.pace_of("g/x-5h", 90, 3600, 0) == (-70, None)
    assert pace.pace_of("g/other", 50, 3600, 0) is None


def test_measure_says_when_it_would_run_out(agy):
    agy.configure(usage=usage((0.5, 4)))
    assert "30 points ahead of the clock; at this pace it runs out" in cli("measure").out


def test_readings_before_and_after_jobs_yield_an_estimate_and_a_chart(agy):
    agy.configure(quota_turns=20)
    for _ in range(3):
        foreman.measure()
        foreman.run("x")
    assert "about 5% (an estimate from 3 jobs)" in cli("measure").out
    assert "▲" in cli("measure", "--history").out
    readings = cli("measure", "--history", "--json").json["readings"]
    assert [one["remaining_pct"] for one in readings if "gemini-5h" in one["window"]] == [
        100,
        95,
        90,
        85,
    ]
