"""Telling a check that could not start from one that ran and failed."""

import re
from enum import Enum
from typing import NamedTuple

from foreman.checks import commands, ignored_files
from foreman.checks.ready_folder import ReadyFolder
from foreman.checks.run_summary import RunSummary
from foreman.errors import ForemanError
from foreman.model.details import CheckOutcome

_NOT_RUN = (126, 127)  # the shell's own: not executable, not found
# What python, make and npm say, before anything else, when asked to run what is not there.
_NO_SUCH_TARGET = re.compile(
    r"(?:\S*python[\d.]*: No module named|make: \*\*\* No rule to make target"
    r"|npm (?:error|ERR!) Missing script:) (\S+?)\.?\s"
)
_NO_SUCH_PROGRAM = re.compile(
    r"(?m)^(?:\S*sh: (?:line )?(?:\d+: )?|\S+: (?:line )?\d+: )([\w.+-]+): (?:command )?not found$"
    r"|^make: ([\w.+-]+): (?:No such file|Command not found)"
    r"|^(?:/usr/bin/)?env: ['‘]?([\w.+-]+)['’]?: No such file"
    r"|^error: Failed to spawn: `([\w.+-]+)`|^Command not found: ([\w.+-]+)"
    r"|^pyenv: ([\w.+-]+): command not found|^error: no such command: `([\w-]+)`"
    r"|^\S*python[\d.]*: No module named (pytest|nose2|tox|nox|coverage|mypy)$"
)
# A suite that merely prints such a complaint goes on to its summary.
_LAST_LINES = 12
_SHELL_COMPLAINS = re.compile(r"(?m)^/bin/sh: (?:line )?(?:1: )?\S.*$")
_SHOWN_CHARACTERS = 1500


class StartCause(Enum):
    DEPENDENCY = "dependency"  # declared, and not installed
    PROGRAM = "program"  # one that the check's own command names
    INNER_PROGRAM = "inner program"  # one that a script calls, which the job may have changed
    IGNORED_FILE = "ignored file"  # which the check may be meant to make
    TARGET = "target"  # a script, module or make target, which may be the job's to write


class StartFailure(NamedTuple):
    """Why a check could not start."""

    command: str
    cause: StartCause
    reason: str
    next_step: str

    def as_error(self) -> ForemanError:
        detail = f"The check `{self.command}` can't start: {self.reason}"
        return ForemanError("check_unrunnable", detail, self.next_step)


def program_not_found(
    command: str, program: str, cause: StartCause = StartCause.PROGRAM
) -> StartFailure:
    advice = "Install it, add it to the project's dependencies, or fix the command."
    if program in ("source", "[["):
        advice = "Checks run in /bin/sh. Write `.` for `source`, or use `bash -c`."
    return StartFailure(command, cause, f"{program} was not found.", advice)


def find_start_failure(outcome: CheckOutcome, ready: ReadyFolder) -> StartFailure | None:
    command = outcome["command"]
    output = outcome["tail"]
    if not outcome["exit"]:
        return None
    for one in ready.dependencies:
        missing = one.missing_in(output)
        if missing:
            advice = f"Run `{missing.fix}` in the project."
            return StartFailure(command, StartCause.DEPENDENCY, f"{missing.what}.", advice)
    lacked = (
        None if RunSummary.parse(outcome).ran_tests else ignored_files.find_missing(output, ready)
    )
    if lacked:
        reason = f"it needs {lacked}, which git ignores, and a clean checkout lacks."
        is_generated_module = lacked.endswith(".py")  # we left it out as stale
        cause = StartCause.DEPENDENCY if is_generated_module else StartCause.IGNORED_FILE
        return StartFailure(command, cause, reason, ignored_files.ADVICE)
    program = _missing_program(output)
    if program:
        is_named = program in command.split()
        return program_not_found(
            command, program, StartCause.PROGRAM if is_named else StartCause.INNER_PROGRAM
        )
    quoted = f"\n{output.strip()[-_SHOWN_CHARACTERS:]}"
    if output.startswith("bwrap: "):
        return StartFailure(
            command, StartCause.PROGRAM, quoted, "Check the paths of --check-allow."
        )
    if _lacks_target(outcome, ready.cwd):
        return StartFailure(command, StartCause.TARGET, quoted, "Fix the command.")
    return None


def _missing_program(output: str) -> str | None:
    ending = "\n".join(output.splitlines()[-_LAST_LINES:])
    found = _NO_SUCH_PROGRAM.search(ending)
    if not found or re.search(r"\b\d+ (?:passed|failed|passing|failing)\b", ending[found.end() :]):
        return None
    return next(name for name in found.groups() if name)


def _lacks_target(outcome: CheckOutcome, cwd: str) -> bool:
    target = _NO_SUCH_TARGET.match(outcome["tail"])
    if target:
        return target[1].strip("'\"`") in outcome["command"].split()
    if outcome["exit"] not in _NOT_RUN:
        return False
    # The shell names itself in its complaint; a script that it started names the script.
    if _SHELL_COMPLAINS.search(outcome["tail"]):
        return True
    program = commands.first_program(outcome["command"]) or ""
    return "/" in program and not commands.is_available(program, cwd)
