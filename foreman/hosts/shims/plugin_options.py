"""The Claude Code plugin's options, which the drop-ins of its wrappers obey."""

import os
from typing import Any, get_args

from foreman.model.assignment import AskTier
from foreman.system.text import say

_OFF = ("off", "false", "0", "no", "disabled")


def get(name: str, default: str = "") -> str:
    """Return an option's value, or `default` if it is unset or empty."""
    return os.environ.get(f"CLAUDE_PLUGIN_OPTION_{name}") or default


def is_on(name: str) -> bool:
    """Return whether a switch is on, as it is by default."""
    return get(name).strip().lower() not in _OFF


def model_options(*, model: str | None = None, tier: str | None = None) -> dict[str, Any]:
    """Return `ask`'s options for a model or tier, with the plugin's defaults and remappings."""
    if not model and not tier:
        model = get("DEFAULT_MODEL")
        tier = _default_tier()
    if not model:
        remapping_option = f"TIER_{tier}".upper().replace("-", "_")
        model = get(remapping_option)
    if model:
        return {"model": model}
    return {"tier": tier}


def _default_tier() -> str:
    tier = get("DEFAULT_TIER", "flash")
    if tier in get_args(AskTier):
        return tier
    say(f"note: the default tier {tier!r} is no tier, so flash is used")
    return "flash"
