"""Tell a check that could not start from one that ran and failed."""

import re
from enum import Enum
from typing import NamedTuple

from foreman.checks import commands, ignored_files
from foreman.checks.ready_folder import ReadyFolder
from foreman.checks.run_summary import RunSummary
from foreman.errors import ForemanError
from foreman.model.details import CheckOutcome

_NOT_RUN_STATUSES = (126, 127)  # the shell's own: not executable, not found
# What python, make and npm say, before anything else, when asked to run what is not there.
_NO_SUCH_TARGET = (
    r"(?:\S*python[\d.]*: No module named|make: \*\*\* No rule to make target"
    r"|npm (?:error|ERR!) Missing script:) (\S+?)\.?\s"
)
# Each alternative has one group, which holds the program's name.
_NO_SUCH_PROGRAM = (
    r"(?m)^(?:\S*sh: (?:line )?(?:\d+: )?|\S+: (?:line )?\d+: )([\w.+-]+): (?:command )?not found$"
    r"|^make: ([\w.+-]+): (?:No such file|Command not found)"
    r"|^(?:/usr/bin/)?env: ['‘]?([\w.+-]+)['’]?: No such file"
    r"|^error: Failed to spawn: `([\w.+-]+)`|^Command not found: ([\w.+-]+)"
    r"|^pyenv: ([\w.+-]+): command not found|^error: no such command: `([\w-]+)`"
    r"|^\S*python[\d.]*: No module named (pytest|nose2|tox|nox|coverage|mypy)$"
)
_TEST_SUMMARY = r"\b\d+ (?:passed|failed|passing|failing)\b"
_SHELL_ERROR = r"(?m)^/bin/sh: (?:line )?(?:1: )?\S.*$"
_BASH_BUILTINS = ("source", "[[")
_SEARCHED_LINES = 12
_SHOWN_CHARACTERS = 1500


class StartCause(Enum):
    """The kind of thing whose absence kept a check from starting."""

    DEPENDENCY = "dependency"  # declared, and not installed
    PROGRAM = "program"  # one that the check's own command names
    INNER_PROGRAM = "inner program"  # one that a script calls, which the job may have changed
    IGNORED_FILE = "ignored file"  # which the check may be meant to make
    TARGET = "target"  # a script, module or make target, which may be the job's to write


class StartFailure(NamedTuple):
    """Why a check could not start, and what the user can do about it."""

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
    """Return the failure of a check that needs a program that is not installed."""
    if program in _BASH_BUILTINS:
        advice = "Checks run in /bin/sh. Write `.` for `source`, or use `bash -c`."
    else:
        advice = "Install it, add it to the project's dependencies, or fix the command."
    return StartFailure(command, cause, reason=f"{program} was not found.", next_step=advice)


def find_start_failure(outcome: CheckOutcome, ready: ReadyFolder) -> StartFailure | None:
    """Return why a check could not start, or None if it did start.

    Whether the job's change is to blame for that is left to `verdict.decide`.
    """
    if not outcome["exit"]:  # it passed, or ran out of time
        return None
    failure = _find_missing_dependency(outcome, ready)
    if failure:
        return failure
    failure = _find_missing_ignored_file(outcome, ready)
    if failure:
        return failure

    command = outcome["command"]
    output = outcome["tail"]
    program = _missing_program_in(output)
    if program:
        if program in command.split():
            return program_not_found(command, program, StartCause.PROGRAM)
        return program_not_found(command, program, StartCause.INNER_PROGRAM)

    excerpt = "\n" + output.strip()[-_SHOWN_CHARACTERS:]
    if output.startswith("bwrap: "):
        advice = "Check the paths of --check-allow."
        return StartFailure(command, StartCause.PROGRAM, reason=excerpt, next_step=advice)
    if _is_target_missing(outcome, ready.cwd):
        advice = "Fix the command."
        return StartFailure(command, StartCause.TARGET, reason=excerpt, next_step=advice)
    return None


def _find_missing_dependency(outcome: CheckOutcome, ready: ReadyFolder) -> StartFailure | None:
    for dependencies in ready.dependencies:
        missing = dependencies.find_missing(outcome["tail"])
        if missing:
            return StartFailure(
                command=outcome["command"],
                cause=StartCause.DEPENDENCY,
                reason=f"{missing.what}.",
                next_step=f"Run `{missing.fix}` in the project.",
            )
    return None


def _find_missing_ignored_file(outcome: CheckOutcome, ready: ReadyFolder) -> StartFailure | None:
    if RunSummary.parse(outcome).ran_tests:
        return None
    path = ignored_files.find_missing(outcome["tail"], ready)
    if not path:
        return None
    cause = StartCause.IGNORED_FILE
    if path.endswith(".py"):  # a generated module, which we left out as stale
        cause = StartCause.DEPENDENCY
    return StartFailure(
        command=outcome["command"],
        cause=cause,
        reason=f"it needs {path}, which git ignores, and a clean checkout lacks.",
        next_step=ignored_files.ADVICE,
    )


def _missing_program_in(output: str) -> str | None:
    """Return the program that the last lines of an output say was not found."""
    ending = "\n".join(output.splitlines()[-_SEARCHED_LINES:])
    match = re.search(_NO_SUCH_PROGRAM, ending)
    if not match:
        return None
    # A suite that merely prints such a message goes on to its summary.
    if re.search(_TEST_SUMMARY, ending[match.end() :]):
        return None
    return "".join(match.groups(default=""))


def _is_target_missing(outcome: CheckOutcome, cwd: str) -> bool:
    """Return whether the script, module or make target that the command names is not there."""
    command = outcome["command"]
    output = outcome["tail"]
    match = re.match(_NO_SUCH_TARGET, output)
    if match:
        target = match[1].strip("'\"`")
        return target in command.split()
    if outcome["exit"] not in _NOT_RUN_STATUSES:
        return False
    # The shell names itself in its error message; a script that it started names the script.
    if re.search(_SHELL_ERROR, output):
        return True
    program = commands.first_program(command)
    if not program or "/" not in program:
        return False
    return not commands.is_available(program, cwd)
