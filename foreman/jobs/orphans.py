"""Noticing turns whose owners have died. Every command that reads the ledger does this first."""

from collections.abc import Sequence

from foreman.agy.probes import end_abandoned_probes
from foreman.errors import ForemanError
from foreman.jobs import detach
from foreman.jobs.detach import SupervisorTask
from foreman.ledger.store import Ledger
from foreman.model.turn import TurnRecord
from foreman.turns import leases


def settle_orphans(ledger: Ledger, turns: Sequence[TurnRecord] | None = None) -> bool:
    """Settle those of these turns, or of all, whose owners have died. Returns whether any had.

    That takes both drivers, git and the checks. It is left to a supervisor, so that a command which
    only reads, such as `status`, need not load them.
    """
    if turns is None:
        end_abandoned_probes()
        turns = ledger.turns.unsettled()
    orphans = [turn.id for turn in turns if _is_orphan(turn, ledger)]
    if not orphans:
        return False
    if not detach.start(SupervisorTask("recover", ids=orphans)):
        advice = "Run `agy-foreman recover`."
        raise ForemanError(
            "state_error", detach.describe_death("it had recovered the work"), advice
        )
    return True


def _is_orphan(turn: TurnRecord, ledger: Ledger) -> bool:
    if turn.settled or leases.is_attended(leases.turn_folder(turn.id)):
        return False
    stored = ledger.turns.get(turn.id)  # its owner may have settled it and left just now
    return stored is not None and not stored.settled
