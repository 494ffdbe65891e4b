"""The interactive session: it reads the keyboard, and plays each turn on the screen."""

from __future__ import annotations

import os
import re
import select
import signal
import sys
import time
import tty

from . import events, screens
from .conversation import Conversation
from .model import ModelTurn
from .options import Options
from .painter import LEAVE_SPLASH, QUERIES, emit
from .scenario import FOREVER
from .view import View

_PASTE_START = b"\x1b[200~"
_PASTE_END = b"\x1b[201~"
_TERMINAL_REPLY = rb"\x1b_G[^\x1b]*\x1b\\|\x1b\[\?[\d;]*(?:c|u|\$y)"  # to the start-up queries
_ENTER = "\r"
_DIALOG_ANSWERS = {_ENTER: True, "1": True, "2": False}
_COMMAND_PREFIXES = ("/", "!", "?", ":", "@")  # such a line is not sent to the model
_LONG_PASTE_LINES = 14  # from here on, the composer shows only a summary
_READ_BYTES = 65536
_FRAME_SECONDS = 0.1
_LATE_LABEL_SECONDS = 0.3


class Tui:
    """One interactive run of agy."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.scenario = options.scenario
        self.faults = options.scenario.faults
        self.conversation = Conversation(options)
        self.view = View(self.conversation)
        self.paste_count = 0
        self.unread = b""  # input that is not handled yet, such as half a paste
        self.queued_prompts: list[str] = []
        self.dialog_answer: bool | None = None
        if "draft" in self.faults:
            self.view.draft = "half a thought"
        if "-i" in options.flags:
            self.queued_prompts.append(options.flags["-i"])

    def run(self) -> None:
        """Start up, and then take prompts until the process ends."""
        if "ignores_signals" in self.faults:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
        tty.setraw(0)
        self._show_splash()
        self._show_start_dialogs()
        self._show_main_screen()
        self._sign_in()
        self.scenario.record_moment("ready")
        while True:
            self._submit_queued()
            self._read_input(FOREVER)

    def _show_splash(self) -> None:
        if self.conversation.warning:
            emit(self.conversation.warning + "\r\n")
        self.options.log_start()
        emit(QUERIES)
        self._report_state("blocked", kind="auth")  # it flashes for signed-in accounts too
        self.view.painter.paint(screens.SPLASH)
        if "stuck_splash" in self.faults:
            time.sleep(FOREVER)
        else:
            time.sleep(self.scenario.start_seconds)
        if "exit_at_start" in self.faults:
            sys.exit("Error: the language server did not start")

    def _show_start_dialogs(self) -> None:
        self.view.shows_label = True
        for fault, dialog in screens.START_DIALOGS.items():
            if fault in self.faults:
                self._ask(dialog)
        if os.getcwd() not in self.options.settings.get("trustedWorkspaces", []):
            self._ask(screens.trust_dialog(os.getcwd()))

    def _show_main_screen(self) -> None:
        view = self.view
        emit(LEAVE_SPLASH)
        view.painter.restart()
        view.add_banner()
        if self.options.model_error:
            view.add_warning(f'{self.options.model_error} Using "{self.options.label}" instead.')
        if "old_error" in self.faults:
            view.add_error("Individual quota reached. Resets in 1h8m36s.")

        # The first frame has no model label yet.
        view.shows_label = False
        view.draw()
        if "late_label" in self.faults:
            time.sleep(_LATE_LABEL_SECONDS)
        view.shows_label = "no_label" not in self.faults
        if "card" in self.faults:
            view.history += [" ┃ Introducing Gemini 4 Neon", " ┃ esc to dismiss"]
        self._report_state("idle")
        view.draw()

    def _sign_in(self) -> None:
        """Wait for the account's feature switches. An earlier request runs in the default mode."""
        deadline = time.monotonic() + self.scenario.auto_seconds
        while time.monotonic() < deadline:
            self._read_input(deadline - time.monotonic())
            self._submit_queued()
        self.options.sign_in()
        self.view.draw()

    def _report_state(self, state: str, kind: str = "") -> None:
        """Tell the terminal agy's state with OSC 7501, if that is switched on."""
        if os.environ.get("AGY_CLI_OSC7501") != "on":
            return
        fields = f"state={state}"
        if kind:
            fields += f":kind={kind}"
        emit(f"\x1b]7501;{fields}:app=antigravity\x07")

    def _read_input(self, timeout: float) -> None:
        """Wait for one read from the terminal, and handle the keys and pastes in it."""
        readable, _, _ = select.select([0], [], [], max(timeout, 0))
        if not readable:
            return
        data = os.read(0, _READ_BYTES)
        if not data:
            sys.exit(0)
        data = re.sub(_TERMINAL_REPLY, b"", data)
        if not data:
            return
        self.scenario.record("input", hex=data.hex())
        self.unread += data
        self._handle_unread()
        self.view.draw()

    def _handle_unread(self) -> None:
        just_pasted = False
        while self.unread:
            may_be_paste = _PASTE_START.startswith(self.unread[: len(_PASTE_START)])
            if not may_be_paste:
                key = self.unread[:1].decode(errors="ignore")
                self.unread = self.unread[1:]
                self._press(key, just_pasted)
                continue
            text, end, rest = self.unread.removeprefix(_PASTE_START).partition(_PASTE_END)
            if not end:
                return  # the rest of the paste is still to come
            self.unread = rest
            just_pasted = True
            self._paste(text.decode())

    def _paste(self, text: str) -> None:
        view = self.view
        if "dialog_after_paste" in self.faults:
            view.dialog = screens.trust_dialog(os.getcwd())
        if "swap_after_paste" in self.faults:
            self.conversation.label = "Gemini 3.8 Flash (High)"
        if view.dialog or "drops_paste" in self.faults:
            return

        self.paste_count += 1
        line_count = text.count("\n") + 1
        if not view.draft and line_count >= _LONG_PASTE_LINES:
            view.paste_summary = f"[Pasted text #{self.paste_count} +{line_count} lines]"
        if "half_paste" in self.faults:
            text = text[: len(text) // 2]
        view.draft += text

    def _press(self, key: str, just_pasted: bool) -> None:
        view = self.view
        if view.dialog:
            self.dialog_answer = _DIALOG_ANSWERS.get(key)
        elif key != _ENTER:
            view.draft += key
        elif just_pasted or self.options.settings.get("editorMode") == "vim":
            view.draft += "\n"
        elif "eats_enter" in self.faults:
            self.faults.remove("eats_enter")
        elif view.draft and "eats_every_enter" not in self.faults:
            self.queued_prompts.append(view.draft)
            view.draft = ""
            view.paste_summary = ""

    def _ask(self, dialog: list[str]) -> bool:
        """Show a dialog until a key answers it, and return whether the answer is yes."""
        self.view.dialog = dialog
        self.dialog_answer = None
        self.view.draw()
        while self.dialog_answer is None:
            self._read_input(FOREVER)
        self.view.dialog = []
        return self.dialog_answer

    def _wait(self, seconds: float) -> None:
        """Let time pass, while still reading input and turning the spinner."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            timeout = deadline - time.monotonic()
            if self.view.spinner is not None:
                self.view.spinner += 1
                timeout = min(timeout, _FRAME_SECONDS)
            self.view.draw()
            self._read_input(timeout)

    def _submit_queued(self) -> None:
        while self.queued_prompts:
            self._submit(self.queued_prompts.pop(0))

    def _submit(self, text: str) -> None:
        self.scenario.record("prompt", text=text)
        self.scenario.record_moment("prompt")
        if text.startswith("/model "):
            model = text.split()[1]
            self.conversation.model = model
            self.conversation.label = self.scenario.models[model]
        elif text in ("/clear", "/new"):
            self.conversation.start_new()
        elif text == "/exit":
            sys.exit(0)
        elif not text.startswith(_COMMAND_PREFIXES):
            self.view.add_request(text)
            self._play(ModelTurn(self.conversation, text))
        self.view.draw()
        self.scenario.record_moment("finished")

    def _play(self, turn: ModelTurn) -> None:
        self.view.spinner = 0
        self._report_state("working")
        self.view.draw()

        turn_events = turn.play()
        answer = None
        while True:
            try:
                event = turn_events.send(answer)
            except StopIteration:
                break
            if isinstance(event, events.Ask):
                answer = self._ask_during_turn(event)
            else:
                answer = None
                self._show(event)

        self.view.spinner = None
        self._report_state("done")
        if "survey_after" in turn.faults:
            self.view.dialog = screens.START_DIALOGS["survey"]

    def _ask_during_turn(self, event: events.Ask) -> bool:
        kind = "question" if event.kind == "question" else "permission"
        self._report_state("blocked", kind)
        answer = self._ask(screens.question_dialog(event.kind, event.target, self.view.width))
        self._report_state("working")
        return answer

    def _show(self, event: events.TurnEvent) -> None:
        if isinstance(event, events.Think):
            self._wait(event.seconds)
        elif isinstance(event, events.Say):
            self.view.add_reply(event.text)
        elif isinstance(event, events.UseTool):
            self.view.has_tall_composer = bool(self.faults & {"tall_composer", "bare_footer"})
            self.view.add_tool_call(event.tool, event.target)
        elif isinstance(event, events.AwaitApproval):
            self._show_approval_card(event.call)
        elif isinstance(event, events.ShowBlocked):
            self._show_blocked_subagents(event.count)
        elif isinstance(event, events.RequestReview):
            self.view.add_review_notice()
        elif isinstance(event, events.AwaitTask):
            self._show_task(event)
        elif isinstance(event, events.Fail):
            self.view.add_error(event.message)
        elif isinstance(event, events.Exit):
            sys.exit(event.status)

    def _show_task(self, task: events.AwaitTask) -> None:
        """Look idle while a background task runs, and for one more frame after it."""
        self.view.tray = []
        if task.description:
            self.view.tray = [f"  ● {task.description}"]
        self.view.spinner = None
        self._wait(task.seconds)
        self.view.tray = []
        self._wait(_FRAME_SECONDS)
        self.view.spinner = 0

    def _show_approval_card(self, call: str) -> None:
        self.view.spinner = None
        if "card_below" in self.faults:
            self.view.card_below = screens.approval_card(call)
        else:
            self.view.history += screens.approval_card(call)
            self.view.tray = ["  ● Agent(self: Helper)  Blocked · 3s"]
        self._wait(FOREVER)

    def _show_blocked_subagents(self, count: int) -> None:
        """Show a tray row for each subagent. The first is selected, and each one's timer runs."""
        self.view.spinner = None
        for seconds in range(int(FOREVER)):
            rows = [f"● Agent(self: Runner {n})  Blocked · Bash · {seconds}s" for n in range(count)]
            selected, *others = rows
            self.view.tray = [f"> {selected}"] + [f"  {row}" for row in others]
            self._wait(_FRAME_SECONDS)
