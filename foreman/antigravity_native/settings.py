"""The keys of agy's settings, and the values that set each level of access."""

from typing import Any, Literal, NamedTuple

Mode = Literal["accept-edits", "auto"]
Level = Literal["auto", "sandbox", "rules", "yolo", "read-only", "no-commands", "no-tools"]


class Posture(NamedTuple):
    mode: Mode | None  # None is agy's default mode, in which even edits ask
    sandboxed: bool
    tool_permission: str
    meaning: str


_ASKS, _PROCEEDS = "request-review", "proceed-in-sandbox"
LEVELS: dict[Level, Posture] = {
    "auto": Posture("auto", True, _ASKS, "edits and safe commands"),
    "sandbox": Posture("accept-edits", True, _PROCEEDS, "edits and sandboxed commands"),
    "rules": Posture("accept-edits", False, _ASKS, "edits, listing and the allowed commands"),
    "yolo": Posture("accept-edits", False, _ASKS, "everything"),
    "read-only": Posture(None, True, _PROCEEDS, "reading and sandboxed commands"),
    "no-commands": Posture(None, False, _ASKS, "reading files"),
    "no-tools": Posture(None, False, _ASKS, "nothing but answering"),
}
READING_LEVELS: tuple[Level, ...] = ("read-only", "no-commands", "no-tools")

# A key that --settings leaves out is inherited from the user, so each of these is always given.
_PINNED = {
    "artifactReviewPolicy": "always-proceed",
    "showFeedbackSurvey": False,
    "queuedMessages": "queue",
    "allowNonWorkspaceAccess": False,
}


class Permissions(NamedTuple):
    allow: list[str]
    ask: list[str]
    deny: list[str]


def mode_flag(mode: Mode | None) -> Mode | None:
    """Return the value for --mode. agy judges `auto` before its sign-in, and drops it."""
    return None if mode == "auto" else mode


def pinned(
    level: Level, mode: Mode | None, *, on_screen: bool, use_credits: bool
) -> dict[str, Any]:
    """Give every setting that changes what a worker may do or spend, rules aside."""
    posture = LEVELS[level]
    if level == "auto" and not on_screen:
        # Print mode shows only after the prompt whether it got Auto. If it did not, this lets the
        # turn go on as at the level `sandbox`. In Auto it has no effect.
        posture = posture._replace(tool_permission=_PROCEEDS)
    return _PINNED | {
        "agentMode": mode or "",
        "toolPermission": posture.tool_permission,
        "enableTerminalSandbox": posture.sandboxed,
        "useG1Credits": use_credits,
    }


def _strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


class Saved(NamedTuple):
    """The user's own settings.json."""

    values: dict[str, Any]

    @property
    def trusted(self) -> list[str]:
        return _strings(self.values.get("trustedWorkspaces"))

    @property
    def permissions(self) -> Permissions:
        lists = self.values.get("permissions")
        if not isinstance(lists, dict):
            lists = {}
        return Permissions(*(_strings(lists.get(kind)) for kind in Permissions._fields))

    @property
    def replaces_footer(self) -> bool:
        line = self.values.get("statusLine")
        if not isinstance(line, dict):
            return False
        return bool(line.get("command")) and not line.get("stack_with_default")

    @property
    def vim_mode(self) -> bool:
        return self.values.get("editorMode") == "vim"

    @property
    def uses_api_key(self) -> bool:
        return self.values.get("modelProvider") == "gemini"

    def undone(self, *, on_screen: bool, inherit_auth: bool) -> dict[str, Any]:
        """Give the overrides for those of the user's settings that would get in our way."""
        overrides: dict[str, Any] = {}
        if on_screen and self.replaces_footer:
            overrides["statusLine"] = None
        if on_screen and self.vim_mode:
            overrides["editorMode"] = "default"
        # seasonalThemesOff takes text of unknown meaning, and a bad value is fatal.
        if on_screen and self.values.get("seasonalThemesOptIn"):
            overrides["seasonalThemesOptIn"] = ""
        if self.uses_api_key and not inherit_auth:
            overrides["modelProvider"] = ""
        return overrides
