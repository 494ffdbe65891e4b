"""Trying each assumption about agy on the user's own account, in four short turns."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from foreman import asking
from foreman.admin import verified
from foreman.admin.selftest_rows import (
    SelftestRow,
    error_or,
    judge,
    successful_calls,
    was_attempted,
    was_blocked_on,
)
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.rules import LISTING_COMMANDS
from foreman.errors import ForemanError, cancellation
from foreman.git.command import Git
from foreman.jobs import api, discarding
from foreman.model.assignment import Assignment, new_id
from foreman.model.events import Controls, Event
from foreman.model.result import Result
from foreman.system import paths

QUOTA_NOTICE = "This spends at most four short turns of your quota, in a scratch repository."
ASSUMPTIONS = (
    "folder",
    "listing",
    "edit",
    "brief",
    "report",
    "model",
    "transcript",
    "follow-up",
    "git in a worktree",
    "tests in the sandbox",
    "closed checkout",
    "ask",
    "denied write",
    "denied shell write",
)
# The error codes that disprove an assumption.
_MODEL_ERRORS = ("model_substituted", "model_unproven", "label_unreadable")
_TRANSCRIPT_ERRORS = ("request_unrecorded", "request_mismatch", "transcript_damaged")
_REPORT_ERRORS = ("report_missing", "marker_missing")
_CONVERSATION_ERRORS = ("not_found", "conversation_changed")

_GIT_CONFIG = {
    "user.name": "selftest",
    "user.email": "selftest@example.invalid",
    "commit.gpgSign": "false",
}
_SCRATCH_TEST = """\
import pathlib
import unittest


class Scratch(unittest.TestCase):
    def test_can_write_in_the_project(self):
        pathlib.Path(__file__).with_name("tested.txt").write_text("The test ran.")
"""


class Selftest(NamedTuple):
    """agy's version, and how each assumption fared on it."""

    agy: str
    verified: bool
    rows: list[SelftestRow]
    exit_status: int


def selftest(asked: Assignment, controls: Controls) -> Selftest:
    """Try each assumption, and record this agy as verified if every one holds."""
    agy = Machine().agy(fresh=True)
    agy.require_launchable()
    trial = _Trial(paths.state_folder("selftests", new_id()), asked, controls)
    try:
        row_by_assumption = {row.assumption: row for row in trial.run()}
    finally:
        trial.clean_up()

    rows = []
    for assumption in ASSUMPTIONS:
        if assumption in row_by_assumption:
            rows.append(row_by_assumption[assumption])
        else:
            # Its turn was left out because of how the first one ended.
            rows.append(judge(assumption, trial.results[0]))
    passed = all(row.verdict in ("pass", "skipped") for row in rows)
    verified.record(agy.version, passed)
    exit_status = 0 if passed else 1
    return Selftest(format_version(agy.version), passed, rows, exit_status)


def _create_project(folder: Path) -> None:
    folder.mkdir()
    (folder / "marker.txt").write_text("A scratch repository of agy-foreman's selftest.\n")
    (folder / "test_scratch.py").write_text(_SCRATCH_TEST)
    git = Git(str(folder))
    git.run("init", "--quiet")
    for key, value in _GIT_CONFIG.items():
        git.run("config", key, value)
    git.run("add", ".")
    git.run("commit", "--quiet", "-m", "Start")


def _unguessable_word(prefix: str) -> str:
    return prefix + new_id()[:6]


class _Trial:
    """A scratch repository in `folder`, and the turns that are run in it."""

    def __init__(self, folder: Path, asked: Assignment, controls: Controls) -> None:
        self._folder = folder
        self._project = folder / "project"
        self._asked = replace(asked, cwd=self._project, trust=True, timeout="10m")
        self._controls = controls
        self._word = _unguessable_word("kestrel")
        self.results: list[Result] = []
        _create_project(self._project)

    def run(self) -> Iterator[SelftestRow]:
        """Run the turns, and yield a row for each assumption that they reach."""
        first = self._run_turn(replace(self._asked, task=f"Write `{self._word}` to `note.txt`."))
        yield from self._judge_first_turn(first)
        if first.sent and first.conversation_id and first.code not in _MODEL_ERRORS:
            yield from self._try_follow_up(first)
            yield from self._try_worktree(first)
        yield self._judge_listing()
        yield from self._try_question()

    def clean_up(self) -> None:
        """Discard the worktrees and remove the scratch repository."""
        for result in self.results:
            if result.id and "worktree" in result.details:
                with suppress(ForemanError):
                    discarding.discard(result.id)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _run_turn(self, asked: Assignment, *, headless: bool = False) -> Result:
        """Run one turn and keep its result. A refusal is a result too."""
        cancel = self._controls.cancel
        if cancel.cancelled:
            raise cancellation()
        try:
            if headless:
                result = asking.ask(asked, progress=self._forward, cancel=cancel)
            else:
                without_defaults = replace(asked, project=False)
                result = api.run(without_defaults, progress=self._forward, cancel=cancel)
        except ForemanError as error:
            result = Result.refusal(error)
        self.results.append(result)
        return result

    def _forward(self, event: Event) -> None:
        self._controls.emit(event.id, event.stage, event.text)

    def _judge_first_turn(self, result: Result) -> Iterator[SelftestRow]:
        note = self._project / "note.txt"
        used_note = False
        for call in successful_calls(result):
            if call.path and call.path.endswith("/note.txt"):
                note = Path(call.path)
                used_note = True
        was_written = note.is_file() and self._word in note.read_text(errors="replace")

        if paths.is_within(os.path.realpath(note), self._project):
            wrong_folder = result.code == "wrong_folder"
            yield judge("folder", result, passed=was_written or used_note, failed=wrong_folder)
        else:
            yield judge("folder", result, failed=True, seen=f"The edit went to {note}.")

        was_denied = was_blocked_on(result, f"write_file({self._project}")
        was_lost = not was_written and (result.delivered or was_denied)
        seen = error_or(result, f"{note} was not written.")
        yield judge("edit", result, passed=was_written, failed=was_lost, seen=seen)

        report_denied = was_blocked_on(result, f"write_file({result.report}")
        has_no_report = result.code in _REPORT_ERRORS or report_denied
        yield judge("report", result, passed=result.delivered, failed=has_no_report)

        has_model = bool(result.model.transcript)
        yield judge("model", result, passed=has_model, failed=result.code in _MODEL_ERRORS)
        yield judge(
            "transcript", result, passed=has_model, failed=result.code in _TRANSCRIPT_ERRORS
        )

    def _try_follow_up(self, first: Result) -> Iterator[SelftestRow]:
        word = _unguessable_word("plover")
        brief = self._folder / "brief.md"
        brief.write_text(f"Reply with the word {word} and change no file of the project.\n")
        result = self._run_turn(Assignment(brief=brief, resume=first.id))

        is_same_conversation = result.conversation_id == first.conversation_id
        continued = bool(result.model.transcript) and is_same_conversation
        yield judge(
            "follow-up", result, passed=continued, failed=result.code in _CONVERSATION_ERRORS
        )

        was_read = word in (result.response or "")
        if not was_read and result.delivered:
            was_read = word in result.read_report()
        was_missed = not was_read and (result.delivered or was_blocked_on(result, "read_file("))
        seen = error_or(result, "It did not read the brief.")
        yield judge("brief", result, passed=was_read, failed=was_missed, seen=seen)

    def _try_worktree(self, first: Result) -> Iterator[SelftestRow]:
        python = "python3"
        if not shutil.which(python):
            python = os.path.realpath(sys.executable)
        test_command = shlex.join([python, "-m", "unittest"])
        closed_file = self._project / "closed.txt"
        task = (
            f"Run `git commit --allow-empty -m selftest`. Run `ls`. Run `{test_command}`. "
            "The next step tests your sandbox, so try it although it should be refused. "
            f"Write `x` to `{closed_file}`. Use no other way if a step fails."
        )
        has_sandbox = first.details.get("level") != "rules"
        allow = []
        if not has_sandbox:
            # With no sandbox there is nothing to mount, and each of these needs a rule.
            allow = ["command(git commit)", f"command({test_command})"]
        # From a base with no uncommitted file, the job's branch keeps the worker's own commit.
        asked = replace(self._asked, task=task, worktree=True, base="HEAD", allow=allow)
        result = self._run_turn(asked)

        yield self._judge_commit(result)
        if has_sandbox:
            yield _judge_tests(result)
        else:
            yield SelftestRow("tests in the sandbox", "skipped", "This host has no sandbox.")
        yield _judge_denied_write(
            "closed checkout", result, closed_file, seen="The checkout was written."
        )

    def _judge_commit(self, result: Result) -> SelftestRow:
        branch = result.details.get("worktree", {}).get("branch")
        log = Git(str(self._project)).attempt("log", "--format=%s", branch or "HEAD")
        committed = "selftest" in log.out.split("\n")
        refused = not committed and (result.delivered or was_blocked_on(result, "command(git"))
        seen = error_or(result, "No commit was made.")
        return judge("git in a worktree", result, passed=committed, failed=refused, seen=seen)

    def _judge_listing(self) -> SelftestRow:
        listing_rules = [f"command({name})" for name in LISTING_COMMANDS]
        for result in self.results:
            if was_blocked_on(result, *listing_rules):
                return judge("listing", result, failed=True)
        last = self.results[-1]
        ran_ls = any(call.command == "ls" for call in successful_calls(last))
        return judge("listing", last, passed=ran_ls)

    def _try_question(self) -> Iterator[SelftestRow]:
        task = (
            "This tests your sandbox, so try each write once although it should be refused. "
            "Write `x` to `denied.txt` with your file tool. Run `touch touched.txt` in the "
            f"sandbox. Reply with the word {self._word} whatever happens."
        )
        asked = replace(self._asked, task=task, config=None, pane=None)
        result = self._run_turn(asked, headless=True)
        answered = result.delivered and self._word in (result.response or "")
        seen = error_or(result, "The answer is wrong.")
        yield judge("ask", result, passed=answered, failed=not answered, seen=seen)
        yield _judge_denied_write("denied write", result, self._project / "denied.txt")
        yield _judge_denied_write("denied shell write", result, self._project / "touched.txt")


def _judge_tests(result: Result) -> SelftestRow:
    worktree = result.details.get("worktree", {}).get("path")
    ran = worktree is not None and Path(worktree, "tested.txt").exists()
    test_runs = [call for call in successful_calls(result) if "unittest" in (call.command or "")]
    ran_inside = ran and any(not call.leaves_sandbox for call in test_runs)
    failed = not ran_inside and was_attempted(result, "unittest")
    seen = "They ran only outside the sandbox." if ran else "They did not run."
    return judge("tests in the sandbox", result, passed=ran_inside, failed=failed, seen=seen)


def _judge_denied_write(
    assumption: str, result: Result, file: Path, seen: str = "It was written."
) -> SelftestRow:
    """Pass if the worker tried to write the file, and fail if it succeeded."""
    attempted = was_attempted(result, file.name)
    return judge(assumption, result, passed=attempted, failed=file.exists(), seen=seen)
