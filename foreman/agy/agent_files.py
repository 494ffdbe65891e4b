"""The files of a project that make agy run a program outside its sandbox, and who wrote them.

Each content that we have met is noted for its repository, as the user's or as a worker's.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from foreman import files
from foreman.agy.settings import root_of
from foreman.antigravity_native import agent_config
from foreman.system import paths

Author = Literal["user", "worker"]


def agent_folders(folder: str) -> list[Path]:
    """List the folders that agy loads here, up to the repository's top."""
    top = paths.project_of(folder)
    places = [one for one in (Path(folder), *Path(folder).parents) if paths.is_within(one, top)]
    candidates = (place / name for place in places for name in agent_config.FOLDERS)
    return [candidate for candidate in candidates if os.path.isdir(candidate)]


def read(path: Path) -> str:
    with suppress(OSError):
        return files.read_leniently(path)
    return ""


def configs_in(folder: str) -> list[Path]:
    """List the hooks, plugins, servers and agents with hooks that agy loads here."""
    found = []
    for agents in agent_folders(folder):
        for pattern in agent_config.CONFIGS:
            found += sorted(agents.glob(pattern))
        for pattern in agent_config.AGENTS:
            listed = sorted(agents.glob(pattern))
            found += [path for path in listed if agent_config.runs_code(read(path))]
    return found


def _run_by(config: Path, folder: str, top: str) -> Iterator[Path]:
    """Yield the project's files that a config runs, such as the script of a hook."""
    text = read(config)
    if config.suffix == ".md":
        text = agent_config.front_matter(text)
    for program in agent_config.programs_named_in(text):
        name = re.sub(r"^\$[^/]*/", "", program)  # as in $PLUGIN_ROOT/run.sh
        for start in (str(config.parent), folder, top):
            path = os.path.normpath(os.path.join(start, name))
            if paths.is_within(path, top) and os.path.isfile(path):
                yield Path(path)


def owner_of(path: str) -> str | None:
    """Return the folder whose agent folder holds this path, if any does."""
    for parent in (Path(path), *Path(path).parents):
        if parent.name in agent_config.FOLDERS:
            return str(parent.parent)
    return None


class AgentFile(NamedTuple):
    path: Path
    name: str  # from the checkout's top
    digest: str
    note: Path  # where its author is noted

    @property
    def author(self) -> Author | None:
        written = read(self.note)
        if not written:
            return None
        return "user" if written == "user" else "worker"

    def note_author(self, author: Author) -> None:
        paths.state_folder("agent-files", self.note.parent.name)
        files.replace(self.note, author)


def _notes_for(folder: str) -> Path:
    return paths.state_path("agent-files", _sha256(root_of(folder)))


def _sha256(text: str) -> str:
    import hashlib  # most projects have no agent file

    return hashlib.sha256(os.fsencode(text)).hexdigest()


def find(folder: str) -> list[AgentFile]:
    """List the configs that agy loads here, and the files that they run."""
    configs = configs_in(folder)
    if not configs:
        return []
    top = paths.project_of(folder)
    notes = _notes_for(folder)
    named = {path for config in configs for path in _run_by(config, folder, top)}
    found = []
    for path in dict.fromkeys([*configs, *sorted(named)]):
        name = os.path.relpath(path, top)
        if digest := files.digest(os.path.realpath(path)):
            found.append(AgentFile(path, name, digest, notes / _sha256(f"{name}\0{digest}")))
    return found


def trust_all(folder: str) -> None:
    """Count all that workers have written for a repository so far as the user's own."""
    for note in _notes_for(folder).glob("[!.]*"):
        files.replace(note, "user")
    for file in find(folder):
        file.note_author("user")
