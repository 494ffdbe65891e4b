"""One task in the user's own checkout, accepted on a check, and summed up as agy-handoff does."""

import re
import shlex
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import foreman
from foreman import Assignment, CancelToken, Result
from foreman.recipes.common import refused

_STATUSES = {
    "check_failed": "fail",
    "nothing_changed": "fail",
    "protected_changed": "tests_modified",
    "timed_out": "timeout",
}


class Handoff(NamedTuple):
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
        """Give the `run` that it stands for. Naming a folder for the work is trusting it."""
        if Path.home().resolve().is_relative_to(self.folder.resolve()):
            raise refused(f"{self.folder} is your home, or holds it.", "Name a repository.")
        if _changes_in(self.folder) and not self.allow_dirty:
            raise refused(
                f"{self.folder} has uncommitted changes.", "Commit, or add --allow-dirty."
            )
        for path in self.tests:
            if not (set(path) & set("*?[") or (self.folder / path).exists()):
                raise refused(f"{path} is not in {self.folder}.", "Check --tests.")
        saved = foreman.project(self.folder)
        return Assignment(
            task=self.task,
            cwd=self.folder,
            trust=True,
            project=False,
            pane="pty",
            timeout=self.timeout,
            fix_timeout=self.fix_timeout,
            check=[_under_bash(self.check)] if self.check else [],
            check_allow=saved.get("check_allow", ()),
            check_timeout=self.check_timeout,
            fixes=self.fixes,
            protect=self.tests,
        )


def _under_bash(command: str) -> str:
    is_plain = re.fullmatch(r"(?!source )[\w ./:=,@+-]+", command)
    return command if is_plain else shlex.join(["bash", "-c", command])


def _changes_in(folder: Path) -> list[bytes]:
    argv = ["git", "--no-optional-locks", "-C", str(folder), "status", "--porcelain", "-uall"]
    done = subprocess.run(argv, capture_output=True)
    if done.returncode:
        raise refused(f"{folder} is not in a git repository.", "Check --dir.")
    return done.stdout.splitlines()


def _admitted_model(handoff: Handoff, cancel: CancelToken | None) -> str:
    catalog = foreman.models(fresh=False)
    if not (wanted := handoff.model or catalog["tiers"].get(handoff.tier)):
        raise refused(f"{handoff.tier!r} is not a tier.", "Use flash, flash-lo or pro.")
    for model in catalog["models"]:
        if wanted.casefold() in (model["id"], model["label"].casefold()):
            if not model["admitted"]:
                foreman.capture(model["id"], cancel=cancel)
            return model["id"]
    return wanted  # `run` says which ids fit


class Outcome(NamedTuple):
    result: Result
    summary: dict[str, Any]


def hand_off(handoff: Handoff, cancel: CancelToken | None = None) -> Outcome:
    """Run it. The summary has the keys of the schema `agy-handoff/1`, but for `exit`."""
    began, asked = time.monotonic(), handoff.assignment()
    try:
        result = foreman.run(asked, model=_admitted_model(handoff, cancel), cancel=cancel)
    except foreman.ForemanError as error:
        if error.exit_status == 2:
            raise
        result = Result.refusal(error)
    return Outcome(result, _summary(handoff, result) | {"wall_s": round(time.monotonic() - began)})


def _status(result: Result) -> str:
    if not result.delivered:
        return _STATUSES.get(result.code or "", "agy_failed")
    return "pass" if result.details.get("checks") else "unverified"


def _summary(handoff: Handoff, result: Result) -> dict[str, Any]:
    details, id = result.details, result.id or ""
    check, fixes = next(iter(details.get("checks", ())), None), details.get("fix_round", 0)
    used: Mapping[str, Any] = foreman.cost(id)["total"] if result.sent else {}
    turns = fixes + 1 if result.sent else 0
    return {
        "schema": "agy-handoff/1",
        "status": _status(result),
        "dir": str(handoff.folder.resolve()),
        "tier": handoff.tier,
        "model": result.model.transcript,
        "verify": check["command"] if check and handoff.check == "auto" else handoff.check,
        "verify_rc": check["exit"] if check else None,
        "delegations": turns,
        "fixups": fixes,
        "changed_paths": len(details.get("changed", ())),
        "untracked": sum(line.startswith(b"??") for line in _changes_in(handoff.folder)),
        "diffstat": foreman.diff(id, stat=True).strip() if details.get("changed") else "",
        "tests_modified": details.get("protected", []),
        "executor_usage": {
            "calls": turns,
            **{kind: used.get(kind, 0) for kind in ("input", "output", "cache_read")},
            "errors": 0 if result.status in ("delivered", "rejected") else 1,
        },
        "executor_said": (result.response or "").removesuffix(f"REPORT: {result.report}").strip(),
    }
