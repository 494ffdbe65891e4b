"""Drives cli-agent-orchestrator through its REST server, on loopback with a private tmux."""

import json
import os
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.timing import MODEL, until
from foreman.testing import Sandbox


@contextmanager
def serving(agy: Sandbox) -> Iterator[Callable[[str], None]]:
    """Gives a function that does one whole assignment. The server's own start is not timed."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    opener = build_opener(ProxyHandler({}))

    def call(method: str, path: str, **query: str) -> Any:
        url = f"http://127.0.0.1:{port}{path}?{urlencode(query)}"
        with opener.open(Request(url, method=method), timeout=120) as reply:
            return json.load(reply)

    def answers() -> object:
        with suppress(OSError):
            return call("GET", "/health")
        return None

    def turns() -> int:
        return sum(moment["what"] == "finished" for moment in agy.moments)

    def assign(task: str) -> None:
        launch = {"provider": "antigravity_cli", "agent_profile": "bare", "model": MODEL}
        made = call("POST", "/sessions", working_directory=str(agy.workspace), **launch)
        terminal, before = f"/terminals/{made['id']}", turns()
        call("POST", f"{terminal}/input", message=task)
        # Its status can say "completed" too early, so agy's own record is asked as well.
        until(lambda: turns() > before and call("GET", terminal)["status"] == "completed", 60, 0.02)
        call("GET", f"{terminal}/output", mode="last")
        call("DELETE", f"/sessions/{made['session_name']}")

    profiles = agy.home / ".aws" / "cli-agent-orchestrator" / "agent-store"
    profiles.mkdir(parents=True, exist_ok=True)
    # It always spends a turn on the profile; the stand-in answers that one at once.
    (profiles / "bare.md").write_text("---\nname: bare\ndescription: bare\n---\n[sim:think=0]\n")
    # tmux starts a login shell, which resets PATH.
    (agy.home / ".profile").write_text(f'PATH="{agy.agy.parent}:$PATH"\n')
    variables = os.environ | {"TMUX_TMPDIR": str(agy.root), "CAO_API_PORT": str(port)}
    variables |= {"LANG": "C.UTF-8", "SHELL": "/bin/bash"}
    variables.pop("TMUX", None)
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(["cao-server", "--host", "127.0.0.1"], env=variables, **quiet) as server:
        try:
            until(answers, 60, 0.02)
            yield assign
        finally:
            server.terminate()
            subprocess.run(["tmux", "kill-server"], env=variables, **quiet)
