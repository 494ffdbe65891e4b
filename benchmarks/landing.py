"""What checks, worktrees, diffs and merges cost beyond the git commands that they need."""

import json
import statistics
import time
from functools import partial
from pathlib import Path

import foreman
from benchmarks.timing import Figure, Figures, command, execute, milliseconds, prose, scratch_agy


def fix_rounds(repeats: int) -> Figures:
    with scratch_agy(script=[["date +%N >> work"]] * (repeats + 2)) as agy:
        before, earlier_moments = len(agy.starts), len(agy.moments)
        result = foreman.run("Work", worktree=True, check="false", fixes=repeats + 1)
        moments = [one for one in agy.moments[earlier_moments:] if one["what"] != "ready"]
        pairs = zip(moments[3::2], moments[4::2], strict=False)  # the first makes the checkout
        gap = statistics.median(after["at"] - ended["at"] for ended, after in pairs)
        beyond = (gap - result.details["checks"][0]["seconds"]) * 1000
        yield Figure("From a reply to its fix round's request, beyond the check", beyond, target=50)
        yield Figure("Starts of agy for a job with fix rounds", len(agy.starts) - before, "", 1)


def _git_alone(tree: str) -> dict[str, float]:
    """Time what a person would type for the same worktree, diff and merge."""
    git = partial(execute, "git", "-C", tree)
    taken = {"worktree": milliseconds(partial(execute, "git", "worktree", "add", "-q", tree))}
    time.sleep(1)  # git rereads every file that is as new as its index
    git("status")
    execute("sh", "-c", f"date +%N > {tree}/new-$$")
    taken["diff"] = milliseconds(lambda: (git("add", "-A"), git("diff", "--cached")))
    branch = tree.rpartition("/")[2]

    def merge() -> None:
        git("add", "-A")
        git("commit", "-qm", "Work")
        execute("git", "merge", "-q", "--ff-only", branch)
        execute("git", "worktree", "remove", tree)
        execute("git", "branch", "-qD", branch)

    return taken | {"merge": milliseconds(merge)}


def _ours(name: str, through_command: bool) -> dict[str, float]:
    stages: dict[str, float] = {}

    def note(event: foreman.Event) -> None:
        stages[event.stage] = time.perf_counter() * 1000

    foreman.run("Work", name=name, worktree=True, progress=note)
    calls = {verb: partial(getattr(foreman, verb), name) for verb in ("diff", "merge")}
    if through_command:
        calls = {verb: command(verb, name) for verb in calls}
    taken = {verb: milliseconds(call) for verb, call in calls.items()}
    return taken | {"worktree": stages["launched"] - stages["reserved"]}


def repositories(repeats: int) -> Figures:
    for files in (2_000, 20_000):
        with scratch_agy(files, script=[["date +%N > new-$$"]], think_seconds=1) as agy:
            runs = [
                (_git_alone(f"{agy.root}/t{n}"), _ours(f"c{n}", True), _ours(f"l{n}", False))
                for n in range(min(repeats, 5))
            ]
        git, ours, library = (
            {key: statistics.median(run[key] for run in kind) for key in kind[0]}
            for kind in zip(*runs, strict=True)
        )
        size = f"{files:,} files"
        ratio = ours["worktree"] / git["worktree"]
        yield Figure(
            f"A worktree, over git's own, {size}", ratio, "×", 1.5 if files > 2000 else None
        )
        for verb in ("diff", "merge"):
            yield Figure(f"`{verb}` adds to git, {size}", ours[verb] - git[verb], target=200)
            yield Figure(
                f"`foreman.{verb}()` adds to git, {size}", library[verb] - git[verb], target=200
            )


def _chain_milliseconds(length: int) -> float:
    with scratch_agy(script=[["date +%N > new-$$-$(date +%N)"]]) as agy:
        lines = [{"task": prose(100), "name": "t0"}]
        for number in range(1, length):
            lines.append({"task": prose(100), "name": f"t{number}", "after": [f"t{number - 1}"]})
        path = agy.root / "chain.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return milliseconds(lambda: list(foreman.batch(path, worktree=True)))


def chains(repeats: int) -> Figures:
    short, long = (
        statistics.median(_chain_milliseconds(length) for _ in range(min(repeats, 3)))
        for length in (4, 40)
    )
    yield Figure("A chain of 40 `after` lines, over a chain of 4", long / short, "×", 12)


def _job_with_many_files(name: str, files: int) -> None:
    """Leave a job that rewrote this many files, and made as many that git ignores."""
    worktree = Path(foreman.run("Work", name=name, worktree=True).details["worktree"]["path"])
    (worktree / "out").mkdir()
    for number, path in enumerate(sorted(worktree.glob("src/*/*.py"))[:files]):
        path.write_text(prose(400))
        (worktree / "out" / str(number)).write_text(prose(400))
    foreman.diff(name, stat=True)  # as the end of a turn would, this stores the new files


def large_changes(repeats: int) -> Figures:
    for files in (50, 5_000):
        with scratch_agy(5_000):
            Path(".git/info/exclude").write_text("out/\n")
            taken: dict[str, list[float]] = {}
            for number in range(min(repeats, 3)):
                calls = {
                    "`merge`": command("merge", f"job{number}-0"),
                    "`foreman.merge()`": partial(foreman.merge, f"job{number}-1"),
                    "`discard`": command("discard", f"job{number}-2"),
                }
                for position, (label, call) in enumerate(calls.items()):
                    _job_with_many_files(f"job{number}-{position}", files)
                    taken.setdefault(label, []).append(milliseconds(call))
        for label, samples in taken.items():
            what = f"{label}, {files:,} changed and {files:,} ignored files"
            yield Figure(what, statistics.median(samples))
