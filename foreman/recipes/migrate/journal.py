"""Writing what was staged, and undoing it. The journal is on disk before the first change."""

import glob
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from foreman import ForemanError, files
from foreman.recipes.migrate.places import get_list, get_object, read_json
from foreman.recipes.migrate.staging import Content, MigrationStep, read_file_or_link

# These change in ordinary use, so undoing takes our entries out of them one by one.
_SHARED_WITH_AGY = ("settings.json", "mcp_config.json", "hooks.json", "skills.json")
_TEMPORARY_SUFFIX = "[0-9a-f]" * 8  # a glob for the random part of `files.replace`'s names


class JournalEntry(TypedDict):
    """One write, by the digests of the file before and after it. Its keys are stored."""

    path: str
    before: str | None
    after: str | None


def _digest(data: bytes | None) -> str | None:
    if data is None:
        return None
    return files.sha256(data)


def _subtract(document: dict[str, Any], before: dict[str, Any], after: dict[str, Any]) -> None:
    """Remove what `after` added to `before`. A server or hook that was edited stays whole."""
    for key in after.keys() & document.keys():
        if key not in before and document[key] == after[key]:
            del document[key]
        elif isinstance(document[key], list):
            earlier = get_list(before, key)
            added = [item for item in get_list(after, key) if item not in earlier]
            document[key] = [item for item in document[key] if item not in added]
        elif key in ("permissions", "mcpServers"):
            _subtract(
                get_object(document, key),
                before=get_object(before, key),
                after=get_object(after, key),
            )


def _write(path: Path, content: Content) -> None:
    if content.is_link:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(content.data))
    else:
        files.replace(path, content.data, mode=content.mode)


class Journal:
    """Every write of every migration so far, with backups that are named by their digest."""

    def __init__(self, store: Path) -> None:
        self._path = store / "agy-foreman.json"
        self._backups = store / "agy-foreman-backups"
        stored = read_json(self._path)
        self._entries: list[JournalEntry] = stored.get("entries", [])
        self._created_folders: list[str] = stored.get("folders", [])

    def _save(self) -> None:
        document = {"format": 1, "entries": self._entries, "folders": self._created_folders}
        files.replace_json(self._path, document)

    def _backup_path(self, digest: str | None) -> Path:
        return self._backups / str(digest)

    def _remove_temporary_files(self) -> None:
        """Remove what a killed run left beside a file that it was about to replace."""
        paths = {Path(entry["path"]) for entry in self._entries}
        for path in paths:
            for temporary in path.parent.glob(f".{glob.escape(path.name)}.{_TEMPORARY_SUFFIX}"):
                temporary.unlink()

    def apply(self, writes: Mapping[Path, Content]) -> list[MigrationStep]:
        """Back up, record and then write each file whole. Return a step for each that fails."""
        self._remove_temporary_files()
        self._backups.mkdir(mode=0o700, parents=True, exist_ok=True)
        parents: set[Path] = set()
        for path, content in writes.items():
            self._entries.append(self._back_up(path, content))
            parents.update(path.parents)
        self._created_folders += [str(folder) for folder in parents if not folder.exists()]
        self._save()

        failures = []
        for path, content in writes.items():
            try:
                _write(path, content)
            except OSError as error:
                failures.append(
                    MigrationStep("apply", "error", "write", str(path), str(error.strerror))
                )
        return failures

    def _back_up(self, path: Path, content: Content) -> JournalEntry:
        """Save what is needed to undo one write, and return its entry."""
        old_data = read_file_or_link(path)
        entry = JournalEntry(path=str(path), before=_digest(old_data), after=_digest(content.data))
        if old_data is not None:
            files.replace(self._backup_path(entry["before"]), old_data)
        if path.name in _SHARED_WITH_AGY:
            files.replace(self._backup_path(entry["after"]), content.data)
        return entry

    def undo(self, apply: bool) -> list[MigrationStep]:
        """Put back what was there, except where the user has changed a file since."""
        # Tracked here and not read again, so that a dry run reports the same steps.
        digests: dict[str, str | None] = {}
        for entry in self._entries:
            digests[entry["path"]] = _digest(read_file_or_link(Path(entry["path"])))

        steps = []
        kept_entries: list[JournalEntry] = []
        for entry in reversed(self._entries):
            path = entry["path"]
            current = digests[path]
            if current is None or current == entry["before"]:
                continue
            if current == entry["after"]:
                digests[path] = entry["before"]
                steps.append(self._restore(entry, apply))
            elif self._remove_additions(entry, apply):
                detail = "what was added goes, and your edits stay"
                steps.append(MigrationStep("undo", "ok", "edit", path, detail))
            else:
                kept_entries.insert(0, entry)
                steps.append(self._describe_kept(entry))

        if apply and self._entries:
            self._finish_undo(kept_entries)
        return steps

    def _restore(self, entry: JournalEntry, apply: bool) -> MigrationStep:
        """Undo a write to a file that has not changed since."""
        path = Path(entry["path"])
        if not entry["before"]:
            if apply:
                path.unlink()
            return MigrationStep("undo", "ok", "remove", entry["path"])
        if apply:
            files.replace(path, self._backup_path(entry["before"]).read_bytes())
        return MigrationStep("undo", "ok", "restore", entry["path"])

    def _remove_additions(self, entry: JournalEntry, apply: bool) -> bool:
        """Remove what one write added to a JSON file that has changed since. False if it can't."""
        path = Path(entry["path"])
        after_backup = self._backup_path(entry["after"])
        if path.name not in _SHARED_WITH_AGY or not after_backup.exists():
            return False
        try:
            document = read_json(path)
            before = read_json(self._backup_path(entry["before"]))  # empty if the file was new
        except ForemanError:
            return False
        _subtract(document, before=before, after=read_json(after_backup))
        if apply:
            files.replace_json(path, document)
        return True

    def _describe_kept(self, entry: JournalEntry) -> MigrationStep:
        detail = "it has been edited since"
        if entry["before"]:
            detail += f"; what it held before is {self._backup_path(entry['before'])}"
        return MigrationStep("undo", "warn", "keep", entry["path"], detail)

    def _finish_undo(self, kept_entries: list[JournalEntry]) -> None:
        self._remove_temporary_files()
        for folder in sorted(self._created_folders, reverse=True):
            with suppress(OSError):  # it holds something of the user's
                os.rmdir(folder)
        self._entries = kept_entries
        self._created_folders = [path for path in self._created_folders if os.path.isdir(path)]
        self._save()
