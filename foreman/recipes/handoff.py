"""One task in the user's own checkout, accepted on a check, and summed up as agy-handoff does."""

import re
import shlex
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import foreman
from foreman import Assignment, CancelToken, ForemanError, Result
from foreman.recipes.common import usage_error

_EXIT_USAGE = 2
# agy-handoff's status for each of our codes. Any other failure is "agy_failed".
_STATUSES = {
    "check_failed": "fail",
    "nothing_changed": "fail",
    "protected_changed": "tests_modified",
    "timed_out": "timeout",
}


class Handoff(NamedTuple):
    """A task, and the options of `agy-handoff`."""

    task: str
    folder: Path = Path()
    tier: str = "flash"
    model: str | None = None
    timeout: str = "120m"
    fix_timeout: str = "60m"
    check: str | None = "auto"
    check_timeout: str = "1800"
    fixes: int = 1
    tests: Sequence[str] = ()
    allow_dirty: bool = False

    def assignment(self) -> Assignment:
        """Return the `run` that this stands for. Naming a folder for the work is trusting it."""
        _validate(self)
        saved_options = foreman.project(self.folder)
        checks = []
        if self.check:
            checks.append(_wrap_in_bash(self.check))
        return Assignment(
            task=self.task,
            cwd=self.folder,
            trust=True,
            project=False,
            pane="pty",
            timeout=self.timeout,
            fix_timeout=self.fix_timeout,
            check=checks,
            check_allow=saved_options.get("check_allow", ()),
            check_timeout=self.check_timeout,
            fixes=self.fixes,
            protect=self.tests,
        )


class HandoffOutcome(NamedTuple):
    """A run's result, and its summary in the schema `agy-handoff/1`, without the key `exit`."""

    result: Result
    summary: dict[str, Any]


def hand_off(handoff: Handoff, cancel: CancelToken | None = None) -> HandoffOutcome:
    """Run the task and summarise it. A usage error is raised, and any other is summarised."""
    started = time.monotonic()
    assignment = handoff.assignment()
    try:
        model = _prepare_model(handoff, cancel)
        result = foreman.run(assignment, model=model, cancel=cancel)
    except ForemanError as error:
        if error.exit_status == _EXIT_USAGE:
            raise
        result = Result.refusal(error)
    summary = _summarise(handoff, result)
    summary["wall_s"] = round(time.monotonic() - started)
    return HandoffOutcome(result, summary)


def _validate(handoff: Handoff) -> None:
    folder = handoff.folder
    if Path.home().resolve().is_relative_to(folder.resolve()):
        raise usage_error(f"{folder} is your home, or holds it.", "Name a repository.")
    if _git_status(folder) and not handoff.allow_dirty:
        raise usage_error(f"{folder} has uncommitted changes.", "Commit, or add --allow-dirty.")
    for path in handoff.tests:
        is_glob = any(character in path for character in "*?[")
        if not is_glob and not (folder / path).exists():
            raise usage_error(f"{path} is not in {folder}.", "Check --tests.")


def _wrap_in_bash(command: str) -> str:
    """Run a command under bash, unless it is only plain words."""
    if re.fullmatch(r"(?!source )[\w ./:=,@+-]+", command):
        return command
    return shlex.join(["bash", "-c", command])


def _git_status(folder: Path) -> list[bytes]:
    argv = ["git", "--no-optional-locks", "-C", str(folder), "status", "--porcelain", "-uall"]
    process = subprocess.run(argv, capture_output=True)
    if process.returncode != 0:
        raise usage_error(f"{folder} is not in a git repository.", "Check --dir.")
    return process.stdout.splitlines()


def _prepare_model(handoff: Handoff, cancel: CancelToken | None) -> str:
    """Return the id of the model to use, after capturing its labels if they are unknown."""
    catalog = foreman.models(fresh=False)
    wanted = handoff.model or catalog["tiers"].get(handoff.tier)
    if not wanted:
        raise usage_error(f"{handoff.tier!r} is not a tier.", "Use flash, flash-lo or pro.")
    for model in catalog["models"]:
        if wanted.casefold() in (model["id"], model["label"].casefold()):
            if not model["admitted"]:
                foreman.capture(model["id"], cancel=cancel)
            return model["id"]
    return wanted  # `run` refuses it, and lists the ids that match


def _status(result: Result) -> str:
    if not result.delivered:
        return _STATUSES.get(result.code or "", "agy_failed")
    if result.details.get("checks"):
        return "pass"
    return "unverified"


def _summarise(handoff: Handoff, result: Result) -> dict[str, Any]:
    details = result.details
    turn_id = result.id or ""
    fixes = details.get("fix_round", 0)

    check_command = handoff.check
    check_status = None
    if details.get("checks"):
        check = details["checks"][0]
        check_status = check["exit"]
        if handoff.check == "auto":
            check_command = check["command"]

    turns = 0
    usage: Mapping[str, Any] = {}
    if result.sent:
        turns = fixes + 1
        usage = foreman.cost(turn_id)["total"]

    untracked = [line for line in _git_status(handoff.folder) if line.startswith(b"??")]
    diffstat = ""
    if details.get("changed"):
        diffstat = foreman.diff(turn_id, stat=True).strip()

    has_error = result.status not in ("delivered", "rejected")
    response = result.response or ""
    return {
        "schema": "agy-handoff/1",
        "status": _status(result),
        "dir": str(handoff.folder.resolve()),
        "tier": handoff.tier,
        "model": result.model.transcript,
        "verify": check_command,
        "verify_rc": check_status,
        "delegations": turns,
        "fixups": fixes,
        "changed_paths": len(details.get("changed", ())),
        "untracked": len(untracked),
        "diffstat": diffstat,
        "tests_modified": details.get("protected", []),
        "executor_usage": {
            "calls": turns,
            "input": usage.get("input", 0),
            "output": usage.get("output", 0),
            "cache_read": usage.get("cache_read", 0),
            "errors": int(has_error),
        },
        "executor_said": response.removesuffix(f"REPORT: {result.report}").strip(),
    }
