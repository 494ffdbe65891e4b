"""What one launch may do and spend, as the settings that agy is given."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from foreman import paths
from foreman.agy.machine import Modes
from foreman.antigravity_native import rules, settings
from foreman.antigravity_native.rules import COMMAND_ACTIONS, LISTING_COMMANDS, action_of
from foreman.antigravity_native.settings import LEVELS, Level, Mode, Saved

_EVERYTHING = tuple(f"{action}(*)" for action in rules.ACTIONS if action != "unsandboxed")


def editing_level(modes: Modes, mode: Mode | None) -> Level:
    """Take the first step that holds: Auto, then sandboxed commands, then rules for listing."""
    if mode == "auto" or (mode is None and modes.auto):
        return "auto"
    return "sandbox" if modes.sandbox else "rules"


class Access(NamedTuple):
    level: Level
    project: str
    edits: bool
    saved: Saved
    asked_mode: Mode | None = None
    allow: Sequence[str] = ()
    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    closed: Sequence[str] = ()
    trusted: bool = False
    on_screen: bool = True
    use_credits: bool = False
    inherit_auth: bool = False

    @property
    def mode(self) -> Mode | None:
        return self.asked_mode or (LEVELS[self.level].mode if self.edits else None)

    @property
    def required_mode(self) -> Mode | None:
        """The mode that the footer must show."""
        return "auto" if self.mode == "auto" else self.asked_mode

    def _grants(self, *actions: str) -> bool:
        return any(action_of(rule) in actions for rule in self.allow)

    @property
    def lists_by_rule(self) -> bool:
        """Whether it has no sandbox, so that only the commands named in rules can run."""
        granted_some = self.level == "no-commands" and self._grants(*COMMAND_ACTIONS)
        return self.level == "rules" or granted_some

    @property
    def commands(self) -> list[str]:
        """The commands that its rules allow."""
        allowed = filter(None, map(rules.parse_rule, self.allowed))
        return [rule.target for rule in allowed if rule.action == "command"]

    @property
    def allowed(self) -> list[str]:
        own = self.saved.permissions.allow
        if self.level == "no-tools":
            own = []
        elif not self.edits:  # an allowed command leaves the sandbox, and can then write
            own = [rule for rule in own if action_of(rule) not in ("write_file", *COMMAND_ACTIONS)]
        allowed = [*own, *self.allow]
        if self.lists_by_rule:
            allowed += [f"command({name})" for name in LISTING_COMMANDS]
        elif self._grants("command"):  # agy judges each part of `cd src && pytest` alone
            allowed.append("command(cd)")
        allowed += [f"read_file({path})" for path in self.readable]
        allowed += [f"write_file({path})" for path in self.writable]
        return list(dict.fromkeys(allowed))

    @property
    def denied(self) -> list[str]:
        # One relative path in a deny rule fails every sandboxed command.
        denied = [rules.anchored(rule, self.project) for rule in self.saved.permissions.deny]
        if self.level == "yolo":
            return denied
        if self.level == "no-tools":
            spared = "read_file(*)" if self.readable else None  # its brief must be read
            return [*denied, *(rule for rule in _EVERYTHING if rule != spared)]
        if self.level == "no-commands" and not self.lists_by_rule:
            denied.append("command(*)")
        return [*denied, *(f"write_file({path})" for path in self._closed_paths())]

    def _closed_paths(self) -> list[str]:
        """Deny outranks allow in agy, so no denial may cover a path that was granted by name."""
        parsed = filter(None, map(rules.parse_rule, self.allow))
        granted = [rule.target for rule in parsed if rule.action == "write_file"]
        if not self.edits and not granted:
            return ["*"]
        if "*" in granted:
            return list(self.closed)
        closed = list(self.closed)
        if not self.edits and not any(paths.is_within(self.project, path) for path in granted):
            closed.append(self.project)
        wanted = [*granted, *self.writable]
        return [one for one in closed if not any(paths.is_within(path, one) for path in wanted)]

    @property
    def overrides(self) -> dict[str, Any]:
        """What --settings holds. A list that it gives replaces the user's, so theirs go in too."""
        overrides = settings.pinned(
            self.level, self.mode, on_screen=self.on_screen, use_credits=self.use_credits
        )
        overrides |= self.saved.undone(on_screen=self.on_screen, inherit_auth=self.inherit_auth)
        if self.trusted:
            overrides["trustedWorkspaces"] = list(
                dict.fromkeys([*self.saved.trusted, self.project])
            )
        asks = self.saved.permissions.ask
        return overrides | {
            "permissions": {"allow": self.allowed, "ask": asks, "deny": self.denied}
        }


def own_settings_paths() -> list[str]:
    """List where the grants of later launches are kept. A worker must not widen them."""
    agys = filter(Path.exists, (paths.agy_data() / "settings.json", paths.agy_config()))
    return [os.path.realpath(path) for path in (paths.config_dir(), *agys)]
