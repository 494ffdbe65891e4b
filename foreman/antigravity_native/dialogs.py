"""The screens on which agy waits for a person, recognised by their shape and their wording."""

import re
from typing import Literal, NamedTuple, cast

from foreman.antigravity_native import notices
from foreman.antigravity_native.steps import ToolCall

DialogKind = Literal[
    "trust", "sign_in", "onboarding", "permission", "question", "survey", "menu", "usage"
]
State = DialogKind | Literal["starting", "idle", "working", "error", "other"]

GUTTER = " ┃"  # starts each row of a card

# A cue is the wording that opens a dialog. Replies are indented by two, so a cue at the margin is
# agy's own.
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
# The group that matches is named after the state.
_CUE = " ?(?:" + "|".join(f"(?P<{state}>{cue})" for state, cue in _CUES.items()) + ")"
_NAVIGATION = r" *↑/↓ (?:Navigate|Scroll)"
_CHOICE = r"[ ┃│]*(?P<selected>[>❯›] )?\d\. (?P<text>\S.*)"
_YES_OR_NO = r"[> ] \d\. (?:Yes|No), "
_CONSENT = r"(?:Yes|Allow|Approve|Accept)\b"
_REVIEW = r" {4,}\d+ artifacts? · /artifact.*"
_APPROVAL = r"needs approval|\bapprove · "
_DRAWN_CALL = r"● (?P<tool>\w+)\((?P<argument>[^…]*)\)(?: \(ctrl\+o to expand\))?$"
_NOISE = r"─+$|↑/↓|esc to cancel|\? for shortcuts|ctrl\+k approve"
_BYPASS = r" ?(?:🔓 +)?Allow sandbox bypass"
_BLOCKED_SUBAGENT = r"(?P<name>.*?) {2}Blocked\b(?P<reason>.*?)(?: · [\dhms ]+)?$"

_SEASONAL_SPINNERS = ("◐", "◓", "◑", "◒")
_FIRST_BRAILLE = "\u2800"  # the usual spinner is drawn in Braille
_LAST_BRAILLE = "\u28ff"

# How many rows from the bottom each part of a dialog may be.
_REVIEW_ROWS = 2
_NAVIGATION_ROWS = 4
_SELECTION_ROWS = 6
_TEXT_ROWS = 12
_CHOICE_ROWS = 14
_DIALOG_ROWS = 20
# The cue for a file comes after its path.
_PATH_ROWS = 3

# A card names a tool as the screen does. These are the transcript's tool and argument names.
_DRAWN_TOOLS = {
    "Bash": ("run_command", "CommandLine"),
    "Read": ("read_file", "Path"),
    "Edit": ("edit_file", "Path"),
    "Write": ("write_file", "Path"),
    "Create": ("write_file", "Path"),
}


class Dialog(NamedTuple):
    """Something on the screen that waits for a person."""

    state: State
    text: str = ""
    call: ToolCall | None = None  # the tool call that a subagent's card draws
    asks_bypass: bool = False  # only a rule of the kind `unsandboxed` answers it
    blocked_subagents: int = 0


def is_spinner(row: str) -> bool:
    return _FIRST_BRAILLE <= row[:1] <= _LAST_BRAILLE or row.startswith(_SEASONAL_SPINNERS)


def is_fixed_wording(row: str) -> bool:
    """Return whether a row is a dialog's own question, key hint or yes-or-no choice."""
    cue = re.match(_CUE, row)
    if cue:
        after_cue = row[cue.end() :].strip(" ?:")
        return cue.lastgroup != "question" and not after_cue
    return bool(re.match(_NAVIGATION, row) or re.match(_YES_OR_NO, row))


def extract_text(rows: list[str]) -> str:
    """Return what a dialog says, without its horizontal rules and key hints."""
    lines = []
    for row in rows:
        line = row.strip(" ●")
        if line and not re.match(_NOISE, line):
            lines.append(notices.quoted(line))
    return "\n".join(lines)


def identify(rows: list[str]) -> Dialog:
    """Identify the dialog in rows that have no composer. The state is "other" if there is none."""
    choices = _match_rows(_CHOICE, rows[-_CHOICE_ROWS:])
    offers_choice = len(choices) > 1 and any(choice["selected"] for choice in choices)
    if offers_choice:
        rows = _since_last_tool_call(rows)  # an answered dialog may stay visible above it
    cues = _find_cues(rows)
    if cues:
        return _identify_by_cue(rows, cues)
    if offers_choice and any(re.match(_CONSENT, choice["text"]) for choice in choices):
        return Dialog("permission", extract_text(rows[-_TEXT_ROWS:]))
    if offers_choice or _match_rows(_NAVIGATION, rows[-_NAVIGATION_ROWS:]):
        return Dialog("menu", extract_text(rows[-_TEXT_ROWS:]))
    return Dialog("other")


def _match_rows(pattern: str, rows: list[str]) -> list[re.Match[str]]:
    """Return a match for each row that starts with the pattern."""
    matches = []
    for row in rows:
        match = re.match(pattern, row)
        if match:
            matches.append(match)
    return matches


def _since_last_tool_call(rows: list[str]) -> list[str]:
    for position in reversed(range(len(rows))):
        if rows[position].startswith("● "):
            return rows[position:]
    return rows


def _find_cues(rows: list[str]) -> dict[int, State]:
    """Return the state that each cue stands for, by the position of its row."""
    pattern = re.compile(_CUE)
    cues = {}
    for position, row in enumerate(rows):
        cue = pattern.match(row)
        if cue:
            cues[position] = cast(State, cue.lastgroup)
    return cues


def _identify_by_cue(rows: list[str], cues: dict[int, State]) -> Dialog:
    """Identify a dialog by the lowest cue. It starts at the first nearby cue of the same kind."""
    last = max(cues)
    state = cues[last]
    if state in ("sign_in", "starting"):
        return Dialog(state)  # with no text, since the sign-in screen holds a login link
    same_kind = [position for position in cues if cues[position] == state]
    first = min(position for position in same_kind if position >= last - _DIALOG_ROWS)
    if rows[first].startswith(("Allow", "Accept")):
        first = max(first - _PATH_ROWS, 0)
    shown = rows[first:]
    return Dialog(state, extract_text(shown), asks_bypass=_asks_bypass(shown))


def _asks_bypass(rows: list[str]) -> bool:
    return any(re.match(_BYPASS, row) for row in rows)


def find_beside_composer(*, above: list[str], tray: list[str], below: list[str]) -> Dialog | None:
    """Find a panel, card or review that needs a person although a composer is drawn."""
    card_below = [row.removeprefix(GUTTER) for row in tray + below if row.startswith(GUTTER)]
    # The first one found wins.
    dialog = _read_approval_card(card_below)
    if dialog is None:
        dialog = _find_panel(below)
    if dialog is None:
        dialog = _read_approval_card(_find_card(above))
    if dialog is None:
        dialog = _find_permission_request(above)
    if dialog is None:
        dialog = _find_blocked_subagents(tray)
    if dialog is None:
        dialog = _find_plan_review(above)
    return dialog


def _find_panel(below: list[str]) -> Dialog | None:
    if any("Models & Quota" in row for row in below):
        return Dialog("usage", "the /usage panel")
    panel = identify(below)
    if panel.state == "other":
        return None
    if not panel.text:
        return Dialog("menu")
    return panel


def _find_card(above: list[str]) -> list[str]:
    """Return the rows behind a gutter just over the composer."""
    card: list[str] = []
    for row in reversed(above):
        if not row:
            continue
        if row.startswith(GUTTER):
            card.insert(0, row.removeprefix(GUTTER))
            continue
        # A spinner and its tip may lie between the card and the composer.
        is_spinner_or_tip = is_spinner(row) or row.lstrip().startswith("└ ")
        if card or not is_spinner_or_tip:
            break
    return card


def _read_approval_card(card: list[str]) -> Dialog | None:
    """Return the request for permission on a card, if it holds one."""
    if not card:
        return None
    needs_approval = any(re.search(_APPROVAL, row) for row in card)
    if not needs_approval and identify(card).state != "permission":
        return None
    return Dialog(
        "permission",
        extract_text(card),
        call=_read_drawn_call(card),
        asks_bypass=_asks_bypass(card),
    )


def _read_drawn_call(card: list[str]) -> ToolCall | None:
    """Return the tool call that a card shows, unless its argument is clipped."""
    for row in card:
        match = re.match(_DRAWN_CALL, row.strip())
        if not match or match["tool"] not in _DRAWN_TOOLS:
            continue
        if not match["argument"].endswith("..."):
            tool, parameter = _DRAWN_TOOLS[match["tool"]]
            return ToolCall(tool, {parameter: match["argument"]})
    return None


def _find_permission_request(above: list[str]) -> Dialog | None:
    """Find a request for permission whose choices are the last thing over the composer."""
    rows = [row for row in above[-_DIALOG_ROWS:] if row]
    if not rows or not re.match(_CHOICE, rows[-1]):
        return None
    # A reply may end in a numbered list, but none of its rows is selected at the margin.
    selected = [row for row in rows[-_SELECTION_ROWS:] if row.startswith("> ")]
    if not _match_rows(_CHOICE, selected):
        return None
    shown = rows[-_TEXT_ROWS:]
    if not _find_cues(shown):
        return None
    dialog = identify(shown)
    if dialog.state != "permission":
        return None
    return dialog


def _find_blocked_subagents(tray: list[str]) -> Dialog | None:
    """Find the subagents that the tray lists as waiting for permission."""
    blocked = _match_rows(_BLOCKED_SUBAGENT, [row.lstrip("> ●") for row in tray])
    if not blocked:
        return None
    # The timers are left out, so that the text stays the same while the subagents wait.
    lines = [f"{match['name']} is blocked{match['reason']}" for match in blocked]
    return Dialog("permission", extract_text(lines), blocked_subagents=len(blocked))


def _find_plan_review(above: list[str]) -> Dialog | None:
    for row in above[-_REVIEW_ROWS:]:
        if re.fullmatch(_REVIEW, row):
            return Dialog("question", f"A plan waits for review: {row.strip()}")
    return None
