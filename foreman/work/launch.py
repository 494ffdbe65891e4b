"""One start of agy: its folder, its locks, and the marker by which a survivor is found."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foreman import files, paths
from foreman.errors import ForemanError
from foreman.panes import kinds

if TYPE_CHECKING:
    from foreman.panes.base import Pane


def live_launches() -> list[str]:
    with suppress(FileNotFoundError):
        return [name for name in os.listdir(paths.state_dir() / "live") if name.isalnum()]
    return []


def hold_conversation(conversation: str) -> files.Lock | None:
    path = paths.state_folder("conversations") / conversation
    path.touch(0o600)
    return files.Lock.attempt(path)


class Launch:
    """agy is granted `files` alone: the log and the ledger stay out of the worker's reach."""

    def __init__(self, id: str, *, wait: bool = False) -> None:
        self.id = id
        self.files = Path(os.path.realpath(paths.state_folder("launches", id, "files")))
        self.folder = self.files.parent
        self.log = self.folder / "agy.log"
        self.pane: Pane | None = None
        self.conversation: str | None = None
        self.session: int | None = None  # of an agy that is the owner's own child
        self._locks = [files.Lock(self.folder, wait=wait)]
        self._marker = paths.state_folder("live") / id

    @classmethod
    def abandoned(cls, id: str, *, wait: bool = False) -> "Launch | None":
        """The launch of a dead owner, with its pane if that survived."""
        try:
            launch = cls(id, wait=wait)
        except BlockingIOError:
            return None
        with suppress(ForemanError):
            marker = files.read_object(launch._marker)
            launch.pane = kinds.find_again(marker["pane"])
            launch.conversation, launch.session = marker["conversation"], marker["session"]
        return launch

    def mark(self, active: Mapping[str, Any] | None = None) -> None:
        """Recovery and the SessionStart hook read this. `active` describes a request in flight."""
        marker = {
            "owner": os.getpid(),
            "pane": self.pane.record if self.pane else {},
            "session": self.session,
            "log": str(self.log),
            "conversation": self.conversation,
            "active": active,
        }
        files.replace(self._marker, json.dumps(marker), durable=False)

    def write_settings(self, settings: Mapping[str, Any]) -> str | None:
        """A file, not inline JSON: the user's rules stay out of process listings."""
        if not settings:
            return None
        files.replace(self.folder / "settings.json", json.dumps(settings), durable=False)
        return str(self.folder / "settings.json")

    def hold(self, conversation: str) -> bool:
        """Keep other workers out of the conversation until this launch ends."""
        self.conversation = conversation
        lock = hold_conversation(conversation)
        self._locks += [lock] if lock else []
        return lock is not None

    def resume(self, conversation: str) -> None:
        from foreman.agy.transcripts import is_open_in_agy

        if not self.hold(conversation) or is_open_in_agy(conversation):
            raise ForemanError("conversation_busy", f"Another worker holds {conversation}.")

    def close(self, *, processes_ended: bool = False) -> None:
        """The marker stays if the pane could not be reached, so that `recover` tries again."""
        try:
            if self.pane:
                processes_ended = self.pane.close(self.conversation)
            elif not processes_ended:
                from foreman.agy.calls import end_abandoned

                end_abandoned(self.folder, self.session, self._last_sign_of_life())
                processes_ended = True
            if processes_ended:
                self._marker.unlink(missing_ok=True)
        finally:
            self.release()

    def _last_sign_of_life(self) -> float:
        signs = filter(Path.exists, (self._marker, self.log))
        return max((path.stat().st_mtime for path in signs), default=0)

    def release(self) -> None:
        for lock in self._locks:
            lock.release()
