"""The hook that tells a worker the protocol at its first prompt."""

import json
import sys

import pytest
from support.helpers import SONNET, UUID, cli, execute, logs_of, write
from support.hosts import INJECTION, enroll

import foreman
from foreman import files
from foreman.hosts import session_start
from foreman.system import paths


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
        assert result.delivered
        assert ("Worker protocol" in transcript) is reached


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
def test_the_hook_uses_the_latest_session_that_the_host_recorded(
    agy, conversation, pane, prompt, answered
):
    sessions = [UUID.replace("1", "2"), UUID]
    enroll(
        None,
        refinements=[{"pane_id": "w1:p2", "native_session": {"value": one}} for one in sessions],
    )
    said = hook(payload(agy, conversation, lastUserInput=prompt), env={"HERDR_PANE_ID": pane})
    assert said == (INJECTION if answered else "")


def test_the_hook_follows_a_symlinked_state_file_and_reports_an_open_hold(agy):
    (link := paths.host_state()).parent.mkdir(parents=True)
    link.symlink_to(write(agy.root / "team" / "state.json", {}))
    enroll({"value": UUID}, holds=[{"resumed_at": None}])
    assert "hold open" in json.dumps(hook(payload(agy, UUID)))


def test_install_hook_keeps_other_blocks_and_can_be_undone(agy):
    others = {"herdr": {"PreInvocation": [{"command": "é"}]}}
    path = write(paths.agy_config() / "hooks.json", others)
    assert [cli("install", "hook", "--json").json["changed"] for _ in range(2)] == [True, False]
    installed = files.read_object(path)
    assert installed["herdr"] == others["herdr"]
    assert installed["agy-foreman"].keys() == {
        "enabled",
        "SessionStart",
    }
    cli("install", "hook", "--undo")
    assert files.read_object(path) == others
    assert not list(path.parent.rglob("*.py"))
    write(path, "{,}")
    assert (cli("install", "hook").status, path.read_text()) == (2, "{,}")
