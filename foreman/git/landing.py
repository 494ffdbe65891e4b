"""Landing a job's change on the user's branch."""

import shlex
from collections.abc import Sequence

from foreman.errors import ForemanError
from foreman.git import (
    changes,
    conflicts,
    fast_forward,
    filters,
    formats,
    ignored_work,
    merging,
    unsaved_work,
)
from foreman.git.changes import Change
from foreman.git.command import Git
from foreman.git.fast_forward import Tip
from foreman.model.workspace import Worktree
from foreman.system.text import some_of

_SHORT_COMMIT = 10


class NeedsRebase(ForemanError):
    """The change does not fit the current tip, which its worker can fix."""


def refuse_ignored_work(workspace: Worktree, change: Change) -> None:
    """Refuse to call a job merged whose only product no commit can hold."""
    if change.paths:
        return
    created = ignored_work.find(workspace, change)
    if created:
        detail = f"The job made only files that git ignores: {some_of(created)}."
        raise _refusal(detail, f"They are in {workspace.path}, and `discard` saves them.")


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
    refuse_unmergeable(workspace, change)
    git = Git(workspace.repository)
    work = changes.work_missing_from(tip.commit, workspace, change)
    _refuse_overlap(workspace, git.changed_paths(work.base, work.tree))
    merged = merging.apply_change(git, base=work.base, tree=work.tree, onto=tip.commit)
    if merged.conflicts:
        detail = f"It conflicts with the current tip in {some_of(merged.conflicts)}."
        raise NeedsRebase("merge_refused", detail, "")
    if merged.tree == git.tree_of(tip.commit):
        return None
    _refuse_filter_scripts(workspace, git.changed_paths(tip.commit, merged.tree))

    signing = "--no-gpg-sign"
    if git.is_enabled("commit.gpgSign"):
        signing = "--gpg-sign"
    return git.run("commit-tree", signing, "-p", tip.commit, merged.tree, stdin=message)


def move_branch(tip: Tip, workspace: Worktree, commit: str, *, run_hooks: bool) -> None:
    """Move the user's branch and files to the commit, or refuse and leave them as they are."""
    if tip_of(workspace) != tip:
        raise _refusal(f"You moved or left {tip.branch} during the checks.", "Merge again.")
    complaint = fast_forward.move(workspace.repository, tip, commit, run_hooks=run_hooks)
    if complaint:
        advice = "Your files are as they were. Fix that, and merge again."
        raise _refusal(f'git says: "{complaint}"', advice)


def with_intent(tip: Tip, workspace: Worktree, change: Change, commit: str | None) -> Worktree:
    """Return the workspace as it must be stored before the branch moves to the commit."""
    git = Git(workspace.repository)
    landings = {}
    for earlier, tree in workspace.landings.items():
        if git.has_change_of(earlier, on=tip.commit):
            landings[earlier] = tree
    if commit:
        landings[commit] = change.tree
    last = next(reversed(landings), None)
    return workspace._replace(landing=last, landings=landings, final_base=change.base)


def has_landed(workspace: Worktree, change: Change) -> bool:
    """Return whether an interrupted merge has put the job's files, as they are, on the branch."""
    if not workspace.landing or workspace.landings.get(workspace.landing) != change.tree:
        return False
    return is_on_users_branch(workspace)


def is_on_users_branch(workspace: Worktree) -> bool:
    """Return whether the commit that a merge last set out to land is on the current branch."""
    if not workspace.landing:
        return False
    return Git(workspace.repository).has_change_of(workspace.landing, on="HEAD")


def short_commit(workspace: Worktree) -> str:
    """Return the landed commit as a message shows it."""
    assert workspace.landing
    return workspace.landing[:_SHORT_COMMIT]


def uncommitted_base_files(workspace: Worktree) -> list[str]:
    """List the uncommitted files that the job started from, which a merge leaves out."""
    differing = Git(workspace.repository).changed_paths("HEAD", workspace.base)
    return sorted(_uncommitted_paths(workspace).intersection(differing))


def refuse_unmergeable(workspace: Worktree, change: Change) -> None:
    """Refuse a change to a nested repository, or one that holds conflict markers."""
    repositories = [path for path in change.paths if path in workspace.submodules]
    repositories += unsaved_work.uncommittable_folders(workspace, change)
    if repositories:
        detail = f"The job changed {some_of(repositories)}, which is a repository of its own."
        raise _refusal(detail, f"Land that by hand from {workspace.path}.")

    marked = conflicts.unresolved(workspace, change)
    if marked:
        raise NeedsRebase("merge_refused", f"Conflict markers remain in {some_of(marked)}.", "")


def _refuse_filter_scripts(workspace: Worktree, changed: Sequence[str]) -> None:
    """Git would run the worker's script, with all the user's rights, as it wrote the files."""
    scripts = filters.scripts_among(workspace.repository, changed)
    if not scripts:
        return
    taking = shlex.join(["git", "restore", "-SW", f"--source={workspace.branch}", "--", *scripts])
    committing = shlex.join(["git", "commit", "-m", "Change a git filter", "--", *scripts])
    detail = f"The job changed {some_of(scripts)}, which one of your git filters runs unconfined."
    advice = f"Read that, take it with `{taking} && {committing}`, and merge again."
    raise _refusal(detail, advice)


def _refuse_overlap(workspace: Worktree, changed: Sequence[str]) -> None:
    uncommitted = _uncommitted_paths(workspace)
    overlap = [path for path in changed if path in uncommitted]
    if overlap:
        detail = f"You have uncommitted edits in {some_of(overlap)}, which the job changed too."
        raise _refusal(detail, "Commit them, and merge again.")


def _uncommitted_paths(workspace: Worktree) -> set[str]:
    """Return the paths that the user has changed and not committed."""
    fields = Git(workspace.repository).fields("--no-optional-locks", *formats.STATUS_COMMAND)
    return {entry.path for entry in formats.parse_status(fields)}


def _refusal(detail: str, next_step: str) -> ForemanError:
    return ForemanError("merge_refused", detail, next_step)
