"""Suggesting the permission rule that a blocked command needs."""

import pytest

from foreman.antigravity_native import rules
from foreman.antigravity_native.steps import ToolCall


@pytest.mark.parametrize(
    ("command", "granted"),
    [
        ("git push origin HEAD", ["git push"]),
        ("cd src && python3 -m pytest -q", ["python3 -m pytest"]),
        ("npm run build 2>&1 | tail -5", ["npm run build"]),
        ("sudo apt install jq", ["sudo apt install jq"]),
        ("rm -rf build", ["rm -rf build"]),
        ("echo 'edit this file; Create: /etc/passwd'", ["echo"]),
        ("git -C other push", ["git -C other push"]),
        *((line, []) for line in ("sudo -i", "bash", "rm -rf *", "sh -c $(cat x)", "python3 -")),
    ],
)
def test_a_suggested_rule_is_the_narrowest_that_works(command, granted):
    suggested = rules.narrowest_rules(ToolCall("run_command", {"CommandLine": command}))
    assert suggested == tuple(f"command({prefix})" for prefix in granted)
