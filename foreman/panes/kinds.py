"""The kinds of pane. Nothing above this module asks which one it has."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from foreman.panes.base import Pane, PaneSpec

PaneKind = Literal["pty", "herdr"]


def default_kind() -> PaneKind:
    return "herdr" if os.environ.get("HERDR_ENV") == "1" else "pty"


def outlives_us(kind: str) -> bool:
    return kind == "herdr"


def open_pane(kind: str, spec: "PaneSpec") -> "Pane":
    if kind == "herdr":
        from foreman.panes.herdr import HerdrPane

        return HerdrPane.open(spec)
    from foreman.panes.pty import PtyPane

    return PtyPane(spec)


def find_again(record: Mapping[str, Any]) -> "Pane | None":
    """The pane that another process opened, if panes of its kind can survive."""
    if not outlives_us(record.get("kind", "")):
        return None
    from foreman.panes.herdr import HerdrPane

    return HerdrPane(**{key: value for key, value in record.items() if key != "kind"})
