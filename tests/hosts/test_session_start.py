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
from helpers import (
    CAPTURES,
    ROOT,
    SONNET,
    UUID,
    cli,
    execute,
    logs_of,
    make_repository,
    needs_recordings,
    write,
)

import foreman
from foreman import files
from foreman.hosts import session_start
from foreman.system import paths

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


def enroll(session, active=True, refinements=(), holds=()):
    member = {"active": active, "assignment": {"pane_id": "w1:p2", "native_session": session}}
    write(
        f"{paths.host_state()}.supervision.json",
        {"members": [member | {"refinements": refinements}], "holds": holds},
    )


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


@pytest.mark.parametrize(
    ("conversation", "pane", "prompt", "answered"),
    [
        (UUID, "w1:p2", "continue", True),
        (UUID, "w1:p2", None, True),
        (UUID, "w1:p3", "continue", False),
        (UUID.replace("1", "2"), "w1:p2", "New assignment from the team lead.", False),
    ],
)
def test_the_hook_goes_by_the_session_that_the_host_learnt_last(
    agy, conversation, pane, prompt, answered
):
    sessions = [UUID.replace("1", "2"), UUID]
    enroll(
        None,
        refinements=[{"pane_id": "w1:p2", "native_session": {"value": one}} for one in sessions],
    )
    said = hook(payload(agy, conversation, lastUserInput=prompt), env={"HERDR_PANE_ID": pane})
    assert said == (INJECTION if answered else "")


def test_the_hook_follows_a_linked_state_and_tells_of_an_open_hold(agy):
    (link := paths.host_state()).parent.mkdir(parents=True)
    link.symlink_to(write(agy.root / "team" / "state.json", {}))
    enroll({"value": UUID}, holds=[{"resumed_at": None}])
    assert "hold open" in json.dumps(hook(payload(agy, UUID)))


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


def installed_by(host, folder):
    """Tessl keeps only some kinds of file, and no run bit. Every host moves the folder."""
    for path in [path for path in folder.rglob("*") if path.is_file() and host == "tessl"]:
        path.chmod(0o644)
        if path.suffix not in (".md", ".py", ".sh", ".txt", ".json"):
            path.unlink()
    return folder.rename(folder.with_name("installed here"))


@pytest.mark.parametrize("host", ["tessl", "acr", "claude-code", "pi"])
def test_an_installed_package_delivers_with_its_own_runtime(agy, package, host):
    folder = installed_by(host, package(host))
    (launcher,) = folder.rglob("agy-foreman.py")
    assert not any(path.is_symlink() for path in folder.rglob("*")) and any(folder.glob("LICENSE*"))
    write(agy.root / "host" / "foreman" / "__init__.py", "raise SystemExit('the host package')")
    write(launcher.parent / "foreman" / "version.py", "VERSION = '9.9.9'")
    # The bare Python finds its libraries where the launcher's own advice puts them.
    (venv := agy.root / "agy-foreman" / "venv").parent.mkdir()
    venv.symlink_to(sys.prefix)
    environment = {"PYTHONPATH": str(agy.root / "host"), "XDG_DATA_HOME": str(agy.root)}

    def launch(*arguments):
        argv = [os.path.realpath(sys.executable), "-S", launcher, *arguments]
        return execute(argv, env=environment)

    assert "9.9.9" in launch("--version").out
    assert foreman.wait(launch("run", "x", "--detach").out.strip())[0].delivered
    assert launch("cost", "--json").json["total"]["count"] == 1
    assert launch("package", "claude-code", "--out", agy.root / "again").status == 0


def test_drop_ins_outlive_the_package_that_installed_them(agy, package):
    folder = package("claude-code")
    assert execute([folder / "bin/agy-foreman", "install", "shims"], env=OWN_PYTHON).status == 0
    folder.rename(agy.root / "moved")
    assert str(folder) not in (agy.home / ".local/bin/gemini").read_text()
    assert execute([agy.home / ".local/bin/gemini", "hi"]).out == "Done.\n"


def test_a_launcher_without_its_libraries_prints_one_command(agy):
    ran = execute(
        [os.path.realpath(sys.executable), "-IS", SKILL / "agy-foreman.py"],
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
        "delegate review research media status result cancel setup cloud-run-debug".split()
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


def test_the_plugin_says_at_session_start_that_its_runtime_is_missing(agy, package):
    (script,) = package("claude-code").rglob("claude_hooks.py")
    execute([sys.executable, "-m", "venv", "--without-pip", agy.root / "bare"])
    ran = execute([agy.root / "bare/bin/python", "-IS", script, "SessionStart"])
    assert "can't run yet" in ran.out and "pip install" in ran.out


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
    assert handler["asyncRewake"] and ran.status == status
    assert ("is delivered" in ran.err) is bool(status)


@pytest.mark.skipif(not os.environ.get("CLAUDE_BIN"), reason="set CLAUDE_BIN to Claude Code")
@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_claude_code_validates_the_plugin(agy, package, manifest):
    path = package("claude-code") / ".claude-plugin" / manifest
    offline = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    ran = execute([os.environ["CLAUDE_BIN"], "plugin", "validate", "--strict", path], env=offline)
    assert ran.status == 0, ran.out + ran.err


def test_the_skill_shows_the_protocol_that_the_hook_gives():
    """The hook is installed as a single file, so it carries its own copy."""
    assert (SKILL / "worker-protocol.md").read_text("utf-8") == session_start.PROTOCOL


def test_the_skill_is_valid_and_its_commands_work(agy):
    assert execute(["agentskills", "validate", SKILL], env=OWN_PYTHON).status == 0
    make_repository({"test.sh": "test -f simulated-edit.txt"})
    commands = re.findall(r"^agy-foreman (.*)", (SKILL / "SKILL.md").read_text(), re.MULTILINE)
    for command in commands:
        assert (
            execute([SKILL / "agy-foreman.py", *shlex.split(command)], env=OWN_PYTHON).status == 0
        ), command
    assert [result.status for result in foreman.status()] == ["delivered"] * 3
    assert Path("simulated-edit.txt").exists()
