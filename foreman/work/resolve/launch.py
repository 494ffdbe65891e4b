"""Making the LaunchPlan, from an intent and what agy and this machine can do."""

import os
from pathlib import Path

from foreman import paths
from foreman.agy import settings as user_settings
from foreman.agy.binary import Agy
from foreman.agy.machine import Machine, Modes
from foreman.agy.settings import main_checkout
from foreman.antigravity_native import rules
from foreman.antigravity_native.settings import Level, Saved
from foreman.errors import ForemanError
from foreman.ledger.records import InPlace, Workspace, Worktree
from foreman.text import some_of
from foreman.work import access, questions
from foreman.work.access import Access
from foreman.work.plan import FOLDER_IN_PROJECT, Intent, LaunchPlan, Model
from foreman.work.resolve.models import choose_model


def plan_launch(intent: Intent, machine: Machine, model: Model | None = None) -> LaunchPlan:
    """Make the plan. `model` is for a launch that only captures one."""
    machine = machine.signed_in_as(bool(intent.options.inherit_auth))
    agy, saved = machine.agy(), user_settings.read_saved()
    edits = intent.command == "run" or questions.edits(intent.options)
    if not agy.has("settings flag"):
        _refuse_what_needs_settings(intent, agy, saved, edits)
    workspace = _workspace_of(intent) if edits else None
    cwd = intent.cwd
    if isinstance(workspace, Worktree):
        cwd = os.path.normpath(os.path.join(workspace.path, workspace.inside))
    if intent.command == "ask":
        _refuse_untrusted_code(intent, saved)
    model = model or choose_model(intent, machine)
    level = _level_of(intent, agy, machine, edits)
    files = paths.state_path("launches", intent.id, "files")
    if level == "own-settings":  # such an agy can be granted nothing outside its workspace
        files = Path(cwd, FOLDER_IN_PROJECT, intent.id)
    grants = _grants_of(intent, Access(level, cwd, edits, saved), str(files), workspace)
    plan = LaunchPlan(intent, intent.id, agy, model, cwd, grants, files, workspace)
    return plan._replace(added=_added_folders(plan)) if level == "own-settings" else plan


def _level_of(intent: Intent, agy: Agy, machine: Machine, edits: bool) -> Level:
    options = intent.options
    if not agy.has("settings flag"):
        return "own-settings"
    if options.yolo:
        return "yolo"
    if options.no_tools:
        return "no-tools"
    if not edits:
        return "read-only" if machine.modes().sandbox else "no-commands"
    if intent.command == "run" and options.mode != "accept-edits":
        # A pane shows whether Auto was granted, so it is simply tried.
        return access.editing_level(machine.remembered_modes() or Modes(True, True), options.mode)
    if options.mode == "auto" and not machine.modes().auto:
        raise ForemanError(
            "mode_unavailable", "agy does not grant auto mode to this account or host."
        )
    return access.editing_level(machine.modes(), options.mode)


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
    if grants.edits:
        from foreman.checks import toolchains  # only work that edits needs it

        project = workspace.repository if workspace else grants.project
        readable += filter(rules.can_name, toolchains.for_worker(project))
        closed += filter(rules.can_name, map(os.path.realpath, toolchains.stores().values()))
    if workspace:
        from foreman.git import command as git  # only work that edits needs it

        closed += git.closed_paths(workspace.repository)
        has_worktree = isinstance(workspace, Worktree)
        if has_worktree or os.path.isfile(os.path.join(workspace.top, ".git")):
            # A linked worktree's repository lies outside it, and the sandbox would hide it.
            writable.append(git.common_dir_of(workspace.repository))
        if has_worktree:
            writable.append(workspace.top)
    return grants._replace(
        asked_mode=options.mode,
        allow=[*by_type, *options.allow],
        readable=readable,
        writable=writable,
        closed=closed,
        trusted=_is_trusted(intent, grants.saved),
        on_screen=intent.command == "run",
        use_credits=bool(options.use_credits),
        inherit_auth=bool(options.inherit_auth),
    )


def _is_trusted(intent: Intent, saved: Saved) -> bool:
    if intent.options.trust:
        return True
    return user_settings.trusts(saved, intent.cwd)


def _refuse_untrusted_code(intent: Intent, saved: Saved) -> None:
    if _is_trusted(intent, saved) or user_settings.trusts(saved, paths.project_of(intent.cwd)):
        return
    folders = [intent.cwd, *map(str, intent.options.dirs)]
    found = dict.fromkeys(path for one in folders for path in user_settings.code_that_agy_runs(one))
    if found:
        detail = f"agy would run {some_of(list(found))} without asking, outside its sandbox."
        raise ForemanError("trust_required", detail)


def _refuse_what_needs_settings(intent: Intent, agy: Agy, saved: Saved, edits: bool) -> None:
    """Refuse what an agy without --settings can't be given, or would inherit from the user."""
    options, on_screen = intent.options, intent.command == "run"
    untrusted = on_screen and options.trust and intent.cwd not in saved.trusted
    needs = (
        (untrusted, "--trust", "run agy in the folder once and trust it"),
        (options.worktree, "Trusting a new worktree", "leave --worktree out"),
        (options.allow, "--allow", "put the rule in agy's own settings"),
        (options.read_only or options.no_tools, "Denying a tool", ""),
        (on_screen and saved.replaces_footer, "Hiding a status line", "set stack_with_default"),
        (on_screen and saved.vim_mode, "Turning vim mode off", "set editorMode to default"),
        (
            saved.spends_credits != bool(options.use_credits),
            "Setting paid credits",
            "set useG1Credits",
        ),
        (saved.runs_anything and not options.yolo, "Undoing always-proceed", "add --yolo"),
        (not edits and _lets_a_question_edit(saved, intent.cwd), "Keeping `ask` from editing", ""),
    )
    for needed, wanted_for, otherwise in needs:
        if needed:
            agy.require("settings flag", wanted_for, otherwise)


def _lets_a_question_edit(saved: Saved, project: str) -> bool:
    for rule in filter(None, map(rules.parse_rule, saved.permissions.allow)):
        overlaps = paths.is_within(project, rule.target) or paths.is_within(rule.target, project)
        if rule.action == "write_file" and overlaps:
            return True
        if rule.action in ("write_file", "command") and rule.target == "*":
            return True
    return saved.starts_editing


def _added_folders(plan: LaunchPlan) -> dict[str, str]:
    """Choose the --add-dir flags of an old agy, which works in whichever folder sorts first."""
    folders = [str(folder) for folder in plan.options.dirs if folder != plan.cwd]
    report = os.path.realpath(plan.report or plan.cwd)
    if not paths.is_within(report, plan.cwd) and not plan.options.yolo:
        # Only a whole folder can be granted, which an empty one makes safe.
        if os.path.isdir(folder := os.path.dirname(report)) and os.listdir(folder):
            plan.agy.require("settings flag", f"Granting {report} alone", "use an empty folder")
        folders.append(folder)
    added = {}
    if plan.intent.command == "ask" and not plan.agy.has("own workspace"):
        added[plan.cwd] = plan.cwd
    for number, folder in enumerate(folders, start=1):
        # agy sorts a path as it is given, and a link inside the project sorts after the project.
        added[folder if folder > plan.cwd else str(plan.files / f"folder-{number}")] = folder
    return added
