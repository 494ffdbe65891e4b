"""The model, the permissions and the oracle that a run takes from its role and the profile."""

import pytest
from support.capacity import EXAMPLE, configure
from support.helpers import SONNET, SONNET_LABEL, refusal, write

from foreman.jobs.planning.roles import with_profile
from foreman.model.assignment import Assignment
from foreman.system import paths
from foreman.tiers import Tier
from foreman.turns.planning.intent import EarlierConversation, new_intent

pytestmark = pytest.mark.usefixtures("agy")

OPUS = "claude-opus-4-6-thinking"
EARLIER = EarlierConversation("1", SONNET_LABEL)


def planned(earlier=None, **options):
    intent = new_intent("run", Assignment(task="x", **options))._replace(earlier=earlier)
    return with_profile(intent, remember=False)


@pytest.mark.parametrize(
    ("options", "row", "model"),
    [
        ({}, None, OPUS),
        ({"model": SONNET}, None, SONNET),
        ({"role": "advisor"}, "consultation", SONNET),
        ({"round": "fix"}, "fix", OPUS),
        ({"fix_round": 1}, "fix", OPUS),
    ],
)
def test_the_row_of_the_round_chooses_the_model_unless_one_is_given(options, row, model):
    configure(EXAMPLE)
    intent = planned(**options)
    assert (intent.seat and intent.seat.row, intent.tier) == (row, Tier(model))
    assert not intent.options.yolo


def test_a_follow_up_takes_no_model_from_the_profile():
    configure(EXAMPLE)
    assert planned(EARLIER, role="developer").tier is None


@pytest.mark.parametrize(
    ("options", "yolo"),
    [({"role": "developer"}, True), ({"role": "developer", "yolo": False}, False), ({}, None)],
)
def test_the_profiles_permission_switch_is_only_a_default_for_roles(options, yolo):
    configure(EXAMPLE | {"launch_args": ["--dangerously-skip-permissions"]})
    assert planned(**options).options.yolo is yolo


def test_a_risky_round_context_is_refused_even_with_no_role_and_no_model():
    context = write("context.json", {"developer": {"prior_high_miss": True}})
    assert refusal(planned, round_context=context).code == "tier_refused"


def test_a_model_that_the_host_rates_inadequate_is_refused_for_a_role():
    rating = {"model": SONNET, "capability": "implementation", "verdict": "inadequate"}
    write(f"{paths.host_state()}.capabilities.json", {"entries": [rating]})
    assert refusal(planned, role="developer", model=SONNET).code == "tier_refused"


def test_a_role_cannot_use_another_account():
    error = refusal(planned, role="developer", inherit_auth=True)
    assert error.next_step == "Leave out --role or --inherit-auth."


@pytest.mark.parametrize(("round", "digest"), [("mechanical", "a" * 64), ("build", None)])
def test_only_a_mechanical_round_is_judged_by_the_oracle(round, digest):
    oracle = {"kind": "digest", "value": "a" * 64}
    context = write("context.json", {"developer": {"oracle": oracle}})
    intent = planned(round=round, round_context=context)
    assert (intent.oracle and intent.oracle.sha256) == digest
