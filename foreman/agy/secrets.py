"""The variables and files that are kept from a worker, since what it reads goes to the model."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from foreman.agy import agent_files, environment
from foreman.antigravity_native import agent_config
from foreman.system import paths

_IN_HOME = (
    # Keys and password stores
    ".ssh",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    "Library/Keychains",
    # Logins to servers
    ".netrc",
    ".git-credentials",
    ".pgpass",
    ".my.cnf",
    ".vault-token",
    # Clouds
    ".aws",
    ".azure",
    ".kube",
    ".docker/config.json",
    ".terraform.d/credentials.tfrc.json",
    # Package registries
    ".npmrc",
    ".pypirc",
    ".gem/credentials",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    # AI tools
    ".cache/huggingface/token",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".gemini/antigravity-cli/antigravity-oauth-token",
    ".gemini/.env",
    ".gemini/config/mcp_config.json",
)
_IN_CONFIG_HOME = ("gh", "glab-cli", "gcloud", "git/credentials", "pypoetry/auth.toml", "rclone")
# Builds need these, so each is denied only if it holds a credential.
_BUILD_SETTINGS = (".m2/settings.xml", ".gradle/gradle.properties", ".yarnrc.yml")
_MENTIONS_CREDENTIAL = r"(?i)password|passphrase|token|secret"
# Each of these holds the path of a credential, or a list of paths.
_PATH_VARIABLES = (
    "GOOGLE_APPLICATION_CREDENTIALS",
    "AWS_SHARED_CREDENTIALS_FILE",
    "KUBECONFIG",
    "GNUPGHOME",
    "NETRC",
    "GH_CONFIG_DIR",
    "CLOUDSDK_CONFIG",
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")


def credential_files() -> list[str]:
    """List the user's files and folders of credentials.

    Only those that exist are listed, since a rule for a missing path may fail agy's sandbox.
    """
    home = str(Path.home())
    candidates = [os.path.join(home, name) for name in _IN_HOME]
    candidates += [os.path.join(paths.config_home(), name) for name in _IN_CONFIG_HOME]
    candidates += _paths_in_variables()
    candidates += _build_settings_with_credentials(home)
    existing = [path for path in dict.fromkeys(candidates) if os.path.exists(path)]
    # agy compares a rule with the resolved path, so a folder's rule misses a link inside it.
    links = []
    for path in existing:
        links += _links_to_files_in(path)
    return existing + links


def _paths_in_variables() -> list[str]:
    found = []
    for variable in _PATH_VARIABLES:
        for path in os.environ.get(variable, "").split(os.pathsep):
            if os.path.isabs(path) and not paths.contains_home(path):
                found.append(path)
    return found


def _build_settings_with_credentials(home: str) -> list[str]:
    found = []
    for name in _BUILD_SETTINGS:
        path = os.path.join(home, name)
        text = agent_files.read_or_empty(Path(path))
        if text and re.search(_MENTIONS_CREDENTIAL, text):
            found.append(path)
    return found


def _links_to_files_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            links = [entry.path for entry in entries if entry.is_symlink()]
    except OSError:
        return []
    return [link for link in links if os.path.isfile(link)]


def passed_variables(cwd: str, pass_env: Sequence[str], *, inherit_auth: bool) -> list[str]:
    """List the variables that agy gets although they may look like secrets."""
    wanted = [*pass_env, *_PROXIES, *_variables_of_servers(cwd)]
    passed = [name for name in wanted if name not in environment.AUTH_OVERRIDES]
    if inherit_auth:
        passed += environment.AUTH_OVERRIDES
    return list(dict.fromkeys(passed))


def _variables_of_servers(cwd: str) -> list[str]:
    """List the variables that the user's and the project's MCP servers take from agy."""
    names = []
    for folder in (paths.agy_config(), paths.agy_data(), *agent_files.agent_folders(cwd)):
        for pattern in agent_config.SERVER_CONFIGS:
            for config in folder.glob(pattern):
                names += agent_config.variables_named_in(agent_files.read_or_empty(config))
    return names
