"""What the model is told: skills, commands, CLAUDE.md and memory."""

import json
import os
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from foreman import files
from foreman.recipes.migrate.places import Places, items, read_json, table
from foreman.recipes.migrate.staging import Content, Staging, slot

_FRONT_MATTER = re.compile(r"\A---[ \t]*\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_IGNORED_KEYS = re.compile(r"(?m)^(allowed-tools|model|disable-model-invocation) *:")
_RULE_HEAD = "---\ntrigger: always_on\n---\n<!-- agy-migrate -->\n"
_RULE_CHARACTERS = 12_000 - len(_RULE_HEAD)
_NEEDS_CLAUDE = re.compile(r"\$ARGUMENTS|\$\d|!`|CLAUDE_PLUGIN_ROOT")
_DESCRIPTION = re.compile(r"(?m)^description: *(\S.*(?:\n[ \t]+\S.*)*)")
# Code comes first, so that `[[bin]]` in it is passed over.
_CODE_OR_LINK = re.compile(r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`|\[\[(\w[\w -]*)\]\]")
_INDEX_LINE = re.compile(r"(?m)^(?:#.*|.*\]\([^()\n]*\.md\).*)$")


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).strip("-").lower() or "unnamed"


def plugin_manifest(name: str, description: str) -> Content:
    return Content(json.dumps({"name": name, "description": description}, indent=2).encode())


def _read(path: Path) -> tuple[str, str]:
    """Give a Markdown file's front matter and its body."""
    text = files.read_text(path).replace("\r\n", "\n")
    front = _FRONT_MATTER.match(text)
    return (front[1], text[front.end() :]) if front else ("", text)


def _markdown_in(folder: Path) -> list[Path]:
    """List a folder's Markdown files, through the links that dotfile managers make."""
    walk = os.walk(folder, followlinks=True)
    return sorted(Path(at, name) for at, _, names in walk for name in names if name.endswith(".md"))


def _name_in(folder: Path, path: Path) -> str:
    return plain_name(str(path.relative_to(folder).with_suffix("")))


def move_skills(places: Places, staging: Staging) -> None:
    folder = places.claude / "skills"
    if skills := sorted(folder.glob("*/SKILL.md")):
        with staging.editing(places.config / "skills.json") as registry:
            if (entry := {"path": str(folder)}) not in slot(registry, "entries", []):
                registry["entries"].append(entry)
                staging.note("ok", "register", folder, f"{len(skills)} skill(s)")
    for skill in skills:
        with staging.attempt(skill):
            if keys := _IGNORED_KEYS.findall(_read(skill)[0]):
                staging.note("warn", "check", skill, f"agy ignores {', '.join(keys)}")
    plugin = places.config / "plugins" / "claude-code-commands"
    if convert_commands(places.claude, plugin, staging):
        staging.create(
            plugin / "plugin.json", plugin_manifest(plugin.name, "Claude Code's commands")
        )


def convert_commands(source: Path, plugin: Path, staging: Staging) -> bool:
    """Stage a folder's slash commands as skills, and report its agents; True if any is new."""
    is_new = False
    for agent in sorted(source.glob("agents/*.md")):
        staging.note("warn", "leave out", agent, "its tools and model are Claude Code's")
    for command in _markdown_in(folder := source / "commands"):
        with staging.attempt(command):
            is_new |= _convert(command, _name_in(folder, command), plugin, staging)
    return is_new


def _convert(command: Path, name: str, plugin: Path, staging: Staging) -> bool:
    front, body = _read(command)
    if re.search(r"(?m)^disable-model-invocation: *true", front):
        staging.note("warn", "leave out", command, "as a skill, agy's model could start it unasked")
        return False
    said = _DESCRIPTION.search(front)
    description = said[1].rstrip() if said else json.dumps(f"The /{name} command")
    skill = f"---\nname: {name}\ndescription: {description}\n---\n{body}"
    if not staging.create(plugin / "skills" / name / "SKILL.md", Content(skill.encode())):
        return False
    if _NEEDS_CLAUDE.search(body):
        staging.note("warn", "convert", command, "agy fills in no argument or command")
    else:
        staging.note("ok", "convert", command, f"to the skill {name}")
    return True


def move_instructions(places: Places, staging: Staging) -> None:
    if (own := places.claude / "CLAUDE.md").is_file():
        _add_global_rule(own, "claude-md", places, staging)
    for rule in _markdown_in(folder := places.claude / "rules"):
        with staging.attempt(rule):
            if re.search(r"(?m)^paths *:", _read(rule)[0]):
                staging.note("warn", "leave out", rule, "it would apply to every path")
            else:
                _add_global_rule(rule, f"rule-{_name_in(folder, rule)}", places, staging)
    for project in places.repositories:
        if not (project / "CLAUDE.md").is_file():
            continue
        link = project / "AGENTS.md"
        if not places.choices.include_repos:
            staging.note("skip", "link", link, "--include-repos writes in repositories")
        elif staging.create(link, Content(b"CLAUDE.md", is_link=True)):
            staging.note("ok", "link", link, "to CLAUDE.md")


def _parts(text: str) -> Iterator[str]:
    """Split at paragraphs, or failing that at lines, into parts that agy will load."""
    start = 0
    while len(text) - start > _RULE_CHARACTERS:
        limit = start + _RULE_CHARACTERS
        breaks = (text.rfind(gap, start + 1, limit) for gap in ("\n\n", "\n"))
        end = next((at for at in breaks if at > 0), limit)
        yield text[start:end]
        start = end
    yield text[start:]


def _as_markdown_link(found: re.Match[str]) -> str:
    return f"[{found[1]}]({plain_name(found[1])}.md)" if found[1] else found[0]


def _add_rule(note: Path, name: str, folder: Path, staging: Staging) -> None:
    _, text = _read(note)
    if note.parent.name == "memory":
        text = _CODE_OR_LINK.sub(_as_markdown_link, text)
    elif imports := re.findall(r"(?:^|\s)(@[\w~./-]+\.md)\b", text):
        staging.note("warn", "check", note, f"its imports don't move: {', '.join(imports)}")
    for number, part in enumerate(_parts(text.strip() + "\n"), start=1):
        path = folder / (f"{name}.md" if number == 1 else f"{name}-{number}.md")
        if staging.create(path, Content((_RULE_HEAD + part).encode())):
            staging.note("ok", "write", path, f"from {note}")


def _add_global_rule(note: Path, name: str, places: Places, staging: Staging) -> None:
    plugin = places.config / "plugins" / "claude-code-memory"
    _add_rule(note, name, plugin / "rules", staging)
    staging.create(plugin / "plugin.json", plugin_manifest(plugin.name, "Claude Code's memory"))


def _encoded(project: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(project))


def move_memory(places: Places, staging: Staging) -> None:
    known = dict.fromkeys([Path.home(), *places.projects])
    clashes = Counter(map(_encoded, known))
    owners = {_encoded(path): path for path in known if clashes[_encoded(path)] == 1}
    for note in sorted(places.claude.glob("projects/*/memory/*.md")):
        with staging.attempt(note):
            is_index = note.name == "MEMORY.md" and not _INDEX_LINE.sub("", _read(note)[1]).strip()
            if not is_index:
                _move_note(note, owners.get(note.parents[1].name), places, staging)


def _move_note(note: Path, owner: Path | None, places: Places, staging: Staging) -> None:
    name, choices = plain_name(note.stem), places.choices
    if owner == Path.home():
        _add_global_rule(note, name, places, staging)
    elif owner is None and choices.include_orphan_memory:
        _add_global_rule(note, f"orphan-{plain_name(note.parents[1].name)}-{name}", places, staging)
    elif owner is None:
        staging.note("skip", "write", note, "no one project fits; --include-orphan-memory takes it")
    elif not choices.include_repos:
        staging.note("skip", "write", note, "--include-repos writes in repositories")
    else:
        _add_rule(note, name, owner / ".agents" / "rules", staging)
        if choices.register_projects:
            _register(owner, places, staging)


def _register(project: Path, places: Places, staging: Staging) -> None:
    """agy loads a folder's rules only once it knows the folder as a project."""
    resource = {"folderUri": project.as_uri()}
    id = str(uuid.uuid5(uuid.NAMESPACE_URL, project.as_uri()))
    path = places.config / "projects" / f"{id}.json"
    if path in staging.writes:
        return
    for other in path.parent.glob("*.json"):
        if resource in items(table(read_json(other), "projectResources"), "resources"):
            return
    record = {"id": id, "name": project.name, "projectResources": {"resources": [resource]}}
    record["updatedAt"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
    if staging.create(path, Content(json.dumps(record, indent=2).encode())):
        staging.note("ok", "register", project)
