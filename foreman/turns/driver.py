"""What a turn's lifecycle needs from a way of running agy, and what both ways share."""

from pathlib import Path
from typing import Protocol

from foreman.errors import ForemanError
from foreman.model.expectation import Expectation
from foreman.system.marks import Leftovers
from foreman.turns.outcome import Outcome
from foreman.turns.owner import Owner
from foreman.turns.planning import request
from foreman.turns.planning.plan import LaunchPlan


class SentTurn(Protocol):
    """One request that has gone to agy. It lives for that turn only."""

    def watch(self) -> None:
        """Block until the turn is over. Raises what stopped it."""

    def outcome(self, stop: ForemanError | None) -> Outcome:
        """Judge the delivery, however far the turn got. `stop` is what `watch` raised."""


class Closable(Protocol):
    def close(self) -> Leftovers:
        """End agy and all that it started. A second call does nothing."""


class Driver(Closable, Protocol):
    """The one owner of an agy process, which may serve several turns. It keeps nothing of them."""

    def start(self, plan: LaunchPlan, owner: Owner) -> None:
        """Start agy, unless the one that runs can take this turn too."""

    def send(self, owner: Owner, deadline: float) -> SentTurn:
        """Prove what can be proven first, and send the request once.

        If this raises, `owner.record.sent` says whether the request may have gone in.
        """


def prepare_request(plan: LaunchPlan, earlier_request: int | None) -> Expectation:
    """Write the brief if there is one, and return what the transcript will have to show."""
    planned = plan.compose_request()
    if plan.report:
        Path(plan.report).parent.mkdir(parents=True, exist_ok=True)
    brief_sha256 = None
    if planned.brief:
        brief_sha256 = request.write_brief(plan.intent.task, planned.brief)
    return Expectation(
        request=planned.text,
        slug=plan.model.tier.slug,
        label=plan.model.label,
        report=plan.report,
        earlier_request=earlier_request,
        brief=planned.brief,
        brief_sha256=brief_sha256,
        known_models=plan.model.catalog,
        structured=plan.intent.schema is not None,
    )
