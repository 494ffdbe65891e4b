"""A stand-in for Herdr's server: a real Unix socket, and real shells on real ptys."""

import functools
import itertools
import json
import os
import shlex
import signal
import socketserver
import threading
from contextlib import suppress

import psutil
from jsonschema import Draft202012Validator
from ptyprocess import PtyProcess

from foreman.panes.terminal import Terminal
from support.helpers import SHARED

_serials = itertools.count(1)


@functools.cache
def _validators(kind, tag):
    """One for each Herdr release, narrowed to the message's own branch for speed."""
    validators = []
    for path in sorted((SHARED / "reference" / "herdr-schema").glob("*.json")):
        document = json.loads(path.read_bytes())
        schema = document["schemas"][kind]
        if kind == "request":
            schema["oneOf"] = [
                b for b in schema["oneOf"] if b["properties"]["method"]["const"] == tag
            ]
            assert schema["oneOf"], f"{path.name} has no method {tag}"
            # Herdr ignores a misspelt parameter; we must not.
            name = schema["oneOf"][0]["properties"]["params"]["$ref"].rpartition("/")[2]
            schema["$defs"][name]["additionalProperties"] = False
        elif kind == "success_response":
            results = schema["$defs"]["ResponseResult"]
            results["oneOf"] = [
                b for b in results["oneOf"] if b["properties"]["type"]["const"] == tag
            ]
        validators.append(Draft202012Validator({**document, "$ref": f"#/schemas/{kind}"}))
    return validators


class Refusal(Exception):
    pass


class Pane:
    def __init__(self, server, pane_id, label, cwd, variables):
        self.id, self.label, self.cwd = pane_id, label, cwd
        self.terminal_id = f"term_{next(_serials)}"
        self.session, self.metadata, self.scrolled = None, {}, 0
        self.terminal, self.guard = Terminal(120, 40), threading.Lock()
        own = {"HERDR_ENV": "1", "HERDR_PANE_ID": pane_id, "HERDR_SOCKET_PATH": server.path}
        self.shell = PtyProcess.spawn(
            ["bash", "--noprofile", "-i"],
            cwd,
            server.environment | variables | own,
            dimensions=(40, 120),
        )
        self.shell.delayafterclose = 0
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self):
        with suppress(OSError):
            while data := os.read(self.shell.fd, 65536):
                with self.guard:
                    self.terminal.feed(data)

    def foreground(self):
        group, found = os.tcgetpgrp(self.shell.fd), []
        with suppress(psutil.Error):
            leader = psutil.Process(group)
            found = [{"pid": group, "name": leader.name(), "argv": leader.cmdline()}]
        return group, found

    @property
    def hosts_agy(self):
        return any(
            os.path.basename(word) == "agy"
            for one in self.foreground()[1]
            for word in one["argv"][:3]
        )

    @property
    def place(self):
        return {"workspace_id": self.id.partition(":")[0], "tab_id": self.id.replace(":p", ":t")}

    def info(self):
        scroll = {
            "offset_from_bottom": self.scrolled,
            "max_offset_from_bottom": 99,
            "viewport_rows": 40,
        }
        info = {"pane_id": self.id, "terminal_id": self.terminal_id, **self.place, "scroll": scroll}
        info |= {"focused": False, "agent_status": "idle", "revision": 0, **self.metadata}
        if self.hosts_agy:  # always idle, dialogs included, as Herdr 0.8.2 has it
            info["agent"] = "agy"
        return info | ({"agent_session": self.session} if self.session else {})

    def tab(self):
        tab = {"number": 1, "label": self.label, "focused": False, "pane_count": 1}
        return tab | self.place | {"agent_status": "idle"}

    def type(self, text):
        os.write(self.shell.fd, text.encode())

    def close(self):
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == self.shell.pid:
                    process.send_signal(signal.SIGKILL)
        self.reader.join(2)
        self.shell.close(force=True)


class Double(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path, environment):
        super().__init__(path, _Handler)
        self.path, self.environment = path, environment
        self.panes, self.violations, self.methods = {}, [], []
        self.lose_reply_to = None
        self.lock = threading.RLock()
        self._numbers = itertools.count(2)
        self._checked = set()

    def validate(self, kind, tag, message):
        if (text := json.dumps(message)) not in self._checked:
            self._checked.add(text)
            for validator in _validators(kind, tag):
                self.violations += [
                    f"{text}: {error.message}" for error in validator.iter_errors(message)
                ]

    def pane(self, pane_id):
        found = self.panes.get(pane_id)
        if not found or not found.shell.isalive():
            raise Refusal("pane_not_found")
        return found

    def live_panes(self):
        return [pane for pane in dict.fromkeys(self.panes.values()) if pane.shell.isalive()]

    def _open(self, pane_id, label, cwd, variables):
        self.panes[pane_id] = Pane(self, pane_id, label, cwd, variables)
        return self.panes[pane_id]

    def restart(self):
        """Tabs and ids come back; flags, extra variables and terminal ids don't."""
        with self.lock:
            for old in self.live_panes():
                old.close()
                new = self._open(old.id, old.label, old.cwd, {})
                if old.session:
                    new.session = old.session
                    new.type(f"agy --conversation {old.session['value']}\r")

    def ping(self):
        return {"type": "pong", "version": "0.8.2", "protocol": 20}

    def tab_create(self, cwd, label, env=None, focus=False, workspace_id="w1"):
        assert not focus
        pane = self._open(f"{workspace_id}:p{next(self._numbers)}", label, cwd, env or {})
        return {"type": "tab_created", "tab": pane.tab(), "root_pane": pane.info()}

    def tab_get(self, tab_id):
        return {"type": "tab_info", "tab": self.pane(tab_id.replace(":t", ":p")).tab()}

    def agent_start(self, name, kind, pane_id, args):
        pane = self.pane(pane_id)
        with pane.guard:
            if pane.foreground()[0] != pane.shell.pid or not pane.terminal.screen().text:
                raise Refusal("agent_pane_busy")
        pane.type(shlex.join([kind, *args]) + "\r")
        agent = pane.info() | {"name": name, "launch_pending": True}
        return {"type": "agent_started", "agent": agent, "argv": [kind, *args]}

    def pane_get(self, pane_id):
        return {"type": "pane_info", "pane": self.pane(pane_id).info()}

    def pane_list(self):
        return {"type": "pane_list", "panes": [pane.info() for pane in self.live_panes()]}

    def pane_read(self, pane_id, source, format="text", lines=None):
        pane = self.pane(pane_id)
        with pane.guard:
            rows = pane.terminal.screen().text.split("\n")
        rows = rows[: -pane.scrolled] if pane.scrolled and source == "visible" else rows
        text = "\r\n".join(
            f"\x1b[0m\x1b[38;5;8m{row}\x1b[0m" if format == "ansi" else row for row in rows
        )
        read = {"pane_id": pane.id, **pane.place, "source": source, "format": format, "text": text}
        return {"type": "pane_read", "read": read | {"revision": 0, "truncated": False}}

    def pane_process_info(self, pane_id):
        pane = self.pane(pane_id)
        group, found = pane.foreground()
        info = {
            "pane_id": pane.id,
            "shell_pid": pane.shell.pid,
            "foreground_process_group_id": group,
        }
        return {"type": "pane_process_info", "process_info": info | {"foreground_processes": found}}

    def pane_send_text(self, pane_id, text):
        self.pane(pane_id).type(text)

    def pane_send_keys(self, pane_id, keys):
        self.pane(pane_id).type("".join({"enter": "\r"}[key] for key in keys))

    def pane_report_metadata(self, pane_id, source, title, tokens):
        self.pane(pane_id).metadata = {"title": title, "tokens": tokens}

    def pane_report_agent_session(self, pane_id, source, agent, agent_session_id, **_):
        self.pane(pane_id).session = {
            "source": source,
            "agent": agent,
            "kind": "id",
            "value": agent_session_id,
        }

    def pane_move(self, pane_id, destination):
        pane = self.pane(pane_id)
        before, pane.id = pane.place, f"w2:p{next(self._numbers)}"
        self.panes[pane.id] = pane
        moved = {f"previous_{key}": value for key, value in (before | {"pane_id": pane_id}).items()}
        area = {"x": 0, "y": 0, "width": 120, "height": 40}
        layout = {
            **pane.place,
            "zoomed": False,
            "area": area,
            "focused_pane_id": pane.id,
            "panes": [],
            "splits": [],
        }
        result = {
            "changed": True,
            **moved,
            "pane": pane.info(),
            "target_layout": layout,
            "focused_pane_id": pane.id,
        }
        return {"type": "pane_move", "move_result": result}

    def pane_close(self, pane_id):
        self.pane(pane_id).close()


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        server, request = self.server, json.loads(self.rfile.readline())
        method = request["method"]
        with server.lock:
            server.methods.append(method)
            server.validate("request", method, request)
            try:
                result = getattr(server, method.replace(".", "_"))(**request["params"]) or {
                    "type": "ok"
                }
                reply = {"id": request["id"], "result": result}
                server.validate("success_response", result["type"], reply)
            except Refusal as refusal:
                reply = {
                    "id": request["id"],
                    "error": {"code": str(refusal), "message": str(refusal)},
                }
                server.validate("error_response", "", reply)
        if method != server.lose_reply_to:
            with suppress(OSError):
                self.wfile.write(json.dumps(reply).encode() + b"\n")
