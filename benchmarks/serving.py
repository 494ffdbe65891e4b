"""The MCP server's start and one `ask`, beside the rival servers that are on PATH."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from benchmarks.timing import COMMAND, Figure, Figures, added, execute, medians, prose, scratch_agy

# Each server's command, and its tool for one question.
_SERVERS = {
    "`mcp`": ([COMMAND, "mcp"], "ask"),
    "agent-intern": (["agent-intern"], "antigravity_ask"),
    "antigravity-cli-mcp-slim": (["antigravity-cli-mcp-slim"], "consult_agy"),
}


class _Connection:
    """A bare client, so that no time of a client library's is counted."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        client = {"capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.request("initialize", protocolVersion="2025-06-18", **client)
        self._send({"method": "notifications/initialized"})
        self.tools = self.request("tools/list")["tools"]

    def _send(self, message: dict[str, Any]) -> None:
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def request(self, method: str, **params: Any) -> Any:
        self._send({"id": 1, "method": method, "params": params})
        replies = map(json.loads, self._process.stdout)
        return next(reply for reply in replies if "method" not in reply)["result"]

    def ask(self, tool: str, prompt: str) -> None:
        (schema,) = (one["inputSchema"] for one in self.tools if one["name"] == tool)
        arguments = {schema["required"][0]: prompt}
        if "directory" in schema["properties"]:
            arguments["directory"] = os.getcwd()
        result = self.request("tools/call", name=tool, arguments=arguments)
        if "Done." not in json.dumps(result):
            raise RuntimeError(f"{tool}: {result}")


@contextmanager
def _connected(argv: list[str]) -> Iterator[_Connection]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(argv, **pipes) as process:
        try:
            yield _Connection(process)
        finally:
            process.kill()


def _list_tools(argv: list[str]) -> None:
    with _connected(argv):
        pass


def servers(repeats: int) -> Figures:
    present = {name: server for name, server in _SERVERS.items() if shutil.which(server[0][0])}
    with scratch_agy(start_seconds=0.1, think_seconds=1) as agy, ExitStack() as stack:
        starts = medians(
            {name: partial(_list_tools, present[name][0]) for name in present}, repeats
        )
        calls = {"agy": partial(execute, agy.agy, "--output-format", "json", stdin=prose(300))}
        connections = {name: stack.enter_context(_connected(present[name][0])) for name in present}
        for name, connection in connections.items():
            calls[name] = partial(connection.ask, present[name][1], prose(300))
        extra = added(calls, repeats)
    half = starts["agent-intern"] / 2 if "agent-intern" in starts else None
    for name in _SERVERS:
        is_ours = name == "`mcp`"
        yield Figure(
            f"{name}, from start to its tool list",
            starts.get(name),
            target=half if is_ours else None,
        )
        yield Figure(f"{name} adds to a question", extra.get(name), target=15 if is_ours else None)
    yield Figure(
        "`mcp`, its tool list", len(json.dumps(connections["`mcp`"].tools)) / 1000, "KB", 8
    )
