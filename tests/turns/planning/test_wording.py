"""The words of a request, its brief, and the paths that may be named as its report."""

from pathlib import Path

import pytest
from support.helpers import refusal, write

from foreman import files
from foreman.model.assignment import Assignment
from foreman.model.expectation import Expectation
from foreman.model.turn import TurnRecord
from foreman.turns.planning import request
from foreman.turns.planning.request import Request

BRIEF = Path("/state/brief.md")


@pytest.mark.parametrize("folder", ["/two\nlines", "/a\ttab"])
def test_a_folder_whose_name_agy_would_alter_is_not_named(folder):
    assert request.where_to_work(folder).startswith("The project is the current directory ")


def test_advice_that_is_long_or_that_agy_would_alter_is_left_out():
    protocol = request.protocol_for("/r.md", "/project", ["Run\tit.", "Long. " * 100, "Be brief."])
    assert protocol == request.protocol_for("/r.md", "/project", ["Be brief."])
    assert "Be brief." in protocol


def test_a_question_is_sent_without_the_space_at_its_end():
    assert request.compose("Why? \n", "", BRIEF) == Request("Why?")


@pytest.mark.parametrize(("task", "inline"), [("x" * 3001, True), ("/clear", True), ("x", False)])
def test_a_long_or_misread_task_and_a_given_brief_are_only_pointed_to(task, inline):
    composed = request.compose(task, "\n\nThe end.", BRIEF, inline=inline)
    assert composed.brief == str(BRIEF)
    assert composed.text.startswith(f"Read {BRIEF} in full")


def test_a_brief_at_a_path_that_agy_would_alter_is_refused():
    error = refusal(request.compose, "/clear", "", Path("/a\tb/brief.md"))
    assert error.next_step == "Move XDG_STATE_HOME."


def test_a_brief_replaces_a_link_in_its_place_and_is_read_back_as_the_task(tmp_path):
    target = write(tmp_path / "notes", "the user's")
    brief = tmp_path / "brief.md"
    brief.symlink_to(target)
    assert request.write_brief("The task\n", str(brief)) == files.sha256(b"The task\n")
    assert target.read_text() == "the user's"
    turn = TurnRecord("1", "run", expected=Expectation("Read it", "m", "M", brief=str(brief)))
    assert request.task_of(turn) == "The task\n"


def test_only_a_brief_names_its_report_and_a_plain_task_grants_nothing(agy):
    task = f"REPORT: {agy.root}/r.md"
    assert request.report_for(Assignment(task=task)) is None
    assert request.report_for(Assignment(task=task, brief="b.md")) == f"{agy.root}/r.md"


def test_a_brief_that_names_two_reports_is_refused():
    brief = Assignment(task="REPORT: /a.md\n\nREPORT: /b.md", brief="b.md")
    assert refusal(request.report_for, brief).next_step == "Keep one, or give --report."


@pytest.mark.parametrize("name", ["notes/r.md", ".cache/r.md", ".local/state/r.md"])
def test_a_brief_may_name_a_report_in_a_visible_or_harmless_folder_of_the_home(agy, name):
    report = str(agy.home / name)
    assert request.report_for(Assignment(task=f"REPORT: {report}", brief="b.md")) == report


@pytest.mark.parametrize("report", ["/two\nlines.md", "/escapes-enter\\", "/long" * 400])
def test_a_report_path_that_agy_would_alter_is_refused(report):
    error = refusal(request.report_for, Assignment(report=report))
    assert error.next_step == "Choose a plainer one."
