"""MCP servers. The user's become global, and a project's stay that project's."""

import json
import re
from pathlib import Path
from typing import Any

from foreman.recipes.migrate.places import Places, items, read_json, table
from foreman.recipes.migrate.staging import Staging, slot
from foreman.recipes.redaction import redacted

_DESKTOP = "Library/Application Support/Claude/claude_desktop_config.json"


def _objection(server: dict[str, Any]) -> str | None:
    if "${" in json.dumps(server) or "$CLAUDE_" in json.dumps(server):
        return "agy is not known to fill in variables"
    if server.get("type") not in (None, "stdio", "http"):
        return "agy has only the stdio and HTTP transports"
    if server.keys() & {"oauth", "headersHelper"}:
        return "it signs in through Claude Code"
    return None if server.keys() & {"url", "httpUrl", "command"} else "it has no command or URL"


def _translated(server: dict[str, Any]) -> dict[str, Any]:
    if url := server.get("url") or server.get("httpUrl"):
        facts = {"serverUrl": url, "headers": server.get("headers")}
    else:
        facts = {key: server.get(key) for key in ("command", "args", "env")}
    return {key: value for key, value in facts.items() if value}


def add_servers(servers: dict[str, Any], target: Path, staging: Staging) -> None:
    """Stage servers into a mcp_config.json, replacing none."""
    if not servers:
        return
    with staging.attempt(target), staging.editing(target) as document:
        for name in servers:
            server = table(servers, name)
            if objection := _objection(server):
                staging.note("warn", "leave out", name, objection)
            elif name not in slot(document, "mcpServers", {}):
                document["mcpServers"][name] = _translated(server)
                staging.note("ok", "add", name, f"to {target}")
            elif document["mcpServers"][name] != _translated(server):
                staging.note("skip", "keep", name, f"{target} has another of that name")


def move_servers(places: Places, staging: Staging) -> None:
    desktop = table(read_json(Path.home() / _DESKTOP), "mcpServers")
    add_servers(
        desktop | table(places.state, "mcpServers"), places.config / "mcp_config.json", staging
    )
    for project, facts in places.projects.items():
        with staging.attempt(project):
            servers = _servers_of(project, facts, staging)
            target = project / ".agents" / "mcp_config.json"
            if places.choices.include_repos:
                add_servers(servers, target, staging)
            elif servers:
                staging.note("skip", "add", target, "--include-repos writes in repositories")


def _may_hold_a_secret(server: dict[str, Any]) -> bool:
    url = str(server.get("url") or server.get("httpUrl") or "")
    if server.get("env") or server.get("headers") or "?" in url or "@" in url:
        return True
    words = " ".join(map(str, [url, server.get("command"), *items(server, "args")]))
    return redacted(words) != words or any(map(_is_opaque, re.findall(r"[\w-]{20,}", words)))


def _is_opaque(word: str) -> bool:
    """Whether it reads as a generated key, and not as a package's name."""
    return len(re.findall(r"\d[A-Za-z]", word)) >= 2


def _servers_of(project: Path, facts: dict[str, Any], staging: Staging) -> dict[str, Any]:
    shared, own = table(read_json(project / ".mcp.json"), "mcpServers"), table(facts, "mcpServers")
    local = read_json(project / ".claude" / "settings.local.json")
    approved = items(facts, "enabledMcpjsonServers") + items(local, "enabledMcpjsonServers")
    refused = items(facts, "disabledMcpjsonServers") + items(local, "disabledMcpjsonServers")
    servers = {}
    for name in shared:
        if name not in refused and (name in approved or local.get("enableAllProjectMcpServers")):
            servers[name] = shared[name]
        else:
            staging.note("skip", "leave out", name, f"it was never approved in {project}")
    for name in own:
        server = table(own, name)
        if _may_hold_a_secret(server):
            staging.note("warn", "leave out", name, f"its secrets could be committed in {project}")
        else:
            servers[name] = server
    return servers
