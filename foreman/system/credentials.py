"""Telling credentials from ordinary variables and settings, by their names and their shapes.

A Herdr pane runs this file by its path, so it may import only the standard library.
"""

import re
from collections.abc import Collection, Mapping

# Each must be a whole word of the name: TOKENIZERS_PARALLELISM and GIT_AUTHOR_NAME are ordinary.
_SECRET_WORD = re.compile(
    r"\w*(?:token|secret|password|passwd|passphrase|credential|apikey|accesskey|privatekey)s?\d*"
    r"|keys?|pass|pwd|pw|pat|auth|oauth|authorization|cookie|dsn|jwt|webhook|bearer|creds|askpass"
)
_SECRET_VALUE = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY"
    r"|\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|ya29\.|npm_[A-Z0-9]|pypi-Ag)[\w-]{16}"
    r"|^(?:[sr]k[-_]|hf_)[\w-]{20}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\."
    r"|(?i:\b(?:password|pwd|token|secret|authorization)=\S|\bauthorization: *\w+ \S)"
)
# A password in any URL, or a bare name in a web address, where it is usually a token.
_URL_LOGIN = re.compile(r"(?<=://)[^\s/@:]*:[^\s/]*@|(?:(?<=https://)|(?<=http://))[^\s/@]+@")
# The name in `name = value` or `"name": value`, or the first word of `name value`.
_SETTING_NAME = re.compile(r"""([\w-]{1,100})["']?\s*[=:]|^\s*([\w-]+)\s""")


def is_secret_name(name: str) -> bool:
    """Return whether a snake_case or camelCase name has a word such as "token" in it."""
    words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])", name)
    return any(_SECRET_WORD.fullmatch(word.lower()) for word in words)


def is_secret(name: str, value: str) -> bool:
    """Return whether a variable looks like a secret, by its name or its value."""
    if is_secret_name(name) and not name.startswith("GIT_CONFIG_KEY_"):
        return True
    return bool(_SECRET_VALUE.search(value) or _URL_LOGIN.search(value))


def without_secrets(variables: Mapping[str, str], passed: Collection[str] = ()) -> dict[str, str]:
    """Leave out the variables that look like secrets, apart from those that are `passed`."""
    kept = {}
    for name, value in variables.items():
        if name in passed or not value or not is_secret(name, value):
            kept[name] = value
    # git refuses to start if one of the settings that this counts is missing.
    removed = variables.keys() - kept.keys()
    if any(name.startswith("GIT_CONFIG_") for name in removed):
        kept.pop("GIT_CONFIG_COUNT", None)
    return kept


def without_logins(text: str) -> str:
    """Remove the user and password from each URL."""
    return _URL_LOGIN.sub("", text)


def without_credentials(settings: str) -> str:
    """Return a settings file without its credentials. Any format with a setting on a line works.

    Comments go too, since people keep old tokens in them.
    """
    kept = []
    for line in without_logins(settings).splitlines(keepends=True):
        is_comment = line.lstrip().startswith(("#", ";"))
        if not is_comment and not _holds_credential(line):
            kept.append(line)
    return "".join(kept)


def has_credentials(settings: str) -> bool:
    """Return whether a settings file holds a credential, even in a comment."""
    if _URL_LOGIN.search(settings):
        return True
    return any(_holds_credential(line.lstrip("#; \t")) for line in settings.splitlines())


def _holds_credential(line: str) -> bool:
    if _SECRET_VALUE.search(line):
        return True
    for assigned_name, leading_name in _SETTING_NAME.findall(line):
        name = assigned_name or leading_name
        if name != "credential-provider" and is_secret_name(name):
            return True
    return False
