"""Building host packages: a host's templates, and one copy of the runtime."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from foreman import __version__, paths
from foreman.errors import usage_error

_PACKAGE = Path(__file__).parents[1]
_TEMPLATES = Path(__file__).with_name("templates")
_SKILL = "skills/herdr-foreman"
_NAME = r"[a-z0-9](?:[a-z0-9-]{0,37}[a-z0-9])?/[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?"

# A file's place in the package, and its source.
Layout = dict[str, Path]


def _tree(source: Path, under: str = "") -> Layout:
    found = (
        path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {str(under / path.relative_to(source)): path for path in found}


def _runtime(folder: str) -> Layout:
    launcher = {f"{folder}/agy-foreman": _TEMPLATES / "launcher"}
    return launcher | _tree(_PACKAGE, f"{folder}/foreman")


def _skill() -> Layout:
    return _runtime(_SKILL) | {
        f"{_SKILL}/SKILL.md": _TEMPLATES / "foreman-skill.md",
        f"{_SKILL}/worker-protocol.md": _TEMPLATES / "worker-protocol.md",
        f"{_SKILL}/antigravity.example.json": paths.EXAMPLE_PROFILE,
    }


_CONTENTS: dict[str, Callable[[], Layout]] = {
    "tessl": _skill,
    "acr": _skill,
    "agy": lambda: {"session_start.py": _PACKAGE / "hosts" / "session_start.py"},
    "claude-code": lambda: _runtime("bin"),
}


def build(host: str, out: Path, name: str) -> list[str]:
    """Gives the files written. Templates end in .in, and `dot-` starts a hidden name."""
    if not re.fullmatch(_NAME, name):
        raise usage_error(
            f"{name!r} is not a package name.", "Write it as owner/name, in lower case."
        )
    if out.exists() and any(out.iterdir()):
        raise usage_error(f"{out} is not empty.", "Choose a new folder.")
    templates = {
        place.replace("dot-", ".").removesuffix(".in"): source
        for place, source in _tree(_TEMPLATES / host).items()
    }
    layout = _CONTENTS[host]() | templates
    for place, source in layout.items():
        (target := out / place).parent.mkdir(parents=True, exist_ok=True)
        if place in templates:
            target.write_bytes(
                source.read_bytes()
                .replace(b"@NAME@", name.encode())
                .replace(b"@VERSION@", __version__.encode())
            )
        else:
            shutil.copyfile(source, target)
        if target.name == "agy-foreman":
            target.chmod(0o755)
    return sorted(layout)
