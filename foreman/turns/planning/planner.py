"""Making the LaunchPlan, from an intent and what agy and this machine can do."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from foreman.agy import secrets
from foreman.agy import settings as user_settings
from foreman.agy.machine import Machine, Modes
from foreman.antigravity_native import rules
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.settings import LEVELS, Level, SavedSettings
from foreman.errors import ForemanError
from foreman.model.workspace import Workspace, Worktree
from foreman.system import paths
from foreman.system.text import some_of
from foreman.system.waiting import CancelToken, Limit
from foreman.turns.planning import access, questions, saved_rules, trust
from foreman.turns.planning.access import Access
from foreman.turns.planning.intent import Intent
from foreman.turns.planning.models import choose_model
from foreman.turns.planning.plan import LaunchPlan, Model

logger = logging.getLogger(__name__)


class JobFolder(NamedTuple):
    """Where a job's worker works, and what git and the toolchains need there."""

    cwd: str
    workspace: Workspace | None = None
    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    closed: Sequence[str] = ()  # to writes, inside what is writable
    users_repository: Sequence[str] = ()


def machine_for(intent: Intent, cancel: CancelToken) -> Machine:
    """Return a Machine whose questions to agy end with the turn's own time limit."""
    return Machine(Limit(cancel=cancel).within(intent.timeout))


def may_edit(intent: Intent) -> bool:
    return intent.command == "run" or questions.edits(intent.options)


def plan_launch(
    intent: Intent, machine: Machine, folder: JobFolder | None = None, model: Model | None = None
) -> LaunchPlan:
    """Make the plan. A plain question has no `folder`, and `model` is for capturing one."""
    folder = folder or JobFolder(intent.cwd)
    machine = machine.signed_in_as(bool(intent.options.inherit_auth))
    agy = machine.agy()
    saved = user_settings.read_saved()
    agy.require_launchable()
    if intent.command == "ask":
        trust.refuse_untrusted_folders(intent, saved)
    trust.refuse_workers_files(intent, folder.cwd)
    model = model or choose_model(intent, machine)
    grants = _grants(intent, _choose_level(intent, machine), saved, folder)
    logger.info(
        "planned %s at level %s, on agy %s",
        model.tier.slug,
        grants.level,
        format_version(agy.version),
    )
    plan = LaunchPlan(
        intent=_with_note_on_patterns(intent, saved),
        launch_id=intent.id,
        agy=agy,
        model=model,
        cwd=folder.cwd,
        grants=grants,
        workspace=folder.workspace,
    )
    plan.validate()
    return plan


def _with_note_on_patterns(intent: Intent, saved: SavedSettings) -> Intent:
    granted = [*saved.permissions.allow, *intent.options.allow]
    left_out = [rule for rule in granted if rules.has_pattern(rule)]
    if not left_out:
        return intent
    return intent.with_note(f"left out your {some_of(left_out)}: agy's sandbox takes no pattern")


def _choose_level(intent: Intent, machine: Machine) -> Level:
    options = intent.options
    if options.yolo:
        return "yolo"
    if options.no_tools:
        return "no-tools"
    modes = machine.modes()
    folders = [intent.cwd, intent.job.folder, *options.dirs]
    if not all(rules.can_be_in_rule(str(folder)) for folder in folders):
        modes = Modes(auto=False, sandbox=False)  # a * in a folder's name fails the sandbox
    if not may_edit(intent):
        return "read-only" if modes.sandbox else "no-commands"
    if options.mode == "auto":
        _require_auto(intent, modes, machine)
    return access.editing_level(modes, options.mode)


def _require_auto(intent: Intent, modes: Modes, machine: Machine) -> None:
    if not modes.sandbox:
        raise ForemanError("mode_unavailable", "Auto needs agy's sandbox, which can't start here.")
    # A pane shows whether Auto was granted, so there it is simply tried.
    if intent.command == "ask" and machine.refuses_auto():
        raise ForemanError("mode_unavailable", "agy does not grant Auto to this account or host.")


def _grants(intent: Intent, level: Level, saved: SavedSettings, folder: JobFolder) -> Access:
    options = intent.options
    worktree = folder.workspace if isinstance(folder.workspace, Worktree) else None
    sandboxed = LEVELS[level].sandboxed or bool(options.sandbox)
    allow = list(options.allow)
    if options.type:
        allow = [*questions.TYPES[options.type].allow, *allow]
    grants = Access(
        level=level,
        project=folder.cwd,
        edits=may_edit(intent),
        saved=saved,
        own_rules=saved_rules.copy_rules(
            saved.permissions, folder.cwd, worktree, sandboxed=sandboxed
        ),
        asked_mode=options.mode,
        allow=allow,
        closed=[*access.own_settings_paths(), *folder.closed],
        users_repository=folder.users_repository,
        credentials=secrets.credential_files(),
        trusted=trust.is_trusted(intent, saved),
        on_screen=intent.command == "run",
        use_credits=bool(options.use_credits),
        inherit_auth=bool(options.inherit_auth),
    )
    grants = _with_launch_files(grants, intent)
    grants = _with_project_folders(grants, intent)
    return grants.with_paths(readable=folder.readable, writable=folder.writable)


def _with_launch_files(grants: Access, intent: Intent) -> Access:
    """Grant the briefs, attachments and reports of this launch, and those of earlier ones."""
    if intent.earlier:
        grants = grants.with_paths(readable=intent.earlier.folders)
    files = str(paths.state_path("launches", intent.id, "files"))
    if intent.command == "run":
        return grants.with_paths(writable=[files])
    return grants.with_paths(readable=[files])


def _with_project_folders(grants: Access, intent: Intent) -> Access:
    folders = [grants.project, *(str(folder) for folder in intent.options.dirs)]
    if grants.edits:
        return grants.with_paths(writable=folders)
    grants = grants._replace(read_only=_with_their_checkouts(folders))
    if intent.options.no_tools:
        return grants
    return grants.with_paths(readable=folders)


def _with_their_checkouts(folders: list[str]) -> list[str]:
    checkouts = [paths.project_of(folder) for folder in folders]
    narrow = [checkout for checkout in checkouts if not paths.contains_home(checkout)]
    return list(dict.fromkeys([*folders, *narrow]))
