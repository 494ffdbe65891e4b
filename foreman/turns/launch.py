"""One start of agy: its folder, its locks, and the marker by which a survivor is found."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from foreman import files
from foreman.errors import ForemanError
from foreman.panes import opening
from foreman.system import paths
from foreman.system.marks import Leftovers
from foreman.turns import leases

if TYPE_CHECKING:
    from foreman.panes.base import Pane
    from foreman.turns.plan import LaunchPlan


def live_launches() -> list[str]:
    with suppress(FileNotFoundError):
        return [name for name in os.listdir(paths.state_dir() / "live") if name.isalnum()]
    return []


class Launch:
    """agy is granted none of its folder but `files`: the log and the settings stay out of reach."""

    def __init__(self, id: str, *, wait: bool = False) -> None:
        self.id = id
        self.folder = paths.state_folder("launches", id)
        self.log = self.folder / "agy.log"
        self.pane: Pane | None = None
        self.conversation: str | None = None
        self.session: int | None = None  # of an agy that is the owner's own child
        self._locks = [files.Lock(self.folder, wait=wait)]
        self._marker = paths.state_folder("live") / id

    @classmethod
    def prepared(cls, plan: LaunchPlan) -> Launch:
        """Write what agy reads as it starts, and take the conversation that it will resume."""
        launch = cls(plan.launch_id, wait=True)
        try:
            launch._write_start_files(plan)
            if conversation := plan.intent.conversation:
                launch._resume(conversation)
            launch.mark()
        except BaseException:
            launch.release()
            raise
        return launch

    @classmethod
    def abandoned(cls, id: str, *, wait: bool = False) -> Launch | None:
        """Take the launch of a dead owner, with its pane if that survived."""
        try:
            launch = cls(id, wait=wait)
        except BlockingIOError:
            return None
        with suppress(ForemanError):
            marker = files.read_object(launch._marker)
            launch.pane = opening.find_again(marker["pane"])
            launch.conversation, launch.session = marker["conversation"], marker["session"]
        return launch

    def _write_start_files(self, plan: LaunchPlan) -> None:
        self.log.unlink(missing_ok=True)  # an earlier start's lines must not speak for this one
        if paths.is_within(plan.cwd, paths.state_path("scratch")):
            paths.state_folder("scratch", os.path.basename(plan.cwd))
        # A file, not inline JSON: the user's rules stay out of process listings.
        for name, content in (("settings", plan.access.overrides), ("schema", plan.intent.schema)):
            if content:
                files.replace(self.folder / f"{name}.json", json.dumps(content), durable=False)
        # A rule's folder must exist to be mounted.
        paths.state_folder("launches", self.id, "files")
        with suppress(OSError):
            paths.config_dir().mkdir(parents=True, exist_ok=True)

    def mark(self, request: str | None = None) -> None:
        """Write the marker, which recovery and the hook read. `request` is one in flight."""
        marker = {
            "owner": os.getpid(),
            "pane": self.pane.record if self.pane else {},
            "session": self.session,
            "log": str(self.log),
            "conversation": self.conversation,
            "active": {"request": request} if request else None,
        }
        files.replace(self._marker, json.dumps(marker), durable=False)

    def hold(self, conversation: str) -> bool:
        """Keep other workers out of the conversation until this launch ends."""
        self.conversation = conversation
        if lock := files.Lock.attempt(leases.lock_file("conversations", conversation)):
            self._locks.append(lock)
        return lock is not None

    def _resume(self, conversation: str) -> None:
        from foreman.agy.transcripts import is_open_in_agy

        if not self.hold(conversation) or is_open_in_agy(conversation):
            raise ForemanError("conversation_busy", f"Another worker holds {conversation}.")

    def close(self, ended: Leftovers | None = None) -> Leftovers:
        """End its processes, unless the caller has `ended` them.

        The marker stays if the pane could not be reached, so that `recover` tries again.
        """
        try:
            if self.pane:
                ended = self.pane.close(self.conversation)
            elif ended is None:
                from foreman.agy.calls import end_abandoned

                ended = end_abandoned(self.folder, self.session, self._last_sign_of_life())
            if ended is not None:
                self._marker.unlink(missing_ok=True)
        finally:
            self.release()
        return ended or Leftovers()

    def _last_sign_of_life(self) -> float:
        signs = filter(Path.exists, (self._marker, self.log))
        return max((path.stat().st_mtime for path in signs), default=0)

    def release(self) -> None:
        for lock in self._locks:
            lock.release()
