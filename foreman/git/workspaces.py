"""Where a job's changes are counted from, and what they are now."""

import os
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman import files, paths
from foreman.errors import ForemanError, usage_error
from foreman.git import linked_worktrees, worktree_include
from foreman.git.bases import AFTER_SUBJECT, SETUP_SUBJECT, UNCOMMITTED_SUBJECT, start_of
from foreman.git.command import Git, nul_separated, submodules_of
from foreman.git.job_repository import JobRepository
from foreman.git.snapshots import Scanner, Snapshot
from foreman.ledger.records import InPlace, Workspace, Worktree
from foreman.text import some_of

# In the user's own folder, a snapshot only serves to list changes, so it stores no big new file.
_LARGEST_IN_PLACE = 32 * 2**20


class Change(NamedTuple):
    """A job's files now, and how they differ from its base."""

    snapshot: Snapshot
    paths: list[str]
    committed: list[str]  # what the worker's own commits touch, though it may have undone that
    head: str | None = None  # the worker's last commit, if it made any
    ignored: Sequence[str] = ()  # protected files that changed, and that no snapshot holds

    @property
    def tree(self) -> str:
        return self.snapshot.tree


class Merged(NamedTuple):
    tree: str  # with conflict markers, where there are conflicts
    conflicts: list[str]


def folder_of(workspace: Workspace) -> Path:
    """Our own files for a workspace. No worker is granted this folder."""
    return paths.state_folder("workspaces", workspace.id)


def _stored_paths(workspace: Worktree, name: str) -> list[str]:
    with suppress(FileNotFoundError):
        return os.fsdecode((folder_of(workspace) / name).read_bytes()).split("\0")[:-1]
    return []


def _store_paths(workspace: Worktree, name: str, listed: Iterable[str]) -> None:
    files.replace(folder_of(workspace) / name, os.fsencode(nul_separated(listed)), durable=False)


def included_in(workspace: Worktree) -> list[str]:
    return _stored_paths(workspace, "included")


def note_environment(
    workspace: Worktree, dependencies: Iterable[str], built: Iterable[str]
) -> None:
    """Dependencies are never the job's. A built file is, once the job has git track it."""
    _store_paths(workspace, "dependencies", dependencies)
    _store_paths(workspace, "built", built)


def built_in(workspace: Worktree) -> list[str]:
    return _stored_paths(workspace, "built")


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


def scanner_of(workspace: Workspace) -> Scanner:
    repository, indexes = workspace.repository, folder_of(workspace)
    if isinstance(workspace, Worktree):
        excluded = frozenset([*included_in(workspace), *_stored_paths(workspace, "dependencies")])
        return Scanner(workspace.path, repository, indexes, workspace.submodules, excluded)
    return Scanner(repository, repository, indexes, workspace.submodules, (), _LARGEST_IN_PLACE)


def scratch_git(workspace: Workspace) -> Git:
    """git on the job's files, with an index that holds nothing of worth."""
    (folder_of(workspace) / "scratch.lock").unlink(missing_ok=True)
    return scanner_of(workspace).git()._replace(index_file=folder_of(workspace) / "scratch")


def index_of(workspace: Worktree, commit: str, submodule: str = "") -> Path:
    """Write a scratch index that holds a commit, and keeps what ours knows of unchanged files."""
    ours = scanner_of(workspace).git(submodule)
    scratch = scratch_git(workspace).index_file
    assert ours.index_file and scratch
    scratch.unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.copy2(ours.index_file, scratch)
    ours._replace(index_file=scratch).run("read-tree", "--reset", commit)
    return scratch


def _overlay(
    workspace: Workspace, onto: str, before: str, after: str, but: Collection[str] = ()
) -> str:
    """Give the tree `onto` with the files that differ from `before` taken whole from `after`."""
    git = scratch_git(workspace)
    git.run("read-tree", onto)
    fields = git.paths("diff-tree", "-r", "-z", "--no-renames", before, after)
    entries = [
        f"{facts.split()[1]} {facts.split()[3]}\t{path}"
        for facts, path in zip(fields[::2], fields[1::2], strict=True)
        if path not in but
    ]
    git.run("update-index", "-z", "--index-info", stdin=nul_separated(entries))
    return git.run("write-tree")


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
    scanner = scanner_of(workspace)
    scanner.seed()
    now = scanner.take().tree
    if not workspace.base:
        return workspace._replace(base=now, latest=now)
    if workspace.latest in (None, now):
        return workspace
    try:
        base = _overlay(workspace, workspace.base, workspace.latest or "", now)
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
        merged = transplant(git, *without_setup(other, current_change(other)), onto=base)
        if merged.conflicts:
            detail = f"The jobs that this one comes after conflict in {some_of(merged.conflicts)}."
            raise ForemanError("dependency_failed", detail, "Make one come after the other.")
        base = git.snapshot_commit(merged.tree, AFTER_SUBJECT + other.branch, base)
    return workspace._replace(base=base, submodules=submodules, installed_for=installed_for), nested


def note_included(workspace: Worktree, installed: Collection[str]) -> None:
    """Fix which files of `.worktreeinclude` a job gets. Dependencies are copied apart from them."""
    inside_installed = tuple(f"{folder}/" for folder in installed)
    named = worktree_include.included_files(workspace.repository)
    included = [path for path in named if not f"{path}/".startswith(inside_installed)]
    _store_paths(workspace, "included", included)


def absorb_setup(workspace: Worktree, before: Change | None = None) -> Worktree:
    """Count what the set-up left as part of the base. `before` is the job's change until then."""
    change = current_change(workspace)
    tree = change.tree
    if before:
        tree = _overlay(workspace, workspace.base, before.tree, tree, but=set(before.paths))
    git = Git(workspace.repository)
    if not git.changed_paths(workspace.base, tree):
        return workspace
    base = git.snapshot_commit(tree, SETUP_SUBJECT, workspace.base)
    JobRepository(workspace).reset(base, index_of(workspace, base))
    submodules = workspace.submodules if before else change.snapshot.submodules
    return workspace._replace(base=base, before_setup=workspace.base, submodules=submodules)


def without_setup(workspace: Worktree, change: Change) -> tuple[str, str]:
    """Give the job's start and its tree, less what the set-up left and the job did not touch."""
    if not (origin := workspace.before_setup):
        return workspace.base, change.tree
    with files.Lock(folder_of(workspace), wait=True):
        return origin, _overlay(workspace, origin, workspace.base, change.tree)


def without_paths(workspace: Worktree, base: str, tree: str, left_out: Collection[str]) -> str:
    """Return the tree with these paths as the base has them."""
    with files.Lock(folder_of(workspace), wait=True):
        return _overlay(workspace, base, base, tree, but=set(left_out))


def current_change(workspace: Workspace) -> Change:
    """Take a job's change as it is now, committed or not."""
    scanner = scanner_of(workspace)
    if not os.path.isdir(scanner.top):
        raise ForemanError("git_failed", f"{scanner.top} is gone.", "Discard the job.")
    git = scanner.git()
    with files.Lock(folder_of(workspace), wait=True):
        if not scanner.is_seeded:
            git.run("read-tree", workspace.base)
        if isinstance(workspace, InPlace):
            snapshot = scanner.take()
            return Change(snapshot, git.changed_paths(workspace.base, snapshot.tree), [])
        head = _workers_head(workspace)
        origin = _origin_of(workspace, head) if head else workspace.base
        committed = _committed(workspace, origin, head) if head else []
        added, removed = _staged(workspace)
        snapshot = scanner.take(also=[*committed, *added])
        tree = _untrack(workspace, snapshot.tree, removed)
        snapshot = snapshot._replace(tree=_on_base(workspace, origin, tree))
    return Change(snapshot, git.changed_paths(workspace.base, snapshot.tree), committed, head)


def _origin_of(workspace: Worktree, head: str) -> str:
    """Return what the worker's files start from. After a `git switch main`, that is no snapshot."""
    start = start_of(workspace).commit
    if start == workspace.base:
        return start
    query = ("merge-base", "--is-ancestor", workspace.base, head)
    return start if Git(workspace.repository).attempt(*query).status else workspace.base


def _committed(workspace: Worktree, origin: str, head: str) -> list[str]:
    """List what the worker's commits change, apart from the user's files as they were."""
    git = Git(workspace.repository)
    committed = git.changed_paths(workspace.base, head)
    if origin == workspace.base:
        return committed
    since_origin = set(git.changed_paths(origin, head))
    return [path for path in committed if path in since_origin]


def _on_base(workspace: Worktree, origin: str, tree: str) -> str:
    """Put back the uncommitted work that a worker left behind: it did not mean to undo that."""
    merged = transplant(Git(workspace.repository), origin, tree, onto=workspace.base)
    if not merged.conflicts:
        return merged.tree
    return _overlay(workspace, tree, tree, merged.tree, but=set(merged.conflicts))


def _staged(workspace: Worktree) -> tuple[list[str], list[str]]:
    """List what the worker's index adds and removes: for an ignored file, that is its say."""
    query = ("diff-index", "--cached", "-z", "--name-status", "--no-renames", workspace.base)
    index = _workers_index(workspace)
    if not index:
        return [], []
    git = scanner_of(workspace).git()._replace(index_file=index)
    fields = git.attempt(*query).out.split("\0")
    entries = list(zip(fields[::2], fields[1::2], strict=False))
    added = [path for status, path in entries if status == "A"]
    return added, [path for status, path in entries if status == "D"]


def _untrack(workspace: Worktree, tree: str, removed: list[str]) -> str:
    """Drop the files that the worker stopped tracking and ignored, though they are still there."""
    present = [path for path in removed if os.path.lexists(Path(workspace.path, path))]
    if not present:
        return tree
    git = scratch_git(workspace)
    query = ("check-ignore", "--no-index", "-z", "--stdin")
    ignored = git.attempt(*query, stdin=nul_separated(present)).out
    git.run("read-tree", tree)
    git.run("update-index", "--force-remove", "-z", "--stdin", stdin=ignored)
    return git.run("write-tree")


def _workers_index(workspace: Worktree) -> Path | None:
    repository = JobRepository(workspace)
    folder: Path | None = repository.git_dir
    if not repository.exists:
        folder = linked_worktrees.record_of(workspace.repository, workspace.path)
    return folder / "index" if folder and (folder / "index").is_file() else None


def _workers_head(workspace: Worktree) -> str | None:
    """Return the worker's last commit if it made any, once the user's repository has it."""
    repository = JobRepository(workspace)
    head = None
    if repository.exists:
        head = repository.head()
    elif record := linked_worktrees.record_of(workspace.repository, workspace.path):
        head = linked_worktrees.head_of(workspace.repository, record)
    if head is None or head == workspace.base:
        return None
    if not repository.users_git.commit_of(head):
        repository.fetch([head])
    return head


def diffstat(workspace: Workspace, change: Change) -> str:
    if not change.paths:
        return ""
    git = Git(workspace.repository)
    return git.run("diff-tree", "-r", "--stat=100", "--stat-count=40", workspace.base, change.tree)


def transplant(git: Git, base: str, tree: str, onto: str, settings: Sequence[str] = ()) -> Merged:
    """Apply the change from `base` to `tree` on another commit, in no checkout."""
    if onto == base:
        return Merged(tree, [])
    # With both sides as children of the base, git needs no --merge-base, which came in 2.40.
    ours = git.snapshot_commit(f"{onto}^{{tree}}", "The current tip", base)
    theirs = git.snapshot_commit(tree, "The job's change", base)
    answer = git.attempt(
        *settings, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs
    )
    if answer.status not in (0, 1) or not answer.out:
        raise ForemanError("git_failed", "git merge-tree failed.", "Merging needs git 2.38.")
    merged, *conflicts = filter(None, answer.out.split("\0"))
    return Merged(merged, list(dict.fromkeys(conflicts)))
