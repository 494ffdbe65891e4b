"""Noticing turns whose owners have died. Every command that reads the ledger does this first."""

from collections.abc import Sequence

from foreman.ledger.store import Ledger
from foreman.model.turn import TurnRecord
from foreman.system import paths
from foreman.turns import leases


def settle_orphans(ledger: Ledger, turns: Sequence[TurnRecord] | None = None) -> bool:
    """Settle those of these turns, or of all, whose owners have died; True if there were any."""
    found = False
    if turns is None and any((paths.state_dir() / "probes").glob("*")):
        from foreman.agy.probes import end_abandoned_probes  # loads subprocess

        end_abandoned_probes()
    for turn in ledger.turns.unsettled() if turns is None else turns:
        if not turn.settled and not leases.is_attended(leases.turn_folder(turn.id)):
            from foreman.jobs.recover import settle_orphan  # loads both drivers

            found |= settle_orphan(ledger, turn.id)
    return found
