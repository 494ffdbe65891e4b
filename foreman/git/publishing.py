"""Putting a job's work on its branch, on top of the last commit that the user made."""

from foreman.git import changes, job_branch, merging, private_files, workspaces
from foreman.git.bases import Start, start_of
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.model.workspace import Worktree
from foreman.system.text import some_of

# The union driver would settle a conflict by keeping the user's uncommitted lines.
_NO_UNION = ("-c", "merge.union.driver=git merge-file %A %O %B")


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
        reason = "it is a submodule, or holds what you have not committed"
        return f"{workspace.branch} lacks the change to {some_of(left_out)}: {reason}"
    return None


def _without_uncommitted(
    workspace: Worktree, change: Change, start: Start
) -> tuple[str, list[str]]:
    """Apply the job's work to the user's commit. Also lists the paths that can't be applied."""
    _, tree = changes.without_setup(workspace, change)
    git = Git(workspace.repository)
    merged = merging.transplant(git, start.with_uncommitted, tree, start.commit, _NO_UNION)
    in_submodules = [path for path in change.paths if path in workspace.submodules]
    copies = []
    if private_files.has_any(workspace, start):
        written = private_files.written_between(git, start.commit, merged.tree)
        copies = private_files.copies_among(written, workspace, start)
    left_out = list(dict.fromkeys([*merged.conflicts, *in_submodules, *copies]))
    if not left_out:
        return merged.tree, []
    return merging.without_paths(workspace, start.commit, merged.tree, left_out), left_out


def _can_keep_commits(workspace: Worktree, head: str, start: Start, published: str) -> bool:
    """Whether the worker's own commits continue the branch, and hold nothing private."""
    if workspace.base != start.commit:
        return False
    git = Git(workspace.repository)
    if git.attempt("merge-base", "--is-ancestor", published, head).status:
        return False
    query = ("log", "-z", "-m", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature")
    written = private_files.written_in(git.paths(*query, "--format=", f"{published}..{head}", "--"))
    scanner = workspaces.scanner_of(workspace)
    if any(scanner.excludes(one.path) or one.path in workspace.submodules for one in written):
        return False
    if not private_files.has_any(workspace, start):
        return True
    return not private_files.copies_among(written, workspace, start)
