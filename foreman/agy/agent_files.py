"""The files of a project that make agy run a program outside its sandbox, and who wrote them.

For each repository, every content that we have seen is recorded as the user's or as a worker's.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from foreman import files
from foreman.antigravity_native import agent_config
from foreman.system import paths

Author = Literal["user", "worker"]

_LEADING_VARIABLE = r"^\$[^/]*/"  # as in $PLUGIN_ROOT/run.sh


class AgentFile(NamedTuple):
    """One content of a config, or of a file that a config runs."""

    path: Path
    name: str  # from the checkout's top
    digest: str
    note: Path  # the file in which its author is recorded

    @property
    def author(self) -> Author | None:
        """Who wrote this content, or None if it has not been seen before."""
        recorded = read_or_empty(self.note)
        if not recorded:
            return None
        if recorded == "user":
            return "user"
        return "worker"

    def note_author(self, author: Author) -> None:
        """Record who wrote this content."""
        paths.state_folder("agent-files", self.note.parent.name)
        files.replace(self.note, author)


def read_or_empty(path: Path) -> str:
    """Return a file's text, or "" if it can't be read."""
    try:
        return files.read_leniently(path)
    except OSError:
        return ""


def agent_folders(folder: str) -> list[Path]:
    """List the agent folders that agy loads here, up to the repository's top."""
    top = paths.project_of(folder)
    found = []
    for parent in (Path(folder), *Path(folder).parents):
        if not paths.is_within(parent, top):
            continue
        for name in agent_config.FOLDERS:
            if os.path.isdir(parent / name):
                found.append(parent / name)
    return found


def configs_in(folder: str) -> list[Path]:
    """List the hooks, plugins, servers and agents with hooks that agy loads here."""
    configs = []
    for agent_folder in agent_folders(folder):
        for pattern in agent_config.CONFIGS:
            configs += sorted(agent_folder.glob(pattern))
        for pattern in agent_config.AGENTS:
            agents = sorted(agent_folder.glob(pattern))
            configs += [agent for agent in agents if agent_config.runs_code(read_or_empty(agent))]
    return configs


def owner_of(path: str) -> str | None:
    """Return the folder whose agent folder holds this path, if any does."""
    for parent in (Path(path), *Path(path).parents):
        if parent.name in agent_config.FOLDERS:
            return str(parent.parent)
    return None


def find(folder: str) -> list[AgentFile]:
    """List the configs that agy loads here, and the files that they run."""
    configs = configs_in(folder)
    if not configs:
        return []
    top = paths.project_of(folder)
    notes = _notes_folder(folder)
    programs: set[Path] = set()
    for config in configs:
        programs.update(_files_run_by(config, folder=folder, top=top))

    found = []
    for path in dict.fromkeys([*configs, *sorted(programs)]):
        name = os.path.relpath(path, top)
        digest = files.digest(os.path.realpath(path))
        if digest:
            note = notes / _sha256(f"{name}\0{digest}")
            found.append(AgentFile(path=path, name=name, digest=digest, note=note))
    return found


def trust_all(folder: str) -> None:
    """Count all that workers have written for a repository so far as the user's own."""
    for note in _notes_folder(folder).glob("[!.]*"):
        files.replace(note, "user")
    for file in find(folder):
        file.note_author("user")


def _files_run_by(config: Path, *, folder: str, top: str) -> Iterator[Path]:
    """Yield the project's files that a config runs, such as the script of a hook."""
    text = read_or_empty(config)
    if config.suffix == ".md":
        text = agent_config.front_matter(text)
    for program in agent_config.programs_named_in(text):
        name = re.sub(_LEADING_VARIABLE, "", program)
        for start in (str(config.parent), folder, top):
            path = os.path.normpath(os.path.join(start, name))
            if paths.is_within(path, top) and os.path.isfile(path):
                yield Path(path)


def _notes_folder(folder: str) -> Path:
    """Return the folder in which the authors are recorded for this folder's repository."""
    return paths.state_path("agent-files", _sha256(paths.root_of(folder)))


def _sha256(text: str) -> str:

    return files.sha256(os.fsencode(text))
