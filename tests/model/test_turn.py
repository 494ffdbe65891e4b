"""The table of a turn's states."""

from foreman.model.turn import MOVES, UNSETTLED


def test_every_state_leads_to_an_end_and_none_back_to_sending():
    def reachable(state):
        found, queue = set(), [state]
        while queue:
            queue += (new := MOVES[queue.pop()] - found)
            found |= new
        return found

    assert reachable("reserved") == set(MOVES) - {"reserved"}
    assert all("cancelled" in reachable(state) for state in UNSETTLED)
    assert not reachable("sending") & {"reserved", "launched", "sending"}
