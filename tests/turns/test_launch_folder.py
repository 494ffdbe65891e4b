"""A launch's folder, locks and marker."""

import os

import pytest
from support.helpers import SONNET_LABEL, UUID, refusal, write
from support.scripted_turns import make_plan

from foreman import files
from foreman.system import paths
from foreman.system.marks import Leftovers
from foreman.turns import leases
from foreman.turns.launch import Launch, live_launches
from foreman.turns.planning.intent import EarlierConversation

pytestmark = pytest.mark.usefixtures("agy")
STOPPED = Leftovers(stopped=("make serve",))


class ClosingPane:
    def __init__(self, leftovers):
        self._leftovers = leftovers

    def close(self, _conversation):
        return self._leftovers


def test_a_prepared_launch_is_listed_and_a_half_written_marker_is_not():
    plan = make_plan()
    Launch.prepared(plan).release()
    write(paths.state_dir() / "live" / ".abc123.tmp", "{")
    assert live_launches() == [plan.launch_id]


def test_a_launch_starts_with_what_it_needs_and_no_earlier_log():
    plan = make_plan()
    write(plan.folder / "agy.log", "an earlier start")
    Launch.prepared(plan).release()
    assert sorted(os.listdir(plan.folder)) == ["files", "settings.json"]
    assert paths.config_dir().is_dir()
    assert not paths.state_path("scratch").exists()


@pytest.mark.parametrize("holder", ["a worker", "the user's agy"])
def test_a_conversation_in_use_is_refused_and_the_launch_is_let_go(agy, holder):
    plan = make_plan()
    earlier = EarlierConversation(UUID, SONNET_LABEL)
    plan = plan._replace(intent=plan.intent._replace(earlier=earlier))
    held = leases.lock_file("conversations", UUID)
    if holder == "the user's agy":
        held = write(agy.data / "presence" / f"{UUID}.lock", "")
    with files.Lock(held):
        assert refusal(Launch.prepared, plan).code == "conversation_busy"
    assert not files.is_locked(plan.folder)


def test_closing_reports_what_the_pane_stopped_and_removes_the_marker():
    launch = Launch.prepared(make_plan())
    launch.pane = ClosingPane(STOPPED)
    assert launch.close() == STOPPED
    assert live_launches() == []


def test_closing_reports_what_the_caller_has_stopped():
    assert Launch.prepared(make_plan()).close(STOPPED) == STOPPED


def test_the_marker_stays_for_a_pane_that_could_not_be_reached():
    launch = Launch.prepared(make_plan())
    launch.pane = ClosingPane(None)
    assert launch.close() == Leftovers()
    assert live_launches() == [launch.id]
