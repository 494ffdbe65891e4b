"""Checking what was asked and filling in its defaults. Every error here is the caller's."""

import os
import re
from dataclasses import replace
from pathlib import Path

from foreman import rounds, tiers
from foreman.agy.environment import AUTH_OVERRIDES
from foreman.antigravity_native import rules
from foreman.errors import usage_error
from foreman.jobs.planning.history import History
from foreman.model.assignment import Assignment, Command, new_id
from foreman.model.job import Job
from foreman.panes.kinds import default_kind
from foreman.system import paths
from foreman.system.text import one_line
from foreman.turns import questions, request
from foreman.turns.plan import Intent

MAX_FILE_BYTES = 2**30
_WORDS_IN_A_NAME = 4


def job_name(task: str, id: str) -> str:
    """Make a name from a task's first words. The id's start keeps it apart from any other."""
    words = re.findall(r"[^\W_]+", task[:200].lower())[:_WORDS_IN_A_NAME]
    return "-".join([*(word[:16] for word in words), id[:6]])


def new_job(asked: Assignment, id: str) -> Job:
    task = asked.task or ""
    name = asked.name or job_name(task, id)
    return Job(id, name, asked.name, asked.directory(), one_line(task, 120))


def intent_of(
    command: Command, asked: Assignment, history: History, *, remember: bool = True
) -> Intent:
    """Work out all that needs no answer from agy. `remember` lets it fill the profile's cache."""
    id, earlier = history.unused_id or new_id(), history.earlier
    job = history.job or new_job(asked, id)
    if history.job and not earlier and not job.batch:
        job = new_job(asked, job.id)  # a name that ended unsent is free for any work
    cwd = job.folder if earlier else asked.directory()
    intent = Intent(id, command, asked, asked, job, cwd, earlier=earlier, after=history.after)
    intent = intent._replace(renews_trust=bool(earlier and asked.trust))
    if earlier and earlier.turn:
        intent = _as_follow_up(intent)
    elif command == "run":
        intent = _with_project_defaults(_beside_earlier_jobs(intent))
    _check_grants(intent)
    return _for_ask(intent) if command == "ask" else _for_run(intent, remember)


def _check_grants(intent: Intent) -> None:
    for rule in filter(rules.has_pattern, intent.asked.allow):
        detail = f"{rule} has a pattern, with which no sandboxed command can start."
        raise usage_error(detail, "Name a file or a folder.")
    for name in intent.options.pass_env:
        if name in AUTH_OVERRIDES and not intent.options.inherit_auth:
            detail = f"With {name}, agy would bill something other than your subscription."
            raise usage_error(detail, "If you mean that, add --inherit-auth.")


def _as_follow_up(intent: Intent) -> Intent:
    from foreman.jobs.planning.follow_up import inherit  # loads the transcript reader

    assert intent.earlier and intent.earlier.turn
    asked, turn = intent.asked, intent.earlier.turn
    if asked.cwd and asked.directory() not in (turn.cwd, intent.job.folder):
        raise usage_error(f"This conversation works in {turn.cwd}.", "Leave --cwd out.")
    side = intent.command == "ask" and turn.kind == "run"
    cwd = intent.job.folder if intent.job.is_finished else turn.cwd
    if not (os.path.isdir(cwd) or paths.is_within(cwd, paths.state_path("scratch"))):
        raise usage_error(f"This conversation worked in {cwd}, which is gone.", "Start a new job.")
    options = inherit(asked, turn, intent.command)
    if side and questions.edits(options):
        detail = "`ask --resume` is a side question, and would bypass the job's checks."
        raise usage_error(detail, "To change files, use `run --resume`.")
    oracle = None if side else turn.oracle
    return intent._replace(options=options, cwd=cwd, side=side, oracle=oracle)


def _beside_earlier_jobs(intent: Intent) -> Intent:
    """Only a worktree can start from changes that are not merged yet."""
    unmerged = any(job.open_worktree for job in intent.after)
    if not unmerged or intent.asked.worktree is not None or not paths.checkout_of(intent.cwd):
        return intent
    return intent._replace(options=replace(intent.options, worktree=True))


def _with_project_defaults(intent: Intent) -> Intent:
    from foreman.jobs import projects

    if intent.asked.project is False:
        return intent
    defaults = projects.defaults_for(intent.cwd)
    if intent.earlier:  # a conversation that something else began has its model and folder
        defaults = defaults.without("starts_job")
    if not intent.options.over(defaults).worktree:
        defaults = replace(defaults, base=None, setup=None)
    defaults = projects.as_seen_from(intent.cwd, defaults)
    options = intent.options.over(defaults)
    applied = projects.applied_defaults(defaults, before=intent.options, after=options)
    notes = [f"project defaults: {applied}"] if applied else []
    return intent._replace(options=options, notes=notes)


def _for_run(intent: Intent, remember: bool) -> Intent:
    options = intent.options
    _check_run_options(intent)
    pane = options.pane or default_kind()
    options = replace(options, report=request.report_for(options), pane=pane)
    return _with_checks(_seated(intent._replace(options=options), remember))


def _check_run_options(intent: Intent) -> None:
    options = intent.options
    in_worktree = bool(intent.job.worktree) if intent.earlier else options.worktree
    if options.effort and not options.model:
        raise usage_error("--effort needs --model.")
    for name in ("base", "setup", "rebase"):
        if getattr(options, name) and not in_worktree:
            raise usage_error(f"--{name} is for a job with a worktree.", "Add --worktree.")
    if (options.handover or options.rebase) and not (intent.earlier and intent.earlier.turn):
        raise usage_error("--handover and --rebase go on with a job.", "Name it with --resume.")
    if options.protect and not paths.checkout_of(intent.cwd):
        raise usage_error(f"--protect needs a git repository, and {intent.cwd} is in none.")


def _seated(intent: Intent, remember: bool) -> Intent:
    """Choose the profile's row. A given model stands, and the role's rules still apply to it."""
    from foreman.capacity.profile import load_profile

    options = intent.options
    tier = tiers.named_tier(options.model, options.effort) if options.model else None
    profile = load_profile(options.config, remember=remember)
    if options.role or options.round or options.fix_round or options.round_context:
        intent = _with_seat(intent)
    row = intent.seat.row if intent.seat else "build"
    kind = profile.kind_for(row)
    if tier is None and intent.conversation is None:
        tier = profile.tier_for(row)
    # Only a role takes the profile's permission switch: a bare run keeps the safe default.
    if intent.seat and kind.skips_permissions and options.yolo is None:
        options = replace(options, yolo=True)
    if intent.seat and tier:
        from foreman.capacity import host

        host.refuse_seat(intent.seat, tier)
    return intent._replace(options=options, tier=tier, glyph=kind.glyph)


def _with_seat(intent: Intent) -> Intent:
    from foreman.capacity import host

    options, risk, oracle = intent.options, rounds.Risk(), None
    role = options.role or "developer"
    if options.inherit_auth:
        detail = "A role's work is planned on the subscription's quota."
        raise usage_error(detail, "Leave out --role or --inherit-auth.")
    if options.round_context:
        from foreman.capacity.round_context import context_of, read_contexts  # loads pydantic

        risk, oracle = context_of(role, read_contexts(Path(options.round_context)))
    seat = rounds.choose_seat(role, options.round, options.fix_round, risk)
    host.refuse_seat(seat)
    return intent._replace(
        seat=seat, oracle=oracle if seat.round == "mechanical" else intent.oracle
    )


def _with_checks(intent: Intent) -> Intent:
    """Fix the checks now, so that nothing the worker writes can change which ones run."""
    options, notes = intent.options, list(intent.notes)
    if intent.oracle and not paths.checkout_of(intent.cwd):
        raise usage_error(f"An oracle needs a git repository, and {intent.cwd} is in none.")
    if not (options.check or options.protect or options.setup):
        return intent
    from foreman.checks import detection, preflight
    from foreman.git import patterns
    from foreman.model.check_spec import CheckSpec

    commands = list(options.check or ())
    if detection.AUTO in commands:
        usual = detection.usual_command(intent.cwd)
        commands[commands.index(detection.AUTO)] = usual
        notes.append(f"the check is `{usual}`")
    protect = [patterns.from_top(pattern, intent.job.folder) for pattern in options.protect]
    patterns.protected_among((), protect, ".")  # a broken pattern must not cost a turn
    options = replace(options, check=commands, protect=protect)
    preflight.refuse_unrunnable(CheckSpec.of(options), intent.cwd)
    return intent._replace(options=options, notes=notes)


def _for_ask(intent: Intent) -> Intent:
    options = intent.options
    if (options.read_only or options.no_tools) and questions.edits(options):
        detail = "--read-only and --no-tools contradict --yolo, --mode and --type implement."
        raise usage_error(detail, "Keep one.")
    folders = [os.path.realpath(folder) for folder in options.dirs]
    for folder in folders:
        _check_folder(folder, bool(options.force))
    for file in options.files:
        if not os.path.isfile(file) or not os.access(file, os.R_OK):
            raise usage_error(f"{file} is not a readable file.", "Check --file.")
        if os.path.getsize(file) > MAX_FILE_BYTES:
            raise usage_error(f"{file} is over the 1 GB limit.", "Give its folder with --dir.")
    if options.schema:
        from foreman.proof.structured import read_schema  # loads jsonschema

        intent = intent._replace(schema=read_schema(Path(options.schema)))
    intent = intent._replace(options=replace(options, dirs=folders))
    return intent if intent.earlier else intent._replace(cwd=_project_for_question(intent))


def _project_for_question(intent: Intent) -> str:
    """Choose where a question runs: here, in the first --dir, or in an empty folder."""
    options, here = intent.options, intent.cwd
    if options.dirs:
        covers_here = any(paths.is_within(here, folder) for folder in options.dirs)
        return here if covers_here or options.cwd else str(options.dirs[0])
    if options.type == "implement" or options.mode:
        _check_folder(here, bool(options.force))
    elif (
        options.no_tools
        or options.isolated
        or options.type == "search"
        or paths.contains_home(here)
    ):
        return str(paths.state_path("scratch", intent.id))
    return here


def _check_folder(folder: str, force: bool) -> None:
    if not os.path.isdir(folder):
        raise usage_error(f"{folder} is not a directory.", "Check --dir.")
    if paths.contains_home(folder) and not force:
        raise usage_error(
            f"{folder} would open all your files to agy.", "Narrow it, or add --force."
        )
