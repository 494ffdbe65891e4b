"""Denying a folder although something inside it is granted. In agy, a denial beats any grant."""

import os
from collections.abc import Sequence

from foreman.antigravity_native import rules
from foreman.errors import usage_error
from foreman.system import paths

MOST_NEIGHBOURS = 1000


def all_but(granted: Sequence[str], closed: str) -> list[str]:
    """List the paths to deny so that `closed` is closed, apart from what is granted inside it.

    No rule covers a file that does not exist yet in a folder on the way to a granted path.
    """
    inside = [path for path in granted if paths.is_within(path, closed)]
    if not inside:
        return [closed]
    if closed in inside:
        return []
    denied = []
    for entry in _entries_of(closed):
        denied += all_but(inside, entry)
    return denied


def _entries_of(folder: str) -> list[str]:
    """Links are left out, since agy compares a rule with the resolved path."""
    try:
        with os.scandir(folder) as listing:
            entries = [entry.path for entry in listing if not entry.is_symlink()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    if len(entries) > MOST_NEIGHBOURS:
        detail = (
            f"To open one path in {folder}, each of the others must be denied, and it holds over "
            f"{MOST_NEIGHBOURS:,}."
        )
        raise usage_error(detail, "Choose a path in another folder, or grant this one whole.")
    return sorted(entry for entry in entries if rules.can_be_in_rule(entry))
