"""The entry that each MCP client needs for our server."""

import json
import os
import shlex
import shutil
import sys
from typing import NamedTuple

import tomli_w

from foreman.hosts.install import lasting_command

_NAME = "agy"


class Entry(NamedTuple):
    client: str
    place: str
    text: str


def entries() -> list[Entry]:
    """Name the program by its full path, since a client's PATH is seldom the shell's."""
    script = shutil.which("agy-foreman", path=os.path.dirname(sys.executable))
    program, *arguments = [*([script] if script else lasting_command()), "mcp"]
    server = {"command": program, "args": arguments}
    in_project = server | {"args": [*arguments, "--dir", "${workspaceFolder}"]}
    command = shlex.join(["claude", "mcp", "add", _NAME, "--", program, *arguments])
    return [
        Entry("claude-code", "run this in your project", command),
        Entry("codex", "~/.codex/config.toml", tomli_w.dumps({"mcp_servers": {_NAME: server}})),
        Entry("cursor", ".cursor/mcp.json", _as_json(in_project)),
        # Pi shows its model only the tools of a direct server.
        Entry("pi", "~/.pi/agent/mcp.json", _as_json(server | {"exposure": "direct"})),
    ]


def _as_json(server: object) -> str:
    return json.dumps({"mcpServers": {_NAME: server}}, indent=2)
