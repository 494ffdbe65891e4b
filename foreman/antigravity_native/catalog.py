"""`agy --version` and `agy models`."""

import re

Version = tuple[int, ...]

MINIMUM = (1, 1, 10)  # before this, agy could ignore --model
FREE_USAGE = (1, 1, 11)  # before this, `-p /usage` is sent to the model
STDIN_PROMPT = (1, 1, 26)
SETTINGS_FLAG = (1, 4, 10)
WAITS_FOR_TASKS = (1, 5, 0)  # before this, print mode left when the first reply came
VERIFIED: tuple[Version, ...] = ()  # versions on which the live test has passed


def parse_version(text: str) -> Version | None:
    found = re.search(r"\b(\d{1,4})\.(\d{1,4})\.(\d{1,4})", text)
    return tuple(map(int, found.groups())) if found else None


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def parse_models(text: str) -> dict[str, str]:
    """Labels by model id, from the tab-separated lines or the JSON form that wraps them."""
    if text.lstrip().startswith("{"):
        from foreman.antigravity_native.steps import load_json

        wrapped = load_json(text)
        text = str(wrapped.get("response", "")) if wrapped else ""
    return dict(re.findall(r"^([A-Za-z0-9][\w./-]*)\t([^\t\r\n]+)", text, re.MULTILINE))
