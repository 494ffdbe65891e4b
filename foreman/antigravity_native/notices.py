"""agy's error wordings, the same on the screen, in transcripts and in print mode."""

import re

from foreman import durations
from foreman.errors import ForemanError
from foreman.text import one_line

SIGN_IN_PROMPT = "Authentication required. Please visit"

# First match wins: a timeout's text may also hold a quota sentence, which is the real cause.
_WORDINGS = {
    "quota_exhausted": r"quota reached|exhausted your capacity|RESOURCE_EXHAUSTED"
    r"|credits balance is too low|quota exceeded",
    "not_signed_in": r"authentication (?:required|expired|failed)|please sign in|UNAUTHENTICATED",
    "model_unlisted": r"invalid model selection|not recognized as a known model|invalid --model",
    "permission_required": r"auto-denied|user denied permission|permission check failed",
    "timed_out": r"print timeout|timeout waiting for response|DEADLINE_EXCEEDED",
    "agy_failed": r"terminated due to error|eligibility check failed|verifying your account"
    r"|Error ID:",
}


def quoted(text: str) -> str:
    """agy's words on one line. A URL may be a sign-in link, so none is repeated."""
    return one_line(re.sub(r"https?://\S+", "[link removed]", text[:4000]), 300)


def recognise(text: str) -> ForemanError | None:
    """Only for text that agy itself wrote: a reply may mention quota without being an error."""
    for code, wording in _WORDINGS.items():
        if re.search(wording, text, re.IGNORECASE):
            return ForemanError(code, f'agy says: "{quoted(text)}"')
    return None


def resets_in(text: str) -> float | None:
    found = re.search(rf"Resets in ({durations.PATTERN})", text)
    return durations.seconds(found[1]) if found else None


def resume_failed(text: str) -> bool:
    """agy answers an unknown --conversation with this warning, and opens a new one."""
    return re.search(r'^warning: conversation "\S+" not found', text, re.MULTILINE) is not None
