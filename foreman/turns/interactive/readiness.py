"""Proving a pane before anything is typed, and saying why one fails."""

import time

from foreman.agy import environment, labels
from foreman.agy.binary import unlisted_error
from foreman.agy.machine import Machine
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.labels import Labels
from foreman.errors import ForemanError
from foreman.proof import pane as pane_proof
from foreman.proof.pane import ExpectedScreen
from foreman.proof.turn import Finish, Turn, TurnSettings, Wait
from foreman.system.waiting import Limit
from foreman.turns.interactive.session import Session
from foreman.turns.owner import Owner
from foreman.turns.planning.plan import LaunchPlan


def expected_screen(plan: LaunchPlan) -> ExpectedScreen:
    """Return what the screen must show for this plan."""
    return ExpectedScreen(
        plan.model.footers,
        plan.access.required_mode,
        follow_up=plan.intent.conversation is not None,
        subscription=not plan.options.inherit_auth,
    )


def await_ready(
    session: Session, plan: LaunchPlan, limit: Limit, owner: Owner | None
) -> ForemanError | None:
    """Wait until the pane passes the proof. Returns why it never did.

    A launch that belongs to no turn has no `owner`.
    """
    proof = Turn(
        TurnSettings(expected_screen(plan), limit.deadline, plan.intent.timeout), time.monotonic()
    )
    wake = owner.wake if owner else limit.wake
    while True:
        was_woken = owner is not None and owner.was_woken()
        cancelled = owner.cancelled if owner else limit.cancelled
        action = proof.step(session.observe(None)._replace(cancelled=cancelled))
        if session.other_glyph and session.screen.finished:
            return ForemanError("pane_not_ready", "agy showed no composer.")
        if isinstance(action, Finish):
            return action.fault
        assert isinstance(action, Wait)  # it was given no request to paste
        if owner and was_woken:
            owner.save_screen(session.screen_text)
        session.pane.wait(action.seconds, wake)


def explain_refusal(
    fault: ForemanError, session: Session, plan: LaunchPlan, machine: Machine
) -> ForemanError:
    """Name the cause behind a failed proof, where it can be found out."""
    if fault.code == "model_substituted":
        cause = _explain_substitution(fault, session, plan, machine)
        if cause:
            return cause
    glyph = session.other_glyph
    if glyph:
        detail = f"agy's composer starts with {glyph!r}, not {plan.intent.glyph!r}."
        advice = f'Set "composer_glyph": "{glyph} " in the config that `agy-foreman init` wrote.'
        return ForemanError("pane_not_ready", detail, advice)
    return environment.explain_sign_out(fault)


def _explain_substitution(
    fault: ForemanError, session: Session, plan: LaunchPlan, machine: Machine
) -> ForemanError | None:
    tier = plan.model.tier
    try:
        models = machine.models(fresh=True)
    except ForemanError:
        return None
    if tier.slug not in models:
        return unlisted_error(tier.slug, models)
    if session.reading.label and not session.reading.fallback:
        advice = f"If agy renamed it, run `agy-foreman capture {tier.flags}`."
        return ForemanError(fault.code, fault.detail, advice)
    return None


def admit_label(session: Session, plan: LaunchPlan) -> str:
    """Return a proven footer's label, and store it if this is the model's first launch."""
    model = plan.model
    footer = pane_proof.shown_label(session.reading, model.footers) or ""
    if model.admitted:
        return footer
    if session.reading.fallback:
        raise ForemanError("model_substituted", f'agy warned: "{session.reading.fallback}"')
    labels.admit(model.tier, Labels(footer, model.label), format_version(plan.agy.version))
    return footer
