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
from foreman.antigravity_native.settings import LEVELS, Level, Mode, Permissions, SavedSettings
from foreman.system import paths
from foreman.turns.planning import denials

# An allowed command leaves the sandbox, and can then write.
_WRITING_ACTIONS = ("write_file", "download_url", *COMMAND_ACTIONS)


def editing_level(modes: Modes, mode: Mode | None) -> Level:
    """Take the first step that holds: Auto, then sandboxed commands, then rules for listing."""
    if mode == "auto":
        return "auto"
    if mode is None and modes.auto:
        return "auto"
    if modes.sandbox:
        return "sandbox"
    return "rules"


class Access(NamedTuple):
    """All that decides a launch's settings. In agy, a denial beats any grant."""

    level: Level
    project: str
    edits: bool
    saved: SavedSettings
    own_rules: Permissions  # the user's saved ones, as agy accepts them
    asked_mode: Mode | None = None
    allow: Sequence[str] = ()  # the rules that were given for this work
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

    def with_paths(self, *, readable: Sequence[str] = (), writable: Sequence[str] = ()) -> "Access":
        """Return the grants with these paths added."""
        return self._replace(
            readable=[*self.readable, *readable], writable=[*self.writable, *writable]
        )

    def to_settings(self) -> dict[str, Any]:
        """Return what --settings holds. Its lists replace the user's, so theirs go in too."""
        values = settings.pinned_settings(
            self.level, self.mode, on_screen=self.on_screen, use_credits=self.use_credits
        )
        values |= self.saved.overrides_for_worker(
            on_screen=self.on_screen, inherit_auth=self.inherit_auth
        )
        if self.trusted:
            values["trustedWorkspaces"] = _unique([*self.saved.trusted, self.project])
        permissions = Permissions(allow=self.allowed, ask=self.own_rules.ask, deny=self.denied)
        values["permissions"] = permissions._asdict()
        return values

    @property
    def mode(self) -> Mode | None:
        """The mode that agy is started in."""
        if self.asked_mode:
            return self.asked_mode
        if self.edits:
            return LEVELS[self.level].mode
        return None

    @property
    def required_mode(self) -> Mode | None:
        """The mode that the footer must show."""
        if self.mode == "auto":
            return "auto"
        return self.asked_mode

    @property
    def lists_by_rule(self) -> bool:
        """Whether it has no sandbox, so that only the commands named in rules can run."""
        if self.level == "no-commands":
            return self.has_rule_for(*COMMAND_ACTIONS)
        return self.level == "rules"

    @property
    def commands(self) -> list[str]:
        """The commands that its rules allow."""
        return rules.targets_of(self.allowed, "command")

    def has_rule_for(self, *actions: str) -> bool:
        """Whether a rule that was given for this work is about one of these actions."""
        return any(action_of(rule) in actions for rule in self.allow)

    @property
    def allowed(self) -> list[str]:
        allowed = self._saved_grants()
        # A stored grant may have a pattern. It would grant nothing, and fail the sandbox.
        allowed += [rule for rule in self.allow if not rules.has_pattern(rule)]
        if self.lists_by_rule:
            allowed += [f"command({name})" for name in LISTING_COMMANDS]
        elif self.has_rule_for("command"):  # agy judges each part of `cd src && pytest` alone
            allowed.append("command(cd)")
        if self.has_rule_for("unsandboxed"):
            allowed.append("unsandboxed(cd)")
        allowed += [f"read_file({path})" for path in self.readable]
        allowed += [f"write_file({path})" for path in self.writable]
        return _unique(allowed)

    def _saved_grants(self) -> list[str]:
        """Return those of the user's own grants that this launch gets."""
        if self.level == "no-tools":
            return []
        saved = self.own_rules.allow
        if not self.edits:
            return [rule for rule in saved if action_of(rule) not in _WRITING_ACTIONS]
        return [rule for rule in saved if not self._opens_users_repository(rule)]

    def _opens_users_repository(self, rule: str) -> bool:
        """Whether a grant would cover new files where the checkout can't be denied whole."""
        targets = rules.targets_of([rule], "write_file")
        for folder in self.users_repository:
            is_inside = any(paths.is_within(target, folder) for target in targets)
            overlaps = is_inside or rules.covers(targets, folder)
            if overlaps and any(paths.is_within(path, folder) for path in self._kept_writable()):
                return True
        return False

    def _kept_writable(self) -> list[str]:
        """List what no denial of writes may cover. The model keeps its notes in agy's folder."""
        granted = rules.targets_of(self.allow, "write_file")
        return [*granted, *self.writable, os.path.realpath(paths.agy_data() / "brain")]

    @property
    def denied(self) -> list[str]:
        denied = list(self.own_rules.deny)
        if self.level == "no-tools":
            denied += self._denials_of_all_tools()
        if self.level == "no-commands" and not self.lists_by_rule:
            denied.append("command(*)")
        if not self.edits and not self.has_rule_for("write_file"):
            denied.append("write_file(*)")  # it stops the file tools, and may not stop a shell
        denied += [f"write_file({path})" for path in self._unwritable_paths()]
        denied += self._denials_of_credentials()
        return _unique(denied)

    def _denials_of_all_tools(self) -> list[str]:
        spared = ["unsandboxed"]
        if self.readable:  # its brief must be read
            spared.append("read_file")
        return [f"{action}(*)" for action in rules.ACTIONS if action not in spared]

    def _denials_of_credentials(self) -> list[str]:
        granted = rules.targets_of(self.allow, *FILE_ACTIONS)
        kept_open = [*granted, *self.readable, *self.writable]
        resolved = []
        as_typed = []
        for path in self.credentials:
            real_path = os.path.realpath(path)
            for closed in denials.all_but(kept_open, real_path):
                resolved.append(closed)
                as_typed.append(path + closed.removeprefix(real_path))
        denied = [f"read_file({path})" for path in resolved if rules.can_be_in_rule(path)]
        if as_typed and self.lists_by_rule:  # with no sandbox, a path rule does not bind `cat`
            denied.append(rules.deny_printing_rule(as_typed, str(Path.home())))
        return denied

    def _unwritable_paths(self) -> list[str]:
        granted = rules.targets_of(self.allow, "write_file")
        folders = [folder for folder in self.read_only if not rules.covers(granted, folder)]
        folders += self.users_repository
        if self.level != "yolo":
            folders += self.closed
        kept_writable = self._kept_writable()
        unwritable = []
        for folder in folders:
            unwritable += denials.all_but(kept_writable, folder)
        return unwritable


def _unique(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))


def own_settings_paths() -> list[str]:
    """List where the grants of later launches are kept. A worker must not widen them."""
    found = [paths.config_dir()]
    for path in (paths.agy_data() / "settings.json", paths.agy_config()):
        if path.exists():
            found.append(path)
    return [os.path.realpath(path) for path in found]
