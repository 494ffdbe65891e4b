"""What a change must pass: check commands, protected paths, and a mechanical round's oracle."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from foreman import files, paths
from foreman.errors import ForemanError, usage_error
from foreman.ledger.records import CheckOutcome

AUTO = "auto"
_NOT_RUN = (126, 127)  # the shell's own: not executable, not found
# What python, make and npm say, before anything else, when asked to run what is not there.
_NO_SUCH_TARGET = (
    r"(?:\S*python[\d.]*: No module named|make: \*\*\* No rule to make target"
    r"|npm (?:error|ERR!) Missing script:) (\S+?)\.?\s"
)
# The first marker that is present, and holds its pattern, names the test command.
_USUAL = (
    ("go.mod", "", "go test ./..."),
    ("package.json", r'"test"\s*:\s*"(?!echo \\"Error)', "npm test"),
    ("Cargo.toml", "", "cargo test"),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "", "pytest"),
    ("setup.cfg", "", "pytest"),
    ("tox.ini", r"\[pytest\]", "pytest"),
    ("Makefile", r"(?m)^\ufeff?test\s*:", "make test"),
    ("pom.xml", "", "mvn -q test"),
    ("gradlew", "", "./gradlew test"),
    ("conftest.py", "", "pytest"),
)
_NODE_RUNNERS = {
    "pnpm-lock.yaml": "pnpm test",
    "yarn.lock": "yarn test",
    "bun.lock": "bun run test",
}


def usual_command(folder: str) -> str:
    """Detect the test command of the project in `folder`, or of the repository around it."""
    for place in dict.fromkeys([folder, paths.project_of(folder)]):
        if command := _detect(Path(place)):
            way_up = os.path.relpath(place, folder)
            return command if place == folder else f"cd {way_up} && {command}"
    detail = f"No usual test command was found in {folder}."
    raise usage_error(detail, "Name the check, such as 'make test'.")


def _detect(folder: Path) -> str | None:
    for marker, pattern, command in _USUAL:
        with suppress(OSError):
            if re.search(pattern, files.read_leniently(folder / marker)):
                return _as_installed(command, folder)
    has_tests = any(folder.glob("test_*.py")) or any(folder.glob("test*/test_*.py"))
    return _as_installed("pytest", folder) if has_tests else None


def _as_installed(command: str, folder: Path) -> str:
    if command == "npm test":
        locked = (runner for lock, runner in _NODE_RUNNERS.items() if (folder / lock).exists())
        return next(locked, command)
    if command == "pytest" and (folder / "uv.lock").exists() and shutil.which("uv"):
        return "uv run pytest"
    if command == "pytest" and not shutil.which("pytest"):
        return "python3 -m pytest"
    return command


def _program_of(command: str) -> str | None:
    """The program that a command starts with, where that is plain to see."""
    with suppress(ValueError):
        words = [word for word in shlex.split(command) if not re.match(r"\w+=", word)]
        if words and re.fullmatch(r"[\w./+-]+", words[0]) and "PATH=" not in command:
            return words[0]
    return None


def _is_known(program: str, cwd: str) -> bool:
    if "/" in program:
        return os.access(os.path.join(cwd, program), os.X_OK)
    if shutil.which(program):
        return True
    builtin = ["/bin/sh", "-c", 'command -v "$1"', "sh", program]
    return subprocess.call(builtin, stdout=subprocess.DEVNULL) == 0


def refuse_unknown_program(command: str, cwd: str) -> None:
    """Refuse a check whose program is not installed. A script may be the worker's to write."""
    program = _program_of(command)
    if program and "/" not in program and not _is_known(program, cwd):
        raise ForemanError("check_unrunnable", f"The check `{command}` can't start: no {program}.")


def could_not_start(outcome: CheckOutcome, cwd: str) -> bool:
    """Whether the shell could not run the check itself, as opposed to something that it calls."""
    if outcome["exit"] and (missing := re.match(_NO_SUCH_TARGET, outcome["tail"])):
        return missing[1].strip("'\"`") in outcome["command"].split()
    if outcome["exit"] not in _NOT_RUN:
        return False
    program = _program_of(outcome["command"])
    # The shell names itself in its complaint; a script that it started names the script.
    complained = re.search(r"(?m)^/bin/sh: (?:line )?(?:1: )?\S.*$", outcome["tail"]) is not None
    return complained or (program is not None and not _is_known(program, cwd))


def runs_one_of(command: str, changed: Iterable[str]) -> bool:
    """Whether the command's program is a script among these paths."""
    program = _program_of(command) or ""
    script = f"/{os.path.normpath(program)}"
    return "/" in program and any(f"/{path}".endswith(script) for path in changed)
