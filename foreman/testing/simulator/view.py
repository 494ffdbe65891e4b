"""What the interactive session shows, and how that is laid out in a frame."""

from __future__ import annotations

from . import screens
from .conversation import Conversation
from .painter import BLUE, DIM, GREY, PLAIN, Painter, wrap

_MODE_HINTS = {
    "accept-edits": "Accept-edits mode: file edits auto-approved (shift+tab to cycle)",
    "auto": "Auto mode: edits & safe commands auto-approved (shift+tab to cycle)",
    "plan": "Plan mode: research & plan only (shift+tab to cycle)",
}
_SPINNER = "⣾⣷⣯⣟⡿⢿⣻⣽"
_THEMED_SPINNER = "◐◓◑◒"
_MAX_COMPOSER_ROWS = 15
_REQUEST_RULE_WIDTH = 60
# Only the end of a long reply is shown.
_MAX_REPLY_CHARACTERS = 2000
_MAX_REPLY_ROWS = 20


class View:
    """The state of the screen. From the top: history, spinner, composer, tray and footer.

    An open dialog takes the place of everything between the history and the footer.
    """

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._options = conversation.options
        self._faults = conversation.scenario.faults
        self.painter = Painter(torn="torn" in self._faults)
        self.width = self.painter.width

        self.history: list[str] = []
        self.dialog: list[str] = []
        self.tray: list[str] = []
        self.card_below: list[str] = []
        self.spinner: int | None = None  # the frame's number, while the model is busy
        self.draft = ""  # the text in the composer
        self.paste_summary = ""  # what is shown in place of a long pasted draft
        self.has_tall_composer = False
        self.shows_label = False

    def add_banner(self) -> None:
        """Add the logo, with the version, the account and the model."""
        account = "dev@example.com (Google AI Pro)"
        if self._options.uses_api_key:
            account = "Gemini API key"
        version = self._options.scenario.version
        lines = [f"Antigravity CLI {version}", account, self._options.label]
        rows = [f"     ▀▀▀▀▀▀       {line}" for line in lines]
        self.history += ["", *rows, ""]

    def add_warning(self, text: str) -> None:
        self.history += ["⚠\ufe0f Warning", *wrap(f"⎿  {text}", self.width), ""]

    def add_error(self, text: str) -> None:
        self.history += ["", *wrap(f"⚠ {text}", self.width, indent=""), "Error ID: 0-1801", ""]

    def add_request(self, text: str) -> None:
        rows = wrap(f"> {text}", self.width, indent="")
        self.history += [GREY + "─" * _REQUEST_RULE_WIDTH, rows[0]]

    def add_reply(self, text: str) -> None:
        rows = wrap(text[-_MAX_REPLY_CHARACTERS:], self.width)
        self.history += ["", *rows[-_MAX_REPLY_ROWS:], ""]

    def add_tool_call(self, tool: str, target: str) -> None:
        row = f"● {tool}({target!r})"
        self.history += ["", row[: self.width - 1]]

    def add_review_notice(self) -> None:
        self.history.append("1 artifact · /artifact to review".rjust(self.width - 1))

    def draw(self) -> None:
        """Paint the current state."""
        if self.dialog:
            self.painter.paint([*self.history, *self.dialog, *self._footer_rows(hint="")])
            return

        rows = [*self.history, *self._spinner_rows(), self._rule(phase=0), *self._composer_rows()]
        cursor_row = len(rows) - 1
        bottom_rule = self._rule(phase=1)
        rows.append(bottom_rule)
        if self.tray:
            rows += [*self.tray, bottom_rule]
        rows += self.card_below
        rows += self._footer_rows(self._hint())
        self.painter.paint(rows, cursor_row)

    @property
    def _is_themed(self) -> bool:
        return "themed" in self._faults or bool(self._options.settings.get("seasonalThemesOptIn"))

    def _rule(self, phase: int) -> str:
        if self._is_themed:
            return GREY + screens.themed_rule(self.width, phase)
        return GREY + "─" * self.width

    def _spinner_rows(self) -> list[str]:
        if self.spinner is None:
            return []
        frames = _THEMED_SPINNER if self._is_themed else _SPINNER
        return [f"{frames[self.spinner % len(frames)]}  {GREY}Generating..."]

    def _composer_rows(self) -> list[str]:
        prompt = f"{BLUE}>{PLAIN} "
        if not self.draft:
            rows = [prompt + GREY + _MODE_HINTS.get(self._options.mode, "")]
            is_idle = self.spinner is None
            if self.has_tall_composer and is_idle and "bare_footer" not in self._faults:
                rows += ["", ""]
            return rows

        rows = wrap(self.paste_summary or self.draft, self.width, indent="  ")
        hidden = len(rows) - _MAX_COMPOSER_ROWS
        if hidden > 0:
            rows = [f"  ↑ {hidden} more lines", *rows[hidden:]]
        rows[0] = prompt + rows[0].removeprefix("  ")
        return rows

    def _hint(self) -> str:
        """Return the left side of the footer."""
        if self.draft:
            return ""
        if self.spinner is not None:
            return "esc to cancel"
        if self.has_tall_composer:
            return ""
        if "reworded_hint" in self._faults:
            return "? for help"
        return "? for shortcuts"

    def _model_label(self) -> str:
        """Return the model's label as the footer has it: "Name (High)" is "Name · high"."""
        label = self._conversation.label
        name, _, effort = label.removesuffix(")").rpartition(" (")
        if effort in ("Low", "Medium", "High", "XHigh") and not label.startswith("GPT"):
            label = f"{name} · {effort.lower()}"
        if "clipped_label" in self._faults:
            label = label[:-1]
        return label

    def _status(self) -> str:
        """Return the right side of the footer."""
        if not self.shows_label:
            return ""
        cells = [self._options.mode, self._model_label()]
        if self.tray and "Agent" in self.tray[0]:
            cells.append("1 subagent(s)")
        elif self.tray:
            cells.append("1 task(s) · /tasks")
        if "no_credits" in self._faults:
            cells.append("AI: Out of credits")
        if "credits_cell" in self._faults:
            cells.append("AI Credits: 2")
        return " · ".join(cell for cell in cells if cell)

    def _footer_rows(self, hint: str) -> list[str]:
        status = self._status()
        move_to_status = f"\x1b[{self.width - len(status) + 1}G"
        native_row = f"{GREY}{hint}{PLAIN}{move_to_status}{DIM}{status}"
        status_line = self._options.settings.get("statusLine")
        if not status_line:
            return [native_row]
        custom_row = f"18% | {self._conversation.label}"
        if status_line.get("stack_with_default"):
            return [native_row, custom_row]
        return [custom_row]
