"""Hooks. Two events can be translated faithfully, through an adapter; the rest are left out."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foreman import files
from foreman.recipes.migrate.places import Places, items
from foreman.recipes.migrate.staging import Content, Staging

_ADAPTER = Path(__file__).with_name("hook_adapter.py")
_DEFAULT_SECONDS = 60


def _handlers(hooks: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for event in hooks:
        for group in (group for group in items(hooks, event) if isinstance(group, dict)):
            for handler in items(group, "hooks"):
                if isinstance(handler, dict):
                    yield event, str(group.get("matcher") or ""), handler


def _objection(event: str, matcher: str, handler: dict[str, Any]) -> str | None:
    if event not in ("SessionStart", "Stop"):
        return "agy lacks this event, or gives it other tools, arguments and answers"
    if handler.get("type") != "command" or handler.keys() - {"type", "command", "timeout"}:
        return "agy has only plain command hooks"
    if event == "SessionStart" and matcher not in ("", "*") and "startup" not in matcher:
        return "agy fires it only when a conversation starts"
    return None


def add_hooks(hooks: dict[str, Any], plugin: Path | None, places: Places, staging: Staging) -> None:
    """Stage the user's hooks, or those of the plugin that is being copied to `plugin`."""
    folder, block = plugin or places.config, dict[str, list[dict[str, Any]]]()
    adapter = folder / "hooks" / "claude-hook-adapter.py"
    for event, matcher, handler in _handlers(hooks):
        if objection := _objection(event, matcher, handler):
            staging.note("warn", "leave out", f"a {event} hook", objection)
            continue
        argv = ["python3", "-I", str(adapter), event, str(folder), str(handler.get("command"))]
        seconds = handler.get("timeout", _DEFAULT_SECONDS)
        entry = {"type": "command", "command": shlex.join(argv), "timeout": seconds}
        block.setdefault(event, []).append(entry)
    if not block:
        return
    name, target = f"{plugin.name if plugin else 'claude-code'}-hooks", folder / "hooks.json"
    with staging.attempt(target):
        staging.create(adapter, Content(files.read_bytes(_ADAPTER)))
        with staging.editing(target) as document:
            if name not in document:
                document[name] = block
                staging.note("ok", "add", target, f"hooks for {' and '.join(block)}")
