"""`bug-report` leaves out everything private."""

import zipfile

import pytest
from support.helpers import SONNET, cli


@pytest.mark.parametrize("command", ["run", "ask"])
def test_a_bug_report_holds_nothing_of_the_account_or_the_work(agy, command):
    agy.configure(reply="TOPSECRET reply https://example.com/x")
    cli(command, "TOPSECRET task [sim:command=deploy TOPSECRET]", "--model", SONNET)
    ran = cli("bug-report", "--out", "bug.zip")
    with zipfile.ZipFile("bug.zip") as bundle:
        held = {name: bundle.read(name).decode() for name in bundle.namelist()}
    assert all(name in ran.out for name in held)
    assert "workspaceDirs" in held["log.txt"]
    assert SONNET in held["turn.json"]
    assert "USER_INPUT" in held["transcript-shape.jsonl"]
    for private in ("TOPSECRET", "dev@example.com", "https://", str(agy.home)):
        assert private not in "".join(held.values())
    assert cli("bug-report", "--out", "bug.zip").status == 2
