"""The environment that agy runs in."""

import os
from collections.abc import Mapping

# Every process of a launch inherits this, so one that was re-parented can still be found.
LAUNCH_VARIABLE = "AGY_FOREMAN_LAUNCH"

# Each of these moves the bill from the subscription to something else.
AUTH_OVERRIDES = (
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
    "AGY_ADC_AUTH",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_GENAI_USE_VERTEXAI",
    "GOOGLE_GENAI_USE_ENTERPRISE",
    "GOOGLE_CLOUD_PROJECT",
    "AGY_LLM_GATEWAY_URL",
    "AGY_LLM_GATEWAY_API_KEY",
    "AGY_LLM_GATEWAY_MODELS",
    "AGY_LLM_GATEWAY_CA_CERT",
)
# It would hide the banner row that gives an API-key account away.
HIDES_ACCOUNT = "AGY_CLI_HIDE_ACCOUNT_INFO"
# These describe the caller's terminal. With them, Herdr's hook would report to the caller's pane.
_CALLERS_TERMINAL = ("TMUX", "STY", "COLUMNS", "LINES", "HERDR_ENV", "HERDR_PANE_ID", "PWD")


def overrides_in(environment: Mapping[str, str]) -> list[str]:
    return [name for name in AUTH_OVERRIDES if environment.get(name)]


def additions(launch_id: str) -> dict[str, str]:
    return {LAUNCH_VARIABLE: launch_id, "AGY_CLI_DISABLE_AUTO_UPDATE": "true"}


def for_child(launch_id: str, *, inherit_auth: bool = False) -> dict[str, str]:
    removed = (*_CALLERS_TERMINAL, HIDES_ACCOUNT, *(() if inherit_auth else AUTH_OVERRIDES))
    kept = {name: value for name, value in os.environ.items() if name not in removed}
    return kept | additions(launch_id)
