"""Opening a pane of either kind, and finding one again that another process opened."""

from collections.abc import Mapping
from typing import Any

from foreman.panes.base import Pane, PaneSpec
from foreman.panes.herdr import HerdrPane
from foreman.panes.kinds import outlives_us
from foreman.panes.pty import PtyPane


def open_pane(kind: str, spec: PaneSpec) -> Pane:
    """Start agy in a new pane of this kind."""
    if kind == "herdr":
        return HerdrPane.open(spec)
    return PtyPane(spec)


def find_again(record: Mapping[str, Any]) -> Pane | None:
    """Return the pane that a stored `Pane.record` names, or None if its kind can't survive."""
    if not outlives_us(record.get("kind", "")):
        return None
    fields = {key: value for key, value in record.items() if key != "kind"}
    return HerdrPane(**fields)
