"""Removing credentials from text, by their shape and by the names that they go under."""

import re
from functools import cache

_SECRET_NAME = (
    r"pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|session[_-]?id|signature"
    r"|(?:api|access|private|account|secret|signing)-?key|_key|\bkey(?==)|\bsig|\bdsn|\bauth"
)
_VALUE = r"""(?:\\?b?"[^"\n]*"|b?'[^'\n]*'|(?:[^\s,;&"']|&(?!\w{1,40}=))+)"""
_QUOTE = r"""\\?["']"""
# Between a name and its value: a sign, or the comma of a pair in quotes.
_SEPARATOR = rf"""(?:(?:{_QUOTE})? {{0,20}}(?:=>|[:=]) *|{_QUOTE}, ?(?=b?{_QUOTE}))"""
_PROSE = r"(?-i:[a-z]{1,12} [a-z]{1,12} [a-z])"
_KEY_PREFIX = r"AIza|ya29\.|GOCSPX-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_]|SG\.|whsec_"

# Group 1, where there is one, is the text before the secret, and is kept.
_PATTERNS = (
    # A private key in PEM format, even one that is cut short.
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
    # HTTP credentials and headers.
    r"(?i)(\b(?:bearer|basic) +)(?!auth[a-z]*\b|credentials\b|token\b)[\w.~+/=-]{8,}",
    rf"(?i)((?:authorization|cookie)(?>{_SEPARATOR}))(?!{_PROSE})[^\n]+",
    # The password in a URL, and in a Go MySQL connection string.
    r"(://[^\s/:@]{0,200}:)(?!\d+/)\S{1,500}(?=@)",
    r"(:)[^\s:]{1,200}(?=@(?:tcp|unix)\()",
    # The path of a webhook.
    r"(hooks\.slack\.com/|discord(?:app)?\.com/api/webhooks/)[\w/-]+",
    # A value under a secret's name: in XML, in an assignment, and after a flag.
    rf"(?i)(<(?:{_SECRET_NAME})>)[^<]+",
    rf"(?i)((?:{_SECRET_NAME})(?:[_-]\w{{1,20}})?(?>{_SEPARATOR}))(?![^\w\s]\s){_VALUE}",
    rf"(?i)(--(?:[a-z]{{1,20}}-)?(?:{_SECRET_NAME}) +){_VALUE}",
    # A JSON Web Token, a key with its vendor's prefix, and an AWS access key id.
    r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
    rf"\b(?:{_KEY_PREFIX})[\w.-]{{16,}}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
)


@cache
def _compiled_patterns() -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in _PATTERNS]


def redacted(text: str) -> str:
    """Return the text with each credential replaced by `[redacted]`."""
    for pattern in _compiled_patterns():
        if pattern.groups:
            text = pattern.sub(r"\1[redacted]", text)
        else:
            text = pattern.sub("[redacted]", text)
    return text
