import json
import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml
from helpers import CAPTURES, ROOT, SONNET, UUID, cli, execute, logs_of, needs_recordings, write

import foreman
from foreman import files, paths
from foreman.hosts import session_start

SKILL = ROOT / "skills" / "herdr-foreman"
INJECTION = {"injectSteps": [{"systemMessage": {"systemMessage": session_start.PROTOCOL}}]}
OWN_PYTHON = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def payload(agy, conversation, name="transcript_full.jsonl", **more):
    return json.dumps(
        {
            "conversationId": conversation,
            "transcriptPath": str(logs_of(agy, conversation) / name),
            **more,
        }
    )


def hook(stdin, **options):
    ran = execute([sys.executable, "-IS", session_start.__file__], stdin, **options)
    assert (ran.status, ran.err) == (0, "")
    return ran.out and ran.json


def enroll(session, active=True):
    member = {"active": active, "assignment": {"pane_id": "w1:p2", "native_session": session}}
    write(f"{paths.host_state()}.supervision.json", {"members": [member]})


def test_the_hook_answers_only_an_active_assignments_conversation(agy):
    running = foreman.run("[sim:hang]", model=SONNET, detach=True)
    ours = running.conversation_id
    assert hook(payload(agy, ours)) == hook(payload(agy, ours, "transcript.jsonl")) == INJECTION
    for other in (
        payload(agy, UUID, lastUserInput=agy.prompts[0]),  # a subagent, or the user's own
        payload(agy, ours, "other.jsonl"),
        payload(agy, ours, padding="x" * 70_000),
        "[]",
        "{",
        "",
    ):
        assert hook(other) == ""
    foreman.cancel(running.id)
    assert hook(payload(agy, ours)) == ""


@pytest.mark.parametrize("fault", ["", "quiet_log"])
def test_an_installed_hook_reaches_the_worker_at_its_first_prompt(agy, fault):
    agy.configure(fault=fault)
    cli("install", "hook")
    for result, reached in ((foreman.run("x", model=SONNET), True), (foreman.ask("x"), False)):
        transcript = (logs_of(agy, result.conversation_id) / "transcript.jsonl").read_text("utf-8")
        assert result.delivered and ("Worker protocol" in transcript) is reached


def test_the_hook_answers_workers_that_the_host_enrolled(agy):
    enroll({"value": UUID})
    assert hook(payload(agy, UUID)) == INJECTION
    enroll({"value": UUID}, active=False)
    assert hook(payload(agy, UUID)) == ""
    enroll(None)
    first = payload(agy, UUID, lastUserInput="New assignment from the team lead. Your role...")
    assert [hook(first, env={"HERDR_PANE_ID": pane}) for pane in ("w1:p2", "w1:p3")] == [
        INJECTION,
        "",
    ]
    write(logs_of(agy) / "transcript_full.jsonl", '{"step_index":0,"source":"SYSTEM"}')
    assert hook(first, env={"HERDR_PANE_ID": "w1:p2"}) == ""


def test_install_hook_keeps_other_blocks_and_can_be_undone(agy):
    others = {"herdr": {"PreInvocation": [{"command": "é"}]}}
    path = write(paths.agy_config() / "hooks.json", others)
    assert [cli("install", "hook", "--json").json["changed"] for _ in range(2)] == [True, False]
    installed = files.read_object(path)
    assert installed["herdr"] == others["herdr"] and installed["agy-foreman"].keys() == {
        "enabled",
        "SessionStart",
    }
    cli("install", "hook", "--undo")
    assert files.read_object(path) == others and not list(path.parent.rglob("*.py"))
    write(path, "{,}")
    assert (cli("install", "hook").status, path.read_text()) == (2, "{,}")


@pytest.fixture
def package(agy):
    def build(host):
        assert cli("package", host, "--out", agy.root / "a package").status == 0
        return agy.root / "a package"

    return build


@pytest.mark.parametrize(
    ("host", "launcher"),
    [("tessl", "skills/herdr-foreman"), ("acr", "skills/herdr-foreman"), ("claude-code", "bin")],
)
def test_a_packages_launcher_delivers_with_its_own_runtime_beside_the_hosts(
    agy, package, host, launcher
):
    folder = package(host) / launcher
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    write(agy.root / "host" / "foreman" / "__init__.py", "raise SystemExit('the host package')")
    version = folder / "foreman" / "__init__.py"
    write(version, version.read_text().replace(foreman.__version__, "9.9.9"))
    environment = OWN_PYTHON | {"PYTHONPATH": str(agy.root / "host")}
    assert "9.9.9" in execute([folder / "agy-foreman", "--version"], env=environment).out
    id = execute([folder / "agy-foreman", "run", "x", "--detach", "--json"], env=environment).json[
        "id"
    ]
    assert foreman.wait(id)[0].delivered
    assert cli("package", host, "--out", folder).status == 2


def test_a_launcher_without_its_libraries_prints_one_command(agy):
    ran = execute(
        [os.path.realpath(sys.executable), "-IS", SKILL / "agy-foreman"],
        env={"XDG_DATA_HOME": str(agy.root)},
    )
    _, command = ran.err.strip().split("\n")
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert ran.status == 1 and shlex.split(command)[-len(needed) - 1 :] == ["install", *needed]


@needs_recordings
@pytest.mark.parametrize("host", ["tessl", "agy", "acr"])
def test_a_packages_hook_on_the_recorded_payloads(agy, package, host):
    folder = package(host)
    if host == "tessl":
        manifest = files.read_object(folder / ".tessl-plugin" / "plugin.json")
        assert (
            manifest.keys()
            <= files.read_object(CAPTURES / "host" / "tessl-plugin.0.16.0.json").keys()
        )
        assert manifest["nativeHooks"]["antigravity"].keys() == {"SessionStart"}
        command = manifest["nativeHooks"]["antigravity"]["SessionStart"][0]["hooks"][0]["command"]
    elif host == "agy":
        command = files.read_object(folder / "hooks.json")["agy-foreman"]["SessionStart"][0][
            "command"
        ]
    else:
        schema = files.read_object(CAPTURES / "host" / "acr.agent-plugin.schema.json")
        for manifest in (
            folder / "agent-plugin.yaml",
            CAPTURES / "host" / "agent-plugin.0.16.0.yaml",
        ):
            jsonschema.validate(yaml.safe_load(manifest.read_text()), schema)
        command = "python3 skills/herdr-foreman/foreman/hosts/session_start.py"

    def answers(name):
        recorded = (CAPTURES / "hooks" / name).read_bytes()
        environment = OWN_PYTHON | {"TESSL_PLUGIN_DIR": str(folder)}
        ran = execute(["sh", "-c", command], recorded, cwd=folder, env=environment)
        assert ran.status == 0
        return ran.out and ran.json

    assert not any(map(answers, os.listdir(CAPTURES / "hooks")))
    enroll({"value": "fe7fb44c-6d36-4203-bb3a-b59e2164a7d6"})
    assert answers("1.5.14-session-start.json") == INJECTION


def test_the_claude_code_plugin(agy, package):
    folder = package("claude-code")
    assert {path.stem for path in (folder / "commands").iterdir()} == set(
        "delegate review research media status result cancel".split()
    )
    for path in (*folder.glob("commands/*"), *folder.glob("agents/*")):
        assert yaml.safe_load(path.read_text().split("---")[1])["description"]
    hooks = files.read_object(folder / "hooks" / "hooks.json")["hooks"]

    def context(event, stdin="", **environment):
        environment |= OWN_PYTHON | {"CLAUDE_PLUGIN_ROOT": str(folder)}
        ran = execute(["sh", "-c", hooks[event][0]["hooks"][0]["command"]], stdin, env=environment)
        return ran.out and ran.json["hookSpecificOutput"]["additionalContext"]

    assert "Delegate" in context("SessionStart") and "not found" in context(
        "SessionStart", AGY_BIN="/none"
    )
    assert context("SubagentStart", '{"agent_type": "x:Explore"}', AGY_HOOKS_ENABLED="on")
    assert not context("SubagentStart", '{"agent_type": "Explore"}')
    assert not context("SubagentStart", '{"agent_type": "Plan"}', AGY_HOOKS_ENABLED="1")
    assert (
        execute(
            ["agentskills", "validate", folder / "skills" / "delegate-to-agy"], env=OWN_PYTHON
        ).status
        == 0
    )


def test_the_skill_shows_the_protocol_that_the_hook_gives():
    """The hook is installed as a single file, so it carries its own copy."""
    assert (SKILL / "worker-protocol.md").read_text("utf-8") == session_start.PROTOCOL


def test_the_skill_is_valid_and_its_commands_work(agy):
    assert execute(["agentskills", "validate", SKILL], env=OWN_PYTHON).status == 0
    commands = re.findall(r"^agy-foreman (.*)", (SKILL / "SKILL.md").read_text(), re.MULTILINE)
    for command in filter(lambda command: "--json" in command, commands):
        assert (
            execute([SKILL / "agy-foreman", *shlex.split(command)], env=OWN_PYTHON).status == 0
        ), command
    assert [result.status for result in foreman.status()] == ["delivered"] * 2
