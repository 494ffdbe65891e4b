"""Landing a job's change on the user's branch, or putting it away.

Each step leaves either the worktree or a ref holding the work, so a crash anywhere loses nothing.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from foreman.errors import ForemanError
from foreman.git import bases, changes, job_branch, job_repository, merging, rebasing, workspaces
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.git.snapshots import is_litter
from foreman.model.workspace import Worktree
from foreman.system.text import one_line, some_of


class NeedsRebase(ForemanError):
    """The change does not fit the current tip, which its worker can fix."""


class Tip(NamedTuple):
    branch: str
    commit: str


def backup_ref(workspace: Worktree) -> str:
    return f"refs/agy-foreman/{workspace.id}"


def back_up(workspace: Worktree, change: Change, ref: str | None = None) -> None:
    """Keep the job's files, and the worker's own commits, branches and stashes, under a ref."""
    git, ref = Git(workspace.repository), ref or backup_ref(workspace)
    branch_tip = git.commit_of(f"refs/heads/{workspace.branch}")
    parents = [
        workspace.base,
        change.head,
        branch_tip,
        *JobRepository(workspace).fetch_workers_commits(),
    ]
    message = f"The work of {workspace.branch}"
    commit = git.snapshot_commit(change.tree, message, *dict.fromkeys(filter(None, parents)))
    git.run("update-ref", ref, commit)
    _back_up_submodules(workspace, change.snapshot.submodules, ref)


def _back_up_submodules(workspace: Worktree, snapshots: Mapping[str, str], ref: str) -> None:
    for path in workspace.submodules:
        repository = JobRepository(workspace, path)
        git = repository.users_git
        commit = snapshots.get(path, repository.base)
        if others := repository.fetch_workers_commits():
            message = f"The work of {workspace.branch}"
            commit = git.snapshot_commit(git.tree_of(commit), message, commit, *others)
        if commit != repository.base:
            git.run("update-ref", ref, commit)


def back_up_branch(workspace: Worktree) -> None:
    """Keep what is left of a job whose worktree somebody deleted."""
    git = Git(workspace.repository)
    tip = git.commit_of(f"refs/heads/{workspace.branch}") or workspace.base
    message, tree = f"The work of {workspace.branch}", workspace.latest or git.tree_of(tip)
    last_seen = git.snapshot_commit(tree, message, workspace.base)
    merged = merging.transplant(git, workspace.base, tree, onto=tip)
    parents = dict.fromkeys([tip, last_seen, *JobRepository(workspace).fetch_workers_commits()])
    commit = git.snapshot_commit(tree if merged.conflicts else merged.tree, message, *parents)
    git.run("update-ref", backup_ref(workspace), commit)
    _back_up_submodules(workspace, {}, backup_ref(workspace))


def holds_work(workspace: Worktree) -> bool:
    """Whether removing the worktree could lose anything: a change, a commit or an ignored file."""
    with suppress(ForemanError):
        if any(repository.workers_tips() for repository in job_repository.all_of(workspace)):
            return True
        is_gone = not os.path.exists(workspace.path)
        if _branch_holds_work(workspace, is_gone):
            return True
        if is_gone:
            return False
        change = changes.current_change(workspace)
        if change.paths or change.head or change.snapshot.nested:
            return True
        git = workspaces.scanner_of(workspace).git()
        return bool(_ignored_files(workspace) or _files_under_unused_submodules(git))
    return True


def _branch_holds_work(workspace: Worktree, is_gone: bool) -> bool:
    branch = job_branch.read(workspace)
    if branch.tip in (None, workspace.base):
        return False
    return branch.was_moved or (is_gone and branch.tip != bases.start_of(workspace).commit)


def _ignored_files(workspace: Worktree) -> set[str]:
    scanner, found = workspaces.scanner_of(workspace), set()
    for submodule in ("", *workspace.submodules):
        others = scanner.git(submodule).paths("ls-files", "-z", "--others")
        found |= {os.path.join(submodule, path) for path in others}
    scanner = scanner._replace(excluded={*scanner.excluded, *workspaces.built_in(workspace)})
    return {path for path in found if not scanner.excludes(path.rstrip("/"))}


def _files_under_unused_submodules(git: Git) -> list[str]:
    """git sees nothing that was written under a submodule that is not checked out."""
    if not os.path.exists(os.path.join(git.folder, ".gitmodules")):
        return []
    links = [one.partition("\t")[2] for one in git.paths("ls-files", "-z", "-s") if one[:2] == "16"]
    folders = {path: os.path.join(git.folder, path) for path in links}
    return [
        path
        for path, folder in folders.items()
        if os.path.isdir(folder) and os.listdir(folder) and ".git" not in os.listdir(folder)
    ]


def beyond_git(workspace: Worktree, change: Change) -> list[str]:
    """List the folders whose files no commit of this repository can hold."""
    git = workspaces.scanner_of(workspace).git()
    return [*change.snapshot.nested, *_files_under_unused_submodules(git)]


def _refuse(detail: str, next_step: str) -> ForemanError:
    return ForemanError("merge_refused", detail, next_step)


def _refuse_unmergeable(workspace: Worktree, change: Change) -> None:
    in_submodules = [path for path in change.paths if path in workspace.submodules]
    if apart := [*in_submodules, *beyond_git(workspace, change)]:
        detail = f"The job changed {some_of(apart)}, which is a repository of its own."
        raise _refuse(detail, f"Land that by hand from {workspace.path}.")
    if marked := rebasing.unresolved(workspace):
        raise NeedsRebase("merge_refused", f"Conflict markers remain in {some_of(marked)}.", "")
    uncommitted = _uncommitted(workspace)
    if overlap := [path for path in change.paths if path in uncommitted]:
        detail = f"You have uncommitted edits in {some_of(overlap)}, which the job changed too."
        raise _refuse(detail, "Commit them, and merge again.")


def _uncommitted(workspace: Worktree) -> set[str]:
    status = ("--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames")
    return {entry[3:] for entry in Git(workspace.repository).paths(*status)}


def borrowed_files(workspace: Worktree) -> list[str]:
    """List the uncommitted files that the job started from, which a merge leaves out."""
    differing = Git(workspace.repository).changed_paths("HEAD", workspace.base)
    return sorted(_uncommitted(workspace).intersection(differing))


def refuse_ignored_work(workspace: Worktree) -> None:
    """Refuse to delete the worktree of a job whose only product no commit can hold."""
    if made := sorted(path for path in _ignored_files(workspace) if not is_litter(path)):
        detail = f"The job made only files that git ignores: {some_of(made)}."
        raise _refuse(detail, f"Copy what you need from {workspace.path}, and discard the job.")


def tip_of(workspace: Worktree) -> Tip:
    """Give the user's branch. A commit on none is lost when a rebase or bisect ends."""
    query = ("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
    commit, ref = Git(workspace.repository).run(*query).split("\n")
    if ref == "HEAD":
        detail = f"{workspace.repository} is on no branch."
        raise _refuse(detail, "Finish the rebase or bisect, or switch to one, and merge again.")
    return Tip(ref.removeprefix("refs/heads/"), commit)


def commit_on(tip: Tip, workspace: Worktree, change: Change, message: str) -> str | None:
    """Commit the change on the user's tip, in no checkout. None if it is there already."""
    _refuse_unmergeable(workspace, change)
    git = Git(workspace.repository)
    merged = merging.transplant(git, *changes.without_setup(workspace, change), tip.commit)
    if merged.conflicts:
        detail = f"It conflicts with the current tip in {some_of(merged.conflicts)}."
        raise NeedsRebase("merge_refused", detail, "")
    if merged.tree == git.tree_of(tip.commit):
        return None
    signs = git.attempt("config", "--bool", "commit.gpgSign").out.strip() == "true"
    signing = "--gpg-sign" if signs else "--no-gpg-sign"
    return git.run("commit-tree", signing, "-p", tip.commit, merged.tree, stdin=message)


def has_landed(workspace: Worktree) -> bool:
    """Whether an earlier merge moved the branch before it was cut short."""
    query = ("merge-base", "--is-ancestor", workspace.landing or "", "HEAD")
    return bool(workspace.landing) and Git(workspace.repository).attempt(*query).status == 0


def fast_forward(tip: Tip, workspace: Worktree, commit: str) -> None:
    """Move the user's branch and files. git itself refuses to overwrite anything of theirs."""
    if tip_of(workspace) != tip:
        raise _refuse(f"You moved or left {tip.branch} during the checks.", "Merge again.")
    git = Git(workspace.repository, guarded=False)
    # Each flag overrules what a branch's mergeOptions may say.
    flags = ("--ff-only", "--no-squash", "--quiet", "--no-overwrite-ignore", "--no-autostash")
    if (answer := git.attempt("merge", *flags, commit)).status:
        raise _refuse(f'git says: "{one_line(answer.err, 400)}"', "Fix that, and merge again.")
