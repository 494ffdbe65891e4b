"""Installed plugins: each is copied, and its commands, servers and hooks are translated."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foreman.recipes.common import refused
from foreman.recipes.migrate import hooks, knowledge, servers
from foreman.recipes.migrate.places import Places, read_json, table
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
    for folder, subfolders, names in os.walk(source):
        if Path(folder) == source:
            subfolders[:] = [name for name in subfolders if name not in _NOT_COPIED]
        for path in (Path(folder, name) for name in sorted(names)):
            # A link could lead to any file of the user's.
            is_own = path.is_file() and path.resolve().is_relative_to(source)
            if is_own and str(path.relative_to(source)) not in _TRANSLATED:
                yield path


def _section(source: Path, manifest: dict[str, Any], key: str, usual: str) -> dict[str, Any]:
    """Read a part that the manifest holds, or names the file of, or leaves in its usual place."""
    given = manifest.get(key, usual)
    document = read_json(source / given) if isinstance(given, str) else table(manifest, key)
    return table(document, key) if key in document else document


def _copy(source: Path, target: Path, places: Places, staging: Staging) -> None:
    if not source.is_dir():
        raise refused(f"{source} is gone.", "Install the plugin again.")
    manifest, copied = read_json(source / ".claude-plugin" / "plugin.json"), list(_files_in(source))
    if sum(path.stat().st_size for path in copied) > MAX_PLUGIN_BYTES:
        raise refused(f"{source} is over the 500 MB limit.", "Install it with `agy plugin`.")
    for path in copied:
        content = Content(path.read_bytes(), path.stat().st_mode & 0o777)
        staging.create(target / path.relative_to(source), content)
    knowledge.convert_commands(source, target, staging)
    declared = json.dumps(_section(source, manifest, "mcpServers", ".mcp.json"))
    declared = declared.replace("${CLAUDE_PLUGIN_ROOT}", json.dumps(str(target))[1:-1])
    servers.add_servers(json.loads(declared), target / "mcp_config.json", staging)
    hooks.add_hooks(
        _section(source, manifest, "hooks", "hooks/hooks.json"), target, places, staging
    )
    # This comes last: until it exists, agy takes the folder for no plugin.
    description = str(manifest.get("description", ""))
    staging.create(target / "plugin.json", knowledge.plugin_manifest(target.name, description))
    staging.note("ok", "copy", target, f"from {source}")
