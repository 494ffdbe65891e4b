"""Where a job's worker works, and what git and the toolchains are given there."""

import pytest
from support.helpers import SONNET, SONNET_LABEL, make_repository, refusal

from foreman.agy.machine import Machine
from foreman.git import job_repository
from foreman.jobs.planning.folder import plan_job_turn
from foreman.model.assignment import Assignment
from foreman.model.workspace import InPlace
from foreman.system import paths
from foreman.tiers import Tier
from foreman.turns.planning.intent import EarlierConversation, new_intent

pytestmark = pytest.mark.usefixtures("agy")

EARLIER = EarlierConversation("1", SONNET_LABEL)


def plan(command, workspace=None, earlier=None, **options):
    intent = new_intent(command, Assignment(task="x", model=SONNET, **options))
    intent = intent._replace(job=intent.job._replace(workspace=workspace), earlier=earlier)
    return plan_job_turn(intent._replace(tier=Tier(SONNET)), Machine(asking=False))


def test_outside_git_a_job_has_no_workspace_and_cannot_have_a_worktree():
    assert plan("run").workspace is None
    assert refusal(plan, "run", worktree=True).code == "git_failed"


def test_only_a_follow_up_keeps_the_jobs_workspace(agy):
    make_repository()
    top = str(agy.workspace)
    stored = InPlace("old", top, base="the first tree")
    assert plan("run", stored, EARLIER).workspace == stored
    for fresh in (plan("run", stored), plan("run", None, EARLIER)):
        assert fresh.workspace == InPlace(fresh.intent.id, top)
        assert f"write_file({top}/.git/hooks)" in fresh.access.denied
    assert plan("ask").workspace is None


def test_a_worktree_job_works_in_the_same_subfolder_and_is_denied_the_checkout(agy):
    make_repository({"src/main.py": ""})
    launch = plan("run", worktree=True, cwd="src")
    assert launch.cwd == str(paths.state_path("worktrees", launch.intent.id, "src"))
    assert f"write_file({agy.workspace})" in launch.access.denied


def test_a_question_reads_a_jobs_git_folder_only_in_that_jobs_worktree(agy):
    tree = paths.state_folder("worktrees", "abc")
    make_repository({}, tree)
    assert str(job_repository.folder_of("abc")) in plan("ask", cwd=tree).access.readable
    plain = plan("ask")
    assert plain.access.readable == [str(plain.files), str(agy.workspace)]


@pytest.mark.parametrize(("name", "is_named"), [("modules", True), ("modules*", False)])
def test_a_package_store_is_read_only_unless_no_rule_can_name_it(agy, monkeypatch, name, is_named):
    store = agy.home / name
    store.mkdir()
    monkeypatch.setenv("GOMODCACHE", str(store))
    access = plan("run").access
    assert (f"read_file({store})" in access.allowed) == is_named
    assert (f"write_file({store})" in access.denied) == is_named
