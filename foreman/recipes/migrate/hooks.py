"""Hooks. Two events can be translated faithfully, through an adapter; the rest are left out."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from foreman import files
from foreman.recipes.migrate.places import Places, get_list
from foreman.recipes.migrate.staging import Content, Staging

_ADAPTER = Path(__file__).with_name("hook_adapter.py")
_DEFAULT_SECONDS = 60


class _Hook(NamedTuple):
    """One of Claude Code's handlers, with the event and the matcher that it is listed under."""

    event: str
    matcher: str
    handler: dict[str, Any]


def _list_hooks(hooks: dict[str, Any]) -> Iterator[_Hook]:
    for event in hooks:
        for group in get_list(hooks, event):
            if not isinstance(group, dict):
                continue
            matcher = str(group.get("matcher") or "")
            for handler in get_list(group, "hooks"):
                if isinstance(handler, dict):
                    yield _Hook(event, matcher, handler)


def _why_unsupported(hook: _Hook) -> str | None:
    if hook.event not in ("SessionStart", "Stop"):
        return "agy lacks this event, or gives it other tools, arguments and answers"
    unknown_keys = hook.handler.keys() - {"type", "command", "timeout"}
    if hook.handler.get("type") != "command" or unknown_keys:
        return "agy has only plain command hooks"
    matches_startup = hook.matcher in ("", "*") or "startup" in hook.matcher
    if hook.event == "SessionStart" and not matches_startup:
        return "agy fires it only when a conversation starts"
    return None


def _translate(hook: _Hook, adapter: Path, root: Path) -> dict[str, Any]:
    command = str(hook.handler.get("command"))
    argv = ["python3", "-I", str(adapter), hook.event, str(root), command]
    timeout = hook.handler.get("timeout", _DEFAULT_SECONDS)
    return {"type": "command", "command": shlex.join(argv), "timeout": timeout}


def add_hooks(hooks: dict[str, Any], plugin: Path | None, places: Places, staging: Staging) -> None:
    """Stage the user's hooks, or those of the plugin that is being copied to `plugin`."""
    if plugin:
        folder = plugin
        name = f"{plugin.name}-hooks"
    else:
        folder = places.config
        name = "claude-code-hooks"
    adapter = folder / "hooks" / "claude-hook-adapter.py"

    by_event: dict[str, list[dict[str, Any]]] = {}
    for hook in _list_hooks(hooks):
        reason = _why_unsupported(hook)
        if reason:
            staging.note("warn", "leave out", f"a {hook.event} hook", reason)
        else:
            by_event.setdefault(hook.event, []).append(_translate(hook, adapter, root=folder))
    if not by_event:
        return

    target = folder / "hooks.json"
    with staging.attempt(target):
        staging.create(adapter, Content(files.read_bytes(_ADAPTER)))
        with staging.editing(target) as document:
            if name not in document:
                document[name] = by_event
                staging.note("ok", "add", target, f"hooks for {' and '.join(by_event)}")
