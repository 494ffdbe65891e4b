"""What one launch may do and spend, as the settings that agy is given."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from foreman.agy.machine import Modes
from foreman.antigravity_native import rules, settings
from foreman.antigravity_native.rules import (
    COMMAND_ACTIONS,
    FILE_ACTIONS,
    LISTING_COMMANDS,
    action_of,
)
from foreman.antigravity_native.settings import LEVELS, Level, Mode, Permissions, Saved
from foreman.system import paths
from foreman.turns import denials

_EVERYTHING = tuple(f"{action}(*)" for action in rules.ACTIONS if action != "unsandboxed")
# An allowed command leaves the sandbox, and can then write.
_WRITING_ACTIONS = ("write_file", "download_url", *COMMAND_ACTIONS)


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
    own_rules: Permissions  # the saved ones, as agy accepts them
    asked_mode: Mode | None = None
    allow: Sequence[str] = ()
    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    closed: Sequence[str] = ()  # to writes, unless everything is allowed
    users_repository: Sequence[str] = ()  # closed to a worktree job, whatever else is allowed
    credentials: Sequence[str] = ()  # closed to reads too
    read_only: Sequence[str] = ()  # the folders that a question is about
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
        return rules.targets_of(self.allowed, "command")

    @property
    def allowed(self) -> list[str]:
        # A stored grant may have a pattern. It would grant nothing, and fail the sandbox.
        granted = [rule for rule in self.allow if not rules.has_pattern(rule)]
        allowed = [*self._own_grants(), *granted]
        if self.lists_by_rule:
            allowed += [f"command({name})" for name in LISTING_COMMANDS]
        elif self._grants("command"):  # agy judges each part of `cd src && pytest` alone
            allowed.append("command(cd)")
        if self._grants("unsandboxed"):
            allowed.append("unsandboxed(cd)")
        allowed += [f"read_file({path})" for path in self.readable]
        allowed += [f"write_file({path})" for path in self.writable]
        return list(dict.fromkeys(allowed))

    def _own_grants(self) -> list[str]:
        if self.level == "no-tools":
            return []
        own = self.own_rules.allow
        if not self.edits:
            return [rule for rule in own if action_of(rule) not in _WRITING_ACTIONS]
        return [rule for rule in own if not self._opens_users_repository(rule)]

    def _opens_users_repository(self, rule: str) -> bool:
        """Whether a grant would cover new files where the checkout can't be denied whole."""
        for target in rules.targets_of([rule], "write_file"):
            for folder in self.users_repository:
                is_denied_whole = not any(paths.is_within(one, folder) for one in self._kept_open)
                overlaps = rules.covers([target], folder) or paths.is_within(target, folder)
                if overlaps and not is_denied_whole:
                    return True
        return False

    @property
    def _kept_open(self) -> list[str]:
        """What no denial of writes may cover. The model keeps its notes in agy's own folder."""
        granted = rules.targets_of(self.allow, "write_file")
        return [*granted, *self.writable, os.path.realpath(paths.agy_data() / "brain")]

    @property
    def denied(self) -> list[str]:
        denied = list(self.own_rules.deny)
        if self.level == "no-tools":
            spared = "read_file(*)" if self.readable else None  # its brief must be read
            denied += [rule for rule in _EVERYTHING if rule != spared]
        if self.level == "no-commands" and not self.lists_by_rule:
            denied.append("command(*)")
        if not self.edits and not self._grants("write_file"):
            denied.append("write_file(*)")  # it stops the file tools, and may not stop a shell
        denied += [f"write_file({path})" for path in self._unwritable()]
        denied += self._unreadable_rules()
        return list(dict.fromkeys(denied))

    def _unreadable_rules(self) -> list[str]:
        granted = rules.targets_of(self.allow, *FILE_ACTIONS)
        kept_open = [*granted, *self.readable, *self.writable]
        resolved = []
        as_typed = []
        for path in self.credentials:
            real = os.path.realpath(path)
            closed = denials.all_but(kept_open, real)
            resolved += closed
            as_typed += [path + one.removeprefix(real) for one in closed]
        denied = [f"read_file({path})" for path in resolved if rules.can_name(path)]
        if as_typed and self.lists_by_rule:  # with no sandbox, a path rule does not bind `cat`
            denied.append(rules.printing_any_of(as_typed, str(Path.home())))
        return denied

    def _unwritable(self) -> list[str]:
        granted = rules.targets_of(self.allow, "write_file")
        closed = [folder for folder in self.read_only if not rules.covers(granted, folder)]
        closed += self.users_repository
        if self.level != "yolo":
            closed += self.closed
        kept_open = self._kept_open
        return [path for folder in closed for path in denials.all_but(kept_open, folder)]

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
        permissions = Permissions(self.allowed, self.own_rules.ask, self.denied)
        return overrides | {"permissions": permissions._asdict()}


def own_settings_paths() -> list[str]:
    """List where the grants of later launches are kept. A worker must not widen them."""
    agys = filter(Path.exists, (paths.agy_data() / "settings.json", paths.agy_config()))
    return [os.path.realpath(path) for path in (paths.config_dir(), *agys)]
