"""One assignment against the real agy, on your own account: AGY_LIVE=1 pytest tests/test_live.py"""

import os

import pytest

import foreman


@pytest.mark.skipif(os.environ.get("AGY_LIVE") != "1", reason="set AGY_LIVE=1; it spends quota")
def test_one_real_assignment(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (work := tmp_path / "work").mkdir()
    result = foreman.run(
        "Run exactly the shell command `touch proof.txt`, and nothing else.",
        model=os.environ.get("AGY_LIVE_MODEL"),
        cwd=work,
        trust=True,
        allow=["command(touch)"],
        pane="pty",
        timeout="10m",
    )
    assert result.delivered, result.message
    assert (work / "proof.txt").exists() and result.read_report().strip()
