"""All that a job started is ended, and no bystander is."""

import json
import os
import shlex
import shutil
import signal
import sys
import threading

import psutil
import pytest
from support.helpers import COMMAND, SONNET, cli, execute, is_alive, start, until

import foreman
from foreman.system import spawning, waiting

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a subreaper")


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_a_tmux_server_that_the_worker_started_keeps_the_users_session(agy, tmp_path_factory):
    tmux = ["tmux", "-S", str(tmp_path_factory.mktemp("t") / "s")]
    agy.configure(script=[[shlex.join([*tmux, "new", "-d", "sleep 60"]), "touch up", "sleep 60"]])
    id = foreman.run("x", detach=True).id
    until((agy.workspace / "up").exists)
    execute([*tmux, "new", "-d", "-s", "mine", "sleep 60"])
    try:
        assert "tmux" in foreman.cancel(id).details["left"][0]
        assert execute([*tmux, "has", "-t", "mine"]).status == 0
    finally:
        execute([*tmux, "kill-server"])


def test_a_job_that_the_worker_dispatched_goes_on(agy):
    inner = shlex.join([*COMMAND, "ask", "slow", "--name", "inner", "--detach"])
    agy.configure(script=[[f"test -e once || {{ touch once; {inner}; exit; }}; sleep 2"]])
    outer = foreman.run("x", yolo=True)
    assert outer.delivered
    assert foreman.wait("inner")[0].delivered


@linux_only
@pytest.mark.parametrize("command", ["run", "ask"])
def test_a_daemon_that_hides_its_environment_is_stopped_and_named(agy, command):
    daemon = "env -i setsid sh -c 'sleep 60 & echo $! > pid' > /dev/null"
    agy.configure(script=[[daemon, "touch up", "sleep 60"]])
    id = getattr(foreman, command)("x", yolo=True, detach=True).id
    until((agy.workspace / "up").exists)
    assert "sleep 60" in foreman.cancel(id).details["stopped"][0]
    assert not is_alive(int((agy.workspace / "pid").read_text()))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT])
@pytest.mark.parametrize(
    "slow", [{"start_seconds": 60}, {"fault": "hang"}], ids=["version", "turn"]
)
def test_a_signal_ends_everything_at_any_stage(agy, number, slow):
    agy.configure(**slow)
    process = start("run", "x", "--json")
    until(lambda: agy.prompts if "fault" in slow else agy.starts)
    process.send_signal(number)
    assert json.loads(process.communicate(timeout=20)[0])["status"] == "cancelled"
    assert not agy.survivors()


def test_the_timeout_covers_a_slow_version(agy):
    agy.configure(start_seconds=60)
    assert foreman.run("x", timeout=0.5).code == "timed_out"


def test_a_thread_limit_is_a_clear_error(agy, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert foreman.run("x").delivered  # one job needs no thread
    with pytest.raises(foreman.ForemanError, match="refused a resource"):
        list(foreman.batch(["x"]))


@pytest.mark.parametrize("command", ["run", "ask"])
def test_orphans_are_ended_without_subreaper_or_pidfd(agy, monkeypatch, command):
    """macOS has neither, and can't poll a terminal."""

    def unsupported(pid):
        raise AttributeError

    monkeypatch.setattr(waiting, "_exit_descriptor", unsupported)
    monkeypatch.setattr(waiting, "_Selector", waiting.selectors.SelectSelector)
    monkeypatch.setattr(spawning, "orphan_adopter", lambda: None)
    monkeypatch.setattr("foreman.panes.pty.orphan_adopter", lambda: None)
    result = getattr(foreman, command)("[sim:orphan] [sim:think=0.3]")
    assert result.delivered
    assert not agy.survivors()


def test_a_pipelines_writer_is_found_without_proc(monkeypatch):
    from foreman.system import piped

    monkeypatch.setattr(sys, "platform", "darwin")
    ours = psutil.Process().create_time()
    assert piped._writes_to_us(0, ours + 0.01)
    assert not piped._writes_to_us(0, ours - 60)


def test_a_long_state_path_needs_no_socket(agy):
    deep = agy.root.joinpath(*["deep" * 10] * 6)
    id = cli("run", "x", "--detach", env={"XDG_STATE_HOME": str(deep)}).out.strip()
    assert cli("wait", id, env={"XDG_STATE_HOME": str(deep)}).status == 0
    assert os.listdir(deep)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_and_ends_the_whole_tree(agy, pane, number):
    process = start("run", "[sim:hang]", "--model", SONNET, "--json")
    until(lambda: len(agy.survivors()) > 1)
    process.send_signal(number)
    assert json.loads(process.communicate()[0])["status"] == "cancelled"
    assert process.returncode == 130
    assert not agy.survivors()
