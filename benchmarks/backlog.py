"""A long queue, a sleeping batch, and a long history of the quota."""

import json
import random
import time
from functools import partial
from pathlib import Path

import psutil

import foreman
from benchmarks.timing import (
    Figure,
    Figures,
    command,
    medians,
    milliseconds,
    prose,
    scratch_agy,
    until,
)
from foreman.ledger.quota import Reading
from foreman.ledger.store import Ledger

_WATCHED_SECONDS = 20


def _backlog(path: Path, count: int) -> Path:
    lines = [
        {"task": f"[sim:quota] {prose(300)}", "name": f"t{n}", "after": [f"t{n // 2}"] if n else []}
        for n in range(count)
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def queues(repeats: int) -> Figures:
    for count in (1_000, 10_000):
        with scratch_agy() as agy:
            path, lines = _backlog(agy.root / "tasks", count), f"{count:,} lines"
            flags = ("--name", "night", "--worktree", "--wait-for-quota", "--detach")
            stored = milliseconds(command("batch", path, *flags))
            try:
                yield Figure(f"`batch --detach` validates and stores {lines}", stored, target=2000)
                until(lambda: b"sleeping" in command("status")(), 60, 0.5)
                listed = medians({"": command("status")}, repeats)[""]
                yield Figure(f"`status` beside {lines}", listed, target=100)
                if count == 10_000:
                    used = _supervisor(agy.root).cpu_percent(_WATCHED_SECONDS)
                    yield Figure("A sleeping batch, processor", used, "% of a core", 0.1)
            finally:
                foreman.cancel("night")


def _supervisor(root: Path) -> psutil.Process:
    candidates = (
        one for one in psutil.process_iter(["cmdline"]) if "supervise" in one.info["cmdline"]
    )
    return next(one for one in candidates if one.environ().get("SIMULATED_AGY_ROOT") == str(root))


def histories(repeats: int) -> Figures:
    for days in (36, 365):
        with scratch_agy():
            windows = foreman.measure()["agents"]["antigravity"]["windows"] or {}
            moments = [time.time() - hour * 3600 for hour in range(days * 24, 0, -1)]
            with Ledger() as ledger:
                ledger.quota.add(
                    [
                        Reading("", key, at, random.uniform(0, 100), at + 9000)
                        for key in windows
                        for at in moments
                    ]
                )
            calls = {"`measure --history`": command("measure", "--history")}
            calls["`foreman.quota_history()`"] = partial(foreman.quota_history)
            for name, taken in medians(calls, repeats).items():
                yield Figure(f"{name}, {days} days of hourly readings", taken, target=300)
