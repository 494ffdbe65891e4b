"""What a ready folder and a confined check cost. The dependencies come from the real registries."""

import json
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import foreman
from benchmarks.timing import Figure, Figures, command, execute, medians, milliseconds, scratch_agy
from foreman.system import trees

_EARLIER_RELEASE = "agy-foreman-0.2.0"
_MOST_REPEATS = 3
_CHECKS_IN_A_JOB = 10
_WORK = [["date +%N >> work"]]


class Project(NamedTuple):
    what: str
    files: dict[str, str]
    folder: str
    install: str
    check: str
    has_targets: bool = False


def _python(*packages: str, has_targets: bool = False) -> Project:
    manifest = (
        f'[project]\nname = "calc"\nversion = "1"\ndependencies = {json.dumps(packages)}\n'
        '[tool.setuptools]\npy-modules = ["calc"]\n'
    )
    files = {
        ".gitignore": ".venv\n__pycache__\n*.egg-info\n",
        "pyproject.toml": manifest,
        "calc.py": "five = 5\n",
        "test_calc.py": "import calc\ndef test_five():\n    assert calc.five == 5\n",
    }
    install = f"{os.path.realpath(sys.executable)} -m venv .venv && .venv/bin/pip install -qe ."
    return Project("environment", files, ".venv", install, ".venv/bin/pytest", has_targets)


def _node(*packages: str) -> Project:
    manifest = {"scripts": {"test": "jest"}, "devDependencies": dict.fromkeys(packages, "*")}
    files = {
        ".gitignore": "node_modules\n",
        "package.json": json.dumps(manifest),
        "calc.test.js": "test('five', () => expect(2 + 3).toBe(5));\n",
    }
    install = "npm install --no-audit --no-fund"
    return Project("`node_modules`", files, "node_modules", install, "npm test", has_targets=True)


_PROJECTS = (
    _python("pytest"),
    _python("pytest", "pandas", "sqlalchemy", has_targets=True),
    _node("jest", "eslint", "webpack", "prettier", "lodash", "rxjs", "date-fns", "core-js"),
)


def dependencies(repeats: int) -> Figures:
    for project in _PROJECTS:
        with scratch_agy(script=_WORK) as agy:
            yield from _figures_of(project, agy.root, min(repeats, _MOST_REPEATS))


def _figures_of(project: Project, scratch: Path, repeats: int) -> Figures:
    def typical(measure: Callable[[], float]) -> float:
        return statistics.median(measure() for _ in range(repeats))

    bare = typical(_until_launch)
    for name, text in project.files.items():
        Path(name).write_text(text)
    execute("sh", "-c", f"{project.install} && git add . && git commit -qm Install")
    fresh = typical(partial(_fresh_install, project))
    execute("sh", "-c", project.check)
    copied = typical(partial(_plain_copy, project.folder, scratch / "copy"))
    ready = typical(_until_launch) - bare

    megabytes = int(execute("du", "-sm", project.folder).split()[0])
    size = f"{megabytes} MB {project.what}"
    limit = min(fresh / 10, copied * 1.5) if project.has_targets else None
    yield Figure(f"A fresh install from a warm cache, {size}", fresh)
    yield Figure(f"`cp -a`, {size}", copied)
    yield Figure(f"A folder gets its dependencies, {size}", ready, target=limit)

    job = ("run", "--worktree", "--check", project.check, "Work")
    earlier = None
    if shutil.which(_EARLIER_RELEASE):
        earlier = milliseconds(_earlier_release(*job, "--setup", project.install))
    limit = earlier / 5 if earlier and project.has_targets else None
    yield Figure(f"A whole job on 0.2.0, with an install as `--setup`, {size}", earlier)
    through_command = typical(partial(_on_a_new_commit, command(*job)))
    yield Figure(f"A whole job with its baseline, {size}", through_command, target=limit)
    run = partial(foreman.run, "Work", worktree=True, check=project.check)
    through_library = typical(partial(_on_a_new_commit, run))
    yield Figure(f"The same through `foreman.run()`, {size}", through_library, target=limit)
    known_base = medians({"job": run}, repeats)["job"]
    yield Figure(f"The same once the baseline is known, {size}", known_base, target=limit)


def _earlier_release(*arguments: str) -> Callable[[], bytes]:
    """Return a call of 0.2.0, with a state folder of its own, since it can't read our ledger."""
    variables = {**os.environ, "XDG_STATE_HOME": f"{os.environ['XDG_STATE_HOME']}-0.2.0"}
    return partial(execute, _EARLIER_RELEASE, *arguments, variables=variables)


def _fresh_install(project: Project) -> float:
    trees.remove(project.folder)
    os.sync()
    return milliseconds(partial(execute, "sh", "-c", project.install))


def _plain_copy(folder: str, target: Path) -> float:
    os.sync()
    return milliseconds(partial(execute, "cp", "-a", folder, f"{target}-{time.time_ns()}"))


def _until_launch() -> float:
    stages: dict[str, float] = {}

    def note(event: foreman.Event) -> None:
        stages[event.stage] = time.perf_counter() * 1000

    os.sync()
    foreman.run("Work", worktree=True, progress=note)
    return stages["launched"] - stages["reserved"]


def _on_a_new_commit(job: Callable[[], object]) -> float:
    execute("git", "commit", "-q", "--allow-empty", "-m", "More")
    os.sync()
    return milliseconds(job)


def confinement(repeats: int) -> Figures:
    checks = [f": {number}" for number in range(_CHECKS_IN_A_JOB)]
    with scratch_agy(script=_WORK):
        run = partial(foreman.run, "Work", worktree=True, check=checks)
        mechanism = run().details["confinement"]
        taken = medians({"confined": run, "open": partial(run, check_allow="all")}, repeats)
    added = (taken["confined"] - taken["open"]) / _CHECKS_IN_A_JOB
    yield Figure(f"Confinement by {mechanism} adds to a check", added, target=50)


def start_up(repeats: int) -> Figures:
    """Compare the plainest commands with those of the release before checks were confined."""
    earlier = shutil.which(_EARLIER_RELEASE)
    with scratch_agy(script=_WORK):
        for arguments in (["--version"], ["ask", "Why?"], ["run", "Work"]):
            what = f"`{arguments[0]}`, over 0.2.0's time"
            if not earlier:
                yield Figure(what, None)
                continue
            calls = {"now": command(*arguments), "then": _earlier_release(*arguments)}
            taken = medians(calls, repeats)
            yield Figure(what, 100 * taken["now"] / taken["then"], "%", target=115)
