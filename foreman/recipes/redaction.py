"""Removing credentials from text, by their shape and by the names that they go under."""

import re

_NAMED = r"pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|session[_-]?id|signature"
_NAMED += r"|(?:api|access|private|account|secret|signing)-?key|_key|\bkey(?==)|\bsig|\bdsn|\bauth"
_VALUE = r"""(?:\\?b?"[^"\n]*"|b?'[^'\n]*'|(?:[^\s,;&"']|&(?!\w{1,40}=))+)"""
_QUOTE = r"""\\?["']"""
# Between a name and its value: a sign, or the comma of a pair in quotes.
_IS = rf"""(?:(?:{_QUOTE})? {{0,20}}(?:=>|[:=]) *|{_QUOTE}, ?(?=b?{_QUOTE}))"""
_PROSE = r"(?-i:[a-z]{1,12} [a-z]{1,12} [a-z])"
_PREFIXES = r"AIza|ya29\.|GOCSPX-|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k[-_]|SG\.|whsec_"
# Group 1, where there is one, is kept.
_SECRETS = [
    re.compile(pattern)
    for pattern in (
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
        r"(?i)(\b(?:bearer|basic) +)(?!auth[a-z]*\b|credentials\b|token\b)[\w.~+/=-]{8,}",
        rf"(?i)((?:authorization|cookie)(?>{_IS}))(?!{_PROSE})[^\n]+",
        r"(://[^\s/:@]{0,200}:)(?!\d+/)\S{1,500}(?=@)",
        r"(:)[^\s:]{1,200}(?=@(?:tcp|unix)\()",
        r"(hooks\.slack\.com/|discord(?:app)?\.com/api/webhooks/)[\w/-]+",
        rf"(?i)(<(?:{_NAMED})>)[^<]+",
        rf"(?i)((?:{_NAMED})(?:[_-]\w{{1,20}})?(?>{_IS}))(?![^\w\s]\s){_VALUE}",
        rf"(?i)(--(?:[a-z]{{1,20}}-)?(?:{_NAMED}) +){_VALUE}",
        r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
        rf"\b(?:{_PREFIXES})[\w.-]{{16,}}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    )
]


def redacted(text: str) -> str:
    for secret in _SECRETS:
        text = secret.sub(r"\1[redacted]" if secret.groups else "[redacted]", text)
    return text
