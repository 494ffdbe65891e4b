"""The library's keyword arguments, as types. A test holds them to `Assignment`'s fields."""

from collections.abc import Sequence
from typing import TypedDict

from foreman.antigravity_native.settings import Mode
from foreman.model.assignment import AskTier, AskType
from foreman.model.values import Duration, Location
from foreman.panes.kinds import PaneKind


class _SavedForAll(TypedDict, total=False):
    model: str | None
    effort: str | None
    timeout: Duration | None
    mode: Mode | None
    allow: Sequence[str]
    pass_env: Sequence[str]
    yolo: bool | None
    trust: bool | None
    use_credits: bool | None
    inherit_auth: bool | None
    notify: str | None


class _Common(_SavedForAll, total=False):
    resume: str | None
    cwd: Location | None
    ignore_quota: bool | None


class _InPane(TypedDict, total=False):
    config: Location | None
    grace: Duration | None
    pane: PaneKind | None
    setup: str | None
    check: Sequence[str] | None
    check_allow: Sequence[str]
    check_timeout: Duration | None
    fixes: int | None
    fix_timeout: Duration | None
    protect: Sequence[str]


class _InWorktree(TypedDict, total=False):
    worktree: bool | None
    base: str | None


class ProjectOptions(_SavedForAll, _InPane, _InWorktree, total=False):
    """What `project` saves."""


class WorkerOptions(_Common, _InPane, total=False):
    """What `Worker.launch` takes."""

    role: str | None
    round: str | None
    fix_round: int | None
    round_context: Location | None
    handover: bool | None
    rebase: bool | None
    project: bool | None


class AssignOptions(TypedDict, total=False):
    """What `Worker.assign` takes."""

    brief: Location | None
    name: str | None
    report: Location | None
    timeout: Duration | None
    grace: Duration | None


class RunOptions(WorkerOptions, _InWorktree, total=False):
    """What `run` takes."""

    brief: Location | None
    name: str | None
    detach: bool | None
    report: Location | None
    after: Sequence[str]


class AskOptions(_Common, total=False):
    """What `ask` takes."""

    brief: Location | None
    name: str | None
    detach: bool | None
    tier: AskTier | None
    type: AskType | None
    dirs: Sequence[Location]
    files: Sequence[Location]
    schema: Location | None
    digest: bool | None
    read_only: bool | None
    no_tools: bool | None
    isolated: bool | None
    sandbox: bool | None
    force: bool | None


class BatchOptions(WorkerOptions, _InWorktree, total=False):
    """What `batch` takes. `name`, `resume` and `notify` are the batch's own."""

    name: str | None
    fresh: bool
    jobs: int
    wait_for_quota: bool
    follow_up: bool
    shared_folder: bool
    reserve: float | None
