"""The composer: the box between two horizontal rules in which a prompt is typed.

replies, tool calls and notices       (above)
──────────────────────────────
> what has been typed, or a hint      (the composer)
──────────────────────────────
  ● tasks and subagents               (the tray, only while some run)
──────────────────────────────
? for shortcuts         a model       (below: the footer, menus and panels)
"""

import re
from itertools import pairwise
from typing import NamedTuple

from foreman.antigravity_native.footer import IDLE, Footer

_MODE_HINT = r"[\w-]+ mode: .*(?:\(shift\+tab to cycle\)|\.\.\.|…)"
_SELECTED_IN_TRAY = r"\S ● "
_MIN_RULE_LENGTH = 10
_MAX_RULES = 3  # over the composer, under it, and under the tray
_INDENT = 2


class Layout(NamedTuple):
    """The rows of a screen, divided at its composer."""

    above: list[str]
    composer: list[str]  # without the glyph and the indentation
    tray: list[str]  # without blank rows
    below: list[str]
    width: int


def find_layout(rows: list[str], glyph: str) -> Layout | None:
    """Divide a screen at its composer, whose first row starts with `glyph`. None if it has none."""
    rules = [position for position, row in enumerate(rows) if _is_rule(row)][-_MAX_RULES:]
    for top, bottom in _list_candidates(rows, rules):
        last_rule = rules[-1]
        if not _are_alike(rows[top], rows[bottom]) or not _are_alike(rows[bottom], rows[last_rule]):
            continue
        tray = [row for row in rows[bottom + 1 : last_rule] if row]
        if not _starts_composer(rows[top + 1], glyph):
            continue
        if not _is_indented(rows[top + 2 : bottom]) or not _is_tray(tray):
            continue
        margin = len(glyph) + 1
        return Layout(
            above=rows[:top],
            composer=[row[margin:] for row in rows[top + 1 : bottom]],
            tray=tray,
            below=rows[last_rule + 1 :],
            width=len(rows[top]),
        )
    return None


def _list_candidates(rows: list[str], rules: list[int]) -> list[tuple[int, int]]:
    """List the pairs of rules that may enclose the composer, the likeliest first."""
    pairs = list(pairwise(rules))
    if not pairs:
        return []
    # A selected row of the tray starts with the composer's glyph, so the lower box may be the tray.
    top_of_lower_box = rules[-2]
    if re.match(_SELECTED_IN_TRAY, rows[top_of_lower_box + 1]):
        return pairs
    return list(reversed(pairs))


def _is_rule(row: str) -> bool:
    """Return whether a row is one of agy's horizontal rules. One in a reply is indented."""
    if len(row) < _MIN_RULE_LENGTH or row.startswith((" ", "> ")):
        return False
    # A seasonal theme draws small motifs into the composer's rules.
    return row.count("─") > len(row) * 2 / 3


def _are_alike(rule: str, other: str) -> bool:
    """Return whether two rules are equally wide."""
    has_motif = bool((rule + other).strip("─"))
    if not has_motif:
        return rule == other
    tolerance = len(rule) / 10  # a motif may hold wide characters
    return abs(len(rule) - len(other)) <= tolerance


def _starts_composer(row: str, glyph: str) -> bool:
    return row == glyph or row.startswith(glyph + " ")


def _is_indented(rows: list[str]) -> bool:
    return all(row[:_INDENT].isspace() for row in rows if row)


def _is_tray(rows: list[str]) -> bool:
    return all(row.startswith(" ") or re.match(_SELECTED_IN_TRAY, row) for row in rows)


def read_draft(text: str, footer: Footer | None) -> str | None:
    """Return what is typed in a composer: "" for a hint, and None if an error hides it.

    Themes colour typing and hints alike, but typing blanks the footer's left side.
    """
    if footer and not footer.left:
        # After a turn with tools the left can be blank too, under the hint of the footer's mode.
        names_the_mode = text.lower().startswith(f"{footer.mode} mode: ")
        if names_the_mode and re.fullmatch(_MODE_HINT, text):
            return ""
        return text
    if text.startswith("Unknown command: "):
        return None
    is_idle = footer is not None and footer.left == IDLE
    if is_idle and "\n" not in text:
        return ""
    unwrapped = " ".join(text.split())
    if re.fullmatch(_MODE_HINT, unwrapped):
        return ""
    return text
