"""Landing a job's change on the user's branch, or backing it up before its worktree is removed.

Each step leaves either the worktree or a ref holding the work, so a crash anywhere loses nothing.
"""

import os
from collections.abc import Mapping
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.git import (
    bases,
    changes,
    formats,
    job_branch,
    job_repository,
    merging,
    rebasing,
    workspaces,
)
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.git.snapshots import is_tool_cache
from foreman.model.workspace import Worktree
from foreman.system.text import some_of


class NeedsRebase(ForemanError):
    """The change does not fit the current tip, which its worker can fix."""


class Tip(NamedTuple):
    """The branch that the user has checked out, and its last commit."""

    branch: str
    commit: str


# Backing up


def backup_ref(workspace: Worktree) -> str:
    """Return the ref that keeps a job's work once its worktree is gone."""
    return f"refs/agy-foreman/{workspace.id}"


def _backup_message(workspace: Worktree) -> str:
    return f"The work of {workspace.branch}"


def back_up(workspace: Worktree, change: Change, ref: str | None = None) -> None:
    """Keep the job's files, and the worker's own commits, branches and stashes, under a ref."""
    if not ref:
        ref = backup_ref(workspace)
    git = Git(workspace.repository)

    parents = [workspace.base]
    if change.head:
        parents.append(change.head)
    branch_tip = git.commit_of(job_branch.ref_of(workspace))
    if branch_tip:
        parents.append(branch_tip)
    parents += JobRepository(workspace).fetch_workers_commits()

    commit = git.snapshot_commit(change.tree, _backup_message(workspace), *dict.fromkeys(parents))
    git.run("update-ref", ref, commit)
    _back_up_submodules(workspace, change.snapshot.submodules, ref)


def back_up_branch(workspace: Worktree) -> None:
    """Keep what is left of a job whose worktree somebody deleted."""
    git = Git(workspace.repository)
    message = _backup_message(workspace)
    tip = git.commit_of(job_branch.ref_of(workspace))
    if not tip:
        tip = workspace.base
    tree = workspace.latest
    if not tree:
        tree = git.tree_of(tip)

    last_seen = git.snapshot_commit(tree, message, workspace.base)
    merged = merging.apply_change(git, base=workspace.base, tree=tree, onto=tip)
    if not merged.conflicts:
        tree = merged.tree

    parents = [tip, last_seen, *JobRepository(workspace).fetch_workers_commits()]
    commit = git.snapshot_commit(tree, message, *dict.fromkeys(parents))
    ref = backup_ref(workspace)
    git.run("update-ref", ref, commit)
    _back_up_submodules(workspace, {}, ref)


def _back_up_submodules(workspace: Worktree, snapshots: Mapping[str, str], ref: str) -> None:
    for submodule in workspace.submodules:
        repository = JobRepository(workspace, submodule)
        git = repository.users_git
        commit = snapshots.get(submodule, repository.base)
        workers_commits = repository.fetch_workers_commits()
        if workers_commits:
            tree = git.tree_of(commit)
            commit = git.snapshot_commit(tree, _backup_message(workspace), commit, *workers_commits)
        if commit != repository.base:
            git.run("update-ref", ref, commit)


# What removing a worktree would lose


def holds_work(workspace: Worktree) -> bool:
    """Return whether removing the worktree could lose a change, a commit or an ignored file."""
    try:
        return _has_commits(workspace) or _has_new_files(workspace)
    except ForemanError:  # in doubt, keep it
        return True


def _has_commits(workspace: Worktree) -> bool:
    """Return whether the job's repositories or its branch have commits that could be lost."""
    for repository in job_repository.all_of(workspace):
        if repository.workers_tips():
            return True
    branch = job_branch.read(workspace)
    if branch.tip is None or branch.tip == workspace.base:
        return False
    if branch.was_moved:
        return True
    if os.path.exists(workspace.path):  # then the branch only repeats what the worktree holds
        return False
    return branch.tip != bases.start_of(workspace).commit


def _has_new_files(workspace: Worktree) -> bool:
    """Return whether the worktree differs from the base, if only in files that git can't see."""
    if not os.path.exists(workspace.path):
        return False
    change = changes.current_change(workspace)
    if change.paths or change.head or change.snapshot.nested:
        return True
    if _ignored_files(workspace):
        return True
    return bool(_unused_submodules_with_files(workspace))


def _ignored_files(workspace: Worktree) -> set[str]:
    """Return the files that no snapshot took, except for those that we put in the worktree."""
    scanner = workspaces.scanner_of(workspace)
    untracked = set()
    for submodule in ("", *workspace.submodules):
        for path in scanner.git(submodule).fields("ls-files", "-z", "--others"):
            untracked.add(os.path.join(submodule, path))

    provided = {*scanner.excluded, *workspaces.built_in(workspace)}
    scanner = scanner._replace(excluded=provided)
    return {path for path in untracked if not scanner.is_excluded(path.rstrip("/"))}


def _unused_submodules_with_files(workspace: Worktree) -> list[str]:
    """List the submodules that are not checked out and yet hold files, which git does not see."""
    git = workspaces.scanner_of(workspace).git()
    submodules = []  # from the index: a repository that was added by mistake is in no .gitmodules
    for entry in git.fields("ls-files", "-z", "-s"):
        if entry.startswith(formats.GITLINK_MODE):
            _, _, path = entry.partition("\t")
            submodules.append(path)

    with_files = []
    for path in dict.fromkeys(submodules):
        folder = os.path.join(git.folder, path)
        if not os.path.isdir(folder):
            continue
        names = os.listdir(folder)
        if names and ".git" not in names:
            with_files.append(path)
    return with_files


def uncommittable_folders(workspace: Worktree, change: Change) -> list[str]:
    """List the folders whose files no commit of this repository can hold."""
    return [*change.snapshot.nested, *_unused_submodules_with_files(workspace)]


def refuse_ignored_work(workspace: Worktree) -> None:
    """Refuse to delete the worktree of a job whose only product no commit can hold."""
    created = sorted(path for path in _ignored_files(workspace) if not is_tool_cache(path))
    if created:
        detail = f"The job made only files that git ignores: {some_of(created)}."
        raise _refusal(detail, f"Copy what you need from {workspace.path}, and discard the job.")


# Merging


def tip_of(workspace: Worktree) -> Tip:
    """Return the user's branch. Refuse a detached HEAD, whose commits a rebase or bisect loses."""
    query = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    commit, ref = Git(workspace.repository).run(*query).split("\n")
    if ref == "HEAD":
        detail = f"{workspace.repository} is on no branch."
        raise _refusal(detail, "Finish the rebase or bisect, or switch to one, and merge again.")
    return Tip(branch=ref.removeprefix("refs/heads/"), commit=commit)


def commit_on(tip: Tip, workspace: Worktree, change: Change, message: str) -> str | None:
    """Commit the change on the user's tip, in no checkout. Return None if it is there already."""
    _refuse_unmergeable(workspace, change)
    git = Git(workspace.repository)
    work = changes.without_setup(workspace, change)
    merged = merging.apply_change(git, base=work.base, tree=work.tree, onto=tip.commit)
    if merged.conflicts:
        detail = f"It conflicts with the current tip in {some_of(merged.conflicts)}."
        raise NeedsRebase("merge_refused", detail, "")
    if merged.tree == git.tree_of(tip.commit):
        return None

    signing = "--no-gpg-sign"
    if git.is_enabled("commit.gpgSign"):
        signing = "--gpg-sign"
    return git.run("commit-tree", signing, "-p", tip.commit, merged.tree, stdin=message)


def fast_forward(tip: Tip, workspace: Worktree, commit: str) -> None:
    """Move the user's branch and files. git itself refuses to overwrite anything of theirs."""
    if tip_of(workspace) != tip:
        raise _refusal(f"You moved or left {tip.branch} during the checks.", "Merge again.")
    git = Git(workspace.repository, guarded=False)
    # Each flag overrules what a branch's mergeOptions may say.
    flags = ("--ff-only", "--no-squash", "--quiet", "--no-overwrite-ignore", "--no-autostash")
    result = git.attempt("merge", *flags, commit)
    if not result.succeeded:
        raise _refusal(f'git says: "{result.error_line}"', "Fix that, and merge again.")


def has_landed(workspace: Worktree) -> bool:
    """Return whether an earlier merge moved the branch before it was interrupted."""
    if not workspace.landing:
        return False
    return Git(workspace.repository).is_ancestor(workspace.landing, of="HEAD")


def uncommitted_base_files(workspace: Worktree) -> list[str]:
    """List the uncommitted files that the job started from, which a merge leaves out."""
    differing = Git(workspace.repository).changed_paths("HEAD", workspace.base)
    return sorted(_uncommitted_paths(workspace).intersection(differing))


def _refuse_unmergeable(workspace: Worktree, change: Change) -> None:
    repositories = [path for path in change.paths if path in workspace.submodules]
    repositories += uncommittable_folders(workspace, change)
    if repositories:
        detail = f"The job changed {some_of(repositories)}, which is a repository of its own."
        raise _refusal(detail, f"Land that by hand from {workspace.path}.")

    conflicts = rebasing.unresolved_conflicts(workspace)
    if conflicts:
        raise NeedsRebase("merge_refused", f"Conflict markers remain in {some_of(conflicts)}.", "")

    uncommitted = _uncommitted_paths(workspace)
    overlap = [path for path in change.paths if path in uncommitted]
    if overlap:
        detail = f"You have uncommitted edits in {some_of(overlap)}, which the job changed too."
        raise _refusal(detail, "Commit them, and merge again.")


def _uncommitted_paths(workspace: Worktree) -> set[str]:
    """Return the paths that the user has changed and not committed."""
    fields = Git(workspace.repository).fields("--no-optional-locks", *formats.STATUS_COMMAND)
    return {entry.path for entry in formats.parse_status(fields)}


def _refusal(detail: str, next_step: str) -> ForemanError:
    return ForemanError("merge_refused", detail, next_step)
