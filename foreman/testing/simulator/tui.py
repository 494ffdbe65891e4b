"""The interactive session."""

from __future__ import annotations

import os
import re
import select
import signal
import sys
import time
import tty

from . import screens
from .conversation import Conversation
from .model import FOREVER, ModelTurn
from .options import Options
from .painter import BLUE, DIM, GREY, LEAVE_SPLASH, PLAIN, QUERIES, Painter, emit, wrapped

_HINTS = {
    "accept-edits": "Accept-edits mode: file edits auto-approved (shift+tab to cycle)",
    "auto": "Auto mode: edits & safe commands auto-approved (shift+tab to cycle)",
    "plan": "Plan mode: research & plan only (shift+tab to cycle)",
}
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_TERMINAL_REPLY = rb"\x1b_G[^\x1b]*\x1b\\|\x1b\[\?[\d;]*(?:c|u|\$y)"  # to the start-up queries


class Tui:
    def __init__(self, options: Options) -> None:
        self.options, self.scenario = options, options.scenario
        self.faults = options.scenario.faults
        self.talk = Conversation(options)
        self.painter = Painter("torn" in self.faults)
        self.history: list[str] = []
        self.dialog: list[str] = []
        self.tray: list[str] = []
        self.card_below: list[str] = []
        self.is_tall = False
        self.spinner: int | None = None
        self.labelled = False
        self.draft = "half a thought" if "draft" in self.faults else ""
        self.collapsed = ""
        self.pastes = 0
        self.unread = b""
        self.queue = [options.given["-i"]] if "-i" in options.given else []
        self.answer: bool | None = None

    def run(self) -> None:
        if "ignores_signals" in self.faults:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
        tty.setraw(0)
        self._start()
        self._await_switches()
        self.scenario.moment("ready")
        while True:
            if self.queue:
                self._submit(self.queue.pop(0))
            else:
                self._listen(FOREVER)

    def _start(self) -> None:
        if self.talk.warning:
            emit(self.talk.warning + "\r\n")
        self.options.log_start()
        emit(QUERIES)
        self._report("blocked", "auth")  # it flashes for signed-in accounts too
        self.painter.paint(screens.SPLASH)
        time.sleep(FOREVER if "stuck_splash" in self.faults else self.scenario.start_seconds)
        if "exit_at_start" in self.faults:
            sys.exit("Error: the language server did not start")
        self.labelled = True
        trusted = os.getcwd() in self.options.settings.get("trustedWorkspaces", [])
        for fault in self.faults & screens.STARTING.keys():
            self._ask(screens.STARTING[fault])
        if not trusted:
            self._ask(screens.trust(os.getcwd()))
        emit(LEAVE_SPLASH)
        self.painter.restart()
        account = (
            "Gemini API key" if self.options.uses_api_key else "dev@example.com (Google AI Pro)"
        )
        banner = [f"Antigravity CLI {self.scenario.version}", account, self.options.label]
        self.history = ["", *(f"     ▀▀▀▀▀▀       {line}" for line in banner), ""]
        if self.options.complaint:
            self._warn("Warning", f'{self.options.complaint} Using "{self.options.label}" instead.')
        if "old_error" in self.faults:
            self._error("Individual quota reached. Resets in 1h8m36s.")
        self.labelled = False
        self._draw()
        time.sleep(0.3 if "late_label" in self.faults else 0)
        self.labelled = "no_label" not in self.faults
        if "card" in self.faults:
            self.history += [" ┃ Introducing Gemini 4 Neon", " ┃ esc to dismiss"]
        self._report("idle")
        self._draw()

    def _await_switches(self) -> None:
        """A request that comes before them runs in the default mode."""
        until = time.monotonic() + self.scenario.auto_seconds
        while (left := until - time.monotonic()) > 0:
            self._listen(left)
            while self.queue:
                self._submit(self.queue.pop(0))
        self.options.sign_in()
        self._draw()

    def _report(self, state: str, kind: str = "") -> None:
        if os.environ.get("AGY_CLI_OSC7501") == "on":
            cause = f":kind={kind}" if kind else ""
            emit(f"\x1b]7501;state={state}{cause}:app=antigravity\x07")

    def _warn(self, title: str, text: str) -> None:
        self.history += [f"⚠\ufe0f {title}", *wrapped(f"⎿  {text}", self.painter.width), ""]

    def _error(self, text: str) -> None:
        self.history += ["", *wrapped(f"⚠ {text}", self.painter.width, ""), "Error ID: 0-1801", ""]

    def _footer(self, left: str) -> list[str]:
        label = self.talk.label
        name, _, effort = label[:-1].rpartition(" (")
        if effort in ("Low", "Medium", "High", "XHigh") and not label.startswith("GPT"):
            label = f"{name} · {effort.lower()}"
        parts = [self.options.mode, label[:-1] if "clipped_label" in self.faults else label]
        if self.tray:
            parts.append("1 subagent(s)" if "Agent" in self.tray[0] else "1 task(s) · /tasks")
        if "no_credits" in self.faults:
            parts.append("AI: Out of credits")
        if "credits_cell" in self.faults:
            parts.append("AI Credits: 2")
        right = " · ".join(filter(None, parts)) if self.labelled else ""
        native = [f"{GREY}{left}{PLAIN}\x1b[{self.painter.width - len(right) + 1}G{DIM}{right}"]
        if not (custom := self.options.settings.get("statusLine")):
            return native
        return [*(native if custom.get("stack_with_default") else []), f"18% | {self.talk.label}"]

    def _draw(self) -> None:
        if self.dialog:
            self.painter.paint([*self.history, *self.dialog, *self._footer("")])
            return
        top = rule = GREY + "─" * self.painter.width
        frames = "⣾⣷⣯⣟⡿⢿⣻⣽"
        if self.options.settings.get("seasonalThemesOptIn") or "themed" in self.faults:
            top = GREY + screens.themed_rule(self.painter.width, 0)
            rule = GREY + screens.themed_rule(self.painter.width, 1)
            frames = "◐◓◑◒" * 2
        busy = [] if self.spinner is None else [f"{frames[self.spinner % 8]}  {GREY}Generating..."]
        lines = wrapped(self.collapsed or self.draft, self.painter.width)
        if len(lines) > 15:
            lines = [f"  ↑ {len(lines) - 15} more lines", *lines[-15:]]
        first = lines[0][2:] if self.draft else GREY + _HINTS.get(self.options.mode, "")
        above = [*self.history, *busy, top, f"{BLUE}>{PLAIN} {first}", *lines[1:]]
        tray = [*self.tray, rule] if self.tray else []
        left = "" if self.draft else "esc to cancel" if busy else "? for shortcuts"
        if left == "? for shortcuts" and "reworded_hint" in self.faults:
            left = "? for help"
        if self.is_tall and not (self.draft or busy):
            above += [] if "bare_footer" in self.faults else ["", ""]
            left = ""
        below = [*tray, *self.card_below, *self._footer(left)]
        self.painter.paint([*above, rule, *below], len(above) - 1)

    def _listen(self, seconds: float) -> None:
        if not select.select([0], [], [], max(seconds, 0))[0]:
            return
        if not (data := os.read(0, 65536)):
            sys.exit(0)
        if not (data := re.sub(_TERMINAL_REPLY, b"", data)):
            return
        self.scenario.record("input", hex=data.hex())
        self.unread += data
        just_pasted = False
        while self.unread:
            if self.unread.startswith(_PASTE_START) or _PASTE_START.startswith(self.unread):
                text, ended, rest = self.unread[len(_PASTE_START) :].partition(_PASTE_END)
                if not ended:
                    break
                self.unread, just_pasted = rest, True
                self._paste(text.decode())
            else:
                key, self.unread = self.unread[:1], self.unread[1:]
                self._press(key.decode(errors="ignore"), just_pasted)
        self._draw()

    def _paste(self, text: str) -> None:
        if "dialog_after_paste" in self.faults:
            self.dialog = screens.trust(os.getcwd())
        if "swap_after_paste" in self.faults:
            self.talk.label = "Gemini 3.8 Flash (High)"
        if self.dialog or "drops_paste" in self.faults:
            return
        self.pastes += 1
        if not self.draft and text.count("\n") >= 13:
            self.collapsed = f"[Pasted text #{self.pastes} +{text.count(chr(10)) + 1} lines]"
        self.draft += text[: len(text) // 2] if "half_paste" in self.faults else text

    def _press(self, key: str, just_pasted: bool) -> None:
        if self.dialog:
            self.answer = {"\r": True, "1": True, "2": False}.get(key)
        elif key != "\r":
            self.draft += key
        elif just_pasted or self.options.settings.get("editorMode") == "vim":
            self.draft += "\n"
        elif "eats_enter" in self.faults:
            self.faults.remove("eats_enter")
        elif self.draft and "eats_every_enter" not in self.faults:
            self.queue.append(self.draft)
            self.draft = self.collapsed = ""

    def _ask(self, dialog: list[str]) -> bool:
        self.dialog, self.answer = dialog, None
        self._draw()
        while self.answer is None:
            self._listen(FOREVER)
        self.dialog = []
        return self.answer

    def _pass(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            if self.spinner is not None:
                self.spinner += 1
            self._draw()
            self._listen(left if self.spinner is None else min(left, 0.1))

    def _submit(self, text: str) -> None:
        self.scenario.record("prompt", text=text)
        self.scenario.moment("prompt")
        if text.startswith("/model "):
            self.talk.model = text.split()[1]
            self.talk.label = self.scenario.models[self.talk.model]
        elif text in ("/clear", "/new"):
            self.talk.clear()
        elif text == "/exit":
            sys.exit(0)
        elif text[0] not in "/!?:@":
            self.history += [GREY + "─" * 60, *wrapped(f"> {text}", self.painter.width, "")[:1]]
            self._play(ModelTurn(self.talk, text))
        self._draw()
        self.scenario.moment("finished")

    def _show_card(self, call: str) -> None:
        self.spinner = None
        if "card_below" in self.faults:
            self.card_below = screens.approval_card(call)
        else:
            self.history += screens.approval_card(call)
            self.tray = ["  ● Agent(self: Helper)  Blocked · 3s"]
        self._pass(FOREVER)

    def _show_blocked(self, count: int) -> None:
        """The first row is selected, and each row's timer runs."""
        self.spinner = None
        for seconds in range(int(FOREVER)):
            rows = [f"● Agent(self: Runner {n})  Blocked · Bash · {seconds}s" for n in range(count)]
            self.tray = [f"> {rows[0]}", *(f"  {row}" for row in rows[1:])]
            self._pass(0.1)

    def _play(self, turn: ModelTurn) -> None:
        self.spinner, events, reply = 0, turn.play(), None
        self._report("working")
        self._draw()
        while True:
            try:
                kind, *facts = events.send(reply)
            except StopIteration:
                break
            reply = None
            if kind == "think":
                self._pass(facts[0])
            elif kind == "say":
                self.history += ["", *wrapped(facts[0][-2000:], self.painter.width)[-20:], ""]
            elif kind == "tool":
                self.is_tall = bool(self.faults & {"tall_composer", "bare_footer"})
                self.history += ["", f"● {facts[0]}({facts[1]!r})"[: self.painter.width - 1]]
            elif kind == "ask":
                self._report("blocked", "question" if facts[0] == "question" else "permission")
                reply = self._ask(screens.asking(facts[0], facts[1], self.painter.width))
                self._report("working")
            elif kind == "card":
                self._show_card(facts[0])
            elif kind == "blocked tray":
                self._show_blocked(facts[0])
            elif kind == "review":
                self.history += ["1 artifact · /artifact to review".rjust(self.painter.width - 1)]
            elif kind == "task":
                self.tray = [f"  ● {facts[0]}"] if facts[0] else []
                self.spinner = None
                self._pass(facts[1])
                self.tray = []
                self._pass(0.1)
                self.spinner = 0
            elif kind == "error":
                self._error(facts[0])
            elif kind == "exit":
                sys.exit(facts[0])
        self.spinner = None
        self._report("done")
        if "survey_after" in turn.faults:
            self.dialog = screens.STARTING["survey"]
