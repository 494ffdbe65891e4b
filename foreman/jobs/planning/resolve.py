"""Checking what was asked and filling in its defaults. Every error here is the caller's."""

from dataclasses import replace

from foreman.checks import detection, preflight
from foreman.errors import usage_error
from foreman.git import patterns
from foreman.jobs import projects
from foreman.jobs.planning import follow_up, roles
from foreman.jobs.planning.history import History, read_history
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment, Command, new_id
from foreman.model.check_spec import CheckSpec
from foreman.model.job import Job
from foreman.panes.kinds import default_kind
from foreman.system import paths
from foreman.turns.planning import request
from foreman.turns.planning.intent import Intent, new_job, validate_grants
from foreman.turns.planning.question_intent import complete_question


def resolve_intent(
    command: Command, requested: Assignment, ledger: Ledger, *, remember: bool = True
) -> Intent:
    """Work out all that needs no answer from agy. With `remember` off, no cache is written."""
    history = read_history(requested, command, ledger)
    intent = intent_of(command, requested, history, remember=remember)
    if requested.handover:
        return follow_up.with_handover(intent, ledger)
    return intent


def intent_of(
    command: Command, requested: Assignment, history: History, *, remember: bool = True
) -> Intent:
    """Do as `resolve_intent` does, for a history that has been read already."""
    id = history.unused_id or new_id()
    job = _job_for(requested, history, id)
    earlier = history.earlier
    intent = Intent(
        id=id,
        command=command,
        requested=requested,
        options=requested,
        job=job,
        cwd=job.folder if earlier else requested.directory(),
        earlier=earlier,
        after=history.after,
        renews_trust=bool(earlier and requested.trust),
    )
    if earlier and earlier.turn:
        intent = follow_up.as_follow_up(intent, earlier.turn)
    elif command == "run":
        intent = _with_worktree_if_needed(intent)
        intent = _with_project_defaults(intent)
    if command == "ask":
        return complete_question(intent)
    return _complete_run(intent, remember)


def _job_for(requested: Assignment, history: History, id: str) -> Job:
    if history.job is None:
        return new_job(requested, id)
    if history.earlier or history.job.batch:
        return history.job
    return new_job(requested, history.job.id)  # a name that ended unsent is free for any work


def _with_worktree_if_needed(intent: Intent) -> Intent:
    """Only a worktree can start from changes that are not merged yet."""
    if intent.requested.worktree is not None:
        return intent
    builds_on_unmerged = any(job.open_worktree for job in intent.after)
    if not builds_on_unmerged or not paths.checkout_of(intent.cwd):
        return intent
    return intent._replace(options=replace(intent.options, worktree=True))


def _with_project_defaults(intent: Intent) -> Intent:
    if intent.requested.project is False:
        return intent
    defaults = projects.defaults_for(intent.cwd)
    if intent.earlier:  # a conversation that something else began has its model and folder
        defaults = defaults.without("starts_job")
    if not intent.options.over(defaults).worktree:
        defaults = replace(defaults, base=None, setup=None)
    defaults = projects.as_seen_from(intent.cwd, defaults)
    options = intent.options.over(defaults)
    applied = projects.applied_defaults(defaults, before=intent.options, after=options)
    if applied:
        intent = intent.with_note(f"project defaults: {applied}")
    return intent._replace(options=options)


def _complete_run(intent: Intent, remember: bool) -> Intent:
    validate_grants(intent)
    _validate_run_options(intent)
    options = intent.options
    options = replace(
        options, report=request.report_for(options), pane=options.pane or default_kind()
    )
    intent = roles.with_profile(intent._replace(options=options), remember=remember)
    if intent.oracle and not paths.checkout_of(intent.cwd):
        raise usage_error(f"An oracle needs a git repository, and {intent.cwd} is in none.")
    if options.check or options.protect or options.setup:
        return _with_fixed_checks(intent)
    return intent


def _validate_run_options(intent: Intent) -> None:
    options = intent.options
    if options.effort and not options.model:
        raise usage_error("--effort needs --model.")
    in_worktree = intent.job.worktree if intent.earlier else options.worktree
    need_worktree = {"base": options.base, "setup": options.setup, "rebase": options.rebase}
    for flag, value in need_worktree.items():
        if value and not in_worktree:
            raise usage_error(f"--{flag} is for a job with a worktree.", "Add --worktree.")
    continues_job = intent.earlier and intent.earlier.turn
    if (options.handover or options.rebase) and not continues_job:
        raise usage_error("--handover and --rebase go on with a job.", "Name it with --resume.")
    if options.protect and not paths.checkout_of(intent.cwd):
        raise usage_error(f"--protect needs a git repository, and {intent.cwd} is in none.")


def _with_fixed_checks(intent: Intent) -> Intent:
    """Settle the checks now, so that nothing the worker writes can change which ones run."""
    commands = list(intent.options.check or ())
    if detection.AUTO in commands:
        usual = detection.usual_command(intent.cwd)
        commands[commands.index(detection.AUTO)] = usual
        intent = intent.with_note(f"the check is `{usual}`")
    protect = [
        patterns.anchor_at_top(pattern, intent.job.folder) for pattern in intent.options.protect
    ]
    patterns.protected_among((), protect, ".")  # it raises now, so a broken one costs no turn
    options = replace(intent.options, check=commands, protect=protect)
    preflight.refuse_unrunnable(CheckSpec.of(options), intent.cwd)
    return intent._replace(options=options)
