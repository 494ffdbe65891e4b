"""Removing the worktree of a job that is merged or discarded. Nothing goes before it is saved."""

import os
import shlex
from typing import NamedTuple

from foreman.checks import checker
from foreman.errors import ForemanError, as_error, usage_error
from foreman.git import backups, changes, ignored_work, unsaved_work
from foreman.git.changes import Change
from foreman.ledger.store import Ledger
from foreman.model.details import Details
from foreman.model.workspace import Worktree
from foreman.system import paths
from foreman.system.text import some_of


class Removal(NamedTuple):
    """Where the work is that the job's own backup ref does not hold."""

    saved: str | None = None  # the folder with its ignored files
    later_backup: str | None = None  # the ref with the edits that came after that backup
    kept_because: str | None = None  # why its worktree is still there
    left_folder: bool = False  # the current directory went with the worktree

    def details(self, worktree: Worktree) -> Details:
        if self.kept_because:
            return Details(saved=worktree.path)
        if self.saved:
            return Details(saved=self.saved)
        return Details()

    def describe(self, worktree: Worktree) -> str:
        """Write what the user must know, as sentences that each follow a space."""
        text = ""
        if self.kept_because:
            text += f" Its worktree stays in {worktree.path}: {self.kept_because}"
        if self.saved:
            text += f" The ignored files that it made or edited are saved in {self.saved}."
        if self.later_backup:
            text += f" Later edits in its worktree are kept as {self.later_backup}."
        if self.left_folder:
            text += f" You were in its worktree, so run `cd {shlex.quote(worktree.repository)}`."
        return text


def refuse_while_it_has_guests(worktree: Worktree, ledger: Ledger) -> None:
    """Raise if an open job's worktree was made from this one, and so borrows its objects."""
    guests = [job.name for job in ledger.jobs.newest(worktree.path) if job.open_worktree]
    if guests:
        detail = f"{some_of(guests)} started from its worktree, and would be lost with it."
        raise usage_error(detail, "Merge or discard that first.")


def remove(worktree: Worktree, backed_up: Change | None = None) -> Removal:
    """Save whatever the worktree still holds, and delete it. If that can't be saved, it stays.

    `backed_up` is the job's change, if the caller has just taken it and backed it up.
    """
    removal = Removal()
    if os.path.exists(worktree.path):
        try:
            removal = _save(worktree, backed_up)
        except (ForemanError, OSError) as error:
            return Removal(kept_because=str(as_error(error)))
    saved = ignored_work.folder_for(worktree.id)
    if saved.exists():
        removal = removal._replace(saved=str(saved))
    if _is_current_directory(worktree):
        os.chdir(worktree.repository)  # without one, even a relative path can't be worked out
        removal = removal._replace(left_folder=True)
    checker.remove_workspace(worktree)
    return removal


def _save(worktree: Worktree, backed_up: Change | None) -> Removal:
    """Save what the job's backup lacks. Raises if any of that can't be saved."""
    change = backed_up or changes.current_change(worktree)
    later_backup = None
    if not backed_up and not backups.holds(worktree, change):
        later_backup = backups.ref_for_stage(worktree, change)
        backups.back_up(worktree, change, later_backup)
    if not backed_up:
        unsaved_work.refuse_uncommittable_folders(worktree, change)

    work = ignored_work.find(worktree, change)
    if ignored_work.size_of(worktree, work) > ignored_work.MAX_SAVED_BYTES:
        detail = f"It has over 1 GB of ignored files that the worker made, such as {some_of(work)}."
        command = f"agy-foreman discard {worktree.id}"  # other work may take its name
        raise usage_error(detail, f"Move or delete them, and run `{command}` to remove the rest.")
    ignored_work.save(worktree, work)
    return Removal(later_backup=later_backup)


def _is_current_directory(worktree: Worktree) -> bool:
    try:
        return paths.is_within(os.getcwd(), worktree.path)
    except FileNotFoundError:
        return False
