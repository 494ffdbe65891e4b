"""Permission rules and trust. What forbids is carried; what grants is only proposed."""

import os
import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from foreman.recipes.migrate import hooks
from foreman.recipes.migrate.places import Places, items, read_json, table
from foreman.recipes.migrate.staging import Staging, slot

_ACTIONS = {
    "Bash": "command",
    "Read": "read_file",
    "WebFetch": "read_url",
    **dict.fromkeys(("Edit", "Write", "MultiEdit"), "write_file"),
}
_CREDENTIAL = re.compile(r"token|secret|pass|key|auth|login|echo|printf")
_PLAIN_WORD = re.compile(r"[a-z./*][a-z._/:*-]{0,23}\d?|--[a-z-]{1,24}|-[A-Za-z]{1,2}")


def translate(rule: str) -> str | None:
    """Give agy's rule for one of Claude Code's; None where it has none that covers the same."""
    if found := re.fullmatch(r"mcp__(.+?)(?:__(.+))?", rule):
        return f"mcp({found[1]}/{found[2] or '*'})"
    if not (found := re.fullmatch(r"(\w+)(?:\((.*)\))?", rule)) or found[1] not in _ACTIONS:
        return None
    action, target = _ACTIONS[found[1]], found[2] or "*"
    if target != "*":
        target = _target_for(action, target)
        if not target or "*" in target:
            return None
    return f"{action}({target})"


def _target_for(action: str, target: str) -> str:
    if action == "command":
        return re.sub(r"[: ]\*$", "", target)
    if action == "read_url":
        return target.removeprefix("domain:")
    # agy's path rules are absolute; Claude Code's are only where they start with // or ~.
    path = re.sub(r"/\*\*?$", "", target)
    if path.startswith("~/"):
        return os.path.expanduser(path)
    return path[1:] if path.startswith("//") else ""


def _shown(rule: str) -> str:
    """Claude Code saves whole command lines as rules, and those may hold credentials."""
    action, _, target = rule.partition("(")
    if action not in ("Bash", "command"):
        return f"{action}(…)" if "=" in rule or "@" in rule else rule
    words, shown = target.removesuffix(")").split(), []
    for word in takewhile(_PLAIN_WORD.fullmatch, words[:3]):
        shown.append(word)
        if word.startswith("-") or _CREDENTIAL.search(word):  # its value may come next
            break
    return f"{action}({' '.join(shown if shown == words else [*shown, '…'])})"


def _rules(places: Places, kind: str, staging: Staging) -> list[str]:
    carried = []
    for rule in map(str, items(table(places.settings, "permissions"), kind)):
        translated = translate(rule)
        if not translated:
            staging.note("warn", "leave out", _shown(rule), f"agy has no such {kind} rule")
            continue
        carried.append(translated)
        if kind == "allow" and rule.startswith("Bash(") and not rule.endswith("*)"):
            staging.note("warn", "check", _shown(rule), "agy's rule allows further arguments too")
    return carried


def _add(
    holder: dict[str, Any], lists: Mapping[str, list[str]], verb: str, staging: Staging
) -> None:
    for key, wanted in lists.items():
        for entry in wanted:
            if entry not in slot(holder, key, []):
                holder[key].append(entry)
                staging.note("ok", verb, _shown(entry), key)


def move_settings(places: Places, staging: Staging) -> None:
    rules = {kind: _rules(places, kind, staging) for kind in ("deny", "ask", "allow")}
    trusted = [
        str(path) for path, facts in places.projects.items() if facts.get("hasTrustDialogAccepted")
    ]
    with staging.editing(places.agy_settings) as settings:
        if rules["deny"] or rules["ask"]:
            limits = {"deny": rules["deny"], "ask": rules["ask"]}
            _add(slot(settings, "permissions", {}), limits, "add", staging)
        if places.choices.apply_permissions:
            _grant(settings, rules["allow"], trusted, "add", staging)
    if not places.choices.apply_permissions:
        proposals = places.store / "proposed-permissions.json"
        with staging.editing(proposals) as proposal:
            _grant(proposal, rules["allow"], trusted, "propose", staging)
        if rules["allow"]:
            staging.note("skip", "grant", "the proposals", f"--apply writes them to {proposals}")
    for key in filter(places.settings.get, ("model", "effortLevel", "env")):
        staging.note("warn", "leave out", key, "agy has no such setting")
    hooks.add_hooks(table(places.settings, "hooks"), None, places, staging)
    for project in places.projects:
        own = project / ".claude" / "settings.json"
        if own != places.claude / "settings.json":
            with staging.attempt(own):
                if read_json(own).keys() & {"permissions", "hooks"}:
                    staging.note("warn", "leave out", own, "a project's rules and hooks don't move")


def _grant(
    document: dict[str, Any], allow: list[str], trusted: list[str], verb: str, staging: Staging
) -> None:
    _add(document, {"trustedWorkspaces": trusted}, verb, staging)
    if allow:
        _add(slot(document, "permissions", {}), {"allow": allow}, verb, staging)
