"""agy's error wordings, the same on the screen, in transcripts and in print mode."""

import re

from foreman.errors import ForemanError
from foreman.system import durations
from foreman.system.text import one_line

SIGN_IN_PROMPT = "Authentication required. Please visit"

# First match wins: a timeout's text may also hold a quota sentence, which is the real cause.
_WORDINGS = {
    "quota_exhausted": r"quota (?:reached|exceeded|exhausted)|exhausted your (?:capacity|quota)"
    r"|RESOURCE_EXHAUSTED|credits balance is too low",
    "not_signed_in": r"authentication (?:required|expired|failed)|please sign in|UNAUTHENTICATED",
    "account_restricted": r"verification required|violation of (?:the )?terms of service",
    "model_unlisted": r"invalid model selection|not recognized as a known model|invalid --model",
    "permission_required": r"auto-denied|user denied permission|permission check failed",
    "timed_out": r"print timeout|timeout waiting for response|DEADLINE.EXCEEDED|timed out",
    "agy_failed": r"terminated due to error|eligibility check failed|verifying your account"
    r"|high traffic|Error ID:",
}
_FILTERED = re.compile(
    r"(?:This request was blocked by Gemini's filters\.(?: They can|\Z)"
    r"|The prompt could not be submitted\. The prompt contains)"
)
_LONGEST_NOTICE = 600


def quoted(text: str) -> str:
    """agy's words on one line. A URL may be a sign-in link, so none is repeated."""
    return one_line(re.sub(r"https?://\S+", "[link removed]", text[:4000]), 300)


def recognise(text: str) -> ForemanError | None:
    """Classify text that agy itself wrote. A reply may mention quota without being an error."""
    for code, wording in _WORDINGS.items():
        if re.search(wording, text, re.IGNORECASE):
            return ForemanError(code, f'agy says: "{quoted(text)}"', resets_in=_resets_in(text))
    return None


def _resets_in(text: str) -> float | None:
    # A narrow screen may have broken the row anywhere.
    found = re.search(rf"[Rr]esets?(?:in|after)({durations.PATTERN})", "".join(text[:4000].split()))
    return durations.parse_seconds(found[1]) if found else None


def filtered(reply: str) -> ForemanError | None:
    """Find the safety filter's notice, which agy passes off as the reply or as its ending."""
    reply = reply.strip()
    notice = _FILTERED.search(reply, max(len(reply) - _LONGEST_NOTICE, 0))
    if not notice or "\n\n" in reply[notice.start() :]:
        return None
    # An answer that only mentions the notice introduces it or quotes it.
    if reply[: notice.start()].rstrip().endswith((":", '"', "“", "'", "`", ">", "*")):
        return None
    detail = f'Gemini\'s safety filter stopped the reply: "{quoted(reply[notice.start() :])}"'
    return ForemanError("safety_filter", detail)


def resume_failed(text: str) -> bool:
    """agy answers an unknown --conversation with this warning, and opens a new one."""
    return re.search(r'^warning: conversation "\S+" not found', text, re.MULTILINE) is not None
