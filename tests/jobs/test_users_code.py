"""Whether a job's base is the user's own code, which alone may ever run unconfined."""

import os
import time

import pytest
from support.helpers import commit_all, git, make_repository, write

from foreman.jobs.users_code import is_users_code
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.model.turn import TurnRecord
from foreman.model.workspace import InPlace, Worktree
from foreman.system import paths

COMMITTED_AT = 1_700_000_000
BEFORE = COMMITTED_AT - 60


@pytest.fixture
def ledger(agy, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{COMMITTED_AT} +0000")
    make_repository()
    with Ledger() as opened:
        yield opened


def checkout(top="."):
    """Return a checkout with its staged files, as a job in place finds it."""
    tree = git("write-tree", cwd=top).strip()
    return InPlace(id="new", repository=os.path.realpath(top), base=tree)


def add_turn(ledger, workspace, **fields):
    ledger.jobs.add(Job("a", "a", folder=os.getcwd(), updated=time.time(), workspace=workspace))
    turn = TurnRecord("a", "run", job="a", state="delivered", sent=True, updated=BEFORE)
    turn = turn._replace(**fields)
    ledger.turns.add(turn)
    return turn


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        pytest.param({"details": {"changed": ["old.txt"]}}, True, id="committed since"),
        pytest.param({"details": {"changed": ["draft.txt"]}}, False, id="left uncommitted"),
        pytest.param({"updated": COMMITTED_AT}, False, id="ended with the commit"),
        pytest.param({"state": "accepted"}, False, id="at work"),
        pytest.param({"state": "reserved", "sent": False}, False, id="about to be sent"),
        pytest.param(
            {"state": "refused", "sent": False, "updated": COMMITTED_AT}, True, id="never sent"
        ),
        pytest.param({"side": True, "updated": COMMITTED_AT}, True, id="a side question"),
    ],
)
def test_what_a_worker_did_in_place_is_its_own_until_the_user_commits(ledger, fields, expected):
    write("draft.txt", "uncommitted")
    git("add", ".")
    workspace = checkout()
    add_turn(ledger, workspace, **fields)
    assert is_users_code(workspace, ledger) is expected
    assert is_users_code(workspace, ledger, ours=TurnRecord("new", "run")) is expected


@pytest.mark.parametrize(("state", "sent"), [("reserved", False), ("checking", True)])
def test_our_own_turn_counts_once_it_is_sent(ledger, state, sent):
    ours = add_turn(ledger, checkout(), state=state, sent=sent)
    assert is_users_code(checkout(), ledger, ours) is not sent


def test_a_worker_in_a_worktree_has_no_part_in_the_users_checkout(ledger):
    add_turn(ledger, Worktree("a", os.getcwd(), path="/elsewhere"), state="accepted")
    assert is_users_code(checkout(), ledger)


def test_a_merged_job_is_the_users_code_only_once_they_have_committed_on_it(ledger):
    write("new.txt", "work")
    commit_all("Do a\n\nJob: a")
    assert not is_users_code(checkout(), ledger)
    write("new.txt", "reviewed")
    commit_all()
    assert is_users_code(checkout(), ledger)


def test_nothing_in_a_jobs_worktree_is_the_users_code_whatever_its_commits_say(ledger):
    top = paths.state_folder("worktrees", "a")
    make_repository(folder=top)
    assert not is_users_code(checkout(top), ledger)
