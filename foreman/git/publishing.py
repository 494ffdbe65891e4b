"""Putting a job's work on its branch, on top of the last commit that the user made."""

from foreman.git import job_branch, workspaces
from foreman.git.bases import Start, start_of
from foreman.git.command import Git
from foreman.git.job_repository import JobRepository
from foreman.git.workspaces import Change
from foreman.ledger.records import Worktree
from foreman.text import some_of


def restart(workspace: Worktree) -> None:
    """Put the branch at the start, for a job whose base has changed."""
    branch = job_branch.read(workspace)
    if branch.is_ours:
        job_branch.move(workspace, branch.tip, start_of(workspace).commit)


def publish(workspace: Worktree, change: Change, message: str) -> str | None:
    """Move the branch forward to the job's work. Returns a warning if it lacks any of that."""
    branch = job_branch.read(workspace)
    if branch.is_checked_out:
        return f"{workspace.branch} is checked out, so it was not updated"
    if branch.was_moved:
        return f"{workspace.branch} was moved by somebody else, so it was not updated"
    start = start_of(workspace)
    tree, left_out = _without_uncommitted(workspace, change, start)
    commit = branch.left_at or start.commit
    if change.head and _can_keep_commits(workspace, change.head, start, commit):
        commit = change.head
    is_unmoved = commit == branch.left_at
    its_tree = branch.tree_left if is_unmoved else Git(workspace.repository).tree_of(commit)
    if its_tree != tree:
        commit = job_branch.commit(workspace, tree, commit, message)
    if commit != branch.tip:
        job_branch.move(workspace, branch.tip, commit)
    if left_out:
        reason = "it is a submodule, or builds on what you have not committed"
        return f"{workspace.branch} lacks the change to {some_of(left_out)}: {reason}"
    return None


def _without_uncommitted(
    workspace: Worktree, change: Change, start: Start
) -> tuple[str, list[str]]:
    """Apply the job's work to the user's commit. Also lists the paths that can't be applied."""
    _, tree = workspaces.without_setup(workspace, change)
    git = Git(workspace.repository)
    merged = workspaces.transplant(git, start.with_uncommitted, tree, onto=start.commit)
    in_submodules = [path for path in change.paths if path in workspace.submodules]
    left_out = list(dict.fromkeys([*merged.conflicts, *in_submodules]))
    if not left_out:
        return merged.tree, []
    return workspaces.without_paths(workspace, start.commit, merged.tree, left_out), left_out


def _can_keep_commits(workspace: Worktree, head: str, start: Start, published: str) -> bool:
    """Whether the worker's own commits continue the branch, and hold nothing private."""
    if workspace.base != start.commit:
        return False
    if (JobRepository(workspace).git_dir / "lfs" / "objects").exists():
        return False  # the user's store has only the last version of each large file
    git = Git(workspace.repository)
    if git.attempt("merge-base", "--is-ancestor", published, head).status:
        return False
    query = ("log", "-z", "-m", "--name-only", "--no-renames", "--no-show-signature", "--format=")
    touched = git.paths(*query, f"{published}..{head}", "--")
    scanner = workspaces.scanner_of(workspace)
    return not any(scanner.excludes(path) or path in workspace.submodules for path in touched)
