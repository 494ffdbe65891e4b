"""What one assignment in a pane costs, beyond agy's own time."""

import json
import os
import shutil
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ptyprocess import PtyProcess

import foreman
from benchmarks import orchestrator
from benchmarks.timing import (
    COMMAND,
    MODEL,
    Figure,
    Figures,
    added,
    execute,
    medians,
    prose,
    scratch_agy,
    until,
)
from foreman.testing import Sandbox

_THINK = 0.3


def _agy_alone(agy: Sandbox, ending: bytes = b"Done.") -> None:
    """The least that any driver must wait for: agy's start, and one turn."""
    argv = [str(agy.agy), "--model", MODEL, "--dangerously-skip-permissions"]
    child = PtyProcess.spawn(argv, dimensions=(60, 200))
    steps = [(b"? for", b"\x1b[200~Go on\x1b[201~"), (b"Go on", b"\r"), (ending, b"")]
    for awaited, typed in steps:
        seen = b""
        while awaited not in seen:
            seen += child.read(65536)
        child.write(typed)
    child.delayafterclose = 0
    child.kill(9)
    child.wait()


def assignments(repeats: int) -> Figures:
    with scratch_agy(think_seconds=_THINK) as agy, ExitStack() as stack:
        task, delays = prose(300), []
        run = (COMMAND, "run", "-")
        calls = {
            "agy": lambda: _agy_alone(agy),
            "command": lambda: execute(*run, stdin=task),
            "library": lambda: foreman.run(task),
            "detached": lambda: execute(
                COMMAND, "wait", execute(*run, "--detach", stdin=task).decode().strip()
            ),
        }
        if shutil.which("cao-server"):
            assign = stack.enter_context(orchestrator.serving(agy))
            calls["rival"] = lambda: assign(task)
        extra = added(calls, repeats)
        yield Figure("cli-agent-orchestrator adds to an assignment", extra.get("rival"))
        yield Figure("`run` adds", extra["command"])
        yield Figure("`run --detach`, then `wait`, add", extra["detached"])
        yield Figure("`foreman.run()` adds", extra["library"])
        with foreman.Worker.launch(model=MODEL) as worker:
            for _ in range(repeats):
                assert worker.assign(task).delivered
                delays.append(time.time() - agy.moments[-1]["at"])
        noticed = statistics.median(delays) * 1000
        yield Figure("From agy's last frame to `Worker.assign()`'s result", noticed, target=50)

    with scratch_agy(think_seconds=_THINK, reply_bytes=5 * 2**20) as agy:
        task = prose(5 * 2**20)
        calls = {
            "agy": lambda: _agy_alone(agy, b"The end."),
            "command": lambda: execute(*run, stdin=task),
            "library": lambda: foreman.run(task),
        }
        extra = added(calls, repeats)
        yield Figure("`run` adds, with 5 MB of task and of reply", extra["command"])
        yield Figure("`foreman.run()` adds, with the same", extra["library"])


def batches(repeats: int) -> Figures:
    with scratch_agy():
        for count in (10, 100):
            work = [foreman.Assignment(task=prose(300), model=MODEL) for _ in range(count)]

            def through_command(count: int = count) -> None:
                lines = (json.dumps({"task": prose(300)}) + "\n" for _ in range(count))
                execute(COMMAND, "batch", "-", "--shared-folder", stdin="".join(lines))

            calls = {
                "`batch`": through_command,
                "`foreman.batch()`": lambda work=work: list(
                    foreman.batch(work, shared_folder=True)
                ),
            }
            for name, taken in medians(calls, min(repeats, 3)).items():
                yield Figure(f"{name}, {count} lines, a line with agy's own time", taken / count)


def _herdr_alone(server: Any, agy: Sandbox) -> None:
    """Herdr's own waits: a shell, its detection of agy, one turn, and closing the tab."""
    made = server.call("tab.create", cwd=os.getcwd(), env={"GEMINI_API_KEY": ""})
    pane = made["root_pane"]["pane_id"]
    server.call("agent.start", pane_id=pane, name="alone", kind="agy", args=["--model", MODEL])
    until(lambda: server.call("pane.get", pane_id=pane)["pane"].get("agent"), 30, 0.005)
    server.type(pane, "Go on")
    until(lambda: "Done." in server.text(pane), 30, 0.005)
    agy.survivors()[0].kill()
    server.call("pane.close", pane_id=pane)


def herdr(repeats: int) -> Figures:
    what = "`run` adds to real Herdr's own time"
    if not os.environ.get("HERDR_BIN"):
        yield Figure(what, None)
        return
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support.herdr_servers import herdr_server

    with scratch_agy(think_seconds=_THINK) as agy, herdr_server(agy) as server:
        os.environ.update(HERDR_SOCKET_PATH=server.socket, HERDR_WORKSPACE_ID="w1")
        run = (COMMAND, "run", "-", "--model", MODEL, "--pane", "herdr")
        calls = {
            "agy": lambda: _herdr_alone(server, agy),
            "command": lambda: execute(*run, stdin=prose(300)),
            "library": lambda: foreman.run(prose(300), model=MODEL, pane="herdr"),
        }
        extra = added(calls, repeats)
        yield Figure(what, extra["command"], target=500)
        yield Figure("`foreman.run()` adds to the same", extra["library"], target=500)
