"""The environment that agy runs in."""

import os
from collections.abc import Collection, Mapping

from foreman.errors import ForemanError
from foreman.system import credentials
from foreman.system.marks import MARK_VARIABLE
from foreman.system.spawning import GIT_LOCATION, environment_without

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
# These send agy, or the git that it runs, somewhere else.
REDIRECTS = ("CLOUD_CODE_URL", *GIT_LOCATION)
# It would hide the banner row that gives an API-key account away.
HIDES_ACCOUNT = "AGY_CLI_HIDE_ACCOUNT_INFO"
MULTIPLEXERS = ("TMUX", "STY")
# These describe the caller's terminal. With them, Herdr's hook would report to the caller's pane.
_CALLERS_TERMINAL = (*MULTIPLEXERS, "COLUMNS", "LINES", "HERDR_ENV", "HERDR_PANE_ID", "PWD")
_SSH = ("SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY")


def set_in(environment: Mapping[str, str], names: tuple[str, ...]) -> list[str]:
    return [name for name in names if environment.get(name)]


def additions(launch_id: str) -> dict[str, str]:
    return {
        MARK_VARIABLE: launch_id,
        "AGY_CLI_DISABLE_AUTO_UPDATE": "true",
        "AGY_CLI_OSC7501": "on",
    }


def _removed(inherit_auth: bool) -> list[str]:
    removed = [*_CALLERS_TERMINAL, *REDIRECTS, HIDES_ACCOUNT]
    if not inherit_auth:
        removed += AUTH_OVERRIDES
    return removed


def for_child(launch_id: str, *, inherit_auth: bool = False) -> dict[str, str]:
    return environment_without(_removed(inherit_auth)) | additions(launch_id)


def for_worker(
    launch_id: str,
    passed: Collection[str],
    changes: Mapping[str, str | None],
    *,
    inherit_auth: bool,
) -> dict[str, str]:
    """Return the variables of an agy that a model works in. A change to None removes one."""
    variables = for_child(launch_id, inherit_auth=inherit_auth)
    for name, value in changes.items():
        if value is None:
            variables.pop(name, None)
        else:
            variables[name] = value
    return credentials.without_secrets(variables, passed)


def permitted(changes: Mapping[str, str | None], inherit_auth: bool) -> dict[str, str | None]:
    """Keep a job's own variables from bringing back or changing one that agy signs in by."""
    fixed = {*_removed(inherit_auth), *AUTH_OVERRIDES}
    return {name: value for name, value in changes.items() if name not in fixed}


def explain_sign_out(error: ForemanError) -> ForemanError:
    """Name SSH as the cause of a sign-out, where it may be."""
    names = set_in(os.environ, _SSH)
    if error.code != "not_signed_in" or not names:
        return error
    unset = " ".join(f"-u {name}" for name in names)
    advice = (
        "Under SSH agy ignores a sign-in made on the desktop. "
        f"Put `env {unset}` before this command, or run `agy` in this session and sign in."
    )
    return ForemanError(error.code, error.detail, advice)
