"""What the model is told: skills, commands, CLAUDE.md and memory."""

import json
import os
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.recipes.migrate.places import Places, get_list, get_object, read_json
from foreman.recipes.migrate.staging import Content, Staging, ensure_key

_IGNORED_KEYS = re.compile(r"(?m)^(allowed-tools|model|disable-model-invocation) *:")
_RULE_HEAD = "---\ntrigger: always_on\n---\n<!-- agy-migrate -->\n"
_MAX_RULE_CHARACTERS = 12_000 - len(_RULE_HEAD)  # what agy loads of one rule
_NEEDS_CLAUDE = re.compile(r"\$ARGUMENTS|\$\d|!`|CLAUDE_PLUGIN_ROOT")
_DESCRIPTION = re.compile(r"(?m)^description: *(\S.*(?:\n[ \t]+\S.*)*)")
# Code comes first, so that `[[bin]]` in it is passed over.
_CODE_OR_LINK = re.compile(r"(?s)```.*?```|~~~.*?~~~|`[^`\n]*`|\[\[(\w[\w -]*)\]\]")
_IMPORT = re.compile(r"(?:^|\s)(@[\w~./-]+\.md)\b")
_INDEX_LINE = re.compile(r"(?m)^(?:#.*|.*\]\([^()\n]*\.md\).*)$")


class _MarkdownFile(NamedTuple):
    """A Markdown file in two parts. `front_matter` includes its `---` lines, or is empty."""

    front_matter: str
    body: str


def slugify(name: str) -> str:
    """Return a name in lower case, with hyphens in place of spaces and punctuation."""
    slug = re.sub(r"[\W_]+", "-", name).strip("-").lower()
    return slug or "unnamed"


def add_plugin_manifest(plugin: Path, description: str, staging: Staging) -> None:
    """Stage the file that makes agy take a folder for a plugin."""
    manifest = json.dumps({"name": plugin.name, "description": description}, indent=2)
    staging.create(plugin / "plugin.json", Content(manifest.encode()))


def _read_markdown(path: Path) -> _MarkdownFile:
    text = files.read_text(path).replace("\r\n", "\n")
    body = files.without_front_matter(text)
    return _MarkdownFile(front_matter=text.removesuffix(body), body=body)


def _find_markdown(folder: Path) -> list[Path]:
    """List a folder's Markdown files, through the links that dotfile managers make."""
    paths: list[Path] = []
    for parent, _, names in os.walk(folder, followlinks=True):
        paths.extend(Path(parent, name) for name in names if name.endswith(".md"))
    return sorted(paths)


def _relative_slug(path: Path, folder: Path) -> str:
    return slugify(str(path.relative_to(folder).with_suffix("")))


def move_skills(places: Places, staging: Staging) -> None:
    """Register the user's skills where they are, and convert the user's commands to skills."""
    folder = places.claude / "skills"
    skills = sorted(folder.glob("*/SKILL.md"))
    if skills:
        with staging.editing(places.config / "skills.json") as registry:
            entries = ensure_key(registry, "entries", [])
            entry = {"path": str(folder)}
            if entry not in entries:
                entries.append(entry)
                staging.note("ok", "register", folder, f"{len(skills)} skill(s)")

    for skill in skills:
        with staging.attempt(skill):
            ignored_keys = _IGNORED_KEYS.findall(_read_markdown(skill).front_matter)
            if ignored_keys:
                staging.note("warn", "check", skill, f"agy ignores {', '.join(ignored_keys)}")

    plugin = places.config / "plugins" / "claude-code-commands"
    has_new_skills = convert_commands(places.claude, plugin, staging)
    if has_new_skills:
        add_plugin_manifest(plugin, "Claude Code's commands", staging)


def convert_commands(source: Path, plugin: Path, staging: Staging) -> bool:
    """Stage a folder's slash commands as skills, and report its agents. True if a skill is new."""
    for agent in sorted(source.glob("agents/*.md")):
        staging.note("warn", "leave out", agent, "its tools and model are Claude Code's")

    has_new_skills = False
    folder = source / "commands"
    for command in _find_markdown(folder):
        with staging.attempt(command):
            if _convert_command(command, _relative_slug(command, folder), plugin, staging):
                has_new_skills = True
    return has_new_skills


def _convert_command(command: Path, name: str, plugin: Path, staging: Staging) -> bool:
    """Stage one command as a skill, and return whether that skill is new."""
    front_matter, body = _read_markdown(command)
    if re.search(r"(?m)^disable-model-invocation: *true", front_matter):
        staging.note("warn", "leave out", command, "as a skill, agy's model could start it unasked")
        return False

    description = json.dumps(f"The /{name} command")
    match = _DESCRIPTION.search(front_matter)
    if match:
        description = match[1].rstrip()
    skill = f"---\nname: {name}\ndescription: {description}\n---\n{body}"
    if not staging.create(plugin / "skills" / name / "SKILL.md", Content(skill.encode())):
        return False

    if _NEEDS_CLAUDE.search(body):
        staging.note("warn", "convert", command, "agy fills in no argument or command")
    else:
        staging.note("ok", "convert", command, f"to the skill {name}")
    return True


def move_instructions(places: Places, staging: Staging) -> None:
    """Stage the user's CLAUDE.md and rules as agy's rules, and link each project's CLAUDE.md."""
    instructions = places.claude / "CLAUDE.md"
    if instructions.is_file():
        _add_global_rule(instructions, "claude-md", places, staging)

    folder = places.claude / "rules"
    for rule in _find_markdown(folder):
        with staging.attempt(rule):
            if re.search(r"(?m)^paths *:", _read_markdown(rule).front_matter):
                staging.note("warn", "leave out", rule, "it would apply to every path")
            else:
                _add_global_rule(rule, f"rule-{_relative_slug(rule, folder)}", places, staging)

    for project in places.repositories:
        if (project / "CLAUDE.md").is_file():
            _link_instructions(project, places, staging)


def _link_instructions(project: Path, places: Places, staging: Staging) -> None:
    link = project / "AGENTS.md"
    if not places.choices.include_repos:
        staging.note("skip", "link", link, "--include-repos writes in repositories")
        return
    if staging.create(link, Content(b"CLAUDE.md", is_link=True)):
        staging.note("ok", "link", link, "to CLAUDE.md")


def _split_rule(text: str) -> Iterator[str]:
    """Split a text into parts that are short enough for agy to load."""
    start = 0
    while len(text) - start > _MAX_RULE_CHARACTERS:
        end = _find_break(text, start, limit=start + _MAX_RULE_CHARACTERS)
        yield text[start:end]
        start = end
    yield text[start:]


def _find_break(text: str, start: int, limit: int) -> int:
    """Return the last paragraph break before `limit`, or the last line break, or `limit`."""
    for separator in ("\n\n", "\n"):
        position = text.rfind(separator, start + 1, limit)
        if position != -1:
            return position
    return limit


def _convert_wiki_link(match: re.Match[str]) -> str:
    title = match[1]
    if not title:
        return match[0]  # code, which stays as it is
    return f"[{title}]({slugify(title)}.md)"


def _add_rule(source: Path, name: str, folder: Path, staging: Staging) -> None:
    """Stage a Markdown file as one or more rules in `folder`."""
    text = _read_markdown(source).body
    if source.parent.name == "memory":
        text = _CODE_OR_LINK.sub(_convert_wiki_link, text)
    else:
        imports = _IMPORT.findall(text)
        if imports:
            staging.note("warn", "check", source, f"its imports don't move: {', '.join(imports)}")

    for number, part in enumerate(_split_rule(text.strip() + "\n"), start=1):
        path = folder / f"{name}.md"
        if number > 1:
            path = folder / f"{name}-{number}.md"
        if staging.create(path, Content((_RULE_HEAD + part).encode())):
            staging.note("ok", "write", path, f"from {source}")


def _add_global_rule(source: Path, name: str, places: Places, staging: Staging) -> None:
    plugin = places.config / "plugins" / "claude-code-memory"
    _add_rule(source, name, plugin / "rules", staging)
    add_plugin_manifest(plugin, "Claude Code's memory", staging)


def move_memory(places: Places, staging: Staging) -> None:
    """Stage each memory note as a rule, of its project or for every project."""
    projects = _projects_by_folder_name(places)
    for note in sorted(places.claude.glob("projects/*/memory/*.md")):
        with staging.attempt(note):
            if not _is_index(note):
                project = projects.get(_project_folder_name(note))
                _move_note(note, project, places, staging)


def _projects_by_folder_name(places: Places) -> dict[str, Path]:
    """Key each project by Claude Code's folder for it. Projects that share one are left out."""
    names = {}
    for project in (Path.home(), *places.projects):
        names[project] = re.sub(r"[^A-Za-z0-9]", "-", str(project))
    counts = Counter(names.values())
    return {name: project for project, name in names.items() if counts[name] == 1}


def _project_folder_name(note: Path) -> str:
    """Return NAME for a note in projects/NAME/memory/."""
    return note.parent.parent.name


def _is_index(note: Path) -> bool:
    """Return whether a note holds only headings and links to other notes."""
    if note.name != "MEMORY.md":
        return False
    other_text = _INDEX_LINE.sub("", _read_markdown(note).body)
    return not other_text.strip()


def _move_note(note: Path, project: Path | None, places: Places, staging: Staging) -> None:
    name = slugify(note.stem)
    choices = places.choices
    if project == Path.home():
        _add_global_rule(note, name, places, staging)
    elif project is None and choices.include_orphan_memory:
        folder_name = slugify(_project_folder_name(note))
        _add_global_rule(note, f"orphan-{folder_name}-{name}", places, staging)
    elif project is None:
        staging.note("skip", "write", note, "no one project fits; --include-orphan-memory takes it")
    elif not choices.include_repos:
        staging.note("skip", "write", note, "--include-repos writes in repositories")
    else:
        _add_rule(note, name, project / ".agents" / "rules", staging)
        if choices.register_projects:
            _register_project(project, places, staging)


def _register_project(project: Path, places: Places, staging: Staging) -> None:
    """Make a folder one of agy's projects, since only then does agy load its rules."""
    resource = {"folderUri": project.as_uri()}
    project_id = str(uuid.uuid5(uuid.NAMESPACE_URL, project.as_uri()))
    path = places.config / "projects" / f"{project_id}.json"
    if path in staging.writes:
        return
    for existing in path.parent.glob("*.json"):
        project_resources = get_object(read_json(existing), "projectResources")
        if resource in get_list(project_resources, "resources"):
            return

    record = {
        "id": project_id,
        "name": project.name,
        "projectResources": {"resources": [resource]},
        "updatedAt": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
    }
    if staging.create(path, Content(json.dumps(record, indent=2).encode())):
        staging.note("ok", "register", project)
