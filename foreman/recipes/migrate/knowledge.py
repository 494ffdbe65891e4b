"""What the model is told: skills, commands, CLAUDE.md and memory."""

import json
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from foreman import files
from foreman.recipes.migrate.places import Places, items, read_json, table
from foreman.recipes.migrate.staging import Content, Staging, slot

_FRONT_MATTER = re.compile(r"\A---\r?\n(.*?)\r?\n---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_IGNORED_KEYS = re.compile(r"(?m)^(allowed-tools|model|disable-model-invocation) *:")
_RULE_HEAD = "---\ntrigger: always_on\n---\n<!-- agy-migrate -->\n"
_RULE_CHARACTERS = 12_000 - len(_RULE_HEAD)
_NEEDS_CLAUDE = re.compile(r"\$ARGUMENTS|\$\d|!`|CLAUDE_PLUGIN_ROOT")


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).strip("-").lower() or "unnamed"


def plugin_manifest(name: str, description: str) -> Content:
    return Content(json.dumps({"name": name, "description": description}, indent=2).encode())


def move_skills(places: Places, staging: Staging) -> None:
    folder = places.claude / "skills"
    if skills := sorted(folder.glob("*/SKILL.md")):
        with staging.editing(places.config / "skills.json") as registry:
            if (entry := {"path": str(folder)}) not in slot(registry, "entries", []):
                registry["entries"].append(entry)
                staging.note("ok", "register", folder, f"{len(skills)} skill(s)")
    for skill in skills:
        front = _FRONT_MATTER.match(files.read_text(skill))
        if keys := _IGNORED_KEYS.findall(front[1] if front else ""):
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
    for command in sorted(source.glob("commands/**/*.md")):
        text = files.read_text(command)
        front = _FRONT_MATTER.match(text)
        name = plain_name(str(command.relative_to(source / "commands").with_suffix("")))
        said = re.search(r"(?m)^description: *([^|>\s].*?)\r?$", front[1] if front else "")
        description = said[1] if said else json.dumps(f"The /{name} command")
        body = text[front.end() :] if front else text
        skill = f"---\nname: {name}\ndescription: {description}\n---\n{body}"
        if staging.create(plugin / "skills" / name / "SKILL.md", Content(skill.encode())):
            is_new = True
            if _NEEDS_CLAUDE.search(body):
                staging.note("warn", "convert", command, "agy fills in no argument or command")
            else:
                staging.note("ok", "convert", command, f"to the skill {name}")
    return is_new


def move_instructions(places: Places, staging: Staging) -> None:
    if (own := places.claude / "CLAUDE.md").is_file():
        _add_global_rule(own, "claude-md", places, staging)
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


def _add_rule(note: Path, name: str, folder: Path, staging: Staging) -> None:
    text = _FRONT_MATTER.sub("", files.read_text(note)).replace("\r\n", "\n")
    text = re.sub(r"\[\[([\w -]+)\]\]", lambda link: f"[{link[1]}]({plain_name(link[1])}.md)", text)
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
        if note.name != "MEMORY.md":
            with staging.attempt(note):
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
