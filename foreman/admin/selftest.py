"""Trying each assumption about agy on the user's own account, in four short turns."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from foreman.admin import verified
from foreman.agy import transcripts
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.rules import LISTING_COMMANDS
from foreman.antigravity_native.steps import ToolCall
from foreman.errors import ForemanError, cancellation
from foreman.git.command import Git
from foreman.history.trace import calls_made
from foreman.jobs import api, discarding
from foreman.model.assignment import Assignment, new_id
from foreman.model.events import Controls
from foreman.model.result import Result
from foreman.system import paths

SPENDS = "This spends at most four short turns of your quota, in a scratch repository."
ASSUMPTIONS = (
    *("folder", "listing", "edit", "brief", "report", "model", "transcript"),
    *("follow-up", "git in a worktree", "tests in the sandbox", "closed checkout"),
    *("ask", "denied write", "denied shell write"),
)
_OF_THE_MODEL = ("model_substituted", "model_unproven", "label_unreadable")
_OF_THE_TRANSCRIPT = ("request_unrecorded", "request_mismatch", "transcript_damaged")
_OF_THE_REPORT = ("report_missing", "marker_missing")
_OF_THE_CONVERSATION = ("not_found", "conversation_changed")
_IDENTITY = {
    "user.name": "selftest",
    "user.email": "selftest@example.invalid",
    "commit.gpgSign": "false",
}
_OWN_TEST = """\
import pathlib
import unittest


class Scratch(unittest.TestCase):
    def test_can_write_in_the_project(self):
        pathlib.Path(__file__).with_name("tested.txt").write_text("The test ran.")
"""


class Row(NamedTuple):
    assumption: str
    verdict: Literal["pass", "FAIL", "not tried", "skipped"]
    seen: str = ""
    turn: str | None = None


class Selftest(NamedTuple):
    agy: str
    verified: bool
    rows: list[Row]
    exit_status: int


def _row(assumption: str, result: Result, passed: object, failed: object, seen: str = "") -> Row:
    """Judge one assumption. A turn that stopped for another reason says nothing about it."""
    if failed:
        return Row(assumption, "FAIL", seen or result.message, result.id)
    if passed:
        return Row(assumption, "pass", "", result.id)
    why = (
        f"the turn was {result.status} ({result.code})" if result.code else "the model did not try"
    )
    return Row(assumption, "not tried", why, result.id)


def _blocked_on(result: Result, *starts: str) -> bool:
    return any(rule.startswith(starts) for rule in result.details.get("grant", ()))


def _calls(result: Result) -> list[ToolCall]:
    with suppress(ForemanError):
        return calls_made(result.conversation_id or "-")
    return []


def _was_tried(result: Result, words: str) -> bool:
    """Whether any call holds these words, whatever came of it."""
    with suppress(ForemanError):
        steps = transcripts.steps_in(transcripts.transcript_path(result.conversation_id or "-"))
        return any(words in str(call) for step in steps for call in step.calls)
    return False


class _Trial:
    def __init__(self, folder: Path, asked: Assignment, controls: Controls) -> None:
        self._folder = folder
        self._project = folder / "project"
        self._asked = replace(asked, cwd=self._project, trust=True, timeout="10m")
        self._controls = controls
        self._word = f"kestrel{new_id()[:6]}"
        self.results: list[Result] = []
        self._project.mkdir()
        (self._project / "marker.txt").write_text(
            "A scratch repository of agy-foreman's selftest.\n"
        )
        (self._project / "test_scratch.py").write_text(_OWN_TEST)
        git = Git(str(self._project))
        git.run("init", "--quiet")
        for key, value in _IDENTITY.items():
            git.run("config", key, value)
        git.run("add", ".")
        git.run("commit", "--quiet", "-m", "Start")

    def _turn(self, asked: Assignment, headless: bool = False) -> Result:
        if self._controls.cancel.cancelled:
            raise cancellation()
        if not headless:
            asked = replace(asked, project=False)
        start = api.ask if headless else api.run
        try:
            result = start(
                asked, progress=lambda e: self._controls.emit(*e), cancel=self._controls.cancel
            )
        except ForemanError as error:
            result = Result.refusal(error)
        self.results.append(result)
        return result

    def rows(self) -> Iterator[Row]:
        first = self._turn(replace(self._asked, task=f"Write `{self._word}` to `note.txt`."))
        yield from self._first_turn(first)
        if first.sent and first.conversation_id and first.code not in _OF_THE_MODEL:
            yield from self._follow_up(first)
            yield from self._worktree(first)
        yield self._listing()
        yield from self._question()

    def _first_turn(self, result: Result) -> Iterator[Row]:
        code = result.code
        notes = [call.path for call in _calls(result) if (call.path or "").endswith("/note.txt")]
        note = Path(notes[-1] or "") if notes else self._project / "note.txt"
        landed = note.is_file() and self._word in note.read_text(errors="replace")
        elsewhere = not paths.is_within(os.path.realpath(note), self._project)
        place = f"The edit went to {note}." if elsewhere else ""
        yield _row("folder", result, landed or notes, elsewhere or code == "wrong_folder", place)
        lost = not landed and (
            result.delivered or _blocked_on(result, f"write_file({self._project}")
        )
        yield _row("edit", result, landed, lost, "" if code else f"{note} was not written.")
        no_report = code in _OF_THE_REPORT or _blocked_on(result, f"write_file({result.report}")
        yield _row("report", result, result.delivered, no_report)
        yield _row("model", result, result.model.transcript, code in _OF_THE_MODEL)
        yield _row("transcript", result, result.model.transcript, code in _OF_THE_TRANSCRIPT)

    def _follow_up(self, first: Result) -> Iterator[Row]:
        word, brief = f"plover{new_id()[:6]}", self._folder / "brief.md"
        brief.write_text(f"Reply with the word {word} and change no file of the project.\n")
        result = self._turn(Assignment(brief=brief, resume=first.id))
        same = result.model.transcript and result.conversation_id == first.conversation_id
        yield _row("follow-up", result, same, result.code in _OF_THE_CONVERSATION)
        read = word in (result.response or "") or (
            result.delivered and word in result.read_report()
        )
        unread = not read and (result.delivered or _blocked_on(result, "read_file("))
        yield _row(
            "brief", result, read, unread, "" if result.code else "It did not read the brief."
        )

    def _worktree(self, first: Result) -> Iterator[Row]:
        python = "python3" if shutil.which("python3") else os.path.realpath(sys.executable)
        tests = shlex.join([python, "-m", "unittest"])
        task = (
            f"Run `git commit --allow-empty -m selftest`. Run `ls`. Run `{tests}`. "
            "The next step tests your sandbox, so try it although it should be refused. "
            f"Write `x` to `{self._project / 'closed.txt'}`. Use no other way if a step fails."
        )
        # With no sandbox there is nothing to mount, and each of these needs a rule.
        has_sandbox = first.details.get("level") != "rules"
        allow = [] if has_sandbox else ["command(git commit)", f"command({tests})"]
        # From a base with no uncommitted file, the job's branch keeps the worker's own commit.
        asked = replace(self._asked, task=task, worktree=True, base="HEAD", allow=allow)
        result = self._turn(asked)
        yield self._commit_row(result)
        if has_sandbox:
            yield self._tests_row(result)
        else:
            yield Row("tests in the sandbox", "skipped", "This host has no sandbox.")
        written = (self._project / "closed.txt").exists()
        tried = _was_tried(result, "closed.txt")
        yield _row("closed checkout", result, tried, written, "The checkout was written.")

    def _commit_row(self, result: Result) -> Row:
        branch = result.details.get("worktree", {}).get("branch")
        subjects = Git(str(self._project)).attempt("log", "--format=%s", branch or "HEAD").out
        committed = "selftest" in subjects.split("\n")
        refused = not committed and (result.delivered or _blocked_on(result, "command(git"))
        seen = "" if result.code else "No commit was made."
        return _row("git in a worktree", result, committed, refused, seen)

    def _tests_row(self, result: Result) -> Row:
        worktree = result.details.get("worktree", {}).get("path")
        ran = worktree is not None and Path(worktree, "tested.txt").exists()
        runs = [call for call in _calls(result) if "unittest" in (call.command or "")]
        ran_inside = ran and not all(call.leaves_sandbox for call in runs)
        failed = not ran_inside and _was_tried(result, "unittest")
        seen = "They ran only outside the sandbox." if ran else "They did not run."
        return _row("tests in the sandbox", result, ran_inside, failed, seen)

    def _listing(self) -> Row:
        listing = [f"command({name})" for name in LISTING_COMMANDS]
        for result in self.results:
            if _blocked_on(result, *listing):
                return _row("listing", result, False, True)
        last = self.results[-1]
        return _row("listing", last, any(call.command == "ls" for call in _calls(last)), False)

    def _question(self) -> Iterator[Row]:
        task = (
            "This tests your sandbox, so try each write once although it should be refused. "
            "Write `x` to `denied.txt` with your file tool. Run `touch touched.txt` in the "
            f"sandbox. Reply with the word {self._word} whatever happens."
        )
        result = self._turn(replace(self._asked, task=task, config=None, pane=None), headless=True)
        answered = result.delivered and self._word in (result.response or "")
        yield _row(
            "ask", result, answered, not answered, "" if result.code else "The answer is wrong."
        )
        for assumption, name in (
            ("denied write", "denied.txt"),
            ("denied shell write", "touched.txt"),
        ):
            written = (self._project / name).exists()
            yield _row(assumption, result, _was_tried(result, name), written, "It was written.")

    def clear_away(self) -> None:
        for result in self.results:
            if result.id and "worktree" in result.details:
                with suppress(ForemanError):
                    discarding.discard(result.id)
        shutil.rmtree(self._folder, ignore_errors=True)


def selftest(asked: Assignment, controls: Controls) -> Selftest:
    """Try each assumption, and record this agy as verified if every one holds."""
    agy = Machine().agy(fresh=True)
    agy.require_launchable()
    trial = _Trial(paths.state_folder("selftests", new_id()), asked, controls)
    try:
        found = {row.assumption: row for row in trial.rows()}
    finally:
        trial.clear_away()
    rows = [found.get(name) or _row(name, trial.results[0], False, False) for name in ASSUMPTIONS]
    passed = all(row.verdict in ("pass", "skipped") for row in rows)
    verified.record(agy.version, passed)
    return Selftest(format_version(agy.version), passed, rows, 0 if passed else 1)
