"""A pane that is proven ready, at the best level of access that agy grants."""

import time
from contextlib import suppress

from foreman.agy import environment, labels
from foreman.agy.binary import unlisted
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.labels import Labels
from foreman.errors import ForemanError
from foreman.proof import pane as pane_proof
from foreman.proof.pane import Wanted
from foreman.proof.turn import Finish, Terms, Turn, Wait
from foreman.system.marks import Leftovers
from foreman.system.waiting import CancelToken, Limit
from foreman.turns import access
from foreman.turns.interactive.session import Session
from foreman.turns.owner import Owner
from foreman.turns.plan import LaunchPlan


def wanted_by(plan: LaunchPlan) -> Wanted:
    return Wanted(
        plan.model.footers,
        plan.access.required_mode,
        follow_up=plan.intent.conversation is not None,
        subscription=not plan.options.inherit_auth,
    )


class WorkerPane:
    """One agy at a time. It is restarted only when it has gone, or a turn needs other grants."""

    def __init__(self, session: Session | None = None) -> None:
        self.session = session
        self.plan: LaunchPlan | None = None

    def open(self, plan: LaunchPlan) -> Session:
        if self.plan and self.plan.launch_id == plan.launch_id:
            plan = plan.at(self.plan.grants.level)
            differs = (plan.access, plan.variables) != (self.plan.access, self.plan.variables)
            if differs or (self.session and self.session.pane.gone):
                self.close()  # grants are fixed at launch
        else:
            self.close()
        self.plan = plan
        self.session = self.session or Session.start(plan)
        return self.session

    def prove(self, deadline: float, cancel: CancelToken, owner: Owner | None = None) -> str:
        """Wait until the pane passes the proof; gives its footer's label. Nothing is typed."""
        assert self.plan
        machine = Machine(
            Limit(deadline, cancel), inherit_auth=bool(self.plan.options.inherit_auth)
        )
        fault = self._await_ready(deadline, cancel, owner)
        if fault and fault.code == "mode_unavailable" and self.plan.access.asked_mode is None:
            assert self.session
            modes = machine.note_auto_refused(self.session.evidence.log.auto)
            self.close()
            lower = self.plan.at(access.editing_level(modes, None))
            self.plan = lower
            self.open(lower)
            fault = self._await_ready(deadline, cancel, owner)
        if fault:
            raise self._explained(fault, machine)
        return self._admitted_label()

    def _await_ready(
        self, deadline: float, cancel: CancelToken, owner: Owner | None
    ) -> ForemanError | None:
        assert self.plan and self.session
        session, wanted = self.session, wanted_by(self.plan)
        turn = Turn(Terms(wanted, deadline, self.plan.intent.timeout), time.monotonic())
        while True:
            woken = owner is not None and owner.was_woken()
            cancelled = owner.cancelled if owner else cancel.cancelled
            action = turn.step(session.observe(None)._replace(cancelled=cancelled))
            if session.other_glyph and session.screen.finished:
                return ForemanError("pane_not_ready", "agy showed no composer.")
            if not isinstance(action, Wait):
                return action.fault if isinstance(action, Finish) else None
            if owner and woken:
                owner.save_screen(session.shown)
            session.pane.wait(action.seconds, owner.wake if owner else [cancel.fileno()])

    def _explained(self, fault: ForemanError, machine: Machine) -> ForemanError:
        """Name the cause behind a refusal, where it can be found out."""
        assert self.plan and self.session
        tier = self.plan.model.tier
        if fault.code == "model_substituted":
            with suppress(ForemanError):
                if tier.slug not in (models := machine.models(fresh=True)):
                    return unlisted(tier.slug, models)
                if self.session.reading.label and not self.session.reading.fallback:
                    advice = f"If agy renamed it, run `agy-foreman capture {tier.flags}`."
                    return ForemanError(fault.code, fault.detail, advice)
        if glyph := self.session.other_glyph:
            detail = f"agy's composer starts with {glyph!r}, not {self.plan.intent.glyph!r}."
            advice = (
                f'Set "composer_glyph": "{glyph} " in the config that `agy-foreman init` wrote.'
            )
            return ForemanError("pane_not_ready", detail, advice)
        return environment.explain_sign_out(fault)

    def _admitted_label(self) -> str:
        """Give the footer's label, and store it if this is the model's first launch."""
        assert self.plan and self.session
        model, reading = self.plan.model, self.session.reading
        footer = pane_proof.shown_label(reading, model.footers) or ""
        if not model.admitted:
            if reading.fallback:
                raise ForemanError("model_substituted", f'agy warned: "{reading.fallback}"')
            labels.admit(
                model.tier, Labels(footer, model.label), format_version(self.plan.agy.version)
            )
        return footer

    def close(self) -> Leftovers:
        session, self.session = self.session, None
        return session.launch.close() if session else Leftovers()
