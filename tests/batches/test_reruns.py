"""What a batch stores when its lines have been seen before. Nothing here starts agy."""

import os
from pathlib import Path

import pytest
from support.batches import backlog, deliver, enqueue, jobs_of, run, states
from support.helpers import FLASH, SONNET, as_lines, git, make_repository, refusal, write
from support.real_projects import require
from support.stored_turns import add_job, add_turn

from foreman.batches import api, identity, lines, storing
from foreman.batches.reading import LineErrors, RawLine
from foreman.jobs.planning.history import read_history
from foreman.ledger.store import Ledger
from foreman.model.assignment import NO_OPTIONS, Assignment
from foreman.model.batch import BatchRecord, BatchSettings

pytestmark = pytest.mark.usefixtures("agy")
NAMED = {"name": "n", "task": "a"}


def piped(*tasks):
    return api.Piped(as_lines({"task": task} for task in tasks))


def enter(folder):
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)


def test_an_edited_file_continues_its_batch_also_under_a_new_name():
    first = run(backlog("a"))
    second = enqueue(backlog("a", "b"), name="renamed")
    assert (second.batch.id, states(second)) == (first.batch.id, ["open", "queued"])
    assert second.notes == []


def test_resume_continues_a_batch_with_any_file_but_only_from_its_folder(agy):
    first = run(backlog("a"), name="first")
    other = backlog("a", "b", name="../other.jsonl").resolve()
    assert enqueue(other, resume="first").batch.id == first.batch.id
    assert refusal(enqueue, other, resume="unknown").code == "not_found"
    enter(agy.workspace / "sub")
    assert "Run it from there" in refusal(enqueue, other, resume="first").next_step


def test_a_batchs_name_continues_it_and_is_given_to_no_other():
    first = run(["a"], name="first")
    assert enqueue(["a"], name="first").batch.id == first.batch.id
    assert refusal(enqueue, ["a"], name="first", fresh=True).code == "name_conflict"
    assert refusal(enqueue, backlog("a"), name="first").code == "name_conflict"


def test_a_batch_cannot_take_the_name_of_a_job_or_of_a_follow_up():
    add_job("aa", name="job")
    add_turn("bb", job="aa", name="follow-up")
    assert refusal(enqueue, ["a"], name="job").code == "name_conflict"
    assert refusal(enqueue, ["a"], name="follow-up").code == "name_conflict"


def test_tasks_from_a_program_are_a_new_batch_each_time():
    run(["a"])
    assert states(enqueue(["a"])) == ["queued"]


def test_piped_lines_under_a_new_name_are_a_new_batch():
    run(piped("a"))
    assert states(enqueue(piped("a"), name="again")) == ["queued"]


@pytest.mark.parametrize(
    ("checkout", "first", "second"),
    [(None, "p", "p/sub"), (None, "p/sub", "p"), ("p", "p/one", "p/two")],
)
def test_a_file_is_not_sent_again_from_elsewhere_in_its_project(agy, checkout, first, second):
    path = agy.root / "tasks.jsonl"
    enter(agy.workspace / first)
    run(backlog("a", name=path), name="first")
    if checkout:
        (agy.workspace / checkout / ".git").mkdir()
    enter(agy.workspace / second)
    stopped = refusal(enqueue, backlog("a", "b", name=path))
    assert "run `agy-foreman batch --resume first`" in stopped.next_step
    assert states(enqueue(path, cwd=".")) == ["queued", "queued"]


@pytest.mark.parametrize("second", ["other", "p/nested"])
def test_a_file_is_new_work_in_another_project(agy, second):
    path = backlog("a").resolve()
    enter(agy.workspace / "p")
    run(path)
    (agy.workspace / "p/nested/.git").mkdir(parents=True)
    enter(agy.workspace / second)
    assert states(enqueue(path)) == ["queued"]


@pytest.mark.parametrize("options", [{}, {"cwd": "."}])
def test_a_copy_of_a_file_that_was_sent_is_stopped(options):
    run(backlog("a"), name="first")
    stopped = refusal(enqueue, backlog("a", name="../copy.jsonl"), **options)
    assert "add --resume first" in stopped.next_step


def test_a_file_that_was_renamed_and_edited_is_stopped_but_piped_lines_are_not():
    run(path := backlog("a"))
    path.unlink()
    assert "1 of these lines" in refusal(enqueue, backlog("a", "b", name="../new.jsonl")).detail
    assert states(enqueue(piped("a", "b"))) == ["queued", "queued"]


def test_a_file_that_only_shares_a_line_with_another_is_new_work():
    run(backlog("a", "b", "c"))
    assert states(enqueue(backlog("a", "d", "e", name="../new.jsonl"))) == ["queued"] * 3


@pytest.mark.parametrize("tasks", ["abc", "cab", "ac", "a"])
def test_an_edited_copy_is_stopped_and_can_be_resumed_or_sent_afresh(tasks):
    first = run(backlog("a", "b"), name="first")
    copy = backlog(*tasks, name="../copy.jsonl")
    advice = refusal(enqueue, copy).next_step
    assert "add --resume first" in advice
    assert "add --fresh" in advice
    resumed = enqueue(copy, resume="first")
    assert resumed.batch.id == first.batch.id
    assert states(resumed) == ["queued" if task == "c" else "open" for task in tasks]
    assert set(states(enqueue(copy, fresh=True))) == {"queued"}


def test_piped_lines_that_extend_a_batch_are_stopped_unless_they_have_a_name():
    run(piped("a", "b"))
    assert "2 of these lines" in refusal(enqueue, piped("a", "b", "c")).detail
    assert states(enqueue(piped("a", "b", "c"), name="again")) == ["queued"] * 3


def test_named_lines_are_not_sent_again_from_a_subfolder_outside_git(agy):
    run(path := backlog(NAMED).resolve())
    enter(agy.workspace / "sub")
    assert "1 of these lines" in refusal(enqueue, path).detail


def test_a_checked_in_file_is_not_sent_again_from_a_linked_worktree(agy):
    make_repository({"todo.md": "- [ ] A\n"})
    run("todo.md")
    git("worktree", "add", "-q", agy.root / "linked")
    enter(agy.root / "linked")
    assert "1 of these lines" in refusal(enqueue, "todo.md").detail


def test_a_file_is_no_copy_of_tasks_from_a_program():
    run(["a"])
    assert states(enqueue(backlog("a"))) == ["queued"]


def test_a_renamed_file_that_repeats_no_sent_line_is_not_stopped():
    deliver(jobs_of(enqueue(path := backlog("a", "b")))[0])
    path.unlink()
    assert states(enqueue(backlog("b", name="../new.jsonl"))) == ["queued"]


def test_named_lines_move_to_a_copy_unrepeated_with_one_note():
    named = [NAMED, {"name": "m", "task": "b"}]
    run(backlog(*named), name="first")
    second = enqueue(backlog(*named, name="../copy.jsonl"))
    assert states(second) == ["open", "open"]
    assert second.notes == ["lines that batch first also had now belong to this one"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("- [ ] A\n", "- [ ] A\n  note\n", ["open"]),
        ("- [ ] A\n", "- [ ] A\n- [ ] A\n  and more\n", ["open", "queued"]),
        ("- [ ] A\n  this way\n", "- [ ] A\n  that way\n", ["queued"]),
    ],
)
def test_only_an_item_that_gained_a_note_counts_as_sent(before, after, expected):
    run(write("../plan.md", before))
    assert states(enqueue(write("../plan.md", after))) == expected


def test_an_item_that_was_never_sent_is_new_work_once_it_has_a_note():
    (before,) = jobs_of(enqueue(write("../plan.md", "- [ ] A\n")))
    (after,) = jobs_of(enqueue(write("../plan.md", "- [ ] A\n  note\n")))
    assert after.id != before.id


def test_a_longer_task_in_json_lines_is_new_work():
    run(backlog("A"))
    assert states(enqueue(backlog("A\nand more"))) == ["queued"]


def test_a_line_that_is_taken_out_is_forgotten_unless_it_was_sent():
    sent, unsent = jobs_of(enqueue(backlog("a", "b")))
    deliver(sent)
    assert [job.options.task for job in jobs_of(enqueue(backlog("c")))] == ["c"]
    with Ledger() as ledger:
        assert ledger.jobs.get(unsent.id) is None
        assert ledger.jobs.get(sent.id).batch is None
    (put_back,) = jobs_of(enqueue(backlog("a")))
    assert (put_back.id, put_back.state) == (sent.id, "open")


def test_a_line_that_is_discarded_while_its_batch_is_stored_stays_discarded():
    leased = enqueue(backlog("a"))
    (job,) = jobs_of(leased)
    with Ledger() as ledger:
        ledger.jobs.mark_discarded(job.id)
        storing.store(leased.batch, [job], ledger)
    assert states(leased) == ["discarded"]


def test_a_line_that_gains_a_name_is_a_job_of_that_name():
    enqueue(backlog("a"))
    assert [job.name for job in jobs_of(enqueue(backlog(NAMED)))] == ["n"]


def test_fresh_takes_over_a_named_line_that_was_never_sent():
    enqueue(backlog(NAMED))
    assert states(enqueue(backlog(NAMED), fresh=True)) == ["queued"]


def test_a_queued_line_keeps_its_name_from_other_work():
    enqueue(backlog(NAMED))
    with Ledger() as ledger:
        other = Assignment(task="other", name="n")
        assert refusal(read_history, other, "run", ledger).code == "name_conflict"


@pytest.mark.parametrize("line", ["a", NAMED])
def test_a_queued_line_can_start_with_the_options_of_a_resume(line):
    enqueue(backlog(line), name="first")
    (job,) = jobs_of(enqueue(None, resume="first", round="mechanical"))
    with Ledger() as ledger:
        assert read_history(job.options, "run", ledger).unused_id == job.id


def test_a_sent_name_is_refused_to_another_task():
    run(backlog(NAMED))
    assert "different work" in refusal(enqueue, backlog(NAMED | {"task": "b"})).detail


def test_a_sent_lines_brief_may_be_edited_but_not_swapped():
    write("one.md", "a")
    run(path := backlog({"name": "n", "brief": "one.md"}))
    write("one.md", "edited")
    assert states(enqueue(path)) == ["open"]
    write("two.md", "b")
    assert "different work" in refusal(enqueue, backlog({"name": "n", "brief": "two.md"})).detail


@pytest.mark.parametrize("defaults", [{}, {"model": SONNET}])
def test_another_default_model_does_not_make_a_sent_line_other_work(defaults):
    (job,) = jobs_of(enqueue(backlog(NAMED), **defaults))
    deliver(job, model=SONNET)
    assert states(enqueue(backlog(NAMED), model=FLASH)) == ["open"]


def test_a_line_cannot_take_the_name_of_a_follow_up_that_asked_for_a_model():
    add_turn("aa")
    asked = Assignment(task="a", resume="aa", model=SONNET)
    add_turn("bb", job="aa", name="n", options=asked, fingerprint=asked.fingerprint())
    assert "different work" in refusal(enqueue, backlog(NAMED | {"resume": "aa"})).detail


def add_lines_of_format_1(path, **batches):
    raw = [RawLine(number, {"task": task}) for number, task in enumerate(batches)]
    prepared = lines.prepare(raw, NO_OPTIONS, LineErrors("lines"))
    names = identity.names_in_format_1(prepared, str(Path(path).resolve()))
    for (id, batch), name in zip(batches.items(), names.values(), strict=True):
        add_job(id, key=name, batch=batch)
        add_turn(id, job=id, name=name)


@pytest.mark.parametrize(("fresh", "first"), [(False, "open"), (True, "queued")])
def test_a_line_of_format_1_counts_as_sent_unless_fresh_or_another_batch_has_it(fresh, first):
    add_lines_of_format_1(path := backlog("a", "b"), a=None, b="another")
    assert states(enqueue(path, fresh=fresh)) == [first, "queued"]


def test_resuming_leaves_a_finished_line_and_one_at_work_as_they_are():
    batch = BatchRecord("id", "name", "list", "/", settings=BatchSettings(follow_up=True))
    discarded = add_job("aa", state="discarded", code="cancelled")
    at_work = add_job("bb")
    add_turn("bb", "accepted", job="bb", details={"resume": "a command"})
    with Ledger() as ledger:
        assert storing.requeued(discarded, batch, ledger) == discarded
        assert storing.requeued(at_work, batch, ledger) == at_work


def test_a_batch_says_which_check_it_detected():
    require("go")
    write("go.mod", "module example\n")
    (note,) = enqueue(backlog("a", "b"), check=["auto"]).notes
    assert note.startswith("the check is `go ")
