"""The pane proof: why nothing may be typed into this screen or process, if anything."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from foreman.antigravity_native import dialogs, labels, notices
from foreman.antigravity_native.screen import Reading
from foreman.errors import ForemanError
from foreman.text import one_line
from foreman.work.proof import Verdict
from foreman.work.witness import unknown_conversation

if TYPE_CHECKING:
    from foreman.agy.processes import Process


class Patience(NamedTuple):
    """Seconds for which a condition must last before it ends the work."""

    decisive: float = 0.25  # outlasts a frame that was read half-drawn
    unclear: float = 3
    label: float = 20
    start: float = 60
    draft: float = 10
    receipt: float = 30
    silence: float = 3
    wake_up: float = 1
    quota_retries: float = 10
    unreadable: float = 30


class Objection(NamedTuple):
    error: ForemanError
    patience: float


def dialog_error(reading: Reading) -> ForemanError | None:
    asks = f"agy asks:\n{reading.dialog}"
    match reading.state:
        case "trust":
            return ForemanError("trust_required", "agy asks whether to trust this folder.")
        case "sign_in":
            return ForemanError("not_signed_in", "agy shows its sign-in screen.")
        case "permission":
            advice = f"{dialogs.granting_flag(reading.dialog)} would grant it."
            return ForemanError("permission_required", asks, advice)
        case "question":
            return ForemanError("question_asked", asks)
        case "onboarding" | "survey" | "menu" | "usage":
            detail = f'agy shows its {reading.state} screen: "{one_line(reading.dialog, 100)}".'
            return ForemanError("dialog_open", detail, "Run `agy` yourself once and answer it.")
    return None


def label_objection(reading: Reading, footers: Sequence[str], wait: Patience) -> Objection | None:
    if reading.label in footers:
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
    reading: Reading, footers: Sequence[str], wait: Patience, follow_up: bool = False
) -> Objection | None:
    """What speaks against this screen whatever its composer holds."""
    if error := dialog_error(reading):
        return Objection(error, wait.decisive)
    if reading.api_key:
        detail = "agy's banner shows an API key, not a subscription."
        return Objection(ForemanError("not_subscription", detail), 0)
    if reading.resume_failed:
        return Objection(unknown_conversation(), 0)
    # In a follow-up, an error above the composer belongs to the turn before.
    if reading.notice and not follow_up:
        transient = reading.notice.code == "agy_failed"  # agy retries its eligibility check
        return Objection(reading.notice, wait.label / 2 if transient else wait.decisive)
    if reading.state == "starting" or reading.draft is None or not reading.finished:
        return _not_ready("agy showed no composer", wait.start)
    if objection := label_objection(reading, footers, wait):
        return objection
    if reading.footer and reading.footer.mode == "plan":
        return Objection(ForemanError("plan_mode", "agy is in plan mode."), wait.decisive)
    if reading.state == "working" or reading.background:
        return _not_ready("agy is busy", wait.label)
    return None


def composer_objection(reading: Reading, wait: Patience) -> Objection | None:
    if reading.draft:
        detail = f'The composer already holds "{one_line(reading.draft, 60)}".'
        return Objection(ForemanError("composer_occupied", detail), wait.decisive)
    if not reading._replace(state="idle").ready:
        return _not_ready("agy's footer does not show it idle", wait.unclear)
    return None


def lasting_quota_error(verdict: Verdict) -> ForemanError | None:
    """agy retries these in silence for minutes. A tool's own quota error stops nothing."""
    last, fault = verdict.turn.last if verdict.turn else None, verdict.fault
    if not (last and fault and fault.code == "quota_exhausted" and last.type == "ERROR_MESSAGE"):
        return None
    return fault if (notices.resets_in(fault.detail) or 0) > 600 else None


def _not_ready(why: str, patience: float) -> Objection:
    return Objection(ForemanError("pane_not_ready", f"{why}."), patience)


def process_error(
    process: "Process | None", argv_fits: bool, cwd: str | None
) -> ForemanError | None:
    if process is None:
        return ForemanError("process_mismatch", "agy's process is not in the pane.")
    if not argv_fits:
        return ForemanError(
            "process_mismatch", f"The pane runs `{one_line(' '.join(process.argv))}`."
        )
    if cwd and process.cwd != cwd:
        return ForemanError("process_mismatch", f"agy runs in {process.cwd}, not in {cwd}.")
    if process.auth_overrides:
        detail = f"agy's process has {', '.join(process.auth_overrides)} set."
        return ForemanError("not_subscription", detail)
    return None
