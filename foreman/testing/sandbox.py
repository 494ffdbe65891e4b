"""A scratch home with the simulated agy installed in it."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any

import psutil

# Both a shell script and a Python script: sh restarts it under Python, which sees a string.
# The simulator makes hardly any reference cycles, so looking for them only slows its start.
_PROGRAM = """\
#!/bin/sh
'''exec' {python} -IS "$0" "$@"
' '''
import gc
import sys
gc.disable()
sys.path.insert(0, {package!r})
from simulator.main import main
main({scenario!r}, {records!r})
"""


class Sandbox:
    """A scratch home and working folder under `root`, and the record of what agy did there."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.home = self.root / "home"
        self.workspace = self.root / "project"
        self.agy = self.root / "bin" / "agy"
        self.data = self.home / ".gemini" / "antigravity-cli"
        self._records = self.root / "records"
        self._scenario: dict[str, Any] = {}
        for folder in (self.workspace, self.agy.parent, self.data, self._records):
            folder.mkdir(parents=True, exist_ok=True)
        self.configure()
        self.set_settings(trustedWorkspaces=[str(self.workspace)])

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point a program at this home and this agy."""
        return {
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "XDG_STATE_HOME": str(self.home / ".local" / "state"),
            "AGY_BIN": str(self.agy),
            "AGY_FOREMAN_SANDBOX": "on",  # the simulated host's, whatever this machine has
            "HERDR_ENV": "",
            "SSH_CONNECTION": "",
            "SSH_CLIENT": "",
            "SSH_TTY": "",
            "SIMULATED_AGY_ROOT": str(self.root),
        }

    def configure(self, **scenario: Any) -> None:
        """Set fields of `simulator.scenario.Scenario`.

        Like an update of agy, this replaces the program.
        """
        self._scenario |= scenario
        program = _PROGRAM.format(
            python=shlex.quote(os.path.realpath(sys.executable)),
            package=str(Path(__file__).parent),
            scenario=self._scenario,
            records=str(self._records),
        )
        temporary = self.agy.with_name("agy.new")
        temporary.write_text(program, encoding="utf-8")
        temporary.chmod(0o755)
        temporary.replace(self.agy)

    def set_settings(self, **settings: Any) -> None:
        """Change the user's own agy settings."""
        path = self.data / "settings.json"
        current = {}
        if path.exists():
            current = json.loads(path.read_bytes())
        path.write_text(json.dumps(current | settings))

    def _events(self, kind: str) -> list[dict[str, Any]]:
        path = self._records / "events.jsonl"
        if not path.exists():
            return []
        *lines, _unfinished = path.read_bytes().split(b"\n")
        events = [json.loads(line) for line in lines]
        return [event for event in events if event["kind"] == kind]

    @property
    def starts(self) -> list[dict[str, Any]]:
        """Every start of agy, with its `argv`, `environment`, `cwd`, `settings` and `pid`."""
        return self._events("start")

    @property
    def reads(self) -> list[bytes]:
        """What agy received, read by read."""
        return [bytes.fromhex(event["hex"]) for event in self._events("input")]

    @property
    def received(self) -> bytes:
        """Everything that was typed or pasted into agy."""
        return b"".join(self.reads)

    @property
    def prompts(self) -> list[str]:
        """Every prompt that was submitted to agy."""
        return [event["text"] for event in self._events("prompt")]

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        """Each call's `action` and `target`, and the `verdict`: allow, sandbox, ask or deny."""
        return self._events("tool")

    @property
    def spent_credits(self) -> bool:
        """Whether agy spent paid credits."""
        return bool(self._events("credits"))

    @property
    def moments(self) -> list[dict[str, Any]]:
        """When (`at`) agy became `ready`, took a `prompt` or `finished` a turn (`what`)."""
        return self._events("moment")

    def survivors(self) -> list[psutil.Process]:
        """Return the simulated agy's processes that still run, re-parented ones included."""
        events = self._events("start") + self._events("child")
        pids = {event["pid"] for event in events}
        running = []
        for pid in pids:
            try:
                process = psutil.Process(pid)
                arguments = process.cmdline()
            except psutil.Error:
                continue
            # The pid may belong to another program by now.
            if any(str(self.root) in argument for argument in arguments):
                running.append(process)
        return running
