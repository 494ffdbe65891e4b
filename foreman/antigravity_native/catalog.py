"""The output of `agy --version` and `agy models`."""

import re

from foreman.antigravity_native.releases import Version
from foreman.antigravity_native.steps import load_json

_VERSION = r"\b(\d{1,4})\.(\d{1,4})\.(\d{1,4})"
_MODEL_LINE = r"(?m)^([A-Za-z0-9][\w./-]*)\t([^\t\r\n]+)"


def parse_version(text: str) -> Version | None:
    """Return the first three-part version number in the text."""
    match = re.search(_VERSION, text)
    if not match:
        return None
    return tuple(int(number) for number in match.groups())


def format_version(version: Version) -> str:
    return ".".join(str(number) for number in version)


def parse_models(text: str) -> dict[str, str]:
    """Return labels by model id, from the tab-separated lines or the JSON form that wraps them."""
    if text.lstrip().startswith("{"):
        wrapper = load_json(text)
        if not wrapper:
            return {}
        text = str(wrapper.get("response", ""))
    return dict(re.findall(_MODEL_LINE, text))
