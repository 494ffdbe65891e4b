"""--notify runs a command when a job ends."""

import json
import os

import pytest

import foreman


@pytest.mark.parametrize(("task", "status"), [("x", "delivered"), ("[sim:command]", "blocked")])
def test_notify_gets_the_result_on_stdin(agy, task, status):
    assert foreman.run(f"$(touch owned) {task}", notify="cat >> notice").status == status
    assert json.loads((agy.workspace / "notice").read_text())["status"] == status
    assert not os.path.exists("owned")
