"""A model and an effort become agy's arguments."""

import pytest
from support.helpers import FLASH, SONNET

import foreman
from foreman import tiers


@pytest.mark.parametrize(
    ("model", "effort", "flags"),
    [
        (SONNET, None, ["--model", SONNET]),
        ("claude-opus-5-5-high", "high", ["--model", "claude-opus-5-5-high"]),
        (FLASH, None, ["--model", FLASH]),
        ("gemini-3.8-flash", "low", ["--model", "gemini-3.8-flash-low"]),
        (SONNET, "high", None),
        (FLASH, "low", None),
        ("gemini-3.8-flash", None, None),
        ("--yolo", "low", None),
    ],
)
def test_a_model_and_effort_become_flags_or_are_refused(model, effort, flags):
    if flags is None:
        with pytest.raises(foreman.ForemanError) as refusal:
            tiers.parse_tier(model, effort)
        assert refusal.value.exit_status == 2
    else:
        assert (
            tiers.launch_argv("agy", tiers.parse_tier(model, effort), tiers.LaunchOptions(""))[1:]
            == flags
        )


@pytest.mark.parametrize(
    ("live", "fits"),
    [
        ("/x/agy --model a", True),
        ("python -IS /x/agy --model a", True),
        ("agy --model a -c", False),
        ("agy --model b", False),
        ("vim notes agy --model a", False),
        ("other --model a", False),
    ],
)
def test_only_the_launched_program_and_arguments_match(live, fits):
    assert tiers.argv_matches(live.split(), ["/bin/agy", "--model", "a"]) is fits
