"""A role and a round choose the model."""

import pytest
from support.capacity import EXAMPLE, configure
from support.helpers import SONNET, make_repository, write

import foreman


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
def test_a_role_and_round_choose_the_model_or_are_refused(agy, options, context, model):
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
