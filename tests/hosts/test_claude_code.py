"""The Claude Code plugin."""

import json
import os
import sys

import pytest
import yaml
from support.helpers import cli, execute
from support.hosts import OWN_PYTHON

from foreman import files


def test_the_plugins_files_and_hooks_work(agy, package):
    folder = package("claude-code")
    assert {path.stem for path in (folder / "commands").iterdir()} == set(
        "delegate review research media status result cancel setup cloud-run-debug".split()
    )
    for path in (*folder.glob("commands/*"), *folder.glob("agents/*")):
        assert yaml.safe_load(path.read_text().split("---")[1])["description"]
    hooks = files.read_object(folder / "hooks" / "hooks.json")["hooks"]

    def context(event, stdin="", **environment):
        environment |= OWN_PYTHON | {"CLAUDE_PLUGIN_ROOT": str(folder)}
        ran = execute(["sh", "-c", hooks[event][0]["hooks"][0]["command"]], stdin, env=environment)
        return ran.out and ran.json["hookSpecificOutput"]["additionalContext"]

    assert "Delegate" in context("SessionStart")
    assert "not found" in context("SessionStart", AGY_BIN="/none")
    assert context("SubagentStart", '{"agent_type": "x:Explore"}', AGY_HOOKS_ENABLED="on")
    assert not context("SubagentStart", '{"agent_type": "Explore"}')
    assert not context("SubagentStart", '{"agent_type": "Plan"}', AGY_HOOKS_ENABLED="1")
    assert (
        execute(
            ["agentskills", "validate", folder / "skills" / "delegate-to-agy"], env=OWN_PYTHON
        ).status
        == 0
    )


def test_the_plugin_says_at_session_start_that_its_runtime_is_missing(agy, package):
    (script,) = package("claude-code").rglob("claude_hooks.py")
    execute([sys.executable, "-m", "venv", "--without-pip", agy.root / "bare"])
    ran = execute([agy.root / "bare/bin/python", "-IS", script, "SessionStart"])
    assert "can't run yet" in ran.out
    assert "pip install" in ran.out


@pytest.mark.parametrize(("flags", "status"), [("--detach", 2), ("--detach --json", 2), ("", 0)])
def test_the_plugin_wakes_claude_code_when_a_detached_job_ends(agy, package, flags, status):
    folder = package("claude-code")
    (handler,) = files.read_object(folder / "hooks/hooks.json")["hooks"]["PostToolUse"][0]["hooks"]
    printed = cli("run", "[sim:think=0.7]", *flags.split()).out
    call = {
        "tool_input": {"command": f"agy-foreman run x {flags}"},
        "tool_response": {"stdout": printed},
    }
    environment = OWN_PYTHON | {"CLAUDE_PLUGIN_ROOT": str(folder)}
    ran = execute(["sh", "-c", handler["command"]], json.dumps(call), env=environment)
    assert handler["asyncRewake"]
    assert ran.status == status
    assert ("is delivered" in ran.err) is bool(status)


@pytest.mark.skipif(not os.environ.get("CLAUDE_BIN"), reason="set CLAUDE_BIN to Claude Code")
@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_claude_code_validates_the_plugin(agy, package, manifest):
    path = package("claude-code") / ".claude-plugin" / manifest
    offline = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    ran = execute([os.environ["CLAUDE_BIN"], "plugin", "validate", "--strict", path], env=offline)
    assert ran.status == 0, ran.out + ran.err
