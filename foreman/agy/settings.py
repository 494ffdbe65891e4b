"""The user's agy settings, which are only read, and the overrides for a single launch."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from foreman import files, paths
from foreman.agy.binary import Agy
from foreman.antigravity_native.catalog import SETTINGS_FLAG
from foreman.errors import ForemanError


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


class Settings:
    def __init__(self) -> None:
        self._values = files.read_optional_object(paths.agy_data() / "settings.json")

    @property
    def trusted(self) -> list[str]:
        return _strings(self._values.get("trustedWorkspaces"))

    @property
    def replaces_footer(self) -> bool:
        line = self._values.get("statusLine")
        return (
            isinstance(line, dict)
            and bool(line.get("command"))
            and not line.get("stack_with_default")
        )

    @property
    def vim_mode(self) -> bool:
        return self._values.get("editorMode") == "vim"

    @property
    def uses_api_key(self) -> bool:
        return self._values.get("modelProvider") == "gemini"

    def rules(self, kind: str) -> list[str]:
        permissions = self._values.get("permissions")
        return _strings(permissions.get(kind)) if isinstance(permissions, dict) else []

    def trusts(self, folder: str | Path) -> bool:
        return os.path.realpath(folder) in map(os.path.realpath, self.trusted)

    def trusts_repository_of(self, folder: str) -> bool:
        """Whether `folder` is in a linked worktree of a trusted repository."""
        for top in (Path(folder), *Path(folder).parents):
            if (top / ".git").exists():
                main = _main_checkout(top)
                within = Path(folder).relative_to(top)
                return main is not None and (self.trusts(main) or self.trusts(main / within))
        return False

    def permissions(self, allow: Sequence[str], deny: Sequence[str] = ()) -> dict[str, Any]:
        """The user's own rules go in too, in case --settings replaces the table whole."""
        added = {"allow": allow, "ask": (), "deny": deny}
        merged = {kind: [*self.rules(kind), *rules] for kind, rules in added.items()}
        return {"permissions": {kind: rules for kind, rules in merged.items() if rules}}

    def for_pane(self, agy: Agy, trust: Sequence[str], allow: Sequence[str]) -> dict[str, Any]:
        """What --settings must hold; nothing on an agy that lacks the flag."""
        overrides: dict[str, Any] = {}
        if self.replaces_footer:
            agy.require(SETTINGS_FLAG, "Seeing past a custom status line", "set stack_with_default")
            overrides["statusLine"] = None
        if self.vim_mode:
            agy.require(SETTINGS_FLAG, "Turning vim mode off", "set editorMode to default")
            overrides["editorMode"] = "default"
        if trust:
            agy.require(SETTINGS_FLAG, "--trust", "run agy in the folder once and trust it")
            overrides["trustedWorkspaces"] = [*self.trusted, *trust]
        if allow:
            agy.require(SETTINGS_FLAG, "--allow", "put the rule in agy's own settings")
            overrides |= self.permissions(allow)
        return overrides | {"showFeedbackSurvey": False} if agy.version >= SETTINGS_FLAG else {}


def _main_checkout(top: Path) -> Path | None:
    with suppress(ForemanError):
        link = re.match(r"gitdir: (.+)", files.read_text(top / ".git"))
        if link and (record := (top / link[1]).resolve()).parent.name == "worktrees":
            # Any folder can claim to be a worktree; only the repository can say that it is one.
            pointer = record / files.read_text(record / "gitdir").strip()
            if pointer.resolve() == (top / ".git").resolve():
                return record.parents[2]
    return None
