"""The pane proof: why nothing may be typed into this screen or process, if anything."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from foreman.agy import environment
from foreman.antigravity_native import labels
from foreman.antigravity_native.log import AutoDecision
from foreman.antigravity_native.screen import Reading
from foreman.antigravity_native.settings import Mode
from foreman.errors import ForemanError
from foreman.system.text import one_line

if TYPE_CHECKING:
    from foreman.system.processes import Process


class Patience(NamedTuple):
    """Seconds for which a condition must last before it ends the work."""

    decisive: float = 0.25  # outlasts a frame that was read half-drawn
    unclear: float = 3
    standing_still: float = 1  # outlasts the frame that follows Enter
    label: float = 20
    auto: float = 10  # for the account's switches, which come over the network
    after_switches: float = 1  # for the footer to follow them
    start: float = 60
    draft: float = 10
    swallowed_enter: float = 2
    receipt: float = 30
    silence: float = 3
    wake_up: float = 1
    quota_retries: float = 10
    unreadable: float = 30
    after_result: float = 2  # print mode has given its result, and has not exited


class Objection(NamedTuple):
    error: ForemanError
    patience: float


class Wanted(NamedTuple):
    """What the screen must show."""

    footers: Sequence[str]  # any one of these labels
    mode: Mode | None = None
    follow_up: bool = False
    subscription: bool = True


def unknown_conversation() -> ForemanError:
    detail = "agy does not know that conversation, and would open a new one."
    return ForemanError("not_found", detail, "Start afresh without --resume.")


def shown_label(reading: Reading, footers: Sequence[str]) -> str | None:
    """Give the one of these labels that the footer shows."""
    return next(filter(reading.footer.shows, footers), None) if reading.footer else None


def dialog_error(reading: Reading) -> ForemanError | None:
    asks = f"agy asks:\n{reading.dialog}"
    match reading.state:
        case "trust":
            return ForemanError("trust_required", "agy asks whether to trust this folder.")
        case "sign_in":
            return ForemanError("not_signed_in", "agy shows its sign-in screen.")
        case "permission":
            return ForemanError("permission_required", asks)
        case "question":
            return ForemanError("question_asked", asks)
        case "onboarding" | "survey" | "menu" | "usage":
            detail = f'agy shows its {reading.state} screen: "{one_line(reading.dialog, 100)}".'
            return ForemanError("dialog_open", detail, "Run `agy` yourself once and answer it.")
    return None


def label_objection(reading: Reading, footers: Sequence[str], wait: Patience) -> Objection | None:
    if shown_label(reading, footers):
        return None
    if reading.footer is None:
        detail = "agy's own footer is not on screen; a custom status line may replace it."
        return Objection(ForemanError("label_unreadable", detail), wait.unclear)
    if reading.label is None:
        return Objection(ForemanError("label_unreadable", "The footer names no model."), wait.label)
    if any(labels.is_clipped(reading.label, footer) for footer in footers):
        detail = f'The footer\'s label is clipped to "{reading.label}".'
        return Objection(ForemanError("label_unreadable", detail), wait.unclear)
    warned = f' agy warned: "{one_line(reading.fallback)}"' if reading.fallback else ""
    detail = f"The footer shows {reading.label}, not {footers[-1]}.{warned}"
    return Objection(ForemanError("model_substituted", detail), wait.decisive)


def screen_objection(
    reading: Reading, wanted: Wanted, wait: Patience, auto: AutoDecision = "undecided"
) -> Objection | None:
    """Say what speaks against this screen, whatever its composer holds."""
    answers_review = wanted.follow_up and reading.offers_review
    if (error := dialog_error(reading)) and not answers_review:
        return Objection(error, wait.decisive)
    if reading.api_key and wanted.subscription:
        detail = "agy's banner shows an API key, not a subscription."
        return Objection(ForemanError("not_subscription", detail), 0)
    if reading.resume_failed:
        return Objection(unknown_conversation(), 0)
    # In a follow-up, an error above the composer belongs to the turn before.
    if reading.notice and not wanted.follow_up:
        transient = reading.notice.code == "agy_failed"  # agy retries its eligibility check
        return Objection(reading.notice, wait.label / 2 if transient else wait.decisive)
    if reading.state == "starting" or reading.draft is None or not reading.finished:
        return _not_ready("agy showed no composer", wait.start)
    if objection := label_objection(reading, wanted.footers, wait):
        return objection
    mode = reading.footer.mode if reading.footer else None
    if mode == "plan":
        return Objection(ForemanError("plan_mode", "agy is in plan mode."), wait.decisive)
    if wanted.mode == "auto" and mode != "auto":
        return _without_auto(auto, wait)
    if wanted.mode not in (None, mode):
        detail = f"agy does not grant {wanted.mode} mode."
        return Objection(ForemanError("mode_unavailable", detail), wait.decisive)
    if reading.state == "working" or reading.background:
        return _not_ready("agy is busy", wait.label)
    return None


def _without_auto(decision: AutoDecision, wait: Patience) -> Objection:
    """Each decision has words of its own, so the patience starts anew when agy makes it."""
    if decision in ("undecided", "granted"):
        return Objection(ForemanError("mode_unavailable", "Auto never showed."), wait.auto)
    detail = "agy does not grant Auto to this account or host."
    if decision == "timed out":
        detail = "agy could not find out whether this account has Auto."
    return Objection(ForemanError("mode_unavailable", detail), wait.after_switches)


def composer_objection(reading: Reading, wait: Patience) -> Objection | None:
    if reading.draft:
        detail = f'The composer already holds "{one_line(reading.draft, 60)}".'
        return Objection(ForemanError("composer_occupied", detail), wait.decisive)
    # An error or a plan of the turn before may stand over a composer that takes a follow-up.
    if reading.state == "other" or not reading._replace(state="idle").ready:
        patience = wait.label if reading.may_be_idle else wait.unclear
        return _not_ready("agy's footer does not show it idle", patience)
    return None


def _not_ready(why: str, patience: float) -> Objection:
    return Objection(ForemanError("pane_not_ready", f"{why}."), patience)


def process_error(
    process: "Process | None", argv_fits: bool, cwd: str | None, subscription: bool = True
) -> ForemanError | None:
    """Say why this is not the agy that was meant."""
    if process is None:
        return ForemanError("process_mismatch", "agy's process is not in the pane.")
    if not argv_fits:
        command = one_line(" ".join(process.argv))
        return ForemanError("process_mismatch", f"The pane runs `{command}`.")
    if cwd and process.cwd != cwd:
        return ForemanError("process_mismatch", f"agy runs in {process.cwd}, not in {cwd}.")
    if redirects := environment.set_in(process.variables, environment.REDIRECTS):
        detail = f"agy's process has {', '.join(redirects)} set."
        return ForemanError("process_mismatch", detail, "Unset that in the pane's shell.")
    overrides = environment.set_in(process.variables, environment.AUTH_OVERRIDES)
    if overrides and subscription:
        return ForemanError("not_subscription", f"agy's process has {', '.join(overrides)} set.")
    return None
