"""MCP servers. The user's become global, and a project's stay that project's."""

import json
import re
from pathlib import Path
from typing import Any

from foreman.recipes.migrate.places import Places, get_list, get_object, read_json
from foreman.recipes.migrate.staging import Staging, ensure_key
from foreman.recipes.redaction import redacted

_DESKTOP_CONFIG = "Library/Application Support/Claude/claude_desktop_config.json"


def _why_unsupported(server: dict[str, Any]) -> str | None:
    text = json.dumps(server)
    if "${" in text or "$CLAUDE_" in text:
        return "agy is not known to fill in variables"
    if server.get("type") not in (None, "stdio", "http"):
        return "agy has only the stdio and HTTP transports"
    if server.keys() & {"oauth", "headersHelper"}:
        return "it signs in through Claude Code"
    if not server.keys() & {"url", "httpUrl", "command"}:
        return "it has no command or URL"
    return None


def _get_url(server: dict[str, Any]) -> Any:
    return server.get("url") or server.get("httpUrl")


def _translate(server: dict[str, Any]) -> dict[str, Any]:
    url = _get_url(server)
    if url:
        fields = {"serverUrl": url, "headers": server.get("headers")}
    else:
        fields = {key: server.get(key) for key in ("command", "args", "env")}
    return {key: value for key, value in fields.items() if value}


def add_servers(servers: dict[str, Any], target: Path, staging: Staging) -> None:
    """Stage servers into a mcp_config.json, replacing none."""
    if not servers:
        return
    with staging.attempt(target), staging.editing(target) as document:
        for name in servers:
            server = get_object(servers, name)
            reason = _why_unsupported(server)
            if reason:
                staging.note("warn", "leave out", name, reason)
                continue
            existing = ensure_key(document, "mcpServers", {})
            translated = _translate(server)
            if name not in existing:
                existing[name] = translated
                staging.note("ok", "add", name, f"to {target}")
            elif existing[name] != translated:
                staging.note("skip", "keep", name, f"{target} has another of that name")


def move_servers(places: Places, staging: Staging) -> None:
    """Stage the servers of Claude Desktop, of the user and of each project."""
    desktop_servers = get_object(read_json(Path.home() / _DESKTOP_CONFIG), "mcpServers")
    user_servers = get_object(places.state, "mcpServers")
    add_servers(desktop_servers | user_servers, places.config / "mcp_config.json", staging)

    for project, state in places.projects.items():
        with staging.attempt(project):
            shared = _approved_shared_servers(project, state, staging)
            private = _private_servers_without_secrets(project, state, staging)
            servers = shared | private
            target = project / ".agents" / "mcp_config.json"
            if places.choices.include_repos:
                add_servers(servers, target, staging)
            elif servers:
                staging.note("skip", "add", target, "--include-repos writes in repositories")


def _approved_shared_servers(
    project: Path, state: dict[str, Any], staging: Staging
) -> dict[str, Any]:
    """Return the servers in a project's .mcp.json that the user approved, and report the rest."""
    shared = get_object(read_json(project / ".mcp.json"), "mcpServers")
    local_settings = read_json(project / ".claude" / "settings.local.json")
    enabled = []
    disabled = []
    for source in (state, local_settings):
        enabled += get_list(source, "enabledMcpjsonServers")
        disabled += get_list(source, "disabledMcpjsonServers")

    servers = {}
    for name, server in shared.items():
        is_enabled = name in enabled or local_settings.get("enableAllProjectMcpServers")
        if is_enabled and name not in disabled:
            servers[name] = server
        else:
            staging.note("skip", "leave out", name, f"it was never approved in {project}")
    return servers


def _private_servers_without_secrets(
    project: Path, state: dict[str, Any], staging: Staging
) -> dict[str, Any]:
    """Return the user's own servers for a project that are safe in it, and report the rest."""
    private = get_object(state, "mcpServers")
    servers = {}
    for name in private:
        server = get_object(private, name)
        if _may_hold_secret(server):
            staging.note("warn", "leave out", name, f"its secrets could be committed in {project}")
        else:
            servers[name] = server
    return servers


def _may_hold_secret(server: dict[str, Any]) -> bool:
    if server.get("env") or server.get("headers"):
        return True
    url = str(_get_url(server) or "")
    if "?" in url or "@" in url:
        return True

    parts = [url, server.get("command"), *get_list(server, "args")]
    text = " ".join(str(part) for part in parts)
    if redacted(text) != text:
        return True
    long_words = re.findall(r"[\w-]{20,}", text)
    return any(_is_generated_key(word) for word in long_words)


def _is_generated_key(word: str) -> bool:
    """Return whether a long word reads as a generated key, and not as a package's name."""
    digits_before_letters = re.findall(r"\d[A-Za-z]", word)
    return len(digits_before_letters) >= 2
