"""Putting a job's work on its branch, on top of the last commit that the user made."""

from typing import NamedTuple

from foreman.git import changes, formats, job_branch, merging, private_files, workspaces
from foreman.git.bases import Start, start_of
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.git.job_branch import Branch
from foreman.model.workspace import Worktree
from foreman.system.text import some_of

# The union driver would settle a conflict by keeping the user's uncommitted lines.
_NO_UNION_DRIVER = ("-c", "merge.union.driver=git merge-file %A %O %B")
_RAW_LOG_COMMAND = "log -z -m --raw --no-abbrev --no-renames --no-show-signature --format=".split()


class _PublicTree(NamedTuple):
    """A job's work without anything that the user has not committed."""

    tree: str
    left_out: list[str]  # the paths whose change it lacks


def restart(workspace: Worktree) -> None:
    """Move the branch back to the user's commit, for a job whose base has changed."""
    branch = job_branch.read(workspace)
    if branch.is_ours:
        job_branch.move(workspace, tip=branch.tip, commit=start_of(workspace).commit)


def publish(workspace: Worktree, change: Change, message: str) -> str | None:
    """Move the branch forward to the job's work. Return a warning if it lacks any of that."""
    branch = job_branch.read(workspace)
    if branch.is_checked_out:
        return f"{workspace.branch} is checked out, so it was not updated"
    if branch.was_moved:
        return f"{workspace.branch} was moved by somebody else, so it was not updated"

    start = start_of(workspace)
    public = _build_public_tree(workspace, change, start)
    commit = branch.marker or start.commit
    if change.head and _can_keep_commits(workspace, start, head=change.head, published=commit):
        commit = change.head
    if _tree_of(workspace, branch, commit) != public.tree:
        commit = job_branch.make_commit(workspace, tree=public.tree, parent=commit, message=message)
    if commit != branch.tip:
        job_branch.move(workspace, tip=branch.tip, commit=commit)

    if public.left_out:
        reason = "it is a submodule, or holds what you have not committed"
        return f"{workspace.branch} lacks the change to {some_of(public.left_out)}: {reason}"
    return None


def _tree_of(workspace: Worktree, branch: Branch, commit: str) -> str | None:
    if commit == branch.marker:
        return branch.marker_tree  # saves a call of git
    return Git(workspace.repository).tree_of(commit)


def _build_public_tree(workspace: Worktree, change: Change, start: Start) -> _PublicTree:
    """Apply the job's work to the user's commit, without the paths that can't be published."""
    git = Git(workspace.repository)
    merged = merging.apply_change(
        git,
        base=start.with_uncommitted,
        tree=changes.without_setup(workspace, change).tree,
        onto=start.commit,
        git_options=_NO_UNION_DRIVER,
    )

    left_out = list(merged.conflicts)
    left_out += [path for path in change.paths if path in workspace.submodules]
    if private_files.has_any(workspace, start):
        written = private_files.written_between(git, start.commit, merged.tree)
        left_out += private_files.find_copies(written, workspace, start)
    if not left_out:
        return _PublicTree(tree=merged.tree, left_out=[])

    tree = merging.revert_paths(workspace, left_out, base=start.commit, tree=merged.tree)
    return _PublicTree(tree=tree, left_out=list(dict.fromkeys(left_out)))


def _can_keep_commits(workspace: Worktree, start: Start, *, head: str, published: str) -> bool:
    """Return whether the worker's own commits continue the branch, and hold nothing private."""
    if workspace.base != start.commit:
        return False
    git = Git(workspace.repository)
    if not git.is_ancestor(published, of=head):
        return False

    raw_log = git.fields(*_RAW_LOG_COMMAND, f"{published}..{head}", "--")
    written = private_files.written_in(formats.parse_raw_diff(raw_log))
    scanner = workspaces.scanner_of(workspace)
    for entry in written:
        if scanner.is_excluded(entry.path) or entry.path in workspace.submodules:
            return False
    if not private_files.has_any(workspace, start):
        return True
    return not private_files.find_copies(written, workspace, start)
