"""Voice profiles: a guide and writing samples, for the user and for a project."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

Scope = Literal["global", "local"]
_PLACE = Path("pi-agy-suite", "prose")  # where that project's users have theirs
_VOICE, _SAMPLES = "voice.md", "writing-samples"
_STARTERS = {
    _VOICE: "# Voice\n\nDescribe your tone, your rhythm, and the words that you use and avoid.\n",
    f"{_SAMPLES}/README.md": "Put Markdown files that you wrote here. They show your style.\n",
}


class Profile(NamedTuple):
    voice: Path | None
    samples: list[Path]


def folder_of(scope: Scope) -> Path:
    if scope == "local":
        return Path.cwd() / ".pi" / _PLACE
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser() / _PLACE


def _is_own_file(path: Path, scope: Scope) -> bool:
    """A cloned project could link to any file of the user's, so no link may lead out."""
    folder = folder_of(scope) if scope == "local" else folder_of(scope).resolve()
    return path.is_file() and path.resolve().is_relative_to(folder)


def load() -> Profile:
    """Give the project's voice, or else the user's, and the samples of both."""
    voice, samples = None, []
    scopes: tuple[Scope, ...] = ("global", "local")
    for scope in scopes:
        guide = folder_of(scope) / _VOICE
        if _is_own_file(guide, scope) and guide.read_bytes() != _STARTERS[_VOICE].encode():
            voice = guide
        for path in sorted((folder_of(scope) / _SAMPLES).glob("*.[mM][dD]")):
            if path.name.lower() != "readme.md" and _is_own_file(path, scope):
                samples.append(path)
    return Profile(voice, samples)


def init(scope: Scope) -> dict[str, list[str]]:
    """Make a profile's first files; gives those `created`, and those `skipped` as they exist."""
    done: dict[str, list[str]] = {"created": [], "skipped": []}
    for name, text in _STARTERS.items():
        (path := folder_of(scope) / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8") as stream:
                stream.write(text)
            done["created"].append(str(path))
        except FileExistsError:
            done["skipped"].append(str(path))
    return done
