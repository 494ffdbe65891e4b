"""One start of agy: its folder, its locks, and the marker by which a survivor is found."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from foreman import files
from foreman.agy.calls import end_abandoned
from foreman.agy.transcripts import is_open_in_agy
from foreman.errors import ForemanError
from foreman.system import paths
from foreman.system.marks import Leftovers
from foreman.turns import leases
from foreman.turns.planning.plan import LaunchPlan

if TYPE_CHECKING:  # a question has a launch and no pane
    from foreman.panes.base import Pane


def live_launches() -> list[str]:
    """List the ids of the launches that have a marker."""
    try:
        names = os.listdir(paths.state_dir() / "live")
    except FileNotFoundError:
        return []
    return [name for name in names if name.isalnum()]  # the others are half-written drafts


class Launch:
    """Holds a launch's lock. agy is granted none of its folder but `files`."""

    def __init__(self, id: str, *, wait: bool) -> None:
        self.id = id
        self.folder = paths.state_folder("launches", id)
        self.log = self.folder / "agy.log"
        self.pane: Pane | None = None
        self.conversation: str | None = None
        self.session: int | None = None  # of an agy that is the owner's own child
        self._locks = [files.Lock(self.folder, wait=wait)]
        self._marker = paths.state_folder("live") / id

    @classmethod
    def prepared(cls, plan: LaunchPlan) -> "Launch":
        """Write what agy reads as it starts, and take the conversation that it will resume."""
        launch = cls(plan.launch_id, wait=True)
        try:
            launch._write_start_files(plan)
            if plan.intent.conversation:
                launch._take_conversation(plan.intent.conversation)
            launch.write_marker()
        except BaseException:
            launch.release()
            raise
        return launch

    def read_marker(self, find_pane: Callable[[Mapping[str, Any]], "Pane | None"]) -> None:
        """Learn what a dead owner knew of this launch, and find its pane if that survived."""
        with suppress(ForemanError):
            marker = files.read_object(self._marker)
            self.pane = find_pane(marker["pane"])
            self.conversation = marker["conversation"]
            self.session = marker["session"]

    def write_marker(self, request: str | None = None) -> None:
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

    def _write_start_files(self, plan: LaunchPlan) -> None:
        self.log.unlink(missing_ok=True)  # an earlier start's lines must not speak for this one
        if paths.is_within(plan.cwd, paths.state_path("scratch")):
            paths.state_folder("scratch", os.path.basename(plan.cwd))
        # A file, not inline JSON: the user's rules stay out of process listings.
        self._write_json("settings.json", plan.access.to_settings())
        if plan.intent.schema:
            self._write_json("schema.json", plan.intent.schema)
        # A rule's folder must exist to be mounted.
        paths.state_folder("launches", self.id, "files")
        with suppress(OSError):
            paths.config_dir().mkdir(parents=True, exist_ok=True)

    def _write_json(self, name: str, value: object) -> None:
        files.replace(self.folder / name, json.dumps(value), durable=False)

    def lock_conversation(self, conversation: str) -> bool:
        """Keep other workers out of a conversation until this launch ends; False if one has it."""
        self.conversation = conversation
        lock = files.Lock.attempt(leases.lock_file("conversations", conversation))
        if lock is None:
            return False
        self._locks.append(lock)
        return True

    def _take_conversation(self, conversation: str) -> None:
        if not self.lock_conversation(conversation) or is_open_in_agy(conversation):
            raise ForemanError("conversation_busy", f"Another worker holds {conversation}.")

    def close(self, ended: Leftovers | None = None) -> Leftovers:
        """End its processes, unless the caller has `ended` them.

        The marker stays if the pane could not be reached, so that `recover` tries again.
        """
        try:
            if self.pane:
                ended = self.pane.close(self.conversation)
            elif ended is None:
                ended = end_abandoned(self.folder, self.session, self._last_sign_of_life())
            if ended is None:
                return Leftovers()
            self._marker.unlink(missing_ok=True)
            return ended
        finally:
            self.release()

    def _last_sign_of_life(self) -> float:
        signs = [path for path in (self._marker, self.log) if path.exists()]
        return max((path.stat().st_mtime for path in signs), default=0)

    def release(self) -> None:
        """Let go of the launch, and leave its processes as they are."""
        for lock in self._locks:
            lock.release()
