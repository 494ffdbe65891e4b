"""Reading and validating config files."""

import json

import pytest
from support.capacity import EXAMPLE, HOST, OTHER, configure
from support.helpers import FLASH, SONNET, cli, needs_recordings, write

import foreman
from foreman import config, files


def faults_of(path):
    try:
        config.load(path)
    except foreman.ForemanError as error:
        return [line.split(":")[0].strip() for line in error.detail.split("\n")[1:]]
    return []


@needs_recordings
@pytest.mark.parametrize(
    ("name", "faults"),
    [
        ("antigravity.example.json", []),
        ("antigravity.example.glyph-first.json", []),
        ("config.example.schema7.json", []),
        ("antigravity.example.no-glyph.json", ["$.composer_glyph"]),
        ("config.example.schema5.json", ["$.schema_version"]),
        (
            "SYNTHETIC.antigravity-0.16.json",
            [
                "$.composer_glyph",
                "$.tiers.consultation.effort",
                "$.tiers.fix.effort",
                "$.tiers.review",
                "$.tiers.hostile_verify",
            ],
        ),
    ],
)
def test_each_recorded_config_has_just_its_expected_errors(name, faults):
    assert faults_of(HOST / name) == faults


@needs_recordings
def test_our_example_config_matches_the_hosts():
    theirs = files.read_object(HOST / "antigravity.example.json")
    assert all(EXAMPLE.get(key, []) == value for key, value in theirs.items() if key != "tiers")
    assert {name: row["model"] for name, row in theirs["tiers"].items()} == {
        name: row["model"] for name, row in EXAMPLE["tiers"].items()
    }


def test_all_config_errors_are_reported_at_once_before_anything_runs(agy):
    broken = EXAMPLE | {
        "launch_args": ["-c"],
        "tiers": {"build": {"model": FLASH, "multiplier": 0}},
    }
    path = configure(OTHER, broken, judge={"worker_kind": "antigravity"}, foreman={"kind": "agy"})
    at = "$.worker_kinds[1]"
    assert faults_of(path) == [
        f"{at}.launch_args",
        f"{at}.tiers.build.effort",
        "$.foreman.kind",
        "$.judge.worker_kind",
        f"{at}.tiers.build.multiplier",
    ]
    assert [cli(*command).status for command in (["measure"], ["run", "x", "--model", SONNET])] == [
        2,
        2,
    ]
    assert agy.starts == []
    assert foreman.status() == []


def test_a_config_may_have_a_bom_and_crlf_and_a_syntax_error_is_located(agy):
    text = json.dumps({"worker_kinds": [EXAMPLE], "schema_version": 9}, indent=1, sort_keys=True)
    assert faults_of(write("c.json", "\ufeff" + text.replace("\n", "\r\n"))) == []
    ran = cli("measure", "--config", write("c.json", text.replace("{\n", "{\n // note\n", 1)))
    assert "line 2, column 2" in ran.err
