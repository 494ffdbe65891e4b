"""Performs a turn's actions on a session, and keeps the ledger a step ahead of them."""

import time
from collections.abc import Sequence

from foreman.antigravity_native import marker
from foreman.errors import ForemanError
from foreman.text import one_line
from foreman.waiting import CancelToken
from foreman.work import request
from foreman.work.custody import Custody
from foreman.work.proof import Expectation, Verdict
from foreman.work.session import Session
from foreman.work.turn import Enter, Finish, Observation, Paste, Terms, Turn, Wait

_SNAPSHOT_EVERY = 5.0


def prove_pane(
    session: Session, footers: Sequence[str], timeout: float, cancel: CancelToken, follow_up: bool
) -> None:
    """The pane proof alone. It types nothing, and raises the refusal."""
    now = time.monotonic()
    turn = Turn(Terms(footers, now + timeout, timeout, follow_up=follow_up), now)
    while True:
        action = turn.step(session.observe(None)._replace(cancelled=cancel.cancelled))
        if isinstance(action, Wait):
            session.pane.wait(action.seconds, [cancel.fileno()])
        elif isinstance(action, Finish) and action.fault:
            raise action.fault
        else:
            return


class Supervision:
    def __init__(
        self, custody: Custody, session: Session, expected: Expectation, terms: Terms
    ) -> None:
        self._custody = custody
        self._session = session
        self._expected = expected
        self._began = self._snapshot_at = time.monotonic()
        self._turn = Turn(terms, self._began, already_sent=bool(custody.record.sent))
        self._entering = False
        self._last_step = -1
        self.verdict: Verdict | None = None

    @property
    def sent(self) -> bool:
        return self._turn.sent or self._entering

    def drive(self) -> Finish:
        custody, pane = self._custody, self._session.pane
        while True:
            rung = custody.was_rung()
            seen = self._session.observe(None if self._turn.phase == "proving" else self._expected)
            self.verdict = seen.verdict
            action = self._turn.step(seen._replace(cancelled=custody.cancelled))
            self._record(seen, action.blocked if isinstance(action, Wait) else None)
            if isinstance(action, Finish):
                return action
            if isinstance(action, Paste):
                self._paste(action.text)
            elif isinstance(action, Enter):
                self._entering = True
                pane.enter()
                self._turn.entered(time.monotonic())
            else:
                self._keep_house(seen, rung)
                pane.wait(action.seconds, custody.wake)

    def _paste(self, text: str) -> None:
        custody, session = self._custody, self._session
        request.check_report(self._expected.report or "")
        self._expected = self._expected._replace(earlier_request=session.witness.latest_request)
        custody.tell("proven", f"the footer shows {session.reading.label}")
        session.launch.mark({"request": text})
        custody.update(
            state="sending",
            sent=True,
            footer=session.reading.label,
            expected=self._expected._asdict(),
            launch=session.facts | {"pane": session.pane.record},
        )
        session.pane.paste(text)
        self._turn.pasted(time.monotonic())

    def _record(self, seen: Observation, blocked: ForemanError | None) -> None:
        custody, session = self._custody, self._session
        state, turn = custody.record.state, seen.verdict.turn if seen.verdict else None
        if turn and custody.record.conversation != session.witness.conversation:
            custody.update(conversation=session.witness.conversation)
            session.launch.mark({"request": self._expected.request})
        if blocked:
            advice = f"Answer in its pane, then run `agy-foreman wait {custody.record.id}`."
            message = str(ForemanError(blocked.code, blocked.detail, advice))
            if (state, custody.record.message) != ("waiting", message):
                custody.update(state="waiting", code=blocked.code, message=message)
                session.pane.show("blocked")
                custody.tell("waiting", message)
        elif state == "waiting" or (turn and state == "sending"):
            custody.update(state="accepted", code=None, message="")
            session.pane.show("working")
            custody.tell(
                "accepted", f"the request is in conversation {custody.record.conversation}"
            )
        if turn and turn.last and turn.last.index != self._last_step:
            self._last_step = turn.last.index
            for call in turn.last.calls:
                custody.tell("working", one_line(str(call), 100))

    def _keep_house(self, seen: Observation, rung: bool) -> None:
        # `peek` and `wait` ring, then watch for the snapshot. The periodic one survives a crash.
        if rung or seen.now - self._snapshot_at > _SNAPSHOT_EVERY:
            self._snapshot_at = seen.now
            self._custody.save_screen(self._session.shown)
        if seen.reading.state == "working" and seen.now - self._began > 0.4:
            marker.block_parser()  # load it now rather than between the reply and the result
