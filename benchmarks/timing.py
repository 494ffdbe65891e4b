"""What every group shares: a scratch agy, fresh inputs, interleaved timing and the table's rows."""

import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest import mock

from foreman.system.waiting import poll
from foreman.testing import Sandbox

COMMAND = str(Path(sys.executable).with_name("agy-foreman"))
MODEL = "claude-sonnet-4-6"
_WORDS = "fix parse the module naïve 日本語 test() src/a.py why `code` and, then. 42".split()


class Figure(NamedTuple):
    what: str
    value: float | None  # None where a rival or Herdr is not installed
    unit: str = "ms"
    target: float | None = None

    @property
    def missed(self) -> bool:
        return self.value is not None and self.target is not None and self.value > self.target

    def __str__(self) -> str:
        def shown(amount: float) -> str:
            return f"{amount:,.{0 if abs(amount) >= 10 else 1}f} {self.unit}"

        result = "not installed" if self.value is None else shown(self.value)
        target = "" if self.target is None else shown(self.target)
        if self.missed:
            target += ", missed"
        return f"| {self.what} | {result} | {target} |"


Figures = Iterator[Figure]


@contextmanager
def scratch_agy(files: int = 200, **scenario: object) -> Iterator[Sandbox]:
    """A repository of `files` files, after `init`, as users have it."""
    with TemporaryDirectory(prefix="bench") as folder:
        agy = Sandbox(Path(folder))
        agy.configure(explores=False)
        search = {"PATH": f"{agy.agy.parent}{os.pathsep}{os.environ['PATH']}"}
        with mock.patch.dict(os.environ, agy.environment | search), chdir(agy.workspace):
            make_repository(files)
            agy.configure(**scenario)
            execute(COMMAND, "init")
            yield agy


def make_repository(files: int) -> None:
    for number in range(files):
        path = Path(f"src/p{number // 100}/m{number}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(prose(400))
    execute("git", "init", "-q")
    for key, value in {
        "user.name": "bench",
        "user.email": "bench@example.invalid",
        "gc.auto": 0,
    }.items():
        execute("git", "config", key, value)
    execute("git", "add", ".")
    execute("git", "commit", "-qm", "Start")


def command(*arguments: object) -> Callable[[], bytes]:
    return partial(execute, COMMAND, *arguments)


def milliseconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return (time.perf_counter() - began) * 1000


def prose(size: int) -> str:
    """About `size` bytes, different on every run, so that nothing can be tuned to it."""
    lines = (" ".join(random.choices(_WORDS, k=12)) for _ in range(size // 70 + 1))
    return "Please " + "\n".join(lines)


def execute(*argv: object, stdin: str = "", variables: Mapping[str, str] | None = None) -> bytes:
    words = list(map(str, argv))
    done = subprocess.run(words, input=stdin.encode(), capture_output=True, env=variables)
    if done.returncode:
        raise RuntimeError(f"{argv[:3]} exited {done.returncode}: {done.stderr.decode()[-500:]}")
    return done.stdout


def peak_megabytes(*argv: object) -> float:
    # A child's peak counts what its parent held at the fork, so a small parent asks.
    program = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(execute(sys.executable, "-c", program, *argv))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def until(condition: Callable[[], object], seconds: float, pause: float) -> None:
    if not any(condition() for _ in poll(seconds, pause)):
        raise TimeoutError(f"what the benchmark waits for did not happen in {seconds} s")


def medians(calls: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Milliseconds. The calls take turns, after one round that warms the caches."""
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(repeats + 1):
        for name, call in calls.items():
            began = time.perf_counter()
            result = call()
            samples[name].append((time.perf_counter() - began) * 1000)
            if not getattr(result, "delivered", True):
                raise RuntimeError(f"{name}: {result}")
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def added(calls: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Each call's time beyond that of the one named `agy`."""
    times = medians(calls, repeats)
    return {name: taken - times["agy"] for name, taken in times.items()}
