"""Every way that work can fail: its code, its exit status and the next step."""

import errno
from collections.abc import Sequence
from typing import NamedTuple

EXIT_UNCONFIRMED = 16
EXIT_NEEDS_PERSON = 15
EXIT_CANCELLED = 130
EXIT_USAGE = 2


class Cause(NamedTuple):
    """What an error code means."""

    exit_status: int
    meaning: str
    next_step: str


_INSPECT = "Check `agy-foreman trace ID` and the working directory before relying on the work."
_LOOK = "Look at agy's screen; for a job, `agy-foreman peek ID` shows it."
_DOCTOR = "Run `agy-foreman doctor`."

CAUSES = {
    "agy_failed": Cause(1, "agy reported an error", _DOCTOR),
    "internal_error": Cause(
        1, "agy-foreman has a bug", "Please report it, with `agy-foreman bug-report`."
    ),
    "agy_exited": Cause(1, "agy ended before the turn did", _DOCTOR),
    "agy_interrupted": Cause(1, "agy cancelled the turn itself", "Continue it with --resume."),
    "safety_filter": Cause(1, "Gemini's safety filter replaced the reply", "Rephrase the task."),
    "wrong_folder": Cause(1, "agy would work in another folder", "Run `agy-foreman selftest`."),
    "out_of_resources": Cause(
        1, "the system refused memory, a thread or a process", "Raise its limits, or lower --jobs."
    ),
    "dependency_failed": Cause(
        1, "a line that this one comes after was not accepted", "Fix it, and resume the batch."
    ),
    "job_discarded": Cause(
        1,
        "this very work was sent before, and its job was discarded",
        "To send it again, change the task or give it another name.",
    ),
    "output_too_large": Cause(1, "agy printed more than the limit", "Ask for a shorter reply."),
    "herdr_failed": Cause(1, "Herdr is unreachable or refused", "Check that Herdr is running."),
    "integration_missing": Cause(
        1,
        "Herdr's agy integration is not installed",
        "Run `herdr integration install antigravity-cli`.",
    ),
    "pane_not_ready": Cause(1, "the screen never became an idle, empty composer", _LOOK),
    "process_mismatch": Cause(
        1,
        "the pane does not run the expected command",
        "Remove any alias or wrapper that changes agy's arguments or directory.",
    ),
    "draft_not_drawn": Cause(1, "the pasted request never showed, so Enter was withheld", _LOOK),
    "never_sent": Cause(1, "the supervisor died before sending", "It is safe to run it again."),
    "state_error": Cause(
        1,
        "the state folder or ledger can't be used",
        "Free disk space or fix its permissions, or set XDG_STATE_HOME to another folder.",
    ),
    "git_failed": Cause(1, "a git command failed", "Fix what git names."),
    "quota_unavailable": Cause(1, "agy gave no usable quota reading", _DOCTOR),
    "tool_missing": Cause(1, "ffmpeg or gcloud is not installed", "Install it."),
    "tool_failed": Cause(1, "ffmpeg or gcloud failed", "Fix what it names."),
    "logs_denied": Cause(1, "gcloud may not read the logs", "Ask for roles/logging.viewer."),
    "migration_failed": Cause(1, "some steps of `migrate` failed", "Fix them, and run it again."),
    "unsupported_format": Cause(2, "agy can't read this kind of media", "Convert it."),
    "usage_error": Cause(2, "an option or an input file is wrong", "See --help."),
    "config_error": Cause(2, "a config, label, price or host file is wrong", "Fix it and retry."),
    "tier_refused": Cause(2, "agy may not take this role or round", "Give it to another provider."),
    "no_candidate": Cause(2, "no worker kind can take a role", "See each candidate's reason."),
    "name_conflict": Cause(2, "the name belongs to different work", "Give this work another name."),
    "not_found": Cause(2, "no such job, conversation or file", "See `agy-foreman status`."),
    "conversation_busy": Cause(2, "another worker holds the conversation", "Wait, or cancel it."),
    "check_unrunnable": Cause(
        2, "a check can't start, or can't judge the job's own code", "Fix what it names."
    ),
    "setup_failed": Cause(
        2,
        "the --setup command failed",
        "Fix it. It can't see your checkout or home folder, unless --check-allow opens them.",
    ),
    "empty_reply": Cause(3, "the model answered with nothing", "Rephrase the prompt."),
    "quota_exhausted": Cause(10, "the quota is spent", "`agy-foreman measure` shows the reset."),
    "not_signed_in": Cause(11, "agy is not signed in", "Run `agy` yourself and sign in."),
    "account_restricted": Cause(
        11, "Google wants the account verified, or has blocked it", "Run `agy` to see its notice."
    ),
    "not_subscription": Cause(
        11,
        "agy would bill an API key, project or gateway",
        "Remove that override from your shell's start-up files, or add --inherit-auth.",
    ),
    "timed_out": Cause(12, "the time ran out", "Allow more with --timeout."),
    "agy_missing": Cause(13, "agy was not found", "Install the Antigravity CLI, or set AGY_BIN."),
    "agy_too_old": Cause(13, "this agy lacks a needed feature", "Run `agy update`."),
    "model_unlisted": Cause(
        14,
        "the account lacks the model",
        "Give a listed one as --model, or run `agy-foreman init`.",
    ),
    "model_uncaptured": Cause(14, "the model's labels are unknown", "Run `agy-foreman capture`."),
    "model_substituted": Cause(
        14, "agy chose another model", "Check the id against `agy-foreman models`."
    ),
    "label_unreadable": Cause(14, "the footer's model label is missing or clipped", _LOOK),
    "trust_required": Cause(15, "agy asks to trust the folder", "If you trust it, add --trust."),
    "permission_required": Cause(15, "a tool needs a grant", "Add --allow RULE, or --yolo."),
    "question_asked": Cause(15, "the model asks a question", "Answer it in a follow-up."),
    "worker_blocked": Cause(15, "the report says ## BLOCKED", "Answer it in a follow-up."),
    "mode_unavailable": Cause(15, "agy did not grant the --mode", "Leave --mode out."),
    "dialog_open": Cause(15, "a menu, survey or first-run screen is open", "Run `agy` once."),
    "composer_occupied": Cause(15, "the composer holds a draft", "Clear it, and retry."),
    "plan_mode": Cause(15, "plan mode would rewrite the request", "Leave plan mode, and retry."),
    "hold_open": Cause(15, "the host foreman has an open hold", "Resume it in the host foreman."),
    "request_unrecorded": Cause(16, "the transcript never showed the request", _INSPECT),
    "request_mismatch": Cause(16, "the latest request is not the one sent", _INSPECT),
    "model_unproven": Cause(16, "the transcript names no model", _INSPECT),
    "reply_missing": Cause(16, "the turn ended without a final reply", _INSPECT),
    "marker_missing": Cause(16, "the reply does not end with the bare marker", _INSPECT),
    "report_missing": Cause(16, "the report is absent, empty or no regular file", _INSPECT),
    "brief_changed": Cause(16, "the frozen brief was altered", _INSPECT),
    "transcript_damaged": Cause(16, "the turn has a broken, repeated or cut row", _INSPECT),
    "conversation_changed": Cause(16, "agy is in another conversation", _INSPECT),
    "pane_lost": Cause(16, "the pane was closed, replaced or unreadable", _INSPECT),
    "tasks_killed": Cause(16, "agy left while background tasks ran", _INSPECT),
    "schema_mismatch": Cause(16, "the result does not fit --schema", "Tighten the prompt."),
    "check_failed": Cause(20, "a check failed", "Follow up, or see `agy-foreman diff ID`."),
    "nothing_changed": Cause(21, "the job has checks and changed nothing", "Read its report."),
    "protected_changed": Cause(22, "a protected path changed", "See `agy-foreman diff ID`."),
    "wrote_outside": Cause(
        22,
        "the worker wrote in another repository",
        "Look at that, and undo it if need be. Then follow up, or merge with --force.",
    ),
    "merge_refused": Cause(23, "the job can't be merged as it is", "Nothing was changed."),
    "cancelled": Cause(130, "the work was stopped on request", "Edits made so far remain."),
}


class ForemanError(Exception):
    """Say what stopped the work, and what to do about it.

    Args:
        code: The cause, as listed in docs/codes.md.
        detail: What was seen.
        next_step: What to do. Default: the code's usual advice.
        grant: The agy rules that would let blocked work go on.
        resets_in: Seconds until a spent quota is back, where agy said so.
    """

    def __init__(
        self,
        code: str,
        detail: str,
        next_step: str | None = None,
        *,
        grant: Sequence[str] = (),
        resets_in: float | None = None,
    ) -> None:
        super().__init__(code, detail, next_step)
        self.code = code
        self.detail = detail
        self.next_step = CAUSES[code].next_step if next_step is None else next_step
        self.grant = tuple(grant)
        self.resets_in = resets_in

    @property
    def exit_status(self) -> int:
        """The status with which a command exits on this error."""
        return CAUSES[self.code].exit_status

    def about(self, id: str) -> str:
        """Return the message with `id` in its suggested commands, ready to paste."""
        next_step = self.next_step.replace(" ID`", f" {id}`")
        return str(ForemanError(self.code, self.detail, next_step))

    def __str__(self) -> str:
        separator = "\n" if "\n" in self.detail else " "
        return f"{self.detail}{separator}{self.next_step}".strip()


def as_error(exception: BaseException) -> ForemanError:
    """Give any exception a code, so that whatever interrupts work is reported the same way."""
    if isinstance(exception, ForemanError):
        return exception
    if _is_shortage(exception):
        return ForemanError("out_of_resources", f"The system refused a resource: {exception!r}.")
    if isinstance(exception, OSError):
        advice = "Check that path, its permissions and the disk space."
        return ForemanError("state_error", f"{exception}.", advice)
    if isinstance(exception, Exception):
        return ForemanError("internal_error", f"agy-foreman itself failed: {exception!r}.")
    return ForemanError("cancelled", "Interrupted.")


def _is_shortage(exception: BaseException) -> bool:
    """Whether the system ran out of memory, threads, processes or descriptors."""
    if isinstance(exception, OSError):
        return exception.errno in (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
    if isinstance(exception, RuntimeError):
        return "start new thread" in str(exception)
    if isinstance(exception, ImportError):
        return "failed to map segment" in str(exception)
    return isinstance(exception, MemoryError)


def cancellation() -> ForemanError:
    return ForemanError("cancelled", "Stopped on request.")


def usage_error(detail: str, next_step: str = "") -> ForemanError:
    return ForemanError("usage_error", detail, next_step)
