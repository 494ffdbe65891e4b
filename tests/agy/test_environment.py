"""Variables that would redirect agy or change how it signs in."""

import json

import pytest
from support.helpers import SONNET, cli, launches, refusal

import foreman


def test_redirecting_variables_never_reach_agy(agy, monkeypatch):
    for name in ("CLOUD_CODE_URL", "GIT_DIR", "GIT_WORK_TREE"):
        monkeypatch.setenv(name, "elsewhere")
    assert foreman.run("x").delivered
    assert foreman.ask("x").delivered
    assert "elsewhere" not in json.dumps([start["environment"] for start in agy.starts])


@pytest.mark.parametrize("command", ["run", "ask", "doctor"])
def test_a_sign_out_under_ssh_names_that_cause(agy, command):
    task = [] if command == "doctor" else ["x", "--model", SONNET]
    ran = cli(command, *task, env={"SSH_CONNECTION": "a 1 b 2"})
    assert ran.status == 11
    assert "SSH_CONNECTION" in ran.out + ran.err


def test_inherited_auth_shows_in_the_result_and_is_no_subscription_quota(agy, pane, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "set")
    spent = foreman.run("[sim:quota]", model=SONNET, inherit_auth=True)
    assert spent.details["inherited_auth"]
    assert launches(agy)[-1]["environment"]["GEMINI_API_KEY"]
    assert foreman.run("x", model=SONNET).delivered
    assert refusal(foreman.run, "x", role="developer", inherit_auth=True).exit_status == 2
