"""The screens on which agy waits for a person."""

import re
import shlex

from foreman.antigravity_native import notices

# Replies are indented by two, so a cue at the margin is agy's own.
_CUES = {
    "trust": r"Do you trust the contents",
    "sign_in": r"Select login method:|Your browser should open|.*paste the authorization code",
    "onboarding": r"Choose your color scheme|Terms of Service & Data Use",
    "permission": r"Requesting permission for:|Run this command\?|Do you want to proceed\?"
    r"|Allow (?:access|creation|calling) .*\?",
    "question": r"Question \d+/\d+|Action required \(|\d+ artifacts? · /artifact",
    "survey": r" *How's the CLI experience so far",
    "starting": r"Welcome.* You are currently not signed in",
}
_CUE = re.compile(" ?(?:" + "|".join(f"(?P<{kind}>{cue})" for kind, cue in _CUES.items()) + ")")
_NAVIGATION = re.compile(r" *↑/↓ (?:Navigate|Scroll)")
_NOISE = re.compile(r"─+$|↑/↓|esc to cancel|\? for shortcuts|ctrl\+k approve")


def is_spinner(row: str) -> bool:
    return "\u2800" <= row[:1] <= "\u28ff"


def identify(rows: list[str]) -> tuple[str, str]:
    """The state of a screen with no composer, and what its dialog says."""
    cues = [(at, cue.lastgroup) for at, row in enumerate(rows) if (cue := _CUE.match(row))]
    navigable = any(map(_NAVIGATION.match, rows[-4:]))
    if not cues:
        return ("menu", _words(rows[-12:])) if navigable else ("other", "")
    last, kind = cues[-1]
    if kind in ("sign_in", "starting"):
        return kind, ""  # the sign-in screen holds a login link
    first = next(at for at, other in cues if other == kind and at >= last - 20)
    # The cue for a file comes after its path.
    return str(kind), _words(rows[max(first - 3 * rows[first].startswith("Allow"), 0) :])


def beside_composer(above: list[str], below: list[str]) -> tuple[str, str] | None:
    """Panels and cards that need a person although a composer is drawn."""
    if any("Models & Quota" in row for row in below):
        return "usage", "the /usage panel"
    if any(map(_NAVIGATION.match, below)) or any(map(_CUE.match, below)):
        kind, words = identify(below)
        return (kind if words else "menu"), words
    card: list[str] = []
    for row in filter(None, reversed(above)):
        if row.startswith(" ┃"):
            card.insert(0, row[2:])
        elif card or not (is_spinner(row) or row.lstrip().startswith("└ ")):  # a spinner's tip
            break
    if any("needs approval for" in row for row in card):
        return "permission", _words(card)
    return None


def _words(rows: list[str]) -> str:
    lines = (row.strip(" ●") for row in rows)
    return "\n".join(notices.quoted(line) for line in lines if line and not _NOISE.match(line))


def granting_flag(dialog: str) -> str:
    """The narrowest flag that would have answered a permission dialog."""
    command = re.search(r"(?:Requesting permission for:\n|Bash\()([\w./+-]+)", dialog)
    path = re.search(r"(?:^|[ (])(/[^\n()]+)", dialog, re.MULTILINE)
    if "this URL" in dialog:
        rule = "read_url(HOST)"
    elif "calling this tool" in dialog:
        rule = "mcp(SERVER/TOOL)"
    elif "this file" in dialog:
        writes = re.search(r"creation|\b(?:Write|Edit|Create)", dialog)
        rule = f"{'write' if writes else 'read'}_file({path[1].strip() if path else 'PATH'})"
    else:
        rule = f"command({command[1] if command else 'NAME'})"
    return f"--allow {shlex.quote(rule)}"
