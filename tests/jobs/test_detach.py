"""Work that outlives its caller: following it, naming it, resuming it, forgetting it."""

import os
import shlex
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from helpers import FLASH, SONNET, UUID, cli, git, make_repository, supervisor_of, until, write

import foreman
from foreman.model.turn import MOVES, UNSETTLED
from foreman.system import paths


def detach(task, *flags):
    ran = cli("run", task, "--model", SONNET, "--detach", *flags)
    assert ran.status == 0, ran.err
    return ran.out.strip()


def test_detach_returns_once_accepted_and_wait_collects(agy, pane):
    id = detach("[sim:think=1.5]")  # returning at all shows that the pipes were not held
    assert foreman.status(id[:5]).conversation_id and len(agy.prompts) == 1
    supervisor = psutil.Process(supervisor_of(id))
    assert os.getsid(supervisor.pid) != os.getsid(0)
    collected = cli("wait", id)
    assert (collected.status, collected.out.split("\n")[0]) == (0, "# Report")
    until(lambda: not supervisor.is_running() or supervisor.status() == psutil.STATUS_ZOMBIE)
    assert id in cli("status").out and "delivered" in cli("status", id).out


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
    assert cli("cancel", slow, "--json").json["status"] == "cancelled" and not agy.survivors()
    assert "Half an ans" in cli("peek", slow).out
    assert cli("wait", slow, quick).status == 130
    assert foreman.cancel(quick).delivered


def test_a_name_makes_a_dispatch_idempotent_even_in_a_race(agy):
    with ThreadPoolExecutor() as pool:
        ran = list(
            pool.map(
                lambda _: cli("run", "x", "--model", SONNET, "--name", "n", "--json"), range(4)
            )
        )
    assert len({one.json["id"] for one in ran}) == len(agy.prompts) == 1
    assert {one.json["status"] for one in ran} == {"delivered"}
    assert (
        cli("run", "other", "--model", SONNET, "--name", "n", "--json").json["code"]
        == "name_conflict"
    )


def test_a_refused_name_can_be_tried_again(agy):
    agy.set_settings(trustedWorkspaces=[])
    assert foreman.run("x", model=SONNET, name="n").status == "refused"
    assert foreman.run("x", model=SONNET, name="n", trust=True).delivered


def test_a_blocked_result_prints_the_command_that_continues_it(agy):
    agy.configure(fault="command")
    blocked = foreman.run("/a brief", model=SONNET, allow=["command(git)"])
    command = blocked.details["resume"]
    assert command in blocked.message
    os.chdir(agy.root)
    resumed = cli(*shlex.split(command)[1:], "--json").json
    assert (resumed["status"], resumed["conversation_id"]) == ("delivered", blocked.conversation_id)
    last = agy.starts[-1]
    assert last["cwd"] == str(agy.workspace) and blocked.conversation_id in last["argv"]
    brief_folder = Path(agy.prompts[0].split()[1]).parent
    granted = {"command(git)", "command(deploy staging)", f"read_file({brief_folder})"}
    assert granted <= set(last["settings"]["permissions"]["allow"])
    assert resumed["usage"]["output"] == 120  # this turn's three model steps alone


def test_an_earlier_turn_never_stands_for_a_later_one(agy, impatient):
    report = agy.workspace / "r.md"
    first = foreman.run("same", model=SONNET, report=report)
    report.unlink()
    agy.configure(fault="swallow old_error")
    again = foreman.run("same", resume=first.conversation_id, report=report)
    assert (again.code, again.response, again.usage) == ("request_unrecorded", None, None)
    agy.configure(fault="old_error")
    assert foreman.run("more", resume=first.id).delivered


def test_resume_refuses_before_sending(agy):
    first, busy = foreman.run("x", model=SONNET), detach("[sim:hang]")
    foreman.capture(FLASH)
    for code, options in [
        ("not_found", {"resume": UUID}),
        ("usage_error", {"resume": first.id, "model": FLASH}),
        ("tier_refused", {"resume": first.id, "fix_round": 4}),
        ("conversation_busy", {"resume": busy}),
    ]:
        with pytest.raises(foreman.ForemanError) as refusal:
            foreman.run("more", **options)
        assert refusal.value.code == code
    foreman.cancel(busy)
    agy.configure(fault="forgets")
    assert foreman.run("more", resume=first.id).code == "not_found"
    assert len(agy.prompts) == 2


def test_a_worker_follows_up_in_one_process_and_clear_starts_afresh(agy, pane):
    agy.configure(explores=False)
    with foreman.Worker.launch(model=SONNET) as worker:
        first, second = worker.assign("one"), worker.assign("two")
        assert first.delivered and second.delivered and first.report != second.report
        assert first.conversation_id == second.conversation_id and first.usage == second.usage
        assert len([one for one in agy.starts if "--model" in one["argv"]]) == 1
        assert foreman.run("x", resume=first.id).code == "conversation_busy"
        outside = worker.assign("three", report=agy.root / "r.md")
        assert outside.delivered and outside.conversation_id == first.conversation_id
        worker.clear()
        assert worker.assign("four").conversation_id not in (None, first.conversation_id)


def test_a_worker_proves_the_pane_again_for_each_assignment(agy):
    with foreman.Worker.launch(model=SONNET) as worker:
        assert worker.assign("[sim:survey_after]").delivered
        assert worker.assign("two").code == "dialog_open" and len(agy.prompts) == 1
        assert worker.assign("two").delivered
    agy.configure(fault="fallback")
    with pytest.raises(foreman.ForemanError, match="footer shows"):
        foreman.Worker.launch(model=SONNET)


def test_every_state_leads_to_an_end_and_none_back_to_sending():
    def reachable(state):
        found, queue = set(), [state]
        while queue:
            queue += (new := MOVES[queue.pop()] - found)
            found |= new
        return found

    assert reachable("reserved") == set(MOVES) - {"reserved"}
    assert all("cancelled" in reachable(state) for state in UNSETTLED)
    assert not reachable("sending") & {"reserved", "launched", "sending"}


@pytest.mark.parametrize(("damage", "said"), [("newer", "newer release"), ("corrupt", "corrupt")])
def test_an_unusable_ledger_is_left_alone_and_nothing_is_launched(agy, damage, said):
    path = write(
        paths.state_dir() / "ledger.sqlite3", "not a database " * 99 * (damage == "corrupt")
    )
    if damage == "newer":
        connection = sqlite3.connect(path)
        connection.execute("PRAGMA user_version = 99")
        connection.close()
    before = path.read_bytes()
    ran = cli("run", "x", "--model", SONNET)
    assert (ran.status, agy.starts, path.read_bytes()) == (1, [], before) and said in ran.err


def test_a_full_disk_is_a_clear_error_before_launch(agy):
    import resource

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    foreman.status()
    ran = cli(
        "run",
        "x",
        "--model",
        SONNET,
        "--json",
        preexec_fn=no_room,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (ran.json["code"], agy.starts) == ("state_error", []) and "disk" in ran.json["message"]


def test_a_ledger_of_format_1_opens_whole(agy):
    """The script is that format as released; later releases must keep reading it."""
    paths.state_folder()
    connection = sqlite3.connect(paths.state_dir() / "ledger.sqlite3")
    connection.executescript((Path(__file__).parent / "ledger_format_1.sql").read_text())
    connection.close()
    (result,) = foreman.status()
    assert (result.id, result.status, result.response) == ("0123456789ab", "delivered", "Done.")
    assert result.usage == (1, 2, 3) and result.model.requested == SONNET


def test_a_worktree_keeps_the_work_apart_and_survives_pruning(agy):
    make_repository()
    changed = foreman.run("[sim:write]", model=SONNET, worktree=True)
    untouched = foreman.run("look", model=SONNET, worktree=True)
    tree = changed.details["worktree"]
    assert "new.txt" in tree["diffstat"] and tree["branch"] in git("branch")
    assert (
        git("status", "--porcelain") == ""
        and git("status", "--porcelain", cwd=tree["path"]) == "?? new.txt\n"
    )
    assert foreman.run("more", resume=changed.id).details["worktree"]["path"] == tree["path"]
    running = detach("[sim:hang]")
    assert foreman.prune("1d") == []
    assert foreman.prune(0) == [untouched.id]
    assert Path(tree["path"], "new.txt").exists() and Path(changed.report).exists()
    assert (
        not Path(untouched.details["worktree"]["path"]).exists()
        and not Path(untouched.report).exists()
    )
    assert "--worktree keeps them apart" in cli("run", "x", "--model", SONNET).err
    assert foreman.cancel(running).status == "cancelled"


def test_a_worktree_needs_a_repository(agy):
    assert (foreman.run("x", model=SONNET, worktree=True).code, agy.prompts) == ("git_failed", [])
