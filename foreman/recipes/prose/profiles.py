"""Voice profiles: a guide and writing samples, for the user and for a project."""

import os
from pathlib import Path
from typing import Literal, NamedTuple

Scope = Literal["global", "local"]
_SCOPES: tuple[Scope, ...] = ("global", "local")
_PROFILE_FOLDER = Path("pi-agy-suite", "prose")  # where that project's users have theirs
_VOICE = "voice.md"
_SAMPLES = "writing-samples"
_TEMPLATES = {
    _VOICE: "# Voice\n\nDescribe your tone, your rhythm, and the words that you use and avoid.\n",
    f"{_SAMPLES}/README.md": "Put Markdown files that you wrote here. They show your style.\n",
}


class VoiceProfile(NamedTuple):
    """The guide to an author's voice, if there is one, and samples of their writing."""

    voice: Path | None
    samples: list[Path]


def profile_folder(scope: Scope) -> Path:
    """Return the folder of the project's profile ("local") or the user's ("global")."""
    if scope == "local":
        return Path.cwd() / ".pi" / _PROFILE_FOLDER
    agent_folder = os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
    return Path(agent_folder).expanduser() / _PROFILE_FOLDER


def _is_in_profile(path: Path, scope: Scope) -> bool:
    """Return whether a path is a file that really lies in the profile's folder."""
    folder = profile_folder(scope)
    # A cloned project could link to any file of the user's, so no link may lead out of it.
    # Only the user's own folder may itself be behind a link.
    if scope != "local":
        folder = folder.resolve()
    return path.is_file() and path.resolve().is_relative_to(folder)


def load() -> VoiceProfile:
    """Return the project's voice, or else the user's, and the samples of both."""
    voice = None
    samples = []
    for scope in _SCOPES:
        folder = profile_folder(scope)
        guide = folder / _VOICE
        if _is_in_profile(guide, scope) and guide.read_bytes() != _TEMPLATES[_VOICE].encode():
            voice = guide
        for path in sorted((folder / _SAMPLES).glob("*.[mM][dD]")):
            if path.name.lower() != "readme.md" and _is_in_profile(path, scope):
                samples.append(path)
    return VoiceProfile(voice, samples)


def init(scope: Scope) -> dict[str, list[str]]:
    """Create a profile's first files. Return those `created`, and those `skipped` as they exist."""
    created = []
    skipped = []
    for name, text in _TEMPLATES.items():
        path = profile_folder(scope) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8") as stream:
                stream.write(text)
        except FileExistsError:
            skipped.append(str(path))
        else:
            created.append(str(path))
    return {"created": created, "skipped": skipped}
