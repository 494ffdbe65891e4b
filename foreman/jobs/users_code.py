"""Telling whether a job's base is the user's own code. Only that may ever run unconfined."""

from foreman.git import provenance, starting_points
from foreman.ledger.store import Ledger
from foreman.model.turn import TurnRecord
from foreman.model.workspace import InPlace, Workspace
from foreman.system import paths

_MOST_NEIGHBOURS = 500


def is_users_code(workspace: Workspace, ledger: Ledger, ours: TurnRecord | None = None) -> bool:
    """Whether a base, and the dependencies in the user's checkout, are free of a worker's code.

    What a worker did in place counts as its own until the user has committed since.
    """
    repository = workspace.repository
    if paths.is_within(repository, paths.state_path("worktrees")):
        return False
    commit = provenance.find_users_commit(repository, starting_points.base_commit(workspace))
    if not commit:
        return False
    for turn in _turns_in_place(repository, ledger):
        if ours and turn.id == ours.id and not turn.sent:
            continue
        if not turn.settled or turn.updated >= commit.committed_at:
            return False
        if set(turn.details.get("changed", ())).intersection(commit.uncommitted):
            return False
    return True


def changed_in_place(repository: str, ledger: Ledger) -> set[str]:
    """Return the paths that workers have changed in the user's own checkout."""
    changed: set[str] = set()
    for turn in _turns_in_place(repository, ledger):
        changed.update(turn.details.get("changed", ()))
    return changed


def _turns_in_place(repository: str, ledger: Ledger) -> list[TurnRecord]:
    """List the turns that have edited the user's own checkout, or still may."""
    turns = []
    for job in ledger.jobs.newest(repository, _MOST_NEIGHBOURS):
        if isinstance(job.workspace, InPlace):
            turns += ledger.turns.of_job(job.id)
    return [turn for turn in turns if turn.is_or_may_be_sent and not turn.side]
