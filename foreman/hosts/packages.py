"""Building host packages: a host's templates, and one copy of the runtime."""

import re
from collections.abc import Callable
from pathlib import Path

from foreman.errors import usage_error
from foreman.system import paths
from foreman.version import VERSION

_PACKAGE = Path(__file__).parents[1]
_TEMPLATES = Path(__file__).with_name("templates")
LAUNCHER = "agy-foreman.py"
_NAME = r"[a-z0-9](?:[a-z0-9-]{0,37}[a-z0-9])?/[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?"

# A file's place in the package, and its source.
Layout = dict[str, Path]


def _tree(source: Path, under: str = "") -> Layout:
    found = (
        path for path in source.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {str(under / path.relative_to(source)): path for path in found}


def _skill(name: str) -> Layout:
    folder = f"skills/{name}"
    return _tree(_PACKAGE, f"{folder}/foreman") | {
        f"{folder}/{LAUNCHER}": _TEMPLATES / "launcher.txt",
        f"{folder}/SKILL.md": _TEMPLATES / "foreman-skill.md",
        f"{folder}/worker-protocol.md": _TEMPLATES / "worker-protocol.md",
        f"{folder}/antigravity.example.json": paths.EXAMPLE_PROFILE,
    }


_CONTENTS: dict[str, Callable[[], Layout]] = {
    "tessl": lambda: _skill("herdr-foreman"),
    "acr": lambda: _skill("herdr-foreman"),
    "agy": lambda: {"session_start.py": _PACKAGE / "hosts" / "session_start.py"},
    "claude-code": lambda: _skill("delegate-to-agy"),
    "pi": lambda: _tree(_PACKAGE, "foreman") | {LAUNCHER: _TEMPLATES / "launcher.txt"},
}


def _filled(text: bytes, place: str, name: str) -> bytes:
    if place.endswith("/SKILL.md"):  # a skill bears its folder's name
        text = re.sub(rb"(?m)^name: .*", f"name: {Path(place).parent.name}".encode(), text, count=1)
    owner = name.partition("/")[0]
    for key, value in {"NAME": name, "OWNER": owner, "VERSION": VERSION}.items():
        text = text.replace(f"@{key}@".encode(), value.encode())
    return text


def build(host: str, out: Path, name: str) -> list[str]:
    """Write a host's package; gives its files.

    A template's name ends in .txt, which Tessl keeps, and `dot-` starts a hidden one.
    """
    if not re.fullmatch(_NAME, name):
        raise usage_error(
            f"{name!r} is not a package name.", "Write it as owner/name, in lower case."
        )
    if out.exists() and any(out.iterdir()):
        raise usage_error(f"{out} is not empty.", "Choose a new folder.")
    templates = {
        place.replace("dot-", ".").removesuffix(".txt"): source
        for place, source in _tree(_TEMPLATES / host).items()
    }
    licence = "LICENSE.txt" if host == "tessl" else "LICENSE"
    layout = _CONTENTS[host]() | templates | {licence: _TEMPLATES / "LICENSE.txt"}
    for place, source in layout.items():
        (target := out / place).parent.mkdir(parents=True, exist_ok=True)
        content = source.read_bytes()
        if place in templates or place.endswith("/SKILL.md"):
            content = _filled(content, place, name)
        target.write_bytes(content)
        if target.name == LAUNCHER or place.startswith("bin/"):
            target.chmod(0o755)
    return sorted(layout)
