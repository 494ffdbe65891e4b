"""The screens on which agy waits for a person, known by their shape as well as their words."""

import re
from typing import Literal, NamedTuple, cast

from foreman.antigravity_native import notices
from foreman.antigravity_native.steps import ToolCall

DialogKind = Literal[
    "trust", "sign_in", "onboarding", "permission", "question", "survey", "menu", "usage"
]
State = DialogKind | Literal["starting", "idle", "working", "error", "other"]

# Replies are indented by two, so a cue at the margin is agy's own.
_CUES: dict[State, str] = {
    "trust": r"Do you trust the contents",
    "sign_in": r"Select login method:|Your browser should open|.*paste the authorization code",
    "onboarding": r"Choose your color scheme|Terms of Service & Data Use",
    "permission": r"Requesting permission for:|Run this command\?|Do you want to proceed\?"
    r"|(?:🔓 +)?(?:Allow|Accept) .*\?",
    "question": r"Question \d+/\d+|Action required \(|\d+ artifacts? · /artifact",
    "survey": r" *How's the CLI experience so far",
    "starting": r"Welcome.* You are currently not signed in",
}
_CUE = re.compile(" ?(?:" + "|".join(f"(?P<{kind}>{cue})" for kind, cue in _CUES.items()) + ")")
_NAVIGATION = re.compile(r" *↑/↓ (?:Navigate|Scroll)")
_CHOICE = re.compile(r"[ ┃│]*(?P<selected>[>❯›] )?\d\. (?P<words>\S.*)")
_CONSENT = re.compile(r"(?:Yes|Allow|Approve|Accept)\b")
_REVIEW = re.compile(r" {4,}\d+ artifacts? · /artifact.*")
_APPROVAL = re.compile(r"needs approval|\bapprove · ")
_DRAWN_CALL = re.compile(r"● (\w+)\(([^…]*)\)(?: \(ctrl\+o to expand\))?$")
_NOISE = re.compile(r"─+$|↑/↓|esc to cancel|\? for shortcuts|ctrl\+k approve")
_BYPASS = re.compile(r" ?(?:🔓 +)?Allow sandbox bypass")
_BLOCKED_ROW = re.compile(r"(.*?) {2}Blocked\b(.*?)(?: · [\dhms ]+)?$")
_SPINNERS = "◐◓◑◒"  # of a seasonal theme; the usual one is Braille
_GUTTER = " ┃"
# A card names a tool as the screen does, not as the transcript does.
_DRAWN_TOOLS = {
    "Bash": ("run_command", "CommandLine"),
    "Read": ("read_file", "Path"),
    "Edit": ("edit_file", "Path"),
    "Write": ("write_file", "Path"),
    "Create": ("write_file", "Path"),
}


class Dialog(NamedTuple):
    """What waits for a person."""

    state: State
    words: str = ""
    call: ToolCall | None = None  # the tool call that a subagent's card draws
    asks_bypass: bool = False  # only a rule of the kind `unsandboxed` answers it
    blocked_subagents: int = 0


def is_spinner(row: str) -> bool:
    return "\u2800" <= row[:1] <= "\u28ff" or row.startswith(tuple(_SPINNERS))


def is_fixed_wording(row: str) -> bool:
    """Whether a row is a dialog's own question, key hint or yes-or-no choice."""
    if cue := _CUE.match(row):
        return cue.lastgroup != "question" and not row[cue.end() :].strip(" ?:")
    return (
        _NAVIGATION.match(row) is not None or re.match(r"[> ] \d\. (?:Yes|No), ", row) is not None
    )


def identify(rows: list[str]) -> Dialog:
    """Read a screen that has no composer."""
    choices = [found for row in rows[-14:] if (found := _CHOICE.match(row))]
    offers_choice = len(choices) > 1 and any(choice["selected"] for choice in choices)
    if offers_choice:
        rows = _since_last_turn(rows)  # an answered dialog may stay on show above it
    cues = [(at, cue.lastgroup) for at, row in enumerate(rows) if (cue := _CUE.match(row))]
    if cues:
        return _by_cue(rows, cues)
    if offers_choice and any(_CONSENT.match(choice["words"]) for choice in choices):
        return Dialog("permission", words_of(rows[-12:]))
    if offers_choice or any(map(_NAVIGATION.match, rows[-4:])):
        return Dialog("menu", words_of(rows[-12:]))
    return Dialog("other")


def _since_last_turn(rows: list[str]) -> list[str]:
    starts = [at for at, row in enumerate(rows) if row.startswith("● ")]
    return rows[starts[-1] :] if starts else rows


def _by_cue(rows: list[str], cues: list[tuple[int, str | None]]) -> Dialog:
    last, kind = cues[-1]
    state = cast(State, kind)
    if state in ("sign_in", "starting"):
        return Dialog(state)  # the sign-in screen holds a login link
    first = next(at for at, other in cues if other == kind and at >= last - 20)
    if rows[first].startswith(("Allow", "Accept")):
        first = max(first - 3, 0)  # the cue for a file comes after its path
    shown = rows[first:]
    return Dialog(state, words_of(shown), asks_bypass=any(map(_BYPASS.match, shown)))


def beside_composer(above: list[str], tray: list[str], below: list[str]) -> Dialog | None:
    """Find a panel, card or review that needs a person although a composer is drawn."""
    under = [row.removeprefix(_GUTTER) for row in (*tray, *below) if row.startswith(_GUTTER)]
    if approval := _approval(under):
        return approval
    if any("Models & Quota" in row for row in below):
        return Dialog("usage", "the /usage panel")
    if (panel := identify(below)).state != "other":
        return panel if panel.words else Dialog("menu")
    if request := _approval(_card(above)) or _open_question(above) or _blocked_in(tray):
        return request
    if reviews := list(filter(_REVIEW.fullmatch, above[-2:])):
        return Dialog("question", f"A plan waits for review: {reviews[0].strip()}")
    return None


def _approval(card: list[str]) -> Dialog | None:
    if not any(map(_APPROVAL.search, card)) and identify(card).state != "permission":
        return None
    return Dialog("permission", words_of(card), _drawn_call(card), any(map(_BYPASS.match, card)))


def _open_question(above: list[str]) -> Dialog | None:
    """Find a request for permission whose choices are the last thing over the composer."""
    rows = [row for row in above[-20:] if row]
    if not rows or not _CHOICE.match(rows[-1]):
        return None
    # A reply may end in a numbered list, but none of its rows is selected at the margin.
    is_offered = any(row.startswith("> ") and _CHOICE.match(row) for row in rows[-6:])
    if not is_offered or not any(map(_CUE.match, rows[-12:])):
        return None
    dialog = identify(rows[-12:])
    return dialog if dialog.state == "permission" else None


def _blocked_in(tray: list[str]) -> Dialog | None:
    """The timers are left out, so that the words stay the same while the subagents wait."""
    blocked = [found for row in tray if (found := _BLOCKED_ROW.match(row.lstrip("> ●")))]
    if not blocked:
        return None
    words = words_of([f"{found[1]} is blocked{found[2]}" for found in blocked])
    return Dialog("permission", words, blocked_subagents=len(blocked))


def _card(above: list[str]) -> list[str]:
    """The rows behind a gutter just over the composer. A spinner and its tip may lie between."""
    card: list[str] = []
    for row in filter(None, reversed(above)):
        if row.startswith(_GUTTER):
            card.insert(0, row.removeprefix(_GUTTER))
        elif card or not (is_spinner(row) or row.lstrip().startswith("└ ")):
            break
    return card


def _drawn_call(card: list[str]) -> ToolCall | None:
    for row in card:
        found = _DRAWN_CALL.match(row.strip())
        if found and found[1] in _DRAWN_TOOLS and not found[2].endswith("..."):
            name, argument = _DRAWN_TOOLS[found[1]]
            return ToolCall(name, {argument: found[2]})
    return None


def words_of(rows: list[str]) -> str:
    """Give what a dialog says, without its rules and key hints."""
    lines = (row.strip(" ●") for row in rows)
    return "\n".join(notices.quoted(line) for line in lines if line and not _NOISE.match(line))
