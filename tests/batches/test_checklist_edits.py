"""Edits to a sent checklist that could be taken for new work, and new work that looks like one."""

import time

import pytest
from support.batches import enqueue, jobs_of, run, states
from support.helpers import write

from foreman.batches import checklists, reading
from foreman.model.assignment import Assignment
from foreman.model.job import Job

pytestmark = pytest.mark.usefixtures("agy")
STEPS = "- [ ] A\n  - [ ] c1\n  - [ ] c2\n"
CHILD = "- [x] A\n  - [ ] c\n"


def plan(text):
    return write("../plan.md", text)


def rerun(before, after):
    run(plan(before))
    return enqueue(plan(after))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Fix *foo* in snake_case", "Fix _foo_ in snake_case"),
        ("Fix __x__ and ***y***", "Fix **x** and **_y_**"),
        ("Fix *the `a*` in\n  it*", "Fix _the `a*` in it_"),
        ("Fix 2 * 3 in _private", "Fix 2 \\* 3 in \\_private"),
    ],
)
def test_a_formatters_emphasis_and_escapes_send_nothing(before, after):
    leased = rerun(f"- [ ] {before}\n", f"- [ ] {after}\n")
    assert (states(leased), leased.notes) == (["open"], [])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("`*a*`", "`_a_`"),
        ("`a\\*`", "`a*`"),
        ("a*b*c", "a_b_c"),
        ("*args", "_args"),
        ("__init__", "init"),
        ("a\\.b", "a.b"),
        ("it\n  ~~~\n  *a*\n  ~~~", "it\n  ~~~\n  _a_\n  ~~~"),
    ],
)
def test_marks_in_code_and_in_identifiers_tell_items_apart(before, after):
    assert states(rerun(f"- [ ] Fix {before}\n", f"- [ ] Fix {after}\n")) == ["queued"]


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        (CHILD, "- [x] A\n  see PR 4\n  - [ ] c\n", 3),
        (CHILD, "- [x] A (PR 4)\n  - [ ] c\n", 2),
        (CHILD, "- [x] A: done\n  - [ ] c\n    note\n", 2),
        ("- [x] A\n  note\n  - [ ] c\n", CHILD, 2),
        ("- [x] A\n  note\n  - [ ] c\n", "- [x] A (PR 4)\n  note\n  - [ ] c\n", 3),
        ("- [x] A\n  - [x] B\n    - [ ] c\n", "- [x] A 1\n  - [x] B 2\n    - [ ] c\n", 3),
        (STEPS, "- [ ] A\n  - [ ] c1\n    done in PR 3\n  - [ ] c2\n", 1),
        (STEPS, "- [ ] A\n  - [ ] c2\n", 1),
        ("- [ ] A b\n  note\n", "- [ ] A\n  b\n", 1),
    ],
)
def test_an_item_whose_notes_or_parents_changed_keeps_its_job_and_is_named(before, after, line):
    (sent,) = jobs_of(run(plan(before)))
    leased = enqueue(plan(after))
    assert [(job.id, job.state) for job in jobs_of(leased)] == [(sent.id, "open")]
    (note,) = leased.notes
    assert note.startswith(f"line {line} is not sent again")
    for text in (after, before):
        again = enqueue(plan(text))
        assert (states(again), again.notes) == (["open"], [])


@pytest.mark.parametrize("title", ["A (PR 4)", "A, done\n  see PR 4"])
def test_a_step_that_was_sent_stays_left_out_when_its_item_is_ticked_and_retitled(title):
    run(plan("- [ ] A\n  - [ ] c\n"))
    for _ in range(2):
        leased = enqueue(plan(f"- [ ] Other\n- [x] {title}\n  - [ ] c\n"))
        assert [job.line for job in jobs_of(leased)] == [1]
        assert "is left out" in leased.notes[0]


def test_a_title_may_hold_the_mark_that_stands_between_parents():
    leased = rerun("- [ ] A > B\n  - [ ] c\n", "- [ ] Other\n- [x] A > B\n  - [ ] c\n")
    assert [job.line for job in jobs_of(leased)] == [1]


def test_a_step_is_not_taken_for_a_longer_one_that_was_sent():
    leased = rerun("- [ ] A\n  - [ ] for lexer\n", "- [x] A\n  - [ ] for lexer\n  - [ ] for\n")
    assert [job.line for job in jobs_of(leased)] == [3]


@pytest.mark.parametrize("before", [CHILD, "- [ ] A\n  - [ ] c\n"])
def test_a_title_that_is_still_there_has_not_become_a_longer_one(before):
    assert states(rerun(before, "- [x] A\n- [x] A again\n  - [ ] c\n")) == ["queued"]


def test_a_new_step_under_a_sent_item_is_named_until_it_is_moved_out():
    run(plan(STEPS))
    added = "  - [x] done\n\n  ```\n  - [ ] code\n  ```\n  - [ ] new\n"
    for _ in range(2):
        leased = enqueue(plan(STEPS + added))
        (note,) = leased.notes
        assert note.startswith("line 9 is not sent")
        assert "move it out" in note
    moved = enqueue(plan(f"{STEPS}- [ ] new\n"))
    assert (states(moved), moved.notes) == (["open", "queued"], [])


@pytest.mark.parametrize(
    ("before", "after", "line"),
    [
        ("- [ ] A\n  this way\n", "- [ ] A\n  that way\n", 1),
        ("- [ ] A\n", "- [ ] A (PR 4)\n", 1),
        (CHILD, "- [x] B\n  - [ ] c\n", 2),
        (CHILD, "- [ ] A\n  - [ ] c\n", 1),
        ("- [ ] A\n  - [ ] c\n", "- [x] B\n  - [ ] c\n", 2),
    ],
)
def test_new_work_that_is_like_sent_work_is_queued_and_named(before, after, line):
    leased = rerun(before, after)
    assert states(leased) == ["queued"]
    (note,) = leased.notes
    assert note.startswith(f"line {line} is taken to be new work")


def items_of(template, count):
    text = "".join(template.format(number) for number in range(count))
    return checklists.items_among(reading.parse(text, "a.md", reading.LineErrors("a.md")))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- [x] Part {}\n  - [ ] Test\n", "- [x] Part {} (PR)\n  - [ ] Test\n"),
        ("- [ ] Fix\n  - a\n  - file {}\n", "- [ ] Fix\n  - file {}\n"),
    ],
)
def test_ten_times_as_many_like_items_take_about_ten_times_as_long(before, after):
    assert seconds_to_match(before, after, 5000) < 40 * seconds_to_match(before, after, 500)


def seconds_to_match(before, after, count):
    jobs = []
    for item in items_of(before, count):
        options = Assignment(task=item.text + reading.context_for(item.parents))
        job = Job(id=item.key, name="n", key=item.key, created=0, batch="b")
        if not item.done:
            jobs.append(job._replace(line_key=item.key, options=options))
    items = items_of(after, count)
    started = time.process_time()
    comparison = checklists.Comparison(items, jobs, lambda job: True)
    seconds = time.process_time() - started
    assert list(comparison.edited.values()) == jobs
    return seconds
