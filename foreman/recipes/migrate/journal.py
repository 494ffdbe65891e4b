"""Writing what was staged, and undoing it. The journal is on disk before the first change."""

import glob
import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from foreman import ForemanError, files
from foreman.recipes.migrate.places import items, read_json, table
from foreman.recipes.migrate.staging import Content, Step, held_by

_UNIT = "undo"
# These change in ordinary use, so undoing takes our entries out of them one by one.
_SHARED_WITH_AGY = ("settings.json", "mcp_config.json", "hooks.json", "skills.json")


class Entry(TypedDict):
    """One write, by the digests of what was there and what we put. Its keys are stored."""

    path: str
    before: str | None
    after: str | None


def _digest(data: bytes | None) -> str | None:
    return None if data is None else hashlib.sha256(data).hexdigest()


def _subtract(document: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> None:
    """Remove what `after` added to `before`. A server or hook that was edited stays whole."""
    for key in after.keys() & document.keys():
        if key not in before and document[key] == after[key]:
            del document[key]
        elif isinstance(document[key], list):
            added = [one for one in items(after, key) if one not in items(before, key)]
            document[key] = [one for one in document[key] if one not in added]
        elif key in ("permissions", "mcpServers"):
            _subtract(table(document, key), table(before, key), table(after, key))


class Journal:
    def __init__(self, store: Path) -> None:
        self._path = store / "agy-foreman.json"
        self._backups = store / "agy-foreman-backups"
        stored = read_json(self._path)
        self._entries: list[Entry] = stored.get("entries", [])
        self._folders: list[str] = stored.get("folders", [])

    def _save(self) -> None:
        document = {"format": 1, "entries": self._entries, "folders": self._folders}
        files.replace_json(self._path, document)

    def _clear_drafts(self) -> None:
        """Remove what a killed run left beside a file that it was about to replace."""
        for path in {Path(entry["path"]) for entry in self._entries}:
            for draft in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}"):
                draft.unlink()

    def apply(self, writes: Mapping[Path, Content]) -> Iterator[Step]:
        """Back up, note and then write each file whole; gives a step for each that fails."""
        self._clear_drafts()
        self._backups.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path, content in writes.items():
            if (before := held_by(path)) is not None:
                files.replace(self._backups / str(_digest(before)), before)
            if path.name in _SHARED_WITH_AGY:
                files.replace(self._backups / str(_digest(content.data)), content.data)
            self._entries.append(
                Entry(path=str(path), before=_digest(before), after=_digest(content.data))
            )
        parents = {folder for path in writes for folder in path.parents}
        self._folders += [str(folder) for folder in parents if not folder.exists()]
        self._save()
        for path, content in writes.items():
            try:
                if content.is_link:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.symlink_to(os.fsdecode(content.data))
                else:
                    files.replace(path, content.data, mode=content.mode)
            except OSError as error:
                yield Step("apply", "error", "write", str(path), str(error.strerror))

    def undo(self, apply: bool) -> Iterator[Step]:
        """Put back what was there, except where the user has changed a file since."""
        now = {entry["path"]: _digest(held_by(Path(entry["path"]))) for entry in self._entries}
        edited: list[Entry] = []
        for entry in reversed(self._entries):
            path, before = entry["path"], entry["before"]
            if now[path] in (before, None):
                continue
            if now[path] != entry["after"] and self._take_out(entry, apply):
                yield Step(_UNIT, "ok", "edit", path, "what was added goes, and your edits stay")
                continue
            if now[path] != entry["after"]:
                edited.insert(0, entry)
                earlier = f"; what it held before is {self._backups / before}" if before else ""
                yield Step(_UNIT, "warn", "keep", path, f"it has been edited since{earlier}")
                continue
            now[path] = before
            if apply:
                self._restore(Path(path), before)
            yield Step(_UNIT, "ok", "restore" if before else "remove", path)
        if apply and self._entries:
            self._finish(edited)

    def _take_out(self, entry: Entry, apply: bool) -> bool:
        """Remove what one write added to a JSON file that has changed since. False if it can't."""
        path, after = Path(entry["path"]), self._backups / str(entry["after"])
        if path.name not in _SHARED_WITH_AGY or not after.exists():
            return False
        try:
            document, before = read_json(path), read_json(self._backups / str(entry["before"]))
        except ForemanError:
            return False
        _subtract(document, before, read_json(after))
        if apply:
            files.replace_json(path, document)
        return True

    def _restore(self, path: Path, before: str | None) -> None:
        if before:
            files.replace(path, (self._backups / before).read_bytes())
        else:
            path.unlink()

    def _finish(self, edited: list[Entry]) -> None:
        self._clear_drafts()
        for folder in sorted(self._folders, reverse=True):
            with suppress(OSError):  # it holds something of the user's
                os.rmdir(folder)
        self._entries, self._folders = edited, list(filter(os.path.isdir, self._folders))
        self._save()
