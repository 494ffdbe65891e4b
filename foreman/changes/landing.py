"""Landing a job's change on the user's branch, moving it to the tip, or putting it away.

Each step leaves either the worktree or a ref holding the work, so a crash anywhere loses nothing.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.changes import review, workspaces, worktrees
from foreman.changes.commands import Runner
from foreman.changes.git import Git, common_dir_of
from foreman.changes.review import CleanCheckout, Demands, Review
from foreman.changes.workspaces import Change
from foreman.errors import ForemanError
from foreman.ledger.records import Workspace
from foreman.text import one_line, some_of


class NeedsRebase(ForemanError):
    """The change does not fit the current tip, which its worker can mend."""


def backup_ref(workspace: Workspace) -> str:
    return f"refs/agy-foreman/{workspace.id}"


def back_up(workspace: Workspace, change: Change, ref: str | None = None) -> None:
    """Keep the job's files, and the worker's own commits, under a ref."""
    git, ref = Git(workspace.repository), ref or backup_ref(workspace)
    branch_tip = git.commit_of(f"refs/heads/{workspace.branch}")
    parents = dict.fromkeys(filter(None, [workspace.base, change.head, branch_tip]))
    commit = git.snapshot_commit(change.tree, f"The work of {workspace.branch}", *parents)
    git.run("update-ref", ref, commit)
    for path, its_commit in change.snapshot.submodules.items():
        if its_commit != workspace.submodules[path]:
            Git(os.path.join(workspace.repository, path)).run("update-ref", ref, its_commit)


def back_up_branch(workspace: Workspace) -> None:
    """Keep what is left of a job whose worktree somebody deleted."""
    git = Git(workspace.repository)
    tip = git.commit_of(f"refs/heads/{workspace.branch}") or workspace.base
    tree = workspace.latest or git.tree_of(tip)
    commit = git.snapshot_commit(tree, f"The work of {workspace.branch}", tip)
    git.run("update-ref", backup_ref(workspace), commit)


def remove(workspace: Workspace) -> None:
    """Delete a job's worktree, branch and clean checkout."""
    if workspace.path:
        CleanCheckout(workspace).remove()
        worktrees.remove(workspace.repository, workspace.path, workspace.submodules)
        Git(workspace.repository).attempt("branch", "--quiet", "-D", workspace.branch or "")
    shutil.rmtree(workspaces.folder_of(workspace), ignore_errors=True)


def holds_work(workspace: Workspace) -> bool:
    """Whether removing the worktree could lose anything: a change, a commit or an ignored file."""
    if not workspace.path:
        return False
    with suppress(ForemanError):
        tip = Git(workspace.repository).commit_of(f"refs/heads/{workspace.branch}")
        if tip not in (None, workspace.base):
            return True
        if not os.path.exists(workspace.path):
            return False
        change = workspaces.current_change(workspace)
        if change.paths or change.head or change.snapshot.nested:
            return True
        git = workspaces.scanner_of(workspace).git()
        return bool(_ignored_files(workspace) or _files_under_unused_submodules(git))
    return True


def _ignored_files(workspace: Workspace) -> set[str]:
    scanner, found = workspaces.scanner_of(workspace), set()
    for submodule in ("", *workspace.submodules):
        others = scanner.git(submodule).paths("ls-files", "-z", "--others")
        found |= {os.path.join(submodule, path) for path in others}
    return found - set(scanner.excluded)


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


def beyond_git(workspace: Workspace, change: Change) -> list[str]:
    """List the folders whose files no commit of this repository can hold."""
    git = workspaces.scanner_of(workspace).git()
    return [*change.snapshot.nested, *_files_under_unused_submodules(git)]


def _refuse(detail: str, next_step: str) -> ForemanError:
    return ForemanError("merge_refused", detail, next_step)


def _refuse_unmergeable(workspace: Workspace, change: Change) -> None:
    in_submodules = [path for path in change.paths if path in workspace.submodules]
    if apart := [*in_submodules, *beyond_git(workspace, change)]:
        detail = f"The job changed {some_of(apart)}, which is a repository of its own."
        raise _refuse(detail, f"Land that by hand from {workspace.path}.")
    marked = [path for path in workspace.conflicts if _has_markers(workspace, path)]
    if marked:
        raise NeedsRebase("merge_refused", f"Conflict markers remain in {some_of(marked)}.", "")
    status = ("--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames")
    uncommitted = {entry[3:] for entry in Git(workspace.repository).paths(*status)}
    if overlap := [path for path in change.paths if path in uncommitted]:
        detail = f"You have uncommitted edits in {some_of(overlap)}, which the job changed too."
        raise _refuse(detail, "Commit or stash them, and merge again.")


def _has_markers(workspace: Workspace, path: str) -> bool:
    with suppress(OSError):
        text = files.read_leniently(Path(workspace.path or "", path))
        return re.search(r"(?m)^<{7} [0-9a-f]{40}", text) is not None
    return False


def commit_on_tip(workspace: Workspace, change: Change, message: str) -> str | None:
    """Commit the change on the user's current tip, in no checkout. None if it is there already."""
    _refuse_unmergeable(workspace, change)
    git = Git(workspace.repository)
    tip = git.run("rev-parse", "HEAD")
    merged = workspaces.transplant(git, workspace.base, change.tree, onto=tip)
    if merged.conflicts:
        detail = f"It conflicts with the current tip in {some_of(merged.conflicts)}."
        raise NeedsRebase("merge_refused", detail, "")
    if merged.tree == git.tree_of(tip):
        return None
    signs = git.attempt("config", "--bool", "commit.gpgSign").out.strip() == "true"
    signing = "--gpg-sign" if signs else "--no-gpg-sign"
    return git.run("commit-tree", signing, "-p", tip, merged.tree, stdin=message)


def check(workspace: Workspace, commit: str, demands: Demands, runner: Runner) -> Review:
    """Run the job's checks on what the user's branch is about to become."""
    if not demands.commands:
        return Review(None)
    if demands.setup:  # what it left is part of the job's base, and not of this commit
        CleanCheckout(workspace).remove()
    submodules = workspaces.submodules_at(workspace.repository, commit)
    return review.check_commit(commit, submodules, workspace, demands, runner)


def has_landed(workspace: Workspace) -> bool:
    """Whether an earlier merge moved the branch before it was cut short."""
    query = ("merge-base", "--is-ancestor", workspace.landing or "", "HEAD")
    return bool(workspace.landing) and Git(workspace.repository).attempt(*query).status == 0


def fast_forward(workspace: Workspace, commit: str) -> None:
    """Move the user's branch and files. git itself refuses to overwrite anything of theirs."""
    git = Git(workspace.repository, guarded=False)
    flags = ("--ff-only", "--quiet", "--no-overwrite-ignore", "--no-autostash")
    if (answer := git.attempt("merge", *flags, commit)).status:
        raise _refuse(f'git says: "{one_line(answer.err, 400)}"', "Mend that, and merge again.")


def plan_rebase(workspace: Workspace) -> tuple[Workspace, str]:
    """Work out the job's change on what the user now sees; gives the new workspace and its tree."""
    change = workspaces.current_change(workspace)
    back_up(workspace, change, f"{backup_ref(workspace)}-{change.tree[:8]}")
    base, _ = workspaces.what_the_user_sees(workspace)
    merged = workspaces.transplant(Git(workspace.repository), workspace.base, change.tree, base)
    conflicts = tuple(dict.fromkeys([*workspace.conflicts, *merged.conflicts]))
    return workspace._replace(base=base, conflicts=conflicts), merged.tree


def rebase(workspace: Workspace, tree: str) -> None:
    """Put those files in the worktree, and its branch on the new base."""
    ours = workspaces.scanner_of(workspace).git()
    ours.run("read-tree", "--reset", "-u", tree)
    record = os.path.join(common_dir_of(workspace.repository), "worktrees", workspace.id)
    Git(workspace.path or "", record).run("reset", "--quiet", workspace.base)
