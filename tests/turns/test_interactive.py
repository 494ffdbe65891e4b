"""Sending a request to agy's interactive screen."""

import pytest
from support.helpers import SONNET, launches, write

import foreman
from foreman.ledger.store import Ledger
from foreman.panes.pty import PtyPane


def test_the_sending_state_is_stored_before_the_first_byte_is_pasted(agy, monkeypatch):
    states, paste = [], PtyPane.paste

    def spy(pane, text):
        with Ledger() as ledger:
            states.extend(
                (one.state, one.expected.request == text) for one in ledger.turns.unsettled()
            )
        paste(pane, text)

    monkeypatch.setattr(PtyPane, "paste", spy)
    assert foreman.run("Fix it", model=SONNET).delivered
    assert states == [("sending", True)]


def test_a_wrapper_that_changes_the_arguments_is_refused(agy, monkeypatch):
    wrapper = write(agy.root / "wrap" / "agy", f'#!/bin/sh\nexec "{agy.agy}" "$@" --sandbox\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("AGY_BIN", str(wrapper))
    assert (foreman.run("Fix it", model=SONNET).code, agy.received) == ("process_mismatch", b"")


@pytest.mark.parametrize("fault", ["tall_composer", "bare_footer", "reworded_hint", "themed"])
@pytest.mark.parametrize("mode", [None, "accept-edits"])
def test_an_idle_screen_is_recognised_without_its_usual_hint(agy, pane, impatient, fault, mode):
    agy.configure(fault=fault, think_seconds=0.05)
    with foreman.Worker.launch(model=SONNET, mode=mode, timeout=15) as worker:
        results = [worker.assign(task) for task in ("Run `ls`", "Run `pwd`")]
    assert [result.code for result in results] == [None, None]
    assert len(launches(agy)) == 1


@pytest.mark.parametrize(
    ("fault", "code", "enters"),
    [
        ("eats_enter", None, 2),
        ("eats_every_enter", "request_unrecorded", 2),
        ("swallow", "request_unrecorded", 1),
    ],
)
def test_enter_is_repeated_once_and_only_while_the_draft_is_on_screen(
    agy, impatient, fault, code, enters
):
    agy.configure(fault=fault)
    assert (foreman.run("x").code, agy.received.count(b"\r")) == (code, enters)
