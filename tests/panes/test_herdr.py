"""Workers in Herdr's panes."""

import os
import signal

import pytest
from support.helpers import FLASH, SONNET, cli, supervisor_of, until, write
from support.herdr_servers import double_only

import foreman
from foreman.turns.launch import live_launches


def begin(task="[sim:think=2]", **options):
    result = foreman.run(task, **{"model": SONNET, "detach": True} | options)
    assert result.sent, result.message
    return result.id


def outcome(id):
    (result,) = foreman.wait(id, timeout=60)
    return result.status, result.code


def test_a_worker_gets_an_unfocused_labelled_tab_that_closes(agy, herdr):
    id = begin("[sim:hang]", role="developer")
    (pane,) = herdr.worker_panes()
    tab = herdr.call("tab.get", tab_id=pane["tab_id"])["tab"]
    assert (tab["label"], tab["focused"]) == (f"developer-{id}", False)
    assert pane["tokens"] == {"model": SONNET, "assignment": id, "state": "working"}
    assert not agy.starts[-1]["environment"]["GEMINI_API_KEY"]
    foreman.cancel(id)
    assert herdr.worker_panes() == []


def test_a_missing_integration_is_reported_before_launch(agy, herdr):
    herdr.hooks.unlink()
    ran = cli("run", "x", "--model", SONNET)
    assert "herdr integration install antigravity-cli" in ran.err
    assert herdr.worker_panes() == []
    assert not any("--model" in one["argv"] for one in agy.starts)


def test_an_override_from_the_shells_start_up_files_is_refused(agy, herdr):
    write(agy.home / ".bashrc", "export GOOGLE_CLOUD_PROJECT=billed")
    assert (foreman.run("x", model=SONNET).code, agy.received) == ("not_subscription", b"")
    assert herdr.worker_panes() == []


def test_an_alias_that_adds_arguments_is_refused(agy, herdr):
    write(agy.home / ".bashrc", "alias agy='agy --sandbox'")
    assert (foreman.run("x", model=SONNET).code, agy.received) == ("process_mismatch", b"")


def test_a_pane_whose_hook_never_reports_is_unconfirmed(agy, herdr):
    write(herdr.hooks, {"herdr": {"PreInvocation": []}})
    assert foreman.run("x", model=SONNET).code == "conversation_changed"


def test_a_blocked_worker_keeps_its_pane_until_a_person_answers(agy, herdr):
    blocked = cli("run", "[sim:command]", "--model", SONNET, "--json")
    id = blocked.json["id"]
    assert (blocked.status, cli("wait", id).status) == (15, 15)
    pane = herdr.only_pane()
    herdr.call("pane.send_text", pane_id=pane, text="1")
    until(lambda: any(moment["what"] == "finished" for moment in agy.moments))
    assert cli("wait", id).status == 0


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("Do something else", "request_mismatch"),
        (f"/model {FLASH}", "model_substituted"),
        ("/clear", "conversation_changed"),
    ],
)
def test_a_person_taking_over_the_conversation_makes_it_unconfirmed(agy, herdr, typed, code):
    id = begin()
    herdr.type(herdr.only_pane(), typed)
    assert outcome(id) == ("unconfirmed", code)


def test_a_closed_pane_is_unconfirmed(agy, herdr):
    id = begin("[sim:hang]")
    herdr.call("pane.close", pane_id=herdr.only_pane())
    assert outcome(id) in (("unconfirmed", "pane_lost"), ("failed", "agy_exited"))


def test_a_moved_pane_is_followed(agy, herdr):
    id = begin()
    herdr.call("pane.move", pane_id=herdr.only_pane(), destination={"type": "new_workspace"})
    assert outcome(id) == ("delivered", None)
    assert herdr.worker_panes() == []


@double_only
def test_a_scrolled_pane_is_still_read_at_its_bottom(agy, herdr):
    id = begin()
    herdr.double.pane(herdr.only_pane()).scrolled = 6
    assert outcome(id) == ("delivered", None)


@double_only
@pytest.mark.parametrize("method", ["pane.send_text", "pane.send_keys"])
def test_a_lost_reply_to_a_send_is_never_answered_by_sending_again(agy, herdr, method):
    herdr.double.lose_reply_to = method
    assert foreman.run("x", model=SONNET).delivered
    assert herdr.double.methods.count(method) == len(agy.prompts) == 1


def test_a_reused_pane_is_neither_typed_into_nor_closed(agy, herdr):
    id = begin("[sim:hang]")
    pane = herdr.only_pane()
    os.kill(supervisor_of(id), signal.SIGKILL)
    os.kill(agy.starts[-1]["pid"], signal.SIGKILL)

    def foreground():
        info = herdr.call("pane.process_info", pane_id=pane)["process_info"]
        return [one["name"] for one in info["foreground_processes"]]

    until(lambda: foreground() == ["bash"])
    herdr.type(pane, "cat")
    until(lambda: foreground() == ["cat"])
    assert outcome(id)[0] == "unconfirmed"
    assert foreground() == ["cat"]
    assert not agy.survivors()


def test_recover_picks_a_live_pane_up_again(agy, herdr):
    id = begin("[sim:think=4]")
    os.kill(supervisor_of(id), signal.SIGKILL)
    until(lambda: foreman.recover())
    assert outcome(id) == ("delivered", None)
    assert len(agy.prompts) == 1
    assert herdr.worker_panes() == []


@pytest.mark.parametrize("supervisor_survives", [False, True])
def test_a_restart_ends_the_work_and_the_restored_pane_is_closed(agy, herdr, supervisor_survives):
    id = begin("[sim:hang]")
    until(lambda: herdr.worker_panes()[0].get("agent_session"))
    if not supervisor_survives:
        os.kill(supervisor_of(id), signal.SIGKILL)
    herdr.restart()
    assert outcome(id)[0] == "unconfirmed" or outcome(id) == ("failed", "agy_exited")
    foreman.recover()
    assert herdr.worker_panes() == []
    assert live_launches() == []
    assert len(agy.prompts) == 1
    until(lambda: not agy.survivors())
