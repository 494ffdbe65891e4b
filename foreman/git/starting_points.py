"""Choosing what a job starts from, and so what its changes are counted from."""

import os
import shutil
from collections.abc import Collection, Sequence

from foreman.errors import ForemanError, usage_error
from foreman.git import changes, merging, workspaces
from foreman.git.bases import AFTER_SUBJECT, SETUP_SUBJECT, UNCOMMITTED_SUBJECT
from foreman.git.changes import Change
from foreman.git.command import Git, submodules_of
from foreman.git.job_repository import JobRepository
from foreman.git.snapshots import Scanner, Snapshot
from foreman.model.workspace import InPlace, Workspace, Worktree
from foreman.system import paths
from foreman.system.text import some_of


def base_commit(workspace: Workspace) -> str:
    """Return the commit that the job started from, without what `--setup` left."""
    if isinstance(workspace, Worktree):
        return workspace.before_setup or workspace.base
    git = Git(workspace.repository)
    head = git.commit_of("HEAD")
    if not head:
        return git.snapshot_commit(workspace.base, UNCOMMITTED_SUBJECT)
    if git.tree_of(head) == workspace.base:
        return head
    return git.snapshot_commit(workspace.base, UNCOMMITTED_SUBJECT, head)


def _submodule_heads(repository: str) -> dict[str, str]:
    heads = {
        path: Git(os.path.join(repository, path)).commit_of("HEAD")
        for path in submodules_of(repository)
    }
    return {path: head for path, head in heads.items() if head}


def begin_in_place(workspace: InPlace) -> InPlace:
    """Note the user's own folder as a turn finds it.

    What others changed since the job's last turn joins the base: it is not the job's change.
    """
    if not workspace.base:
        workspace = workspace._replace(submodules=_submodule_heads(workspace.repository))
    scanner = workspaces.scanner_of(workspace)
    scanner.seed()
    now = scanner.take().tree
    if not workspace.base:
        return workspace._replace(base=now, latest=now)
    if workspace.latest in (None, now):
        return workspace
    try:
        base = merging.overlay(workspace, workspace.base, workspace.latest or "", now)
    except ForemanError:  # git has collected it since
        base = now
    return workspace._replace(base=base, latest=now)


def what_the_user_sees(workspace: Workspace, installed: Collection[str]) -> tuple[str, Snapshot]:
    """Give a commit of the user's checkout, uncommitted files included, and its snapshot.

    The `installed` folders are left out, also where no .gitignore names them.
    """
    repository, git = workspace.repository, Git(workspace.repository)
    if not (head := git.commit_of("HEAD")):
        raise ForemanError("git_failed", f"{repository} has no commit.", "Commit once, and retry.")
    indexes = paths.state_folder("workspaces", workspace.id, "user")
    scanner = Scanner(repository, repository, indexes, _submodule_heads(repository), installed)
    scanner.seed()
    snapshot = scanner.take()
    shutil.rmtree(indexes)
    if snapshot.tree == git.tree_of(head):
        return head, snapshot
    return git.snapshot_commit(snapshot.tree, UNCOMMITTED_SUBJECT, head), snapshot


def submodules_at(repository: str, commit: str) -> dict[str, str]:
    """Give the commits that a commit pins, for the submodules that the user has them in."""
    pinned = {"": commit}
    for path in submodules_of(repository):
        parent = max((one for one in pinned if path.startswith(os.path.join(one, ""))), key=len)
        entry = f"{pinned[parent]}:{os.path.relpath(path, parent or '.')}"
        link = Git(os.path.join(repository, parent)).attempt("rev-parse", entry).out.strip()
        if found := Git(os.path.join(repository, path)).commit_of(link):
            pinned[path] = found
    del pinned[""]
    return pinned


def choose_base(
    workspace: Worktree,
    revision: str | None,
    earlier: Sequence[Worktree],
    installed: Collection[str],
) -> tuple[Worktree, list[str]]:
    """Find what a new worktree starts from. Also gives the repositories that it must leave out."""
    nested: list[str] = []
    git = Git(workspace.repository)
    if not revision:
        base, (_, submodules, nested) = what_the_user_sees(workspace, installed)
        installed_for = base
    elif commit := git.commit_of(revision):
        installed_for = git.commit_of("HEAD") or commit
        base, submodules = commit, submodules_at(workspace.repository, commit)
    else:
        raise usage_error(f"{revision!r} is not a commit of {git.folder}.", "Check --base.")
    for other in earlier:
        merged = merging.transplant(
            git, *changes.without_setup(other, changes.current_change(other)), onto=base
        )
        if merged.conflicts:
            detail = f"The jobs that this one comes after conflict in {some_of(merged.conflicts)}."
            raise ForemanError("dependency_failed", detail, "Make one come after the other.")
        base = git.snapshot_commit(merged.tree, AFTER_SUBJECT + other.branch, base)
    return workspace._replace(base=base, submodules=submodules, installed_for=installed_for), nested


def absorb_setup(workspace: Worktree, before: Change | None = None) -> Worktree:
    """Count what the set-up left as part of the base. `before` is the job's change until then."""
    change = changes.current_change(workspace)
    tree = change.tree
    if before:
        tree = merging.overlay(workspace, workspace.base, before.tree, tree, but=set(before.paths))
    git = Git(workspace.repository)
    if not git.changed_paths(workspace.base, tree):
        return workspace
    base = git.snapshot_commit(tree, SETUP_SUBJECT, workspace.base)
    JobRepository(workspace).reset(base, workspaces.index_of(workspace, base))
    submodules = workspace.submodules if before else change.snapshot.submodules
    return workspace._replace(base=base, before_setup=workspace.base, submodules=submodules)
