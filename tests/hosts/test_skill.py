"""The skill that tells a host how to use the command."""

import re
import shlex
from pathlib import Path

from support.helpers import execute, make_repository
from support.hosts import OWN_PYTHON, SKILL

import foreman
from foreman.hosts import session_start


def test_the_skill_shows_the_protocol_that_the_hook_injects():
    """The hook is installed as a single file, so it carries its own copy."""
    assert (SKILL / "worker-protocol.md").read_text("utf-8") == session_start.PROTOCOL


def test_the_skill_is_valid_and_its_commands_work(agy):
    assert execute(["agentskills", "validate", SKILL], env=OWN_PYTHON).status == 0
    make_repository({"test.sh": "test -f simulated-edit.txt"})
    commands = re.findall(r"^agy-foreman (.*)", (SKILL / "SKILL.md").read_text(), re.MULTILINE)
    for command in commands:
        assert (
            execute([SKILL / "agy-foreman.py", *shlex.split(command)], env=OWN_PYTHON).status == 0
        ), command
    assert [result.status for result in foreman.status()] == ["delivered"] * 3
    assert Path("simulated-edit.txt").exists()
