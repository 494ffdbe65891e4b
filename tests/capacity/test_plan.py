import json

import pytest
from helpers import (
    CAPTURES,
    FLASH,
    SONNET,
    cli,
    make_repository,
    needs_recordings,
    recordings,
    write,
)

import foreman
from foreman import config, files
from foreman.antigravity_native.catalog import parse_models, parse_version
from foreman.system import paths

HOST = CAPTURES / "host"
EXAMPLE = files.read_object(paths.EXAMPLE_PROFILE)
ROWS = {name: {"model": "big", "effort": "high"} for name in ("build", "review", "hostile_verify")}
OTHER = {"name": "claude", "kind": "claude", "window_group": "max", "tiers": ROWS, "new_key": 1}


def configure(*kinds, path=None, **more):
    return write(path or paths.own_config(), {"schema_version": 7, "worker_kinds": kinds, **more})


def snapshot_file(**headrooms):
    agents = {
        name: {"kind": "agy" if name == "antigravity" else name, "headroom_pct": left, "mine": [1]}
        for name, left in headrooms.items()
    }
    return write(
        "../snapshot.json",
        {"schema_version": 6, "measured_at": "2026-01-01T00:00:00+00:00", "agents": agents},
    )


def faults_of(path):
    try:
        config.load(path)
    except foreman.ForemanError as error:
        return [line.split(":")[0].strip() for line in error.detail.split("\n")[1:]]
    return []


def lookups(agy):
    return sum("/usage" in one["argv"] for one in agy.starts)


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
def test_recorded_configs(name, faults):
    assert faults_of(HOST / name) == faults


@needs_recordings
def test_our_example_has_what_the_hosts_has():
    theirs = files.read_object(HOST / "antigravity.example.json")
    assert all(EXAMPLE.get(key, []) == value for key, value in theirs.items() if key != "tiers")
    assert {name: row["model"] for name, row in theirs["tiers"].items()} == {
        name: row["model"] for name, row in EXAMPLE["tiers"].items()
    }


def test_all_faults_come_at_once_and_before_anything_runs(agy):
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
    assert agy.starts == [] and foreman.status() == []


def test_a_config_as_people_save_it(agy):
    text = json.dumps({"worker_kinds": [EXAMPLE], "schema_version": 9}, indent=1, sort_keys=True)
    assert faults_of(write("c.json", "\ufeff" + text.replace("\n", "\r\n"))) == []
    ran = cli("measure", "--config", write("c.json", text.replace("{\n", "{\n // note\n", 1)))
    assert "line 2, column 2" in ran.err


@pytest.mark.parametrize(
    ("options", "context", "model"),
    [
        ({"role": "developer", "fix_round": 3}, {"failed_gates": 2}, "claude-opus-4-6-thinking"),
        ({"role": "tester", "round": "test_plan"}, {"risk_flags": ["a", "a"]}, SONNET),
        (
            {"role": "developer", "round": "mechanical"},
            {"oracle": {"kind": "digest", "value": "a" * 64}},
            SONNET,
        ),
        ({"role": "developer", "round": "mechanical"}, {}, None),
        ({"role": "developer", "fix_round": 4}, {}, None),
        ({"role": "developer"}, {"failed_gates": 2}, None),
        ({"role": "developer"}, {"risk_flags": ["a", "b"]}, None),
        ({"role": "developer", "model": SONNET}, {"input_bytes": 250_001}, None),
        ({"role": "developer"}, {"risk_flag": ["a", "b"]}, None),
        ({"role": "advisor"}, {"security_trigger": True}, None),
        *(
            ({"role": role}, {}, None)
            for role in ("tester", "reviewer#api", "foreman", "judge", "observer")
        ),
    ],
)
def test_roles_and_rounds(agy, options, context, model):
    make_repository()
    configure(EXAMPLE | {"launch_args": ["--dangerously-skip-permissions"]})
    options = options | {"round_context": write("../context.json", {options["role"]: context})}
    if model:
        assert foreman.run("[sim:command]", **options).model.requested == model
        assert agy.starts[-1]["argv"][0] == "--dangerously-skip-permissions"
    else:
        with pytest.raises(foreman.ForemanError) as refusal:
            foreman.run("x", **options)
        assert (refusal.value.exit_status, agy.starts, foreman.status()) == (2, [], [])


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
def test_recorded_usage(agy, name, headroom, limiting, windows):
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
    assert len(record["windows"] or ()) == windows and ("error" in record) is (headroom is None)


@needs_recordings
@pytest.mark.parametrize("entry", recordings("models"))
def test_recorded_catalogs(entry):
    text = (CAPTURES / entry["file"]).read_text()
    if "version" in entry["file"]:
        assert parse_version(text) == (1, 1, 13)
    else:
        models = parse_models(text)
        assert len(models) == text.count("\t") + text.count("\\t")
        assert {"Gemini 3.8 Flash (High)", "Gemini 3.7 Flash (High)"} & set(models.values())


def test_measure_shows_bars_and_takes_no_model_turn(agy):
    ran = cli("measure", env={"GEMINI_API_KEY": "set"})
    assert "64% headroom, limited by Claude and GPT models/3p-weekly" in ran.out and "█" in ran.out
    assert agy.prompts == [] and "GEMINI_API_KEY" not in agy.starts[-1]["environment"]
    agy.configure(version="1.1.10")
    assert (cli("measure").status, agy.prompts) == (13, [])


@pytest.mark.parametrize(
    ("fault", "status"), [("signed_out", 11), ("login_prompt", 11), ("endless_output", 1)]
)
def test_an_unavailable_quota_is_never_a_number_and_leaks_no_link(agy, fault, status):
    agy.configure(fault=fault)
    ran = cli("measure", "--json")
    assert (ran.status, ran.json["agents"]["antigravity"]["headroom_pct"]) == (status, None)
    assert "SECRET" not in ran.out + ran.err and ran.json["failed_agents"] == ["antigravity"]


def test_a_snapshot_keeps_other_records_and_retries_only_what_it_must(agy):
    configure(OTHER, EXAMPLE, EXAMPLE | {"name": "twin"})
    path = snapshot_file(claude=50, antigravity=1)
    before = files.read_object(path)
    for _ in range(2):
        after = foreman.measure(snapshot=path, retry_failed=True)
        assert lookups(agy) == 1 and after["agents"]["twin"]["headroom_pct"] == 64
    assert (after["agents"]["claude"], after["measured_at"]) == (
        before["agents"]["claude"],
        before["measured_at"],
    )
    assert after["reused_agents"] == ["antigravity", "twin"] and files.read_object(path) == after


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


def seated(roles, **options):
    return [seat["worker_kind"] for seat in foreman.plan(roles, **options)["seats"]]


def test_plan_charges_each_seat_to_its_group_costliest_first(agy):
    configure(OTHER | {"tiers": ROWS | {"consultation": ROWS["build"]}}, EXAMPLE)
    snapshot = snapshot_file(claude=50, antigravity=55)
    assert seated(["advisor", "developer"], snapshot=snapshot) == ["claude", "antigravity"]
    assert seated(["developer"], snapshot=snapshot, exclude={"developer": ["antigravity"]}) == [
        "claude"
    ]
    assert seated(["developer"], snapshot=snapshot, fix_round=4) == ["claude"]
    risky = write("context.json", {"developer": {"prior_high_miss": True}})
    (seat,) = foreman.plan(["developer"], snapshot=snapshot, round_context=risky)["seats"]
    assert (seat["tier"]["tier_row"], seat["tier"]["effort"]) == ("review", "xhigh")


@pytest.mark.parametrize(
    ("kind", "model", "headroom", "expected"),
    [
        ("claude", "claude-opus-5", 50, ("build", "xhigh", False)),
        ("claude", "big", 50, ("review", "xhigh", False)),
        ("claude", "big", 20, ("build", "high", True)),
        ("grok", "big", 50, ("review", "high", False)),
        ("grok", "grok-4.6", 20, ("build", "high", False)),
    ],
)
def test_high_risk_raises_another_provider_as_the_host_does(agy, kind, model, headroom, expected):
    rows = ROWS | {"build": {"model": model, "effort": "high"}}
    configure(OTHER | {"name": kind, "kind": kind, "tiers": rows})
    risky = write("context.json", {"developer": {"prior_high_miss": True}})
    snapshot = snapshot_file(**{kind: headroom})
    tier = foreman.plan(["developer"], snapshot=snapshot, round_context=risky)["seats"][0]["tier"]
    assert (tier["tier_row"], tier["effort"], tier["de_escalated"]) == expected


@pytest.mark.parametrize(("headroom", "seat"), [(15, "claude"), (14, None)])
def test_the_judge_is_seated_only_where_its_cost_fits(agy, headroom, seat):
    configure(OTHER, judge={"worker_kind": "claude", "model": "big", "effort": "high"})
    assert seated(["judge"], snapshot=snapshot_file(claude=headroom)) == [seat]


def test_a_fourth_fix_round_takes_the_review_row_for_judgment_too(agy):
    configure(OTHER)
    plan = foreman.plan(["tester"], snapshot=snapshot_file(claude=50), fix_round=4)
    assert plan["seats"][0]["tier"]["tier_row"] == "review"


@pytest.mark.parametrize(
    ("headroom", "row", "reason"),
    [
        (0, {}, "spent"),
        (None, {}, "unmeasured"),
        (90, {"model": FLASH, "effort": "high"}, "not admitted"),
    ],
)
def test_plan_says_why_agy_is_not_eligible(agy, headroom, row, reason):
    configure(EXAMPLE | {"tiers": {"build": row or {"model": SONNET}}})
    ran = cli("plan", "--roles", "developer", "--snapshot", snapshot_file(antigravity=headroom))
    assert ran.status == 2 and reason in ran.out


def test_billing_evidence_is_kept_and_never_inferred(agy):
    def side(left):
        return {"w": {"remaining_pct": left, "reset_at": "t"}}

    evidence = {
        "isolated": True,
        "model": SONNET,
        "effort": None,
        "before": side(9),
        "after": side(8),
    }
    for given, window, multiplier in (
        (evidence, "w", 0.1),
        (evidence | {"model": "x"}, "unknown", 1),
    ):
        configure(
            EXAMPLE
            | {"tiers": {"build": {"model": SONNET, "multiplier": 0.1, "billing_evidence": given}}}
        )
        tier = foreman.plan(["developer"])["seats"][0]["tier"]
        assert (tier["billing_window"], tier["effective_multiplier"], tier["billing_evidence"]) == (
            window,
            multiplier,
            given,
        )


@pytest.mark.parametrize("place", ["usual", "named", "linked"])
def test_the_hosts_holds_and_qualifications_bind_plan_and_run(agy, monkeypatch, place):
    configure(EXAMPLE)
    state = paths.state_home() / "foreman" / "state.json"
    if place == "named":
        monkeypatch.setenv("FOREMAN_CONTEXT_STATE", str(state := agy.root / "team" / "state.json"))
    elif place == "linked":
        state.parent.mkdir(parents=True)
        state.symlink_to(state := write(agy.root / "team" / "real.json", {}))
    entry = {
        "model": "claude-opus-4-6-thinking",
        "effort": "default",
        "capability": "implementation",
    }
    write(f"{state}.capabilities.json", {"entries": [entry | {"verdict": "inadequate"}]})
    assert seated(["developer", "advisor"]) == [None, "antigravity"]
    assert "inadequate" in cli("run", "x", "--role", "developer").err
    write(f"{state}.supervision.json", {"holds": [{"id": "h1", "resumed_at": None}]})
    assert (
        cli("plan", "--roles", "advisor").status
        == cli("run", "x", "--role", "advisor").status
        == 15
    )
    assert agy.prompts == []
