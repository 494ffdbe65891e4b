"""Work that outlives its caller: --detach, `wait` and `cancel`."""

import os

import psutil
from support.helpers import SONNET, cli, detach, is_alive, supervisor_of, until

import foreman


def test_detach_returns_once_accepted_and_wait_collects(agy, pane):
    id = detach("[sim:think=1.5]")  # returning at all shows that the pipes were not held
    assert foreman.status(id[:5]).conversation_id
    assert len(agy.prompts) == 1
    supervisor = psutil.Process(supervisor_of(id))
    assert os.getsid(supervisor.pid) != os.getsid(0)
    collected = cli("wait", id)
    assert (collected.status, collected.out.split("\n")[0]) == (0, "# Report")
    until(lambda: not is_alive(supervisor.pid))
    assert id in cli("status").out
    assert "delivered" in cli("status", id).out


def test_detach_returns_the_refusal(agy):
    agy.configure(fault="fallback")
    assert cli("run", "x", "--model", SONNET, "--detach").status == 14
    assert cli("run", "x", "--model", SONNET, "--detach", "--cwd", "gone").status == 2


def test_giving_up_waiting_stops_nothing_and_cancel_stops_everything(agy, pane):
    slow, quick = detach("[sim:hang]"), detach("quick")
    assert cli("wait", slow, quick, "--any", "--json").json["id"] == quick
    gave_up = cli("wait", slow, "--timeout", "0.1", "--json")
    assert (gave_up.status, gave_up.json["status"]) == (12, "running")
    assert cli("peek", slow, "--json").json["state"] == "working"
    assert cli("cancel", slow, "--json").json["status"] == "cancelled"
    assert not agy.survivors()
    assert "Half an ans" in cli("peek", slow).out
    assert cli("wait", slow, quick).status == 130
    assert foreman.cancel(quick).delivered
