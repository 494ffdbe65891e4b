"""Removing credentials from log text, by their shape and by the names that they go under."""

import re

_NAMED = r"pass(?:word|wd|phrase)?|pwd|secret|token|(?:api|access|private)[_-]?key|credentials?"
_NAMED += r"|session[_-]?id|signature|\bsig|\bkey(?==)|\bdsn"
_VALUE = r"""(?:\\?"[^"\n]*"|'[^'\n]*'|[^\s,;&"']+)"""
# Group 1, where there is one, is kept.
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
        r"""(?i)((?:authorization|cookie)\\?["']? ?[:=] *)[^\n]+""",
        r"(?i)(\b(?:bearer|basic) +)[\w.~+/=-]{8,}",
        r"(://[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)",
        rf"""(?i)((?:{_NAMED})(?:[_-]\w{{1,20}})?\\?["']? ?(?:=>|[:=]) *){_VALUE}""",
        rf"(?i)(--(?:{_NAMED}) +){_VALUE}",
        r"\beyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
        r"\b(?:AIza|ya29\.|GOCSPX-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_]|SG\.)[\w.-]{16,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    )
]


def redacted(text: str) -> str:
    for secret in _SECRETS:
        text = secret.sub(r"\1[redacted]" if secret.groups else "[redacted]", text)
    return text
