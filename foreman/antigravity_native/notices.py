"""agy's error messages, which are the same on the screen, in transcripts and in print mode."""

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
_FILTER_NOTICE = (
    r"This request was blocked by Gemini's filters\.(?: They can|\Z)"
    r"|The prompt could not be submitted\. The prompt contains"
)
_RESETS_IN = rf"[Rr]esets?(?:in|after)({durations.PATTERN})"
_UNKNOWN_CONVERSATION = r'(?m)^warning: conversation "\S+" not found'
_QUOTE_OPENERS = (":", '"', "“", "'", "`", ">", "*")

_MAX_FILTER_NOTICE_LENGTH = 600
_MAX_SCANNED_LENGTH = 4000
_MAX_QUOTE_LENGTH = 300


def quoted(text: str) -> str:
    """Shorten agy's text to one line for a message. A URL may be a sign-in link, so all go."""
    without_links = re.sub(r"https?://\S+", "[link removed]", text[:_MAX_SCANNED_LENGTH])
    return one_line(without_links, _MAX_QUOTE_LENGTH)


def recognise(text: str) -> ForemanError | None:
    """Classify text that agy itself wrote. A reply may mention quota without being an error."""
    for code, wording in _WORDINGS.items():
        if re.search(wording, text, re.IGNORECASE):
            detail = f'agy says: "{quoted(text)}"'
            return ForemanError(code, detail, resets_in=_read_seconds_to_reset(text))
    return None


def _read_seconds_to_reset(text: str) -> float | None:
    # A narrow screen may have broken the row anywhere, so all white space is dropped.
    compact = "".join(text[:_MAX_SCANNED_LENGTH].split())
    match = re.search(_RESETS_IN, compact)
    if not match:
        return None
    return durations.parse_seconds(match[1])


def find_filter_notice(reply: str) -> ForemanError | None:
    """Find the safety filter's notice, which agy passes off as the reply or as its ending."""
    reply = reply.strip()
    earliest = max(len(reply) - _MAX_FILTER_NOTICE_LENGTH, 0)
    match = re.compile(_FILTER_NOTICE).search(reply, pos=earliest)
    if not match:
        return None
    before = reply[: match.start()]
    notice = reply[match.start() :]
    if "\n\n" in notice:
        return None
    # An answer that only mentions the notice introduces it or quotes it.
    if before.rstrip().endswith(_QUOTE_OPENERS):
        return None
    detail = f'Gemini\'s safety filter stopped the reply: "{quoted(notice)}"'
    return ForemanError("safety_filter", detail)


def resume_failed(text: str) -> bool:
    """Return whether agy warned of an unknown --conversation. It then opens a new one."""
    return re.search(_UNKNOWN_CONVERSATION, text) is not None
