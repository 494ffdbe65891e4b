"""The entry that each MCP client needs for our server."""

import json
import os
import shlex
import shutil
import sys
from typing import NamedTuple

from foreman.hosts.install import lasting_command

_SERVER_NAME = "agy"


class Entry(NamedTuple):
    """The text that adds our server to a client, and where the user should put it."""

    client: str
    place: str
    text: str


def entries() -> list[Entry]:
    """Return an entry for each client that we know."""
    program, *arguments = _server_command()
    server = {"command": program, "args": arguments}
    cursor_server = server | {"args": [*arguments, "--dir", "${workspaceFolder}"]}
    # Pi shows its model only the tools of a direct server.
    pi_server = server | {"exposure": "direct"}
    claude_command = shlex.join(["claude", "mcp", "add", _SERVER_NAME, "--", program, *arguments])
    return [
        Entry("claude-code", place="run this in your project", text=claude_command),
        Entry("codex", place="~/.codex/config.toml", text=_as_toml(server)),
        Entry("cursor", place=".cursor/mcp.json", text=_as_json(cursor_server)),
        Entry("pi", place="~/.pi/agent/mcp.json", text=_as_json(pi_server)),
    ]


def _server_command() -> list[str]:
    """Return the command with a full path, since a client's PATH is seldom the shell's."""
    script = shutil.which("agy-foreman", path=os.path.dirname(sys.executable))
    if script:
        return [script, "mcp"]
    return [*lasting_command(), "mcp"]


def _as_toml(server: object) -> str:
    import tomli_w  # slow to import, and only `install mcp` needs it

    return tomli_w.dumps({"mcp_servers": {_SERVER_NAME: server}})


def _as_json(server: object) -> str:
    return json.dumps({"mcpServers": {_SERVER_NAME: server}}, indent=2)
