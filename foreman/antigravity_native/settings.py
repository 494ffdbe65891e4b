"""The keys of agy's settings, and the values that set each level of access."""

from typing import Any, Literal, NamedTuple

Mode = Literal["accept-edits", "auto"]
Level = Literal["auto", "sandbox", "rules", "yolo", "read-only", "no-commands", "no-tools"]


class LevelSettings(NamedTuple):
    """The settings behind one level of access, and what they let a worker do."""

    mode: Mode | None  # None is agy's default mode, in which even edits ask
    sandboxed: bool
    tool_permission: str
    meaning: str


_ASKS = "request-review"
_PROCEEDS = "proceed-in-sandbox"
LEVELS: dict[Level, LevelSettings] = {
    "auto": LevelSettings(
        mode="auto",
        sandboxed=True,
        tool_permission=_ASKS,
        meaning="edits and safe commands",
    ),
    "sandbox": LevelSettings(
        mode="accept-edits",
        sandboxed=True,
        tool_permission=_PROCEEDS,
        meaning="edits and sandboxed commands",
    ),
    "rules": LevelSettings(
        mode="accept-edits",
        sandboxed=False,
        tool_permission=_ASKS,
        meaning="edits, listing and the allowed commands",
    ),
    "yolo": LevelSettings(
        mode="accept-edits",
        sandboxed=False,
        tool_permission=_ASKS,
        meaning="everything",
    ),
    "read-only": LevelSettings(
        mode=None,
        sandboxed=True,
        tool_permission=_PROCEEDS,
        meaning="reading and sandboxed commands",
    ),
    "no-commands": LevelSettings(
        mode=None,
        sandboxed=False,
        tool_permission=_ASKS,
        meaning="reading files",
    ),
    "no-tools": LevelSettings(
        mode=None,
        sandboxed=False,
        tool_permission=_ASKS,
        meaning="nothing but answering",
    ),
}
READING_LEVELS: tuple[Level, ...] = ("read-only", "no-commands", "no-tools")

# A key that --settings leaves out is inherited from the user, so each of these is always set.
_PINNED = {
    "artifactReviewPolicy": "always-proceed",
    "showFeedbackSurvey": False,
    "queuedMessages": "queue",
    "allowNonWorkspaceAccess": False,
}


class Permissions(NamedTuple):
    """The three lists of permission rules."""

    allow: list[str]
    ask: list[str]
    deny: list[str]


def mode_flag(mode: Mode | None) -> Mode | None:
    """Return the value for --mode. agy judges `auto` before its sign-in, and drops it."""
    if mode == "auto":
        return None
    return mode


def pinned_settings(
    level: Level, mode: Mode | None, *, on_screen: bool, use_credits: bool
) -> dict[str, Any]:
    """Return every setting that changes what a worker may do or spend, rules aside."""
    settings = LEVELS[level]
    tool_permission = settings.tool_permission
    if level == "auto" and not on_screen:
        # Print mode shows only after the prompt whether it got Auto. If it did not, this lets the
        # turn go on as at the level `sandbox`. In Auto it has no effect.
        tool_permission = _PROCEEDS
    return _PINNED | {
        "agentMode": mode or "",
        "toolPermission": tool_permission,
        "enableTerminalSandbox": settings.sandboxed,
        "useG1Credits": use_credits,
    }


def _strings_in(value: object) -> list[str]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, str)]


class SavedSettings(NamedTuple):
    """The user's own settings.json."""

    values: dict[str, Any]

    @property
    def trusted(self) -> list[str]:
        """The folders that the user has told agy to trust."""
        return _strings_in(self.values.get("trustedWorkspaces"))

    @property
    def permissions(self) -> Permissions:
        lists = self.values.get("permissions")
        if not isinstance(lists, dict):
            lists = {}
        return Permissions(
            allow=_strings_in(lists.get("allow")),
            ask=_strings_in(lists.get("ask")),
            deny=_strings_in(lists.get("deny")),
        )

    @property
    def replaces_footer(self) -> bool:
        """Whether a custom status line hides the footer that proves the model."""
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

    def overrides_for_worker(self, *, on_screen: bool, inherit_auth: bool) -> dict[str, Any]:
        """Return the overrides for those of the user's settings that would get in our way."""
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
