"""`agy --version` and `agy models`."""

import re

from foreman.antigravity_native.releases import Version


def parse_version(text: str) -> Version | None:
    found = re.search(r"\b(\d{1,4})\.(\d{1,4})\.(\d{1,4})", text)
    return tuple(map(int, found.groups())) if found else None


def format_version(version: Version) -> str:
    return ".".join(map(str, version))


def parse_models(text: str) -> dict[str, str]:
    """Labels by model id, from the tab-separated lines or the JSON form that wraps them."""
    if text.lstrip().startswith("{"):
        from foreman.antigravity_native.steps import load_json

        wrapped = load_json(text)
        text = str(wrapped.get("response", "")) if wrapped else ""
    return dict(re.findall(r"^([A-Za-z0-9][\w./-]*)\t([^\t\r\n]+)", text, re.MULTILINE))
