"""The variables and files that are kept from a worker, since what it reads goes to the model."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from foreman.agy import agent_files, environment
from foreman.antigravity_native import agent_config
from foreman.system import paths

_IN_HOME = (
    *(".ssh", ".gnupg", ".password-store", ".local/share/keyrings", "Library/Keychains"),
    *(".netrc", ".git-credentials", ".pgpass", ".my.cnf", ".vault-token"),
    *(".aws", ".azure", ".kube", ".docker/config.json", ".terraform.d/credentials.tfrc.json"),
    *(".npmrc", ".pypirc", ".gem/credentials", ".cargo/credentials", ".cargo/credentials.toml"),
    *(".cache/huggingface/token", ".claude/.credentials.json", ".codex/auth.json"),
    *(".gemini/oauth_creds.json", ".gemini/antigravity-cli/antigravity-oauth-token"),
    *(".gemini/.env", ".gemini/config/mcp_config.json"),
)
# Builds need these, so each is denied only if it holds a credential.
_BUILD_SETTINGS = (".m2/settings.xml", ".gradle/gradle.properties", ".yarnrc.yml")
_NAMES_A_CREDENTIAL = re.compile(r"(?i)password|passphrase|token|secret")
_IN_CONFIG_HOME = ("gh", "glab-cli", "gcloud", "git/credentials", "pypoetry/auth.toml", "rclone")
_NAMED_BY = (
    *("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG"),
    *("GNUPGHOME", "NETRC", "GH_CONFIG_DIR", "CLOUDSDK_CONFIG"),
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")


def credential_files() -> list[str]:
    """List those that exist. A rule for a missing path may fail agy's sandbox."""
    home = str(Path.home())
    found = [os.path.join(home, name) for name in _IN_HOME]
    found += [os.path.join(paths.config_home(), name) for name in _IN_CONFIG_HOME]
    for variable in _NAMED_BY:
        named = os.environ.get(variable, "").split(os.pathsep)
        found += [path for path in named if os.path.isabs(path) and not paths.contains_home(path)]
    for name in _BUILD_SETTINGS:
        if _NAMES_A_CREDENTIAL.search(agent_files.read(Path(home, name))):
            found.append(os.path.join(home, name))
    existing = list(filter(os.path.exists, dict.fromkeys(found)))
    return [*existing, *(link for folder in existing for link in _links_in(folder))]


def _links_in(folder: str) -> list[str]:
    """agy compares a rule with the resolved path, so a folder's rule misses a link inside it."""
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_symlink() and entry.is_file()]
    return []


def passed_variables(cwd: str, pass_env: Sequence[str], *, inherit_auth: bool) -> list[str]:
    """Name the variables that agy gets although they may look like secrets."""
    passed = [*pass_env, *_PROXIES]
    for folder in (paths.agy_config(), paths.agy_data(), *agent_files.agent_folders(cwd)):
        for pattern in agent_config.SERVER_CONFIGS:
            for config in folder.glob(pattern):
                passed += agent_config.variables_named_in(agent_files.read(config))
    passed = [name for name in passed if name not in environment.AUTH_OVERRIDES]
    if inherit_auth:
        passed += environment.AUTH_OVERRIDES
    return list(dict.fromkeys(passed))
