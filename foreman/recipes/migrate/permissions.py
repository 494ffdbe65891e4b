"""Permission rules and trust. What forbids is carried; what grants is only proposed."""

import os
import re
from typing import Any

from foreman.recipes.migrate import hooks
from foreman.recipes.migrate.places import Places, get_list, get_object, read_json
from foreman.recipes.migrate.staging import Staging, ensure_key

# agy's action for each of Claude Code's tools.
_ACTIONS = {
    "Bash": "command",
    "Read": "read_file",
    "WebFetch": "read_url",
    **dict.fromkeys(("Edit", "Write", "MultiEdit"), "write_file"),
}
_CREDENTIAL = re.compile(r"token|secret|pass|key|auth|login|echo|printf")
_PLAIN_WORD = re.compile(r"[a-z./*][a-z._/:*-]{0,23}\d?|--[a-z-]{1,24}|-[A-Za-z]{1,2}")
_MAX_SHOWN_WORDS = 3


def translate(rule: str) -> str | None:
    """Return agy's rule for one of Claude Code's, or None if it has none that covers the same."""
    mcp_rule = re.fullmatch(r"mcp__(.+?)(?:__(.+))?", rule)
    if mcp_rule:
        server, mcp_tool = mcp_rule.groups(default="*")
        return f"mcp({server}/{mcp_tool})"

    tool_rule = re.fullmatch(r"(\w+)(?:\((.*)\))?", rule)
    if not tool_rule:
        return None
    tool, target = tool_rule.groups(default="")
    if tool not in _ACTIONS:
        return None
    action = _ACTIONS[tool]
    if target in ("", "*"):
        return f"{action}(*)"

    target = _translate_target(action, target)
    if not target or "*" in target:
        return None
    return f"{action}({target})"


def _translate_target(action: str, target: str) -> str:
    """Return a rule's target as agy writes it, or "" if agy can't express it."""
    if action == "command":
        return re.sub(r"[: ]\*$", "", target)
    if action == "read_url":
        return target.removeprefix("domain:")
    # agy's path rules are absolute; Claude Code's are only where they start with // or ~.
    path = re.sub(r"/\*\*?$", "", target)
    if path.startswith("~/"):
        return os.path.expanduser(path)
    if path.startswith("//"):
        return path.removeprefix("/")
    return ""


def _redact_rule(rule: str) -> str:
    """Return as much of a rule as is safe to print.

    Claude Code saves whole command lines as rules, and those may hold credentials.
    """
    action, _, target = rule.partition("(")
    if action not in ("Bash", "command"):
        if "=" in rule or "@" in rule:
            return f"{action}(…)"
        return rule

    words = target.removesuffix(")").split()
    shown = []
    for word in words[:_MAX_SHOWN_WORDS]:
        if not _PLAIN_WORD.fullmatch(word):
            break
        shown.append(word)
        if word.startswith("-") or _CREDENTIAL.search(word):  # its value may come next
            break
    if shown != words:
        shown.append("…")
    return f"{action}({' '.join(shown)})"


def _translate_rules(places: Places, kind: str, staging: Staging) -> list[str]:
    """Translate the user's "deny", "ask" or "allow" rules, and report those that don't fit."""
    permissions = get_object(places.settings, "permissions")
    translated_rules = []
    for value in get_list(permissions, kind):
        rule = str(value)
        translated = translate(rule)
        if not translated:
            staging.note("warn", "leave out", _redact_rule(rule), f"agy has no such {kind} rule")
            continue
        translated_rules.append(translated)
        is_exact_command = rule.startswith("Bash(") and not rule.endswith("*)")
        if kind == "allow" and is_exact_command:
            detail = "agy's rule allows further arguments too"
            staging.note("warn", "check", _redact_rule(rule), detail)
    return translated_rules


def _add_entries(
    parent: dict[str, Any], key: str, entries: list[str], action: str, staging: Staging
) -> None:
    """Append the entries that the list under `key` lacks, and report each as `action`."""
    for entry in entries:
        existing = ensure_key(parent, key, [])
        if entry not in existing:
            existing.append(entry)
            staging.note("ok", action, _redact_rule(entry), key)


def _add_grants(
    document: dict[str, Any], allow: list[str], trusted: list[str], action: str, staging: Staging
) -> None:
    _add_entries(document, "trustedWorkspaces", trusted, action, staging)
    if allow:
        permissions = ensure_key(document, "permissions", {})
        _add_entries(permissions, "allow", allow, action, staging)


def move_settings(places: Places, staging: Staging) -> None:
    """Stage the user's rules, trust and hooks, and report the settings that don't move."""
    _move_permissions(places, staging)
    for key in ("model", "effortLevel", "env"):
        if places.settings.get(key):
            staging.note("warn", "leave out", key, "agy has no such setting")
    user_hooks = get_object(places.settings, "hooks")
    hooks.add_hooks(user_hooks, plugin=None, places=places, staging=staging)
    _report_project_settings(places, staging)


def _move_permissions(places: Places, staging: Staging) -> None:
    deny = _translate_rules(places, "deny", staging)
    ask = _translate_rules(places, "ask", staging)
    allow = _translate_rules(places, "allow", staging)
    trusted = []
    for project, state in places.projects.items():
        if state.get("hasTrustDialogAccepted"):
            trusted.append(str(project))

    with staging.editing(places.agy_settings) as settings:
        if deny or ask:
            permissions = ensure_key(settings, "permissions", {})
            _add_entries(permissions, "deny", deny, "add", staging)
            _add_entries(permissions, "ask", ask, "add", staging)
        if places.choices.apply_permissions:
            _add_grants(settings, allow=allow, trusted=trusted, action="add", staging=staging)
    if places.choices.apply_permissions:
        return

    path = places.store / "proposed-permissions.json"
    with staging.editing(path) as proposals:
        _add_grants(proposals, allow=allow, trusted=trusted, action="propose", staging=staging)
    if allow:
        staging.note("skip", "grant", "the proposals", f"--apply writes them to {path}")


def _report_project_settings(places: Places, staging: Staging) -> None:
    for project in places.projects:
        path = project / ".claude" / "settings.json"
        if path == places.claude / "settings.json":
            continue
        with staging.attempt(path):
            settings = read_json(path)
            if "permissions" in settings or "hooks" in settings:
                staging.note("warn", "leave out", path, "a project's rules and hooks don't move")
