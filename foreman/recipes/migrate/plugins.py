"""Installed plugins: each is copied, and its commands, servers and hooks are translated."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foreman.recipes.common import refused
from foreman.recipes.migrate import hooks, knowledge, servers
from foreman.recipes.migrate.places import Places, items, read_json, table
from foreman.recipes.migrate.staging import Content, Staging

MAX_PLUGIN_BYTES = 500 * 2**20
# agy would read these as its own, in a format that they don't have.
_NOT_COPIED = (".git", ".claude-plugin", "agents", "commands")
_TRANSLATED = ("plugin.json", "hooks.json", "mcp_config.json", ".mcp.json", "hooks/hooks.json")


def move_plugins(places: Places, staging: Staging) -> None:
    installed = table(read_json(places.claude / "plugins" / "installed_plugins.json"), "plugins")
    enabled = table(places.settings, "enabledPlugins")
    for id, records in installed.items():
        listed = records if isinstance(records, list) else [records]
        users = [
            one for one in listed if isinstance(one, dict) and one.get("scope", "user") == "user"
        ]
        target = places.config / "plugins" / knowledge.plain_name(id.partition("@")[0])
        if enabled.get(id) is False or not users:
            staging.note("skip", "leave out", id, "it is disabled, or belongs to one project")
        elif (target / "plugin.json").exists() or target / "plugin.json" in staging.writes:
            staging.note("skip", "keep", target, "agy has a plugin of that name")
        else:
            with staging.attempt(id):
                _copy(Path(str(users[0].get("installPath"))).resolve(), target, places, staging)


def _files_in(source: Path) -> Iterator[Path]:
    """List the files and links to copy."""
    for folder, subfolders, names in os.walk(source):
        if Path(folder) == source:
            subfolders[:] = [name for name in subfolders if name not in _NOT_COPIED]
        for path in (Path(folder, name) for name in sorted([*names, *subfolders])):
            is_copied = path.is_file() or path.is_symlink()
            if is_copied and str(path.relative_to(source)) not in _TRANSLATED:
                yield path


def _copy_file(path: Path, source: Path, target: Path, staging: Staging) -> None:
    copy, real = target / path.relative_to(source), Path(os.path.realpath(path))
    if not path.is_symlink():
        content = Content(path.read_bytes(), path.stat().st_mode & 0o777)
        staging.create(copy, content)
        if path.name == "SKILL.md" and b"CLAUDE_PLUGIN_ROOT" in content.data:
            staging.note("warn", "check", copy, "agy does not fill in CLAUDE_PLUGIN_ROOT")
    elif real.is_relative_to(source):
        staging.create(copy, Content(os.fsencode(os.path.relpath(real, path.parent)), is_link=True))
    else:
        staging.note("warn", "leave out", path, "it links to a file outside the plugin")


def _sections(source: Path, manifest: dict[str, Any], key: str, usual: str) -> list[dict[str, Any]]:
    """Read a part from its usual place, and from the manifest or the files that it names."""
    named = [usual, *(items(manifest, key) or [manifest.get(key)])]
    paths = dict.fromkeys(source / one for one in named if isinstance(one, str))
    documents = [*map(read_json, paths), *(one for one in named if isinstance(one, dict))]
    return [table(document, key) if key in document else document for document in documents]


def _copy(source: Path, target: Path, places: Places, staging: Staging) -> None:
    if not source.is_dir():
        raise refused(f"{source} is gone.", "Install the plugin again.")
    manifest, copied = read_json(source / ".claude-plugin" / "plugin.json"), list(_files_in(source))
    if sum(path.lstat().st_size for path in copied) > MAX_PLUGIN_BYTES:
        raise refused(f"{source} is over the 500 MB limit.", "Install it with `agy plugin`.")
    for path in copied:
        _copy_file(path, source, target, staging)
    for key in filter(manifest.get, ("commands", "agents", "skills", "lspServers")):
        staging.note("warn", "check", source, f"its manifest's {key} are not followed")
    knowledge.convert_commands(source, target, staging)
    for section in _sections(source, manifest, "mcpServers", ".mcp.json"):
        root = json.dumps(str(target))[1:-1]
        declared = json.loads(json.dumps(section).replace("${CLAUDE_PLUGIN_ROOT}", root))
        servers.add_servers(declared, target / "mcp_config.json", staging)
    by_event: dict[str, list[Any]] = {}
    for section in _sections(source, manifest, "hooks", "hooks/hooks.json"):
        for event in section:
            by_event.setdefault(event, []).extend(items(section, event))
    hooks.add_hooks(by_event, target, places, staging)
    # This comes last: until it exists, agy takes the folder for no plugin.
    description = str(manifest.get("description", ""))
    staging.create(target / "plugin.json", knowledge.plugin_manifest(target.name, description))
    staging.note("ok", "copy", target, f"from {source}")
