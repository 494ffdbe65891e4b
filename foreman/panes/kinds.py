"""The kinds of pane. The model imports this module, so it must not import any pane."""

import os
from typing import Literal

PaneKind = Literal["pty", "herdr"]


def default_kind() -> PaneKind:
    """Return "herdr" when we are running inside Herdr, and otherwise "pty"."""
    if os.environ.get("HERDR_ENV") == "1":
        return "herdr"
    return "pty"


def outlives_us(kind: str) -> bool:
    """Return whether a pane of this kind goes on after this process has ended."""
    return kind == "herdr"
