"""Showing a job's whole change."""

from typing import NamedTuple

from foreman.errors import usage_error
from foreman.git import backups, changes, patches
from foreman.git.changes import OwnWork
from foreman.git.command import Git
from foreman.jobs import status, worktrees
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.model.workspace import InPlace, Workspace


class JobDiff(NamedTuple):
    """A job's change, ready to be shown."""

    workspace: Workspace
    work: OwnWork

    @property
    def git(self) -> Git:
        return Git(self.workspace.repository)

    def arguments(self, *, stat: bool) -> list[str]:
        """Return the `git diff` that shows it as the user likes to read a diff."""
        form = "--stat" if stat else "--submodule=diff"
        return ["diff", "--no-ext-diff", form, self.work.base, self.work.tree, "--"]

    def stat(self) -> str:
        subcommand, *rest = self.arguments(stat=True)
        lines = self.git.run(subcommand, "--no-color", *rest)
        if not lines:
            return ""
        return f"{lines}\n"

    def patch(self, *, binary: bool) -> str:
        workspace = self.workspace
        return patches.patch_of(
            workspace.repository, self.work, workspace.submodules, binary=binary
        )


def diff(name: str, *, stat: bool = False, binary: bool = True) -> str:
    """Return all of a job's change, new files included, as a patch that `git apply` takes.

    Bytes that are not UTF-8 come back as surrogates, which `os.fsencode` turns into bytes again.

    Args:
        name: The job's name, or the id of one of its turns.
        stat: Return a line for each file instead.
        binary: Whether the patch holds the content of binary files, or only names them.
    """
    found = find_diff(name)
    if stat:
        return found.stat()
    return found.patch(binary=binary)


def find_diff(name: str) -> JobDiff:
    """Take a job's change as it is now."""
    with Ledger() as ledger:
        job = worktrees.ready_to_read(ledger.find_job(name), ledger)
    workspace = job.workspace
    if not workspace:
        raise usage_error(f"{job.name} has changed no file of a git repository.")
    worktrees.require_repository(workspace)
    if isinstance(workspace, InPlace):
        return JobDiff(workspace, _work_in_place(job, workspace, name))
    if job.is_finished:
        return JobDiff(workspace, backups.work_in_backup(workspace))
    return JobDiff(workspace, changes.without_setup(workspace, changes.current_change(workspace)))


def _work_in_place(job: Job, workspace: InPlace, reference: str) -> OwnWork:
    # In the user's own folder, what came after its last turn is not its change.
    tree = workspace.latest or workspace.base
    if status.status(reference).status == "running":
        tree = changes.current_change(workspace).tree
    trial = Git(workspace.repository).attempt("diff-tree", "--shortstat", workspace.base, tree)
    if not trial.succeeded:
        detail = f"`git gc` has deleted the record of {job.name}'s change."
        raise usage_error(detail, f"The change itself is in {workspace.repository}: use git there.")
    return OwnWork(base=workspace.base, tree=tree)
