"""What watching costs while agy works with its spinner turning."""

import json
import subprocess
import time

import psutil

import foreman
from benchmarks.timing import COMMAND, MODEL, Figure, Figures, scratch_agy, until
from foreman.system import paths

_WATCHED_SECONDS = 10


def _cost(process: psutil.Process) -> tuple[float, float]:
    """Percent of one core, and resident MB."""
    time.sleep(1)  # the launches' own work is not watching
    return process.cpu_percent(_WATCHED_SECONDS), process.memory_info().rss / 2**20


def _batch_cost(panes: int) -> tuple[float, float]:
    with scratch_agy(think_seconds=600) as agy:
        (agy.root / "tasks").write_text('{"task": "Work"}\n' * panes)
        argv = [COMMAND, "batch", agy.root / "tasks", "--model", MODEL, "--jobs", str(panes)]
        argv.append("--shared-folder")
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as batch:
            try:
                until(lambda: len(agy.prompts) == panes, 120, 0.2)
                return _cost(psutil.Process(batch.pid))
            finally:
                batch.terminate()


def supervision(repeats: int) -> Figures:
    (_, one), (core, many) = _batch_cost(1), _batch_cost(64)
    yield Figure("64 working panes, processor", core, "% of a core", 25)
    yield Figure("64 working panes, memory for each", (many - one) / 63, "MB", 3)
    with scratch_agy(think_seconds=600):
        id = foreman.run("Work", detach=True).id or ""
        try:
            owner = json.loads((paths.state_dir() / "live" / id).read_bytes())["owner"]
            core, memory = _cost(psutil.Process(owner))
        finally:
            foreman.cancel(id)
    yield Figure("A detached supervisor, processor", core, "% of a core", 1)
    yield Figure("A detached supervisor, memory", memory, "MB", 50)
