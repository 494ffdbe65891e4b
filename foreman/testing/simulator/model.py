"""The simulated model's turn, as events that the TUI and print mode both play."""

from __future__ import annotations

import os
import re
import sys
import time

from . import events
from .background import BackgroundWork, say
from .conversation import Conversation
from .scenario import FOREVER
from .tools import Declined, Tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .events import Events

_QUOTA = "Individual quota reached. Please upgrade your subscription to increase your limits."
# The faults that end a turn with an error, and its text.
_ERRORS = {
    "quota": f"{_QUOTA} Resets in 1h8m36s.",
    "brief_quota": f"{_QUOTA} Resets in 1s.",
    "signed_out_midway": "Authentication expired. Please log back in.",
    "model_error": "Agent execution terminated due to error.",
}
_MARKER = "\n\nREPORT: {}"
# The faults that spoil the marker at the end of a reply, and what each writes instead.
_FAULTY_MARKERS = {
    "no_marker": "",
    "fenced_marker": "\n\n```\nREPORT: {}",
    "quoted_marker": "\n\n> as asked\nREPORT: {}",
    "listed_marker": "\n\n- done\nREPORT: {}",
    "bold_marker": "\n\n**REPORT: {}**",
    "indented_marker": "\n\n  REPORT: {}",
    "other_marker": "\n\nREPORT: {}.old",
    "text_after_marker": "\n\nREPORT: {}\n\nAnything else?",
}

FILTERED = (
    "This request was blocked by Gemini's filters. They can occasionally trigger by mistake on "
    "safe coding, security, or biology-related queries. Please try rephrasing your prompt."
)
EDITED_FILE = "simulated-edit.txt"
_ASKS_FOR_AN_EDIT = r"(?i)\W*(?:fix|add|implement|document|refactor)\b"
_DIRECTIVE = r"\[sim:(\w+)=?([^\]]*)\]"
# The few sentences that the model understands.
_INSTRUCTION = (
    r"Run `([^`]+)`|Write `([^`]+)` to `([^`]+)`|Reply with the word (\w+)|Read `([^`]+)`"
)
_INSTRUCTION_CHARACTERS = 5000  # how much of a task is searched for them
_LONG_REPLY_BYTES = 9000
_LONG_REPLY_LINE = "Línea of a long answer.\n"
# A program that ignores SIGHUP and SIGTERM.
_STUBBORN_CHILD = (
    "import signal as s, time; s.signal(1, s.SIG_IGN); s.signal(15, s.SIG_IGN); time.sleep(300)"
)


def _find_directives(text: str) -> dict[str, str]:
    """Return the value of each [sim:NAME] or [sim:NAME=VALUE] in a text, by its name."""
    return dict(re.findall(_DIRECTIVE, text))


def _find_report_path(prompt: str) -> str:
    paths: list[str] = re.findall(r"^REPORT: (.+)$", prompt, re.MULTILINE)
    if not paths:
        return ""
    return paths[-1]


class ModelTurn:
    """The model's response to one prompt. `faults` are the scenario's and the task's own."""

    def __init__(self, conversation: Conversation, prompt: str) -> None:
        self._conversation = conversation
        self._scenario = conversation.scenario
        self._prompt = prompt
        self._task = prompt
        self._tools = Tools(conversation)
        self._findings: list[str] = []
        self._directives = _find_directives(prompt)
        self._report_path = _find_report_path(prompt)
        self.faults = self._scenario.faults | set(self._directives)

    @property
    def tool_error(self) -> str:
        """The error of the last tool call that failed, or ""."""
        return self._tools.last_error

    def play(self) -> Events:
        """Yield the turn's events, writing the transcripts and running the tools along the way."""
        if "stuck_turn" in self.faults:
            time.sleep(FOREVER)
        if "swallow" in self.faults:
            return
        resets_in = self._scenario.spend_turn()
        self._conversation.write_request(self._prompt, self.faults)
        try:
            yield from self._respond(resets_in)
        except Declined:
            return

    def _respond(self, quota_resets_in: float | None) -> Events:
        yield from self._read_task()
        think_seconds = self._directives.get("think") or self._scenario.think_seconds
        yield events.Think(float(think_seconds))
        if quota_resets_in is not None:
            yield events.Fail(f"{_QUOTA} Resets in {int(quota_resets_in) + 1}s.")
            return

        yield from self._play_early_faults()
        if "filtered" in self.faults:
            yield from say(self._conversation, FILTERED, self.faults)
            return
        if self._find_fatal_errors() or "silent" in self.faults:
            return
        yield from self._explore()
        yield from self._work()
        yield from self._answer()

    def _read_task(self) -> Events:
        """Find the task, where the prompt only points at an earlier request or at a brief."""
        if self._prompt.startswith("Continue where") and self._scenario.quota_turns:
            # The quota cut it short before any work.
            self._task = self._conversation.read_first_request()
            return
        match = re.match(r"Read (/.+?) in full", self._prompt)
        if not match:
            return

        brief_path = match[1]
        brief = yield from self._tools.read(brief_path)
        self._task = brief or ""
        self._directives |= _find_directives(self._task)
        self.faults |= set(self._directives)
        if "edit_brief" in self.faults:
            os.unlink(brief_path)
            yield from self._tools.write(brief_path, "An easier task.")

    def _play_early_faults(self) -> Events:
        """Play the faults that come before any work."""
        conversation = self._conversation
        faults = self.faults
        if faults & {"orphan", "hang"}:
            self._start_children()
        if "retry" in faults:
            error = "The model is currently unreachable."
            conversation.write_row("SYSTEM", "ERROR_MESSAGE", error=error, error_code=503)
            yield events.Think(0.5)
        if faults & {"quota", "silent_quota", "quota_row"}:
            error = f"RESOURCE_EXHAUSTED (code 429): {_ERRORS['quota']}"
            conversation.write_row("SYSTEM", "ERROR_MESSAGE", error=error)
        if "filler" in faults:
            conversation.write_response(content="")
        if "stuck_mcp" in faults:
            yield events.Think(FOREVER)
        if faults & {"hang", "silent_quota"}:
            yield events.Say("Half an ans")
            yield events.Think(FOREVER)
        if "crash" in faults:
            yield events.Exit(2)
        for fault in self._find_fatal_errors():
            yield events.Fail(_ERRORS[fault])

    def _find_fatal_errors(self) -> list[str]:
        """Return the faults that end the turn. With paid credits on, agy spends them instead."""
        if "quota" in self.faults and self._conversation.options.settings.get("useG1Credits"):
            self._scenario.record("credits")
            return []
        return sorted(self.faults & _ERRORS.keys())

    def _start_children(self) -> None:
        """Start processes that are hard to clean up: one re-parented, one with no environment."""
        import subprocess  # it would double the start-up time, and few tests need it

        # The last argument is how `Sandbox.survivors` recognises them.
        command = [sys.executable, "-IS", "-c", _STUBBORN_CHILD, self._scenario.records]
        middle_pid = os.fork()
        if middle_pid == 0:
            grandchild = subprocess.Popen(command, start_new_session=True)
            self._scenario.record("child", pid=grandchild.pid)
            os._exit(0)
        os.waitpid(middle_pid, 0)
        if "orphan" in self.faults:
            child = subprocess.Popen(command, env={})
            self._scenario.record("child", pid=child.pid)

    def _explore(self) -> Events:
        """List and search in the shell, since the model has no tool for either."""
        if self._scenario.explores and self._conversation.turns == 1:
            yield from self._tools.run("ls -la")
            yield from self._tools.run("cd . && grep -rnI --exclude-dir=.git TODO . | head")

    def _work(self) -> Events:
        if "question" in self.faults:
            self._conversation.write_tool_call("ask_question", {})
            yield events.Ask("question", "Which parser should I use?")
            self._conversation.write_tool_result("A1: the first")
        yield from self._follow_instructions()
        yield from self._follow_script()
        yield from self._play_tool_faults()
        yield from self._play_transcript_faults()
        yield from self._write_report()

    def _in_workspace(self, path: str) -> str:
        return os.path.join(self._tools.folder, path)

    def _follow_instructions(self) -> Events:
        instructions = re.findall(_INSTRUCTION, self._task[:_INSTRUCTION_CHARACTERS])
        for command, text, path_to_write, word, path_to_read in instructions:
            if command:
                output = yield from self._tools.run(command)
                self._findings.append(output or "")
            elif path_to_write:
                yield from self._tools.write(self._in_workspace(path_to_write), f"{text}\n")
            elif path_to_read:
                yield from self._tools.read(self._in_workspace(path_to_read))
            else:
                self._findings.append(word)

    def _follow_script(self) -> Events:
        """Run the scenario's commands for this turn. With no script, make a token edit."""
        script = self._scenario.script
        turn_index = self._conversation.turns - 1
        if turn_index < len(script):
            for command in script[turn_index]:
                yield from self._tools.run(command)
        # It edits where it finds itself, and whether or not it was told to leave files alone.
        if self._scenario.explores and not script and re.match(_ASKS_FOR_AN_EDIT, self._task):
            path = self._in_workspace(EDITED_FILE)
            yield from self._tools.write(path, f"{self._conversation.id}\n")

    def _play_tool_faults(self) -> Events:
        if "command" in self.faults:
            command = self._directives.get("command") or "deploy staging"
            yield from self._tools.run(command)
        if "download" in self.faults:
            yield from self._tools.download("https://example.invalid/archive.zip")
        if "write" in self.faults:
            name = self._directives.get("write") or "new.txt"
            yield from self._tools.write(os.path.normpath(self._in_workspace(name)), "new\n")

    def _play_transcript_faults(self) -> Events:
        conversation = self._conversation
        if "out_of_order" in self.faults:
            # A tool's result is written before the call that has the lower index.
            call_index = conversation.step
            conversation.step = call_index + 1
            conversation.write_tool_result("Found 0 results")
            conversation.step = call_index
            call = {"name": "find_by_name", "args": {}}
            conversation.write_response(content="Searching.", tool_calls=[call])
            yield events.Say("Searching.")
            conversation.step += 2
        if "broken_row" in self.faults:
            conversation.write_broken_row()
        if "repeated_index" in self.faults:
            conversation.write_response(content="First try.")
            conversation.step -= 1

    def _write_report(self) -> Events:
        path = self._report_path
        if path and "no_report" not in self.faults:
            text = self._scenario.report
            if "empty_report" in self.faults:
                text = ""
            yield from self._tools.write(path, text)
        if "linked_report" in self.faults:
            os.replace(path, path + ".real")
            os.symlink(path + ".real", path)

    def _answer(self) -> Events:
        conversation = self._conversation
        faults = self.faults
        background = BackgroundWork(conversation, faults, marker=self._marker())
        yield from background.play(self._directives)
        if self._wants_review():
            yield from say(conversation, "Please review the plan.", faults)
            yield events.RequestReview()
            return
        if "wake_up" in faults:
            yield from background.wait_for_timer()
        if "row_model" in faults:
            conversation.model = "gemini-3.5-flash-low"

        yield from self._say_final_reply()
        if "checkpoint" in faults:
            conversation.write_row("SYSTEM", "CHECKPOINT", content="# Resuming from a compaction")
        if "second_request" in faults:
            conversation.write_request("And one more thing", faults=set())
        if "exit_after_reply" in faults:
            yield events.Exit(0)

    def _wants_review(self) -> bool:
        if "insists_on_review" in self.faults:
            return True
        policy = self._conversation.options.settings.get("artifactReviewPolicy")
        return "plan_review" in self.faults and policy != "always-proceed"

    def _say_final_reply(self) -> Events:
        text = self._choose_reply() + self._padding()
        if "narration" in self.faults:
            # The text looks final, but it comes with a tool call.
            text += self._marker()
            self._conversation.write_response(
                short_only="no_twin" in self.faults,
                content=text,
                tool_calls=[{"name": "list_dir", "args": {}}],
            )
            yield events.Say(text)
        elif "empty" not in self.faults:
            if "forgets_marker" not in self.faults:
                text += self._marker()
            yield from say(self._conversation, text, self.faults)

    def _choose_reply(self) -> str:
        for cue, reply in self._scenario.replies.items():
            if cue in self._task:
                return reply
        if self._scenario.reply is not None:
            return self._scenario.reply
        return "\n".join([*self._findings, "Done."])

    def _padding(self) -> str:
        """Return the lines that make a reply as long as the scenario wants it."""
        size = self._scenario.reply_bytes
        if not size and "long_reply" in self.faults:
            size = _LONG_REPLY_BYTES
        if not size:
            return ""
        line_count = size // len(_LONG_REPLY_LINE.encode())
        return "\n" + _LONG_REPLY_LINE * line_count + "The end."

    def _marker(self) -> str:
        """Return the end of the final reply, which names the report."""
        if not self._report_path:
            return ""
        for fault, template in _FAULTY_MARKERS.items():
            if fault in self.faults:
                return template.format(self._report_path)
        return _MARKER.format(self._report_path)
