"""Each repository has its own names, and a discarded job gives its name up."""

import shutil
from contextlib import chdir

import pytest
from support.batches import backlog, by_line
from support.helpers import cli, git, make_repository, refusal, write

import foreman
from foreman.ledger.store import Ledger


@pytest.fixture
def other(agy):
    """Make a repository here, and another one, which is returned."""
    make_repository({"sub/file": ""})
    folder = agy.root / "other"
    make_repository(folder=folder)
    agy.set_settings(trustedWorkspaces=[str(agy.workspace), str(folder)])
    return folder


def job_of(result):
    with Ledger() as ledger:
        return ledger.find_job(result.id)


def test_two_repositories_use_one_name_and_each_finds_its_own(agy, other):
    here = foreman.run("here", name="job", worktree=True)
    there = foreman.run("there", name="job", cwd=other)
    assert (here.delivered, there.delivered) == (True, True)
    for folder in (".", "sub", here.details["worktree"]["path"]):
        with chdir(folder):
            assert foreman.status("job").id == here.id
    with chdir(other):
        assert foreman.status("job").id == there.id
        assert foreman.run("there", name="job").id == there.id
    assert len(agy.prompts) == 2


@pytest.mark.parametrize("detach", [False, True])
def test_resume_looks_in_the_repository_of_cwd(other, detach):
    here = foreman.run("here", name="job")
    there = foreman.run("there", name="job", cwd=other)
    for first, cwd in ((here, None), (there, other)):
        follow_up = foreman.run("more", resume="job", cwd=cwd, name="again", detach=detach)
        assert foreman.wait(follow_up.id)[0].conversation_id == first.conversation_id


def test_a_named_follow_up_of_a_job_elsewhere_is_sent_once(agy, other):
    there = foreman.run("there", name="job", cwd=other)
    first = foreman.run("more", resume="job", name="again")
    assert foreman.run("more", resume="job", name="again").id == first.id
    assert (first.conversation_id, len(agy.prompts)) == (there.conversation_id, 2)


def test_after_looks_in_the_repository_of_cwd(other):
    foreman.run("here", name="job", worktree=True)
    there = foreman.run("there", name="job", cwd=other, worktree=True)
    assert job_of(foreman.run("next", after=["job"], cwd=other)).worktree.after == (there.id,)


def test_a_linked_worktree_shares_the_repositorys_names_even_once_it_is_removed(agy, other):
    linked = agy.root / "linked"
    git("worktree", "add", "-q", linked)
    first = foreman.run("x", name="job", cwd=linked, worktree=True)
    foreman.run("y", name="job", cwd=other)
    assert refusal(foreman.run, "y", name="job").code == "name_conflict"
    shutil.rmtree(linked)
    assert foreman.status("job").id == first.id


def test_advice_gives_the_id_where_the_name_would_lead_elsewhere(other):
    flags = ("--name", "job", "--worktree")
    assert "merge job`" in cli("run", "[sim:write]", *flags).err
    ran = cli("run", "[sim:write]", *flags, "--cwd", other)
    with chdir(other):
        id = foreman.status("job").id
    assert f"`agy-foreman diff {id}`, then `agy-foreman merge {id}`" in ran.err


@pytest.mark.parametrize("flags", [[], ["--detach"]])
def test_one_file_of_named_lines_runs_in_each_repository(agy, other, flags):
    lines = [{"name": "a", "task": "a"}, {"name": "b", "task": "b", "after": ["a"]}]
    path = backlog(*lines).resolve()
    assert cli("batch", path, "--name", "night", "--worktree").status == 0
    ran = cli("batch", path, "--name", "night", "--worktree", "--cwd", other, *flags)
    with chdir(other):
        first, second = foreman.wait("night")
        batch = foreman.status("night")
    assert (batch.status, len(agy.prompts)) == ("delivered", 4)
    assert job_of(second).worktree.after == (first.id,)
    assert batch.id in ran.err
    assert foreman.status("night").id != batch.id


def test_a_line_comes_after_its_batchs_line_and_not_after_a_namesake(agy, other):
    foreman.run("[sim:no_marker]", name="a", cwd=other, grace=0)
    lines = [{"name": "a", "task": "a"}, {"task": "b", "after": ["a"], "cwd": str(other)}]
    assert [result.status for result in foreman.batch(backlog(*lines))] == ["delivered"] * 2


def test_a_batch_that_is_resumed_from_elsewhere_follows_up_its_own_repositorys_job(agy, other):
    here = foreman.run("here", name="job")
    foreman.run("there", name="job", cwd=other)
    path = backlog({"name": "more", "task": "more", "resume": "job"})
    foreman.batch(path, name="night")  # stored, and not begun
    with chdir(other):
        (result,) = foreman.batch(resume="night")
    assert result.conversation_id == here.conversation_id
    assert [again.id for again in foreman.batch(path)] == [result.id]


@pytest.mark.parametrize("name", [None, "more"])
def test_a_line_follows_up_a_job_elsewhere_once(agy, other, name):
    foreman.run("there", name="job", cwd=other)
    path = backlog({"name": name, "task": "more", "resume": "job"})
    for _ in range(2):
        assert [result.status for result in foreman.batch(path, name="night")] == ["delivered"]
    assert (foreman.status("night").status, len(agy.prompts)) == ("delivered", 2)


@pytest.mark.parametrize("flags", [[], ["--detach"]])
def test_repeating_a_discarded_dispatch_sends_nothing_and_is_not_delivered(agy, other, flags):
    foreman.run("x", name="job", worktree=True)
    foreman.discard("job")
    ran = cli("run", "x", "--name", "job", "--worktree", "--json", *flags)
    assert (ran.status, ran.json["status"], ran.json["code"]) == (1, "refused", "job_discarded")
    assert len(agy.prompts) == 1


@pytest.mark.parametrize("other_work", [{"task": "y [sim:write]"}, {"check": ["true"]}])
def test_different_work_takes_a_discarded_jobs_name(agy, other, other_work):
    work = {"task": "x [sim:write]", "name": "job", "worktree": True}
    first = foreman.run(**work)
    foreman.discard("job")
    second = foreman.run(**work | other_work)
    assert second.delivered
    assert foreman.status("job").id == second.id != first.id
    assert foreman.run(**work | other_work).id == second.id
    assert foreman.merge("job")[0].merged
    assert refusal(foreman.run, "z", name="job").code == "name_conflict"
    assert len(agy.prompts) == 2


def test_a_job_that_was_discarded_before_it_was_sent_can_be_dispatched_again(other):
    assert foreman.run("x", name="job", worktree=True, setup="false").code == "setup_failed"
    with Ledger() as ledger:
        ledger.jobs.mark_discarded(ledger.find_job("job").id)
    again = foreman.run("x", name="job", worktree=True)
    assert (again.status, job_of(again).state) == ("delivered", "open")


@pytest.mark.parametrize("line", ["x", {"name": "job", "task": "x"}])
def test_repeating_a_discarded_line_sends_nothing_and_is_not_delivered(agy, other, line):
    (first,) = foreman.batch(path := backlog(line), name="night", worktree=True)
    foreman.discard(first.id)
    ran = cli("batch", path, "--worktree")
    (again,) = by_line(ran)
    assert (ran.status, again["status"], again["code"]) == (1, "refused", "job_discarded")
    assert foreman.wait("night")[0].code == "job_discarded"
    assert len(agy.prompts) == 1


def test_a_discarded_line_stays_so_when_other_work_has_its_name(agy, other):
    list(foreman.batch(path := backlog({"name": "job", "task": "x"}), worktree=True))
    foreman.discard("job")
    second = foreman.run("y", name="job")
    assert [result.code for result in foreman.batch(path, worktree=True)] == ["job_discarded"]
    assert foreman.run("x", name="job").code == "job_discarded"
    assert (foreman.status("job").id, len(agy.prompts)) == (second.id, 2)


def test_a_discarded_line_is_sent_again_once_its_brief_says_something_else(agy, other):
    path = backlog({"name": "job", "brief": "../brief.md"}, {"task": "next", "after": ["job"]})

    def run_with(brief):
        write("../brief.md", brief)
        return [result.code for result in foreman.batch(path, worktree=True)]

    write("../brief.md", "- [ ] x")
    list(
        foreman.batch(
            backlog({"name": "job", "brief": "../brief.md"}, name="../one.jsonl"), worktree=True
        )
    )
    foreman.discard("job")
    assert run_with("- [x] x") == ["job_discarded", "dependency_failed"]
    assert run_with("y") == [None, None]
    assert len(agy.prompts) == 3
