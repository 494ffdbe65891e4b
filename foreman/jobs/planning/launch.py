"""Making the LaunchPlan, from an intent and what agy and this machine can do."""

import os
from pathlib import Path

from foreman.agy import secrets
from foreman.agy import settings as user_settings
from foreman.agy.machine import Machine, Modes
from foreman.agy.settings import main_checkout
from foreman.antigravity_native import rules
from foreman.antigravity_native.settings import LEVELS, Level
from foreman.errors import ForemanError
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths
from foreman.system.text import some_of
from foreman.turns import access, questions, saved_rules, trust
from foreman.turns.access import Access
from foreman.turns.models import choose_model
from foreman.turns.plan import Intent, LaunchPlan, Model


def plan_launch(intent: Intent, machine: Machine, model: Model | None = None) -> LaunchPlan:
    """Make the plan. `model` is for a launch that only captures one."""
    machine = machine.signed_in_as(bool(intent.options.inherit_auth))
    agy, saved = machine.agy(), user_settings.read_saved()
    agy.require_launchable()
    edits = intent.command == "run" or questions.edits(intent.options)
    workspace = _workspace_of(intent) if edits else None
    cwd = intent.cwd
    if isinstance(workspace, Worktree):
        cwd = os.path.normpath(os.path.join(workspace.path, workspace.inside))
    if intent.command == "ask":
        trust.refuse_untrusted_folders(intent, saved)
    trust.refuse_workers_files(intent, cwd)
    model = model or choose_model(intent, machine)
    level = _level_of(intent, machine, edits)
    worktree = workspace if isinstance(workspace, Worktree) else None
    sandboxed = LEVELS[level].sandboxed or bool(intent.options.sandbox)
    own_rules = saved_rules.copy_rules(saved.permissions, cwd, worktree, sandboxed=sandboxed)
    left_out = list(filter(rules.has_pattern, [*saved.permissions.allow, *intent.options.allow]))
    if left_out:
        note = f"left out your {some_of(left_out)}: agy's sandbox takes no pattern"
        intent = intent._replace(notes=[*intent.notes, note])
    files = paths.state_path("launches", intent.id, "files")
    grants = Access(level, cwd, edits, saved, own_rules)
    grants = _grants_of(intent, grants, str(files), workspace)
    return LaunchPlan(intent, intent.id, agy, model, cwd, grants, files, workspace)


def _level_of(intent: Intent, machine: Machine, edits: bool) -> Level:
    options = intent.options
    if options.yolo:
        return "yolo"
    if options.no_tools:
        return "no-tools"
    modes = machine.modes()
    if not all(map(rules.can_name, [intent.cwd, intent.job.folder, *map(str, options.dirs)])):
        modes = Modes(auto=False, sandbox=False)  # a * in a folder's name fails the sandbox
    if not edits:
        return "read-only" if modes.sandbox else "no-commands"
    if options.mode == "auto" and not modes.sandbox:
        raise ForemanError("mode_unavailable", "Auto needs agy's sandbox, which can't start here.")
    # A pane shows whether Auto was granted, so there it is simply tried.
    if options.mode == "auto" and intent.command == "ask" and machine.refuses_auto():
        raise ForemanError("mode_unavailable", "agy does not grant Auto to this account or host.")
    return access.editing_level(modes, options.mode)


def _workspace_of(intent: Intent) -> Workspace | None:
    if intent.earlier and intent.job.workspace:
        inside = os.path.relpath(intent.cwd, intent.job.workspace.top)
        return intent.job.workspace._replace(inside=inside)
    if not (top := paths.checkout_of(intent.cwd)):
        if intent.options.worktree:
            detail = f"--worktree needs a git repository, and {intent.cwd} is in none."
            raise ForemanError("git_failed", detail, "Run `git init` and commit, or leave it out.")
        return None
    inside = os.path.relpath(intent.cwd, top)
    if not intent.options.worktree:
        return InPlace(intent.id, top, inside=inside)
    main = main_checkout(Path(top))
    return Worktree(
        id=intent.id,
        repository=top,
        path=str(paths.state_path("worktrees", intent.id)),
        inside=inside,
        after=tuple(job.id for job in intent.after),
        main=str(main) if main else None,
    )


def _grants_of(intent: Intent, grants: Access, files: str, workspace: Workspace | None) -> Access:
    options = intent.options
    by_type = questions.TYPES[options.type].allow if options.type else ()
    readable = list(intent.earlier.folders if intent.earlier else ())
    writable, closed = [], access.own_settings_paths()
    if intent.command == "run":
        writable.append(files)
    else:
        readable.append(files)
    folders = [grants.project, *map(str, options.dirs)]
    if grants.edits:
        writable += folders
    elif not options.no_tools:
        readable += folders
    read_only = [] if grants.edits else _with_their_checkouts(folders)
    if grants.edits:
        from foreman.checks import toolchains  # only work that edits needs it

        project = workspace.repository if workspace else grants.project
        readable += filter(rules.can_name, toolchains.for_worker(project))
        closed += filter(rules.can_name, map(os.path.realpath, toolchains.stores().values()))
    if workspace or paths.is_within(grants.project, paths.state_path("worktrees")):
        from foreman.git import access as git_access  # a question in the user's folder needs none

        needed = git_access.needed_in(grants.project, workspace)
        readable += filter(rules.can_name, needed.readable)
        writable += needed.writable
        closed += filter(rules.can_name, needed.closed)
        grants = grants._replace(users_repository=list(filter(rules.can_name, needed.off_limits)))
    return grants._replace(
        asked_mode=options.mode,
        allow=[*by_type, *options.allow],
        readable=readable,
        writable=writable,
        closed=closed,
        credentials=secrets.credential_files(),
        read_only=read_only,
        trusted=trust.is_trusted(intent, grants.saved),
        on_screen=intent.command == "run",
        use_credits=bool(options.use_credits),
        inherit_auth=bool(options.inherit_auth),
    )


def _with_their_checkouts(folders: list[str]) -> list[str]:
    tops = [top for top in map(paths.project_of, folders) if not paths.contains_home(top)]
    return list(dict.fromkeys([*folders, *tops]))
