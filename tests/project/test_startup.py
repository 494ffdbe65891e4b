"""Commands import only what they need."""

import sys

from support.helpers import COMMAND, execute


def test_help_loads_nothing_heavy():
    ran = execute([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"])
    loaded = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert "click" in loaded
    assert not loaded & {"pydantic", "rich", "pyte", "psutil", "sqlite3"}


def test_a_question_loads_nothing_of_checks_or_git(agy):
    ran = execute([sys.executable, "-X", "importtime", *COMMAND[1:], "ask", "Why?"])
    assert ran.status == 0
    assert "foreman.turns" in ran.err
    assert "foreman.checks" not in ran.err
    assert "foreman.git" not in ran.err
