"""`measure` reads the quota and writes a snapshot."""

import json

import pytest
from support.capacity import EXAMPLE, HOST, OTHER, configure, snapshot_file
from support.helpers import CAPTURES, cli, needs_recordings, write

import foreman
from foreman import files
from foreman.system import paths


def lookups(agy):
    return sum("/usage" in one["argv"] for one in agy.starts)


@needs_recordings
@pytest.mark.parametrize(
    ("name", "headroom", "limiting", "windows"),
    [
        ("1.2.11-weekly-exhausted-5h-disabled", 0, "Claude and GPT models/3p-weekly", 3),
        ("2026-09-03-disabled-fraction-one.trimmed", 0, "Claude and GPT models/3p-weekly", 3),
        ("1.5.14-pro-three-groups", 91.432464, "Gemini Models/gemini-5h", 5),
        ("1.1.24-paid-two-groups", "least", None, 4),
        ("1.1.24-credits", None, None, 0),
    ],
)
def test_recorded_usage_yields_its_headroom_and_limiting_window(
    agy, name, headroom, limiting, windows
):
    text = (CAPTURES / "usage" / f"{name}.json").read_text()
    agy.configure(usage=text)
    record = foreman.measure()["agents"]["antigravity"]
    if headroom == "least":
        groups = json.loads(text)["command"]["data"]["groups"]
        headroom = round(
            100 * min(b["remaining_fraction"] for g in groups for b in g["buckets"]), 6
        )
        limiting = record["limiting_window"]
    assert (record["headroom_pct"], record.get("limiting_window")) == (headroom, limiting)
    assert len(record["windows"] or ()) == windows
    assert ("error" in record) is (headroom is None)


def test_measure_shows_bars_and_takes_no_model_turn(agy):
    ran = cli("measure", env={"GEMINI_API_KEY": "set"})
    assert "64% headroom, limited by Claude and GPT models/3p-weekly" in ran.out
    assert "█" in ran.out
    assert agy.prompts == []
    assert "GEMINI_API_KEY" not in agy.starts[-1]["environment"]
    agy.configure(version="1.1.10")
    assert (cli("measure").status, agy.prompts) == (13, [])


@pytest.mark.parametrize(
    ("fault", "status"), [("signed_out", 11), ("login_prompt", 11), ("endless_output", 1)]
)
def test_an_unavailable_quota_is_never_a_number_and_leaks_no_link(agy, fault, status):
    agy.configure(fault=fault)
    ran = cli("measure", "--json")
    assert (ran.status, ran.json["agents"]["antigravity"]["headroom_pct"]) == (status, None)
    assert "SECRET" not in ran.out + ran.err
    assert ran.json["failed_agents"] == ["antigravity"]


def test_a_snapshot_keeps_other_records_and_retries_only_what_it_must(agy):
    configure(OTHER, EXAMPLE, EXAMPLE | {"name": "twin"})
    path = snapshot_file(claude=50, antigravity=1)
    before = files.read_object(path)
    for _ in range(2):
        after = foreman.measure(snapshot=path, retry_failed=True)
        assert lookups(agy) == 1
        assert after["agents"]["twin"]["headroom_pct"] == 64
    assert (after["agents"]["claude"], after["measured_at"]) == (
        before["agents"]["claude"],
        before["measured_at"],
    )
    assert after["reused_agents"] == ["antigravity", "twin"]
    assert files.read_object(path) == after


@needs_recordings
def test_our_record_has_the_fields_of_the_hosts_and_its_snapshot_plans(agy):
    theirs, ours = files.read_object(HOST / "SYNTHETIC.snapshot.schema6.json"), foreman.measure()
    assert theirs.keys() == ours.keys()
    assert theirs["agents"]["antigravity"].keys() <= ours["agents"]["antigravity"].keys()
    assert (
        theirs["agents"]["antigravity"]["tier_billing"]
        == ours["agents"]["antigravity"]["tier_billing"]
    )
    host = files.read_object(HOST / "config.example.schema7.json")
    write(paths.host_config(), host | {"worker_kinds": [*host["worker_kinds"], EXAMPLE]})
    planned = foreman.plan(
        ["developer", "reviewer", "judge"], snapshot=HOST / "SYNTHETIC.snapshot.schema6.json"
    )
    assert [seat["worker_kind"] for seat in planned["seats"]] == ["antigravity", "claude", "claude"]


def test_a_remote_profile_is_refused(agy):
    assert cli("measure", "--transport", "attested-remote").status == 2
    binding = {"schema_version": 2, "identity": {"kind": "attested-remote"}}
    write(f"{paths.host_state()}.supervision.json", {"binding": binding})
    assert (cli("measure").status, agy.starts) == (2, [])


def test_quota_comes_from_the_official_command_alone(agy):
    assert foreman.measure()["failed_agents"] == []
    assert agy.starts[-1]["argv"][:2] == ["-p", "/usage"]
    assert agy.prompts == []


@pytest.mark.parametrize(
    ("least", "fault", "status"), [(64, "", 0), (65, "", 10), (1, "signed_out", 1)]
)
def test_min_remaining_sets_the_exit_status_of_measure(agy, least, fault, status):
    agy.configure(fault=fault)
    assert cli("measure", "--min-remaining", least).status == status
