"""Building host packages: a host's templates, and one copy of the runtime."""

import re
from pathlib import Path

from foreman.errors import usage_error
from foreman.system import paths
from foreman.version import VERSION

LAUNCHER = "agy-foreman.py"
_SOURCE_ROOT = Path(__file__).parents[1]
_TEMPLATES = Path(__file__).with_name("templates")
_PACKAGE_NAME = r"[a-z0-9](?:[a-z0-9-]{0,37}[a-z0-9])?/[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?"
_SKILL_NAMES = {"tessl": "herdr-foreman", "acr": "herdr-foreman", "claude-code": "delegate-to-agy"}

# Maps each file's relative path in the package to its source.
Layout = dict[str, Path]


def build(host: str, out: Path, name: str) -> list[str]:
    """Write a host's package to `out`, and return the relative paths of its files."""
    if not re.fullmatch(_PACKAGE_NAME, name):
        raise usage_error(
            f"{name!r} is not a package name.", "Write it as owner/name, in lower case."
        )
    if out.exists() and any(out.iterdir()):
        raise usage_error(f"{out} is not empty.", "Choose a new folder.")

    templates = _template_layout(host)
    layout = _runtime_layout(host) | templates | _licence_layout(host)
    for relative_path, source in layout.items():
        target = out / relative_path
        target.parent.mkdir(parents=True, exist_ok=True)
        content = source.read_bytes()
        is_skill = relative_path.endswith("/SKILL.md")
        if is_skill:  # a skill must have its folder's name
            content = _set_skill_name(content, target.parent.name)
        if is_skill or relative_path in templates:
            content = _fill_placeholders(content, name)
        target.write_bytes(content)
        if target.name == LAUNCHER or relative_path.startswith("bin/"):
            target.chmod(0o755)
    return sorted(layout)


def _folder_layout(source: Path, under: str = "") -> Layout:
    """Lay out a copy of the folder `source` at the relative path `under`."""
    layout = {}
    for path in source.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            layout[str(under / path.relative_to(source))] = path
    return layout


def _template_layout(host: str) -> Layout:
    """Lay out the host's own templates.

    A template's name ends in .txt, which Tessl keeps, and `dot-` starts a hidden one.
    """
    layout = {}
    for template_path, source in _folder_layout(_TEMPLATES / host).items():
        relative_path = template_path.replace("dot-", ".").removesuffix(".txt")
        layout[relative_path] = source
    return layout


def _runtime_layout(host: str) -> Layout:
    """Lay out the code that the host runs."""
    if host == "agy":
        return {"session_start.py": _SOURCE_ROOT / "hosts" / "session_start.py"}
    if host == "pi":
        code = _folder_layout(_SOURCE_ROOT, under="foreman")
        return code | {LAUNCHER: _TEMPLATES / "launcher.txt"}
    folder = f"skills/{_SKILL_NAMES[host]}"
    code = _folder_layout(_SOURCE_ROOT, under=f"{folder}/foreman")
    return code | {
        f"{folder}/{LAUNCHER}": _TEMPLATES / "launcher.txt",
        f"{folder}/SKILL.md": _TEMPLATES / "foreman-skill.md",
        f"{folder}/worker-protocol.md": _TEMPLATES / "worker-protocol.md",
        f"{folder}/antigravity.example.json": paths.EXAMPLE_PROFILE,
    }


def _licence_layout(host: str) -> Layout:
    source = _TEMPLATES / "LICENSE.txt"
    if host == "tessl":
        return {"LICENSE.txt": source}
    return {"LICENSE": source}


def _set_skill_name(content: bytes, skill_name: str) -> bytes:
    return re.sub(rb"(?m)^name: .*", f"name: {skill_name}".encode(), content, count=1)


def _fill_placeholders(content: bytes, package_name: str) -> bytes:
    owner, _, _ = package_name.partition("/")
    values = {"@NAME@": package_name, "@OWNER@": owner, "@VERSION@": VERSION}
    for placeholder, value in values.items():
        content = content.replace(placeholder.encode(), value.encode())
    return content
