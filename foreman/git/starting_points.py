"""Choosing what a job starts from, and so what its changes are counted from."""

import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from foreman.errors import ForemanError, usage_error
from foreman.git import earlier_jobs, merging, workspaces
from foreman.git.bases import UNCOMMITTED_SUBJECT
from foreman.git.command import Git, checked_out_branch, submodules_of
from foreman.git.earlier_jobs import EarlierJob
from foreman.git.snapshots import Scanner
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths


class StartingPoint(NamedTuple):
    """The files that a worktree can start from."""

    commit: str
    submodules: dict[str, str]  # by path, a commit that holds its files
    nested: list[str]  # repositories that are no submodule, which a commit can't hold


def base_commit(workspace: Workspace) -> str:
    """Return the commit that the job started from, without what `--setup` left."""
    if isinstance(workspace, Worktree):
        return workspace.before_setup or workspace.base
    git = Git(workspace.repository)
    head = git.commit_of("HEAD")
    if not head:
        return git.snapshot_commit(workspace.base, UNCOMMITTED_SUBJECT)
    return _commit_uncommitted(git, tree=workspace.base, head=head)


def _commit_uncommitted(git: Git, *, tree: str, head: str) -> str:
    """Return a commit with this tree: `head` itself, or else a snapshot on top of it."""
    if git.tree_of(head) == tree:
        return head
    return git.snapshot_commit(tree, UNCOMMITTED_SUBJECT, head)


def _submodule_heads(repository: str) -> dict[str, str]:
    heads = {}
    for submodule in submodules_of(repository):
        head = Git(os.path.join(repository, submodule)).commit_of("HEAD")
        if head:
            heads[submodule] = head
    return heads


def begin_in_place(workspace: InPlace) -> InPlace:
    """Record the user's own folder as a turn finds it.

    What others changed since the job's last turn joins the base: it is not the job's change.
    """
    is_first_turn = not workspace.base
    if is_first_turn:
        workspace = workspace._replace(submodules=_submodule_heads(workspace.repository))
    scanner = workspaces.scanner_of(workspace)
    scanner.seed()
    snapshot = scanner.take_snapshot()
    scanner.start_from_snapshot(snapshot)
    tree = snapshot.tree

    if is_first_turn:
        return workspace._replace(base=tree, latest=tree)
    try:
        base = workspace.base
        if workspace.latest and workspace.latest != tree:
            base = merging.overlay(workspace, onto=base, before=workspace.latest, after=tree)
        scanner.start_from(base)
    except ForemanError:  # `git gc` has deleted the earlier trees
        base = tree
    return workspace._replace(base=base, latest=tree)


def snapshot_users_checkout(workspace: Workspace, installed: Collection[str]) -> StartingPoint:
    """Return the user's checkout as they see it, uncommitted files included.

    The `installed` folders are left out, also where no .gitignore names them.
    """
    repository = workspace.repository
    git = Git(repository)
    head = git.commit_of("HEAD")
    if not head:
        raise ForemanError("git_failed", f"{repository} has no commit.", "Commit once, and retry.")

    scanner = Scanner(
        top=repository,
        repository=repository,
        index_folder=paths.state_folder("workspaces", workspace.id, "user"),
        submodules=_submodule_heads(repository),
        excluded=installed,
    )
    scanner.seed()
    snapshot = scanner.take_snapshot()
    shutil.rmtree(scanner.index_folder)

    commit = _commit_uncommitted(git, tree=snapshot.tree, head=head)
    return StartingPoint(commit=commit, submodules=snapshot.submodules, nested=snapshot.nested)


def submodules_at(repository: str, commit: str) -> dict[str, str]:
    """Return, by path, the submodule commits that a commit pins, where the user has them."""
    pinned = {"": commit}
    for submodule in submodules_of(repository):
        parent = _innermost_parent(submodule, candidates=pinned)
        from_parent = os.path.relpath(submodule, parent or ".")
        parent_git = Git(os.path.join(repository, parent))
        gitlink = parent_git.attempt("rev-parse", f"{pinned[parent]}:{from_parent}").out.strip()
        submodule_commit = Git(os.path.join(repository, submodule)).commit_of(gitlink)
        if submodule_commit:
            pinned[submodule] = submodule_commit
    del pinned[""]
    return pinned


def _innermost_parent(submodule: str, candidates: Iterable[str]) -> str:
    parents = [path for path in candidates if submodule.startswith(os.path.join(path, ""))]
    return max(parents, key=len)


def choose_base(
    workspace: Worktree,
    revision: str | None,
    earlier: Sequence[EarlierJob],
    installed: Collection[str],
) -> tuple[Worktree, list[str]]:
    """Return a new worktree with its base, and the nested repositories that it must leave out.

    The base is `revision`, or else the user's checkout, with the changes of the `earlier` jobs.
    """
    git = Git(workspace.repository)
    if revision:
        commit = git.commit_of(revision)
        if not commit:
            raise usage_error(f"{revision!r} is not a commit of {git.folder}.", "Check --base.")
        installed_for = git.commit_of("HEAD") or commit
        submodules = submodules_at(workspace.repository, commit)
        start = StartingPoint(commit=commit, submodules=submodules, nested=[])
    else:
        start = snapshot_users_checkout(workspace, installed)
        installed_for = start.commit
        earlier = [job for job in earlier if not job.is_in_checkout]

    stack = earlier_jobs.add_to(git, start.commit, earlier)
    chosen = workspace._replace(
        base=stack.commit,
        built_on=stack.digest,
        submodules=start.submodules,
        installed_for=installed_for,
        users_branch=checked_out_branch(workspace.repository),
    )
    return chosen, start.nested
