"""Who settles a turn whose owner died, how it ends, and what is ended with it."""

import os
import subprocess

import pytest
from support.helpers import SONNET, SONNET_LABEL, write
from support.stored_turns import add_job, add_turn, stored_turn

import foreman
from foreman.jobs import checking, detach, recover
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.model.events import Controls
from foreman.model.expectation import Expectation
from foreman.panes import opening
from foreman.system import paths
from foreman.system.marks import MARK_VARIABLE, Leftovers
from foreman.turns import leases
from foreman.turns.launch import Launch, live_launches

pytestmark = pytest.mark.usefixtures("agy")
CHECKED = Assignment(check=["true"])


class SurvivingPane:
    gone = None

    def __init__(self):
        self.closed_in = []

    def screen(self):
        return None

    def close(self, conversation):
        self.closed_in.append(conversation)
        return Leftovers()


@pytest.fixture
def surviving_pane(monkeypatch):
    pane = SurvivingPane()
    monkeypatch.setattr(opening, "find_again", lambda record: pane)
    return pane


@pytest.fixture
def handed_over(monkeypatch):
    """List the turns that go to a new supervisor, which must find their launches free."""
    ids = []

    def start(task):
        for id in task.ids:
            Launch(id, wait=False).release()
            ids.append(id)

    monkeypatch.setattr(detach, "start", start)
    return ids


def add_orphan(state, **fields):
    launch = Launch("aa", wait=False)
    launch.write_marker()
    launch.release()
    expected = Expectation("x", SONNET, SONNET_LABEL)
    return add_turn("aa", state, cwd=os.getcwd(), launch={"id": "aa"}, expected=expected, **fields)


def adopt(id):
    recover.adopt(id, Controls())


def reopen(result):
    """Put a turn back to where it was before its owner settled it."""
    with Ledger() as ledger:
        turn = ledger.turns.get(result.id)
        ledger.turns.save(turn._replace(state="accepted", details={}))


@pytest.mark.parametrize("settle", [foreman.recover, adopt])
def test_recovery_honours_a_cancel_that_the_dead_owner_never_saw(
    surviving_pane, handed_over, settle
):
    add_orphan("accepted", options=CHECKED, cancel_asked=True)
    settle("aa")
    assert stored_turn("aa").state == "cancelled"
    assert surviving_pane.closed_in
    assert handed_over == []


@pytest.mark.parametrize(
    ("state", "options", "status"),
    [
        ("launched", CHECKED, "refused"),
        ("accepted", Assignment(), "unconfirmed"),
        ("accepted", CHECKED, "running"),
    ],
)
def test_a_turn_is_settled_at_once_unless_checks_are_owed(handed_over, state, options, status):
    add_orphan(state, options=options)
    assert foreman.recover("aa")[0].status == status
    assert handed_over == (["aa"] if status == "running" else [])


def test_a_pane_in_which_nothing_was_sent_is_closed_and_not_watched(surviving_pane, handed_over):
    add_orphan("launched")
    assert foreman.recover("aa")[0].code == "never_sent"
    assert surviving_pane.closed_in


def test_a_pane_is_closed_with_the_conversation_that_only_its_log_names(agy, surviving_pane):
    result = foreman.run("x")
    launch = Launch(stored_turn(result.id).launch["id"], wait=False)
    launch.write_marker()
    launch.release()
    with Ledger() as ledger:
        turn = ledger.turns.get(result.id)
        ledger.turns.save(turn._replace(state="sending", conversation=None))
    surviving_pane.gone = "it has exited"
    foreman.recover(result.id)
    assert surviving_pane.closed_in == [result.conversation_id]


@pytest.mark.parametrize("settle", [foreman.recover, adopt])
def test_others_see_that_a_turn_is_being_recovered(surviving_pane, settle):
    attended = []

    def close(conversation):
        attended.append(leases.is_attended(leases.turn_folder("aa")))
        return Leftovers()

    surviving_pane.close = close
    add_orphan("launched")
    settle("aa")
    assert attended == [True]


def test_a_new_supervisor_leaves_a_turn_that_was_settled_meanwhile():
    add_turn("aa")
    before = stored_turn("aa")
    adopt("aa")
    assert stored_turn("aa") == before


def test_recovering_a_queued_line_leaves_nothing_behind():
    add_job("aa", state="queued")
    assert foreman.recover("job-aa")[0].status == "queued"
    assert not leases.turn_folder("aa").exists()


def test_recovering_one_turn_leaves_the_launch_of_another():
    add_orphan("accepted")
    add_turn("bb")
    foreman.recover("bb")
    assert live_launches() == ["aa"]
    Launch("aa", wait=False).release()  # raises if it is still locked


@pytest.mark.parametrize("mark_of", [checking.command_mark, checking.baseline_mark])
def test_the_checks_that_a_dead_owner_left_running_are_ended(mark_of):
    environment = os.environ | {MARK_VARIABLE: mark_of(add_orphan("launched"))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", "echo; read line"], env=environment, **pipes) as check:
        check.stdout.readline()
        foreman.recover()
        assert check.poll() is not None


@pytest.mark.parametrize("has_orphan", [False, True])
def test_recovery_removes_an_abandoned_probe(agy, has_orphan):
    folder = write(agy.root / "probe" / "stdout", "a login link").parent
    (paths.state_folder("probes") / "probe").symlink_to(folder)
    if has_orphan:
        recover.settle_all([add_orphan("launched").id])
    else:
        foreman.recover()
    assert not folder.exists()


def test_a_recovered_turn_keeps_the_code_that_says_what_is_unproven(agy):
    agy.configure(fault="transcript_model")
    result = foreman.run("x", model=SONNET)
    reopen(result)
    assert foreman.recover(result.id)[0].code == "model_substituted"


def test_a_recovered_answer_is_unproven_without_agys_own_result():
    result = foreman.ask("x")
    reopen(result)
    launch = stored_turn(result.id).launch.get("id", result.id)
    paths.state_path("launches", launch, "stdout").unlink(missing_ok=True)
    assert foreman.recover(result.id)[0].status == "unconfirmed"


def test_a_recovered_turn_names_the_task_that_was_still_running(agy):
    agy.configure(fault="endless_task")
    result = foreman.run("x", grace=0.01)
    reopen(result)
    assert "make serve" in foreman.recover(result.id)[0].details["stopped"][0]
