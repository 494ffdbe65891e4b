"""Installed plugins: each is copied, and its commands, servers and hooks are translated."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foreman.recipes.common import usage_error
from foreman.recipes.migrate import hooks, knowledge, servers
from foreman.recipes.migrate.places import Places, get_list, get_object, read_json
from foreman.recipes.migrate.staging import Content, Staging

MAX_PLUGIN_BYTES = 500 * 2**20
# agy would read these as its own, in a format that they don't have.
_NOT_COPIED = (".git", ".claude-plugin", "agents", "commands")
_TRANSLATED = ("plugin.json", "hooks.json", "mcp_config.json", ".mcp.json", "hooks/hooks.json")


def move_plugins(places: Places, staging: Staging) -> None:
    """Stage a copy of each plugin that is enabled for the user, unless agy has one of its name."""
    registry = read_json(places.claude / "plugins" / "installed_plugins.json")
    enabled = get_object(places.settings, "enabledPlugins")
    for plugin_id, records in get_object(registry, "plugins").items():
        record = _find_user_record(records)
        if enabled.get(plugin_id) is False or record is None:
            detail = "it is disabled, or belongs to one project"
            staging.note("skip", "leave out", plugin_id, detail)
            continue

        name, _, _marketplace = plugin_id.partition("@")
        target = places.config / "plugins" / knowledge.slugify(name)
        manifest = target / "plugin.json"
        if manifest.exists() or manifest in staging.writes:
            staging.note("skip", "keep", target, "agy has a plugin of that name")
            continue

        with staging.attempt(plugin_id):
            source = Path(str(record.get("installPath"))).resolve()
            _copy_plugin(source, target, places, staging)


def _find_user_record(records: Any) -> dict[str, Any] | None:
    """Return the record of a plugin's installation for the user, and not for one project."""
    if not isinstance(records, list):
        records = [records]
    for record in records:
        if isinstance(record, dict) and record.get("scope", "user") == "user":
            return record
    return None


def _copy_plugin(source: Path, target: Path, places: Places, staging: Staging) -> None:
    if not source.is_dir():
        raise usage_error(f"{source} is gone.", "Install the plugin again.")
    manifest = read_json(source / ".claude-plugin" / "plugin.json")
    paths = list(_find_files_to_copy(source))
    size = sum(path.lstat().st_size for path in paths)
    if size > MAX_PLUGIN_BYTES:
        raise usage_error(f"{source} is over the 500 MB limit.", "Install it with `agy plugin`.")

    for path in paths:
        _copy_file(path, source, target, staging)
    for key in ("commands", "agents", "skills", "lspServers"):
        if manifest.get(key):
            staging.note("warn", "check", source, f"its manifest's {key} are not followed")
    knowledge.convert_commands(source, target, staging)
    for section in _read_sections(source, manifest, key="mcpServers", usual_path=".mcp.json"):
        declared = _expand_plugin_root(section, root=target)
        servers.add_servers(declared, target / "mcp_config.json", staging)
    hooks.add_hooks(_read_hooks(source, manifest), target, places, staging)

    # This comes last: until it exists, agy does not take the folder for a plugin.
    knowledge.add_plugin_manifest(target, str(manifest.get("description", "")), staging)
    staging.note("ok", "copy", target, f"from {source}")


def _find_files_to_copy(source: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(source):
        if Path(folder) == source:
            subfolders[:] = [name for name in subfolders if name not in _NOT_COPIED]
        # os.walk lists a link to a folder among the subfolders.
        for name in sorted(names + subfolders):
            path = Path(folder, name)
            is_file_or_link = path.is_file() or path.is_symlink()
            if is_file_or_link and str(path.relative_to(source)) not in _TRANSLATED:
                yield path


def _copy_file(path: Path, source: Path, target: Path, staging: Staging) -> None:
    destination = target / path.relative_to(source)
    if not path.is_symlink():
        content = Content(path.read_bytes(), mode=path.stat().st_mode & 0o777)
        staging.create(destination, content)
        if path.name == "SKILL.md" and b"CLAUDE_PLUGIN_ROOT" in content.data:
            staging.note("warn", "check", destination, "agy does not fill in CLAUDE_PLUGIN_ROOT")
        return

    real_path = Path(os.path.realpath(path))
    if not real_path.is_relative_to(source):
        staging.note("warn", "leave out", path, "it links to a file outside the plugin")
        return
    link_target = os.path.relpath(real_path, path.parent)
    staging.create(destination, Content(os.fsencode(link_target), is_link=True))


def _read_sections(
    source: Path, manifest: dict[str, Any], key: str, usual_path: str
) -> list[dict[str, Any]]:
    """Read a plugin's servers or hooks from everywhere that they can be declared.

    That is their usual file, and the manifest's `key`: a path, an object, or a list of those.
    """
    declarations = manifest.get(key)
    if not isinstance(declarations, list):
        declarations = [declarations]
    paths = [source / usual_path]
    inline_documents = []
    for declaration in declarations:
        if isinstance(declaration, str):
            paths.append(source / declaration)
        elif isinstance(declaration, dict):
            inline_documents.append(declaration)

    documents = [read_json(path) for path in dict.fromkeys(paths)]
    sections = []
    for document in documents + inline_documents:
        if key in document:
            sections.append(get_object(document, key))
        else:
            sections.append(document)
    return sections


def _expand_plugin_root(section: dict[str, Any], root: Path) -> dict[str, Any]:
    """Fill in ${CLAUDE_PLUGIN_ROOT} at any depth, by replacing it in the JSON text."""
    escaped_root = json.dumps(str(root)).removeprefix('"').removesuffix('"')
    text = json.dumps(section).replace("${CLAUDE_PLUGIN_ROOT}", escaped_root)
    return dict(json.loads(text))


def _read_hooks(source: Path, manifest: dict[str, Any]) -> dict[str, list[Any]]:
    by_event: dict[str, list[Any]] = {}
    for section in _read_sections(source, manifest, key="hooks", usual_path="hooks/hooks.json"):
        for event in section:
            by_event.setdefault(event, []).extend(get_list(section, event))
    return by_event
