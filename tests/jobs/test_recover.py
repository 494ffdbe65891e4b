"""`recover` settles work whose process died."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from support.helpers import SONNET, cli, logs_of, refusal, start, supervisor_of, until

import foreman
from foreman.agy.calls import AgyProcess
from foreman.jobs import detach
from foreman.ledger.store import Ledger
from foreman.system import paths
from foreman.turns.launch import Launch, live_launches

STATES = ("reserved", "launched", "sending", "accepted", "replied")
# Dies by SIGKILL straight after the ledger takes a state, or just before it would settle.
_DYING = """
import os, sys, foreman
from foreman.model.turn import UNSETTLED
from foreman.ledger.store import Ledger
from foreman.ledger.turns import Turns
point, reserve, save = sys.argv[1], Ledger.reserve, Turns.save
def die_at(state):
    if state == point: os.kill(os.getpid(), 9)
def reserving(self, *given):
    record = reserve(self, *given); die_at("reserved"); return record
def saving(self, turn):
    if turn.conversation and point == "unrecorded":
        while "finished" not in open(sys.argv[3]).read(): pass
        die_at(point)
    if turn.state not in UNSETTLED: die_at("replied")
    save(self, turn); die_at(turn.state)
Ledger.reserve, Turns.save = reserving, saving
(foreman.ask if "[ask]" in sys.argv[2] else foreman.run)(sys.argv[2], model="claude-sonnet-4-6")
"""


def die_at(agy, point, task="x"):
    events = agy.root / "records" / "events.jsonl"
    assert subprocess.run([sys.executable, "-c", _DYING, point, task, events]).returncode == -9


@pytest.mark.parametrize(
    ("point", "task", "status"),
    [
        ("reserved", "x", "refused"),
        ("launched", "x", "refused"),
        ("sending", "x", "unconfirmed"),
        ("accepted", "[sim:hang]", "unconfirmed"),
        ("unrecorded", "[sim:orphan]", "delivered"),
        ("unrecorded", "[sim:transcript_model]", "unconfirmed"),
        ("replied", "x", "delivered"),
        ("launched", "[ask]", "refused"),
        ("accepted", "[ask] [sim:hang]", "unconfirmed"),
        ("replied", "[ask]", "delivered"),
    ],
)
def test_recover_settles_each_state_once(agy, point, task, status):
    agy.configure(fault="ignores_signals")
    die_at(agy, point, task)
    prompts = agy.prompts
    (result,) = foreman.recover()
    assert (result.status, result.sent) == (status, status != "refused"), result.message
    assert foreman.recover(result.id) == [result]
    assert foreman.recover() == []
    assert agy.prompts == prompts
    assert not agy.survivors()
    assert live_launches() == []


def test_a_copy_of_the_transcript_proves_nothing(agy):
    die_at(agy, "replied")
    (conversation,) = os.listdir(agy.data / "brain")
    logs_of(agy).parent.mkdir(parents=True)
    shutil.move(logs_of(agy, conversation), logs_of(agy))
    assert foreman.recover()[0].status == "unconfirmed"


@pytest.mark.parametrize("command", ["status", "wait"])
def test_status_and_wait_notice_a_dead_supervisor(agy, command):
    id = foreman.run("[sim:hang]", model=SONNET, detach=True).id
    os.kill(supervisor_of(id), signal.SIGKILL)
    assert cli(command, id, "--json").json["status"] == "unconfirmed"


def test_recover_leaves_live_work_alone(agy):
    id = foreman.run("[sim:hang]", model=SONNET, detach=True).id
    assert foreman.recover() == []
    assert foreman.status(id).status == "running"
    assert foreman.cancel(id).status == "cancelled"


@pytest.mark.parametrize("last_seen", ["long ago", "before the boot"])
def test_a_reused_pid_is_not_taken_for_the_dead_launchs_session(agy, monkeypatch, last_seen):
    """The bystander leads a session whose number the launch once had."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as bystander:
        launch = Launch("dead", wait=False)
        launch.session = bystander.pid
        launch.write_marker()
        launch.release()
        if last_seen == "long ago":
            os.utime(paths.state_dir() / "live" / "dead", (time.time() - 60,) * 2)
        else:
            monkeypatch.setattr(psutil, "boot_time", lambda: time.time() + 5)
        foreman.recover()
        assert live_launches() == []
        assert bystander.poll() is None


def test_a_process_that_dropped_its_mark_is_found_by_the_dead_launchs_session(agy):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as ours:
        launch = Launch("dead", wait=False)
        launch.session = ours.pid
        launch.write_marker()
        launch.release()
        foreman.recover()
        assert ours.poll() is not None


def test_recover_ends_a_worker_that_died_between_assignments(agy):
    agy.configure(fault="ignores_signals orphan")
    program = (
        f"import os, foreman; foreman.Worker.launch(model='{SONNET}').assign('x'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert agy.survivors()
    assert foreman.recover() == []
    assert not agy.survivors()


@pytest.mark.parametrize(
    ("killed", "then"),
    [
        (["run", "x", "--model", SONNET], ["status"]),
        (["ask", "x"], ["recover"]),
        (["models"], ["models"]),
    ],
)
def test_a_probe_does_not_outlive_its_killed_caller(agy, killed, then):
    agy.configure(start_seconds=600)
    with start(*killed) as caller:
        (probe,) = until(lambda: agy.starts)
        foreman.recover()  # its owner lives, so it is left alone
        assert agy.survivors()
        assert probe["argv"] == ["--version"]
        caller.kill()
    agy.configure(start_seconds=0)
    assert cli(*then).status == 0
    assert not agy.survivors()
    assert not os.path.exists(probe["cwd"])


def test_recover_waits_for_a_process_that_does_not_show_its_launch_yet(agy):
    """Between fork and exec, and within exec, the launch's id is not in the environment."""
    launch = Launch("late", wait=False)
    launch.write_marker()
    launch.release()
    program = ": > started; sleep 0.2; AGY_FOREMAN_LAUNCH=late exec sleep 600"
    argv = ["env", "-u", "AGY_FOREMAN_LAUNCH", "sh", "-c", program]
    call = AgyProcess(argv, launch.folder, agy.workspace, os.environ, limit=1024)
    try:
        until((agy.workspace / "started").exists)
        foreman.recover()
        assert call.wait(time.monotonic() + 5)
    finally:
        call.end()


def reached(agy, state):
    with Ledger() as ledger:
        record = next(iter(ledger.turns.listing()), None)
        timings = ledger.find(record.id).timings if record else {}
    replied = any(moment["what"] == "finished" for moment in agy.moments)
    return record if record and (record.settled or state in timings or replied) else None


@pytest.mark.parametrize("seed", range(int(os.environ.get("CRASH_RUNS", "15"))))
def test_kill_9_at_any_state_loses_and_repeats_nothing(agy, seed):
    chance = random.Random(seed)
    victim, state = ("caller", "supervisor", "agy")[seed % 3], STATES[seed // 3 % 5]
    honest = chance.random() < 0.7
    agy.configure(fault="orphan" if honest else "orphan transcript_model", think_seconds=0.1)
    detached = victim == "supervisor" or chance.random() < 0.5
    caller = start("run", "x", "--model", SONNET, *["--detach"] * detached)
    id = until(lambda: reached(agy, state)).id
    time.sleep(chance.random() * 0.03)
    with suppress(ProcessLookupError, FileNotFoundError):
        if victim == "caller":
            caller.kill()
        elif victim == "supervisor":
            os.kill(own_supervisor(), signal.SIGKILL)
        else:
            pids = until(lambda: [one["pid"] for one in agy.starts if "--model" in one["argv"]])
            os.kill(pids[0], signal.SIGKILL)
    caller.communicate()
    foreman.recover()
    (result,) = foreman.wait(id, timeout=60)
    foreman.recover()
    assert result.status != "running"
    assert not agy.survivors()
    assert live_launches() == []
    assert len(agy.prompts) <= 1
    assert agy.received.count(b"\x1b[200~") <= 1
    assert result.sent or not agy.prompts
    if result.delivered:
        assert honest
        assert result.read_report()
        assert result.response.endswith(result.report)


def own_supervisor():
    for process in psutil.process_iter(["cmdline"]):
        with suppress(psutil.Error):
            supervises = (process.info["cmdline"] or [])[-1:] == ["supervise"]
            if supervises and process.environ().get("HOME") == os.environ["HOME"]:
                return process.pid
    raise ProcessLookupError


def test_wait_gives_up_on_a_recovery_that_dies_and_does_not_try_for_ever(agy, monkeypatch):
    die_at(agy, "reserved")
    with Ledger() as ledger:
        id = ledger.turns.newest().id
    monkeypatch.setattr(detach, "own_command", lambda: ["false"])
    assert "agy-foreman recover" in refusal(foreman.wait, id).next_step


def test_work_is_recovered_although_the_log_of_errors_cannot_be_written(agy):
    die_at(agy, "reserved")
    (paths.state_dir() / "errors.log").mkdir()
    assert [result.code for result in foreman.status()] == ["never_sent"]
    (paths.state_dir() / "errors.log").rmdir()
