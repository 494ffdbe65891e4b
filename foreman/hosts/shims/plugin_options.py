"""The Claude Code plugin's options, which the drop-ins of its wrappers obey."""

import os
from typing import Any, get_args

from foreman.model.assignment import AskTier
from foreman.system.text import say

_OFF = ("off", "false", "0", "no", "disabled")


def setting(name: str, default: str = "") -> str:
    return os.environ.get(f"CLAUDE_PLUGIN_OPTION_{name}") or default


def is_on(name: str) -> bool:
    return setting(name).strip().lower() not in _OFF


def default_tier() -> str:
    tier = setting("DEFAULT_TIER", "flash")
    if tier in get_args(AskTier):
        return tier
    say(f"note: the default tier {tier!r} is no tier, so flash is used")
    return "flash"


def model_choice(model: str | None, tier: str | None) -> dict[str, Any]:
    """Give `ask`'s options for a model or tier, with the plugin's defaults and remappings."""
    if not (model or tier):
        model, tier = setting("DEFAULT_MODEL"), default_tier()
    if model := model or setting(f"TIER_{tier}".upper().replace("-", "_")):
        return {"model": model}
    return {"tier": tier}
