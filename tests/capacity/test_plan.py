"""`plan` assigns roles to the workers that have quota for them."""

import pytest
from support.capacity import EXAMPLE, OTHER, ROWS, configure, snapshot_file, usage
from support.helpers import FLASH, SONNET, cli, write

import foreman
from foreman import files
from foreman.system import paths


def seated(roles, **options):
    return [seat["worker_kind"] for seat in foreman.plan(roles, **options)["seats"]]


def test_plan_charges_each_role_to_its_quota_group_costliest_first(agy):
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
def test_high_risk_raises_another_providers_tier_as_the_host_does(
    agy, kind, model, headroom, expected
):
    rows = ROWS | {"build": {"model": model, "effort": "high"}}
    configure(OTHER | {"name": kind, "kind": kind, "tiers": rows})
    risky = write("context.json", {"developer": {"prior_high_miss": True}})
    snapshot = snapshot_file(**{kind: headroom})
    tier = foreman.plan(["developer"], snapshot=snapshot, round_context=risky)["seats"][0]["tier"]
    assert (tier["tier_row"], tier["effort"], tier["de_escalated"]) == expected


@pytest.mark.parametrize(("headroom", "seat"), [(15, "claude"), (14, None)])
def test_the_judge_is_assigned_only_where_its_cost_fits(agy, headroom, seat):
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
    assert ran.status == 2
    assert reason in ran.out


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
def test_plan_and_run_obey_the_hosts_holds_and_qualifications(agy, monkeypatch, place):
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


def test_plan_measures_again_once_a_reset_has_passed(agy):
    write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE))
    agy.configure(usage=usage((0, -0.01)))
    foreman.measure()
    agy.configure(usage=usage((1, 5)))
    assert foreman.plan(["developer"])["unseated"] == []


def test_the_group_that_holds_a_profile_at_zero_is_named(agy):
    write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE))
    agy.configure(usage=usage((0.8, 1), (0, 1)))
    for command in (["measure"], ["plan", "--roles", "developer"]):
        assert "Claude Models holds it at zero, while Gemini Models has 80%" in cli(*command).out


def test_plan_reads_the_newest_snapshot_in_the_hosts_state(agy):
    other = {
        "name": "claude",
        "kind": "claude",
        "tiers": {"build": {"model": "m", "effort": "high"}},
    }
    kinds = [other, files.read_object(paths.EXAMPLE_PROFILE)]
    write(paths.host_config(), {"schema_version": 7, "worker_kinds": kinds})
    snapshots = [
        {"agents": {"claude": {"kind": "claude", "headroom_pct": left}}} for left in (1, 99)
    ]
    state = write(paths.host_state(), {"snapshots": snapshots})
    for given in (None, state):
        assert foreman.plan(["developer"], snapshot=given)["seats"][0]["worker_kind"] == "claude"
    assert cli("measure", "--snapshot", state).status == 2
