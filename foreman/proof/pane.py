"""The pane proof: find any reason why nothing may be typed into this screen or process."""

from collections.abc import Sequence
from typing import NamedTuple

from foreman.agy import environment
from foreman.antigravity_native import labels
from foreman.antigravity_native.log import AutoDecision
from foreman.antigravity_native.screen import ScreenReading
from foreman.antigravity_native.settings import Mode
from foreman.errors import ForemanError
from foreman.proof.delivery import unknown_conversation_error
from foreman.proof.patience import Patience
from foreman.system.processes import Process
from foreman.system.text import one_line

_DIALOG_QUOTE_LENGTH = 100
_DRAFT_QUOTE_LENGTH = 60


class Objection(NamedTuple):
    """A reason not to go on. It becomes the turn's error if it lasts for `patience` seconds."""

    error: ForemanError
    patience: float


class ExpectedScreen(NamedTuple):
    """What the screen must show."""

    footers: Sequence[str]  # any one of these labels
    mode: Mode | None = None
    follow_up: bool = False
    subscription: bool = True


def shown_label(reading: ScreenReading, footers: Sequence[str]) -> str | None:
    """Return the first of these labels that the footer shows."""
    if reading.footer is None:
        return None
    for label in footers:
        if reading.footer.shows(label):
            return label
    return None


def dialog_error(reading: ScreenReading) -> ForemanError | None:
    """Return the error for the dialog that is on the screen, if there is one."""
    match reading.state:
        case "trust":
            return ForemanError("trust_required", "agy asks whether to trust this folder.")
        case "sign_in":
            return ForemanError("not_signed_in", "agy shows its sign-in screen.")
        case "permission":
            return ForemanError("permission_required", f"agy asks:\n{reading.dialog}")
        case "question":
            return ForemanError("question_asked", f"agy asks:\n{reading.dialog}")
        case "onboarding" | "survey" | "menu" | "usage":
            quote = one_line(reading.dialog, _DIALOG_QUOTE_LENGTH)
            detail = f'agy shows its {reading.state} screen: "{quote}".'
            return ForemanError("dialog_open", detail, "Run `agy` yourself once and answer it.")
    return None


def screen_objection(
    reading: ScreenReading,
    wanted: ExpectedScreen,
    patience: Patience,
    auto: AutoDecision = "undecided",
) -> Objection | None:
    """Return what speaks against this screen, whatever its composer holds."""
    dialog = dialog_error(reading)
    answers_review = wanted.follow_up and reading.offers_review
    if dialog and not answers_review:
        return Objection(dialog, patience.decisive)
    if reading.api_key and wanted.subscription:
        detail = "agy's banner shows an API key, not a subscription."
        return Objection(ForemanError("not_subscription", detail), patience=0)
    if reading.resume_failed:
        return Objection(unknown_conversation_error(), patience=0)
    # In a follow-up, an error above the composer belongs to the turn before.
    if reading.notice and not wanted.follow_up:
        return _notice_objection(reading.notice, patience)
    if reading.state == "starting" or reading.draft is None or not reading.finished:
        return _not_ready("agy showed no composer.", patience.start)
    objection = label_objection(reading, wanted.footers, patience)
    if objection:
        return objection
    objection = _mode_objection(reading, wanted.mode, patience, auto)
    if objection:
        return objection
    if reading.state == "working" or reading.background:
        return _not_ready("agy is busy.", patience.label)
    return None


def label_objection(
    reading: ScreenReading, footers: Sequence[str], patience: Patience
) -> Objection | None:
    """Return an objection unless the footer shows one of these model labels."""
    if shown_label(reading, footers):
        return None
    if reading.footer is None:
        detail = "agy's own footer is not on screen; a custom status line may replace it."
        return Objection(ForemanError("label_unreadable", detail), patience.unclear)
    if reading.label is None:
        detail = "The footer names no model."
        return Objection(ForemanError("label_unreadable", detail), patience.label)
    if any(labels.is_clipped(reading.label, footer) for footer in footers):
        detail = f'The footer\'s label is clipped to "{reading.label}".'
        return Objection(ForemanError("label_unreadable", detail), patience.unclear)
    detail = f"The footer shows {reading.label}, not {footers[-1]}."
    if reading.fallback:
        detail += f' agy warned: "{one_line(reading.fallback)}"'
    return Objection(ForemanError("model_substituted", detail), patience.decisive)


def composer_objection(reading: ScreenReading, patience: Patience) -> Objection | None:
    """Return an objection unless the composer is empty and idle."""
    if reading.draft:
        detail = f'The composer already holds "{one_line(reading.draft, _DRAFT_QUOTE_LENGTH)}".'
        return Objection(ForemanError("composer_occupied", detail), patience.decisive)
    # An error or a plan of the turn before may be shown over a composer that takes a follow-up.
    is_otherwise_ready = reading._replace(state="idle").ready
    if reading.state != "other" and is_otherwise_ready:
        return None
    detail = "agy's footer does not show it idle."
    if reading.may_be_idle:
        return _not_ready(detail, patience.label)
    return _not_ready(detail, patience.unclear)


def process_error(
    process: Process | None, argv_fits: bool, cwd: str | None, subscription: bool = True
) -> ForemanError | None:
    """Return why this is not the agy that was meant. With no `cwd`, any folder will do."""
    if process is None:
        return ForemanError("process_mismatch", "agy's process is not in the pane.")
    if not argv_fits:
        command = one_line(" ".join(process.argv))
        return ForemanError("process_mismatch", f"The pane runs `{command}`.")
    if cwd and process.cwd != cwd:
        return ForemanError("process_mismatch", f"agy runs in {process.cwd}, not in {cwd}.")
    redirects = environment.variables_set_in(process.variables, environment.REDIRECTS)
    if redirects:
        detail = f"agy's process has {', '.join(redirects)} set."
        return ForemanError("process_mismatch", detail, "Unset that in the pane's shell.")
    overrides = environment.variables_set_in(process.variables, environment.AUTH_OVERRIDES)
    if overrides and subscription:
        return ForemanError("not_subscription", f"agy's process has {', '.join(overrides)} set.")
    return None


def _not_ready(detail: str, seconds: float) -> Objection:
    return Objection(ForemanError("pane_not_ready", detail), seconds)


def _notice_objection(notice: ForemanError, patience: Patience) -> Objection:
    if notice.code == "agy_failed":  # it may pass: agy retries its eligibility check
        return Objection(notice, patience.label / 2)
    return Objection(notice, patience.decisive)


def _mode_objection(
    reading: ScreenReading, wanted: Mode | None, patience: Patience, auto: AutoDecision
) -> Objection | None:
    shown = None
    if reading.footer:
        shown = reading.footer.mode
    if shown == "plan":
        return Objection(ForemanError("plan_mode", "agy is in plan mode."), patience.decisive)
    if wanted is None or wanted == shown:
        return None
    if wanted == "auto":
        return _auto_objection(auto, patience)
    detail = f"agy does not grant {wanted} mode."
    return Objection(ForemanError("mode_unavailable", detail), patience.decisive)


def _auto_objection(decision: AutoDecision, patience: Patience) -> Objection:
    """Return the objection to a footer that lacks Auto mode."""
    # Each decision has a message of its own, so the turn's timer restarts when agy makes it.
    if decision in ("undecided", "granted"):
        return Objection(ForemanError("mode_unavailable", "Auto never showed."), patience.auto)
    if decision == "timed out":
        detail = "agy could not find out whether this account has Auto."
    else:
        detail = "agy does not grant Auto to this account or host."
    return Objection(ForemanError("mode_unavailable", detail), patience.after_switches)
