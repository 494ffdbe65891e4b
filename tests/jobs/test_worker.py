"""A `Worker` keeps one agy open for several assignments."""

import pytest
from support.helpers import SONNET

import foreman


def test_a_worker_follows_up_in_one_process_and_clear_starts_afresh(agy, pane):
    agy.configure(explores=False)
    with foreman.Worker.launch(model=SONNET) as worker:
        first, second = worker.assign("one"), worker.assign("two")
        assert first.delivered
        assert second.delivered
        assert first.report != second.report
        assert first.conversation_id == second.conversation_id
        assert first.usage == second.usage
        assert len([one for one in agy.starts if "--model" in one["argv"]]) == 1
        assert foreman.run("x", resume=first.id).code == "conversation_busy"
        outside = worker.assign("three", report=agy.root / "r.md")
        assert outside.delivered
        assert outside.conversation_id == first.conversation_id
        worker.clear()
        assert worker.assign("four").conversation_id not in (None, first.conversation_id)


def test_a_worker_proves_the_pane_again_for_each_assignment(agy):
    with foreman.Worker.launch(model=SONNET) as worker:
        assert worker.assign("[sim:survey_after]").delivered
        assert worker.assign("two").code == "dialog_open"
        assert len(agy.prompts) == 1
        assert worker.assign("two").delivered
    agy.configure(fault="fallback")
    with pytest.raises(foreman.ForemanError, match="footer shows"):
        foreman.Worker.launch(model=SONNET)
