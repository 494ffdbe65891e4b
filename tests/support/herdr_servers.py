"""A private Herdr server for one test: the double, or the real one that HERDR_BIN names."""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress

import pytest

from foreman.errors import ForemanError
from foreman.panes import herdr_socket
from support.helpers import until, write
from support.herdr_double import Double

HERDR_BIN = os.environ.get("HERDR_BIN")
double_only = pytest.mark.skipif(bool(HERDR_BIN), reason="real Herdr can't be made to do this")

_REPORT_SESSION = """
import json, os, socket, sys
if os.environ.get("HERDR_ENV") == "1":
    params = {"pane_id": os.environ["HERDR_PANE_ID"], "source": "herdr:antigravity_cli"}
    params |= {"agent": "agy", "agent_session_id": json.load(sys.stdin)["conversationId"]}
    request = {"id": "hook", "method": "pane.report_agent_session", "params": params}
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["HERDR_SOCKET_PATH"])
        server.sendall(json.dumps(request).encode() + b"\\n")
        server.recv(4096)
"""


class Server:
    def __init__(self, agy, socket):
        self.agy, self.socket = agy, socket
        self.hooks = agy.home / ".gemini" / "config" / "hooks.json"
        self.hooks.parent.mkdir(parents=True, exist_ok=True)
        search = [str(agy.agy.parent), os.path.dirname(sys.executable), "/usr/bin", "/bin"]
        self.environment = agy.environment | {
            "PATH": os.pathsep.join(search),
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "GEMINI_API_KEY": "the server's own",
            "HERDR_SOCKET_PATH": socket,
        }

    def call(self, method, **params):
        return herdr_socket.call(self.socket, method, **params)

    def worker_panes(self):
        return [pane for pane in self.call("pane.list")["panes"] if pane["pane_id"] != "w1:p1"]

    def only_pane(self):
        (pane,) = until(self.worker_panes)
        return pane["pane_id"]

    def text(self, pane_id):
        return self.call("pane.read", pane_id=pane_id, source="visible")["read"]["text"]

    def type(self, pane_id, line):
        self.call("pane.send_text", pane_id=pane_id, text=line + "\r")


class Simulated(Server):
    def start(self):
        hook = {
            "type": "command",
            "command": shlex.join([sys.executable, "-IS", "-c", _REPORT_SESSION]),
        }
        write(self.hooks, {"herdr": {"PreInvocation": [hook]}})
        self.double = Double(self.socket, self.environment)
        threading.Thread(target=self.double.serve_forever, args=[0.01], daemon=True).start()

    def restart(self):
        self.double.restart()

    def stop(self):
        self.double.shutdown()
        self.double.server_close()
        for pane in self.double.live_panes():
            pane.close()
        assert self.double.violations == []


class Real(Server):
    def start(self):
        settings = "onboarding = false\n[update]\nversion_check = false\nmanifest_check = false\n"
        write(self.agy.home / ".config" / "herdr" / "config.toml", settings)
        install = [HERDR_BIN, "integration", "install", "antigravity-cli"]
        subprocess.run(install, env=self.environment, check=True, capture_output=True)
        self._serve()
        self.call("workspace.create", cwd=str(self.agy.workspace))

    def _serve(self):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self._process = subprocess.Popen(
            [HERDR_BIN, "server"], env=self.environment, start_new_session=True, **quiet
        )
        until(self._answers)

    def _answers(self):
        with suppress(ForemanError):
            return self.call("ping")

    def restart(self):
        self.stop()
        self._serve()

    def stop(self):
        with suppress(ForemanError):
            self.call("server.stop")
        self._process.wait(20)


@contextmanager
def herdr_server(agy):
    with tempfile.TemporaryDirectory(prefix="herdr") as folder:  # a socket's path must be short
        server = (Real if HERDR_BIN else Simulated)(agy, os.path.join(folder, "s"))
        server.start()
        try:
            yield server
        finally:
            server.stop()
