"""Running git."""

import os
import sys

import pytest
from support.helpers import refusal, write

from foreman.git.command import Git


@pytest.mark.parametrize(("name", "code"), [("INT", "cancelled"), ("KILL", "git_failed")])
def test_ctrl_c_that_reaches_git_is_not_taken_for_its_answer(tmp_path, monkeypatch, name, code):
    # A suite that is started in the background passes on an ignored SIGINT, which sh can't undo.
    resetting = "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL)"
    program = f"#!{sys.executable}\n{resetting}\nsignal.raise_signal(signal.SIG{name})\n"
    write(tmp_path / "git", program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert refusal(Git(str(tmp_path)).run, "status").code == code
