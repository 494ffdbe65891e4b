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
# It would hide the banner row that reveals an API-key account.
HIDES_ACCOUNT = "AGY_CLI_HIDE_ACCOUNT_INFO"
MULTIPLEXERS = ("TMUX", "STY")
# These describe the caller's terminal. With them, Herdr's hook would report to the caller's pane.
_CALLERS_TERMINAL = (*MULTIPLEXERS, "COLUMNS", "LINES", "HERDR_ENV", "HERDR_PANE_ID", "PWD")
_SSH = ("SSH_CONNECTION", "SSH_CLIENT", "SSH_TTY")


def variables_set_in(environment: Mapping[str, str], names: tuple[str, ...]) -> list[str]:
    """Return those of the variables that are set and not empty."""
    return [name for name in names if environment.get(name)]


def added_variables(launch_id: str) -> dict[str, str]:
    """Return the variables that we set for every agy."""
    return {
        MARK_VARIABLE: launch_id,
        "AGY_CLI_DISABLE_AUTO_UPDATE": "true",
        "AGY_CLI_OSC7501": "on",
    }


def _removed_variables(inherit_auth: bool) -> list[str]:
    removed = [*_CALLERS_TERMINAL, *REDIRECTS, HIDES_ACCOUNT]
    if not inherit_auth:
        removed += AUTH_OVERRIDES
    return removed


def for_child(launch_id: str, *, inherit_auth: bool = False) -> dict[str, str]:
    """Return our own environment, adjusted for an agy that we start."""
    return environment_without(_removed_variables(inherit_auth)) | added_variables(launch_id)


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


def permitted_changes(
    changes: Mapping[str, str | None], inherit_auth: bool
) -> dict[str, str | None]:
    """Return the changes that a job may make: none to a variable that we remove, or a sign-in."""
    fixed = {*_removed_variables(inherit_auth), *AUTH_OVERRIDES}
    return {name: value for name, value in changes.items() if name not in fixed}


def explain_sign_out(error: ForemanError) -> ForemanError:
    """Add advice to a sign-out that SSH may have caused. Return any other error as it is."""
    ssh_variables = variables_set_in(os.environ, _SSH)
    if error.code != "not_signed_in" or not ssh_variables:
        return error
    unset = " ".join(f"-u {name}" for name in ssh_variables)
    advice = (
        "Under SSH agy ignores a sign-in made on the desktop. "
        f"Put `env {unset}` before this command, or run `agy` in this session and sign in."
    )
    return ForemanError(error.code, error.detail, advice)
