"""A Markdown checklist that is edited between runs. Nothing here starts agy."""

import pytest
from support.batches import deliver, enqueue, jobs_of, run, states
from support.helpers import refusal, write

pytestmark = pytest.mark.usefixtures("agy")
PLAN = "- [ ] Fix the lexer so that\n  it keeps comments\n  - [ ] and tests\n- [ ] Two\n"
RESAVED = {
    "trailing spaces": PLAN.replace("\n", "  \n"),
    "CRLF": PLAN.replace("\n", "\r\n"),
    "tabs": PLAN.replace("\n  ", "\n\t"),
    "deeper": PLAN.replace("\n  ", "\n    "),
    "all indented": "".join(f"  {row}\n" for row in PLAN.splitlines()),
    "stars": PLAN.replace("- [", "* ["),
    "numbers": PLAN.replace("\n  ", "\n   ").replace("- [", "1. ["),
    "blank lines": PLAN.replace("\n  -", "\n\n  -") + "\n\n",
    "joined": PLAN.replace("that\n  it", "that it"),
    "wrapped": PLAN.replace("lexer so", "lexer\n  so"),
    "no-break spaces": PLAN.replace("- [ ] Fix the", "-\xa0[\xa0]\xa0Fix\xa0the"),
    "two spaces": PLAN.replace("the lexer", "the  lexer"),
}


def plan(text, name="../plan.md"):
    return write(name, text)


def queued_tasks(leased):
    return [job.options.task for job in jobs_of(leased) if job.state == "queued"]


@pytest.mark.parametrize("form", RESAVED)
@pytest.mark.parametrize("direction", [1, -1])
def test_an_item_that_is_saved_in_another_way_is_not_sent_again(form, direction):
    before, after = [PLAN, RESAVED[form]][::direction]
    sent = [job.id for job in jobs_of(run(plan(before)))]
    for text in (after, after, before):
        again = enqueue(plan(text))
        assert [job.id for job in jobs_of(again)] == sent
        assert states(again) == ["open", "open"]


def test_an_item_is_known_when_an_editor_curls_its_quotes_and_splits_its_accents():
    run(plan('- [ ] Spell "caf\u00e9" right\n'))
    assert states(enqueue(plan("- [ ] Spell \u201ccafe\u0301\u201d\u00a0right\n"))) == ["open"]


def test_the_key_that_earlier_releases_stored_for_a_trailing_space_is_still_the_items():
    (job,) = jobs_of(run(plan("- [ ] A \n  b\n")))
    assert job.line_key == "0156f0bc37210e13"
    assert states(enqueue(plan("- [ ] A\n  b\n"))) == ["open"]


def test_an_item_is_known_when_it_is_tidied_and_gains_a_note_and_when_that_changes():
    run(plan("- [ ] A \n  b\n"))
    for note in ("  - done\n", "  - reviewed\n", ""):
        assert states(enqueue(plan(f"- [ ] A b\n{note}"))) == ["open"]


def test_a_new_item_does_not_take_the_job_of_an_equal_one_that_was_ticked_and_tidied():
    run(plan("- [ ] A \n  b\n"))
    assert queued_tasks(enqueue(plan("- [x] A b\n- [ ] A  b\n"))) == ["A  b"]


def test_a_new_item_does_not_take_the_job_of_one_that_gained_a_note_and_a_tick():
    run(plan("- [ ] A\n"))
    enqueue(plan("- [ ] A\n  note\n"))
    assert queued_tasks(enqueue(plan("- [x] A\n  note\n- [ ] A\n"))) == ["A"]


def test_a_new_item_does_not_take_the_job_of_one_that_has_gained_a_note():
    run(plan("- [ ] A\n"))
    enqueue(plan("- [ ] A\n  note\n"))
    noted, new = jobs_of(enqueue(plan("- [ ] A\n  note\n- [ ] A\n")))
    assert (noted.state, new.state) == ("open", "queued")
    assert noted.key != new.key


def test_a_longer_item_is_new_work_once_the_shorter_has_left_the_file():
    run(plan("- [ ] A\n"))
    run(plan("- [ ] B\n"))
    assert queued_tasks(enqueue(plan("- [ ] A\n  in another way\n"))) == ["A\nin another way"]


@pytest.mark.parametrize("copy", [PLAN, RESAVED["trailing spaces"], PLAN.replace("[ ] T", "[x] T")])
def test_a_copy_with_one_more_item_is_stopped_and_resuming_sends_only_that(copy):
    run(plan(PLAN), name="first")
    path = plan(f"{copy}- [ ] Three\n", "../copy.md")
    assert "add --resume first" in refusal(enqueue, path).next_step
    assert queued_tasks(enqueue(path, resume="first")) == ["Three"]


def test_an_open_item_under_ticked_ones_is_a_task_that_names_them():
    text = "- [x] Port the\n  lexer\n  - [x] Strings\n    - [ ] Escapes\n      - [ ] Octal\n"
    text += "  - [ ] Numbers\n- [ ] Next\n"
    escapes, numbers, following = queued_tasks(enqueue(plan(text)))
    assert escapes.startswith("Escapes\n- [ ] Octal\n\n")
    assert escapes.endswith(": Port the lexer > Strings")
    assert numbers.startswith("Numbers\n\n")
    assert numbers.endswith(": Port the lexer")
    assert following == "Next"


def test_an_item_under_a_ticked_one_is_named_by_its_own_words():
    (job,) = jobs_of(enqueue(plan("- [x] Port the lexer\n  - [ ] Numbers\n")))
    assert job.name == f"numbers-{job.id[:6]}"


def test_equal_items_under_different_ticked_ones_are_different_work():
    run(plan("- [x] B\n  - [ ] Test it\n"))
    (task,) = queued_tasks(enqueue(plan("- [x] A\n  - [ ] Test it\n- [x] B\n  - [ ] Test it\n")))
    assert task.endswith(": A")


def test_an_item_under_a_ticked_one_is_known_when_it_is_tidied_or_gains_a_note():
    run(plan("- [x] A b\n  - [ ] c d\n"))
    assert states(enqueue(plan("* [x] A\n  b\n  * [ ] c\n    d\n    - done\n"))) == ["open"]


def test_ticking_an_item_does_not_send_its_own_items_again_but_sends_later_ones():
    run(plan("- [ ] A\n  - [ ] b\n"))
    enqueue(plan("- [ ] A\n  - [ ] b\n  - [ ] c\n"))  # that sends nothing
    ticked = plan("- [x] A\n  - [ ] b\n  - [ ] c\n")
    leased = enqueue(ticked)
    (job,) = jobs_of(leased)
    assert (job.line, job.state) == (3, "queued")
    (note,) = leased.notes
    assert note.startswith("line 2 is left out: it was sent as a part of the ticked item above it")
    deliver(job)
    assert states(enqueue(ticked)) == ["open"]


def test_items_that_are_left_out_are_named_even_if_no_task_remains():
    run(plan("- [ ] A\n  - [ ] b\n"))
    assert "line 2 is left out" in refusal(enqueue, plan("- [x] A\n  - [ ] b\n")).detail


def test_the_items_of_one_that_was_ticked_before_it_was_sent_are_tasks():
    enqueue(plan("- [ ] A\n  - [ ] b\n"))
    assert [task[0] for task in queued_tasks(enqueue(plan("- [x] A\n  - [ ] b\n")))] == ["b"]
