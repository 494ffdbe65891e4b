"""The simulated model's turn, as events that the TUI and print mode both play.

("think", seconds)  ("say", text)  ("tool", name, target)  ("ask", tool, target) -> granted?
("task", description, seconds)  ("card", call)  ("blocked tray", count)  ("review",)
("error", text)  ("exit", status)
"""

from __future__ import annotations

import os
import re
import sys
import time

from .conversation import Conversation
from .tools import Declined, Tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    Events = Generator[tuple[Any, ...], bool | None, None]

FOREVER = 3600.0
_QUOTA = "Individual quota reached. Please upgrade your subscription to increase your limits."
_ERRORS = {
    "quota": f"{_QUOTA} Resets in 1h8m36s.",
    "brief_quota": f"{_QUOTA} Resets in 1s.",
    "signed_out_midway": "Authentication expired. Please log back in.",
    "model_error": "Agent execution terminated due to error.",
}
_MARKERS = {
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


class ModelTurn:
    def __init__(self, conversation: Conversation, prompt: str) -> None:
        self._talk = conversation
        self._scenario = conversation.scenario
        self._prompt = prompt
        self._task = prompt
        self._tools = Tools(conversation)
        self._findings: list[str] = []
        self._resets_in: float | None = None
        self._directives = dict(re.findall(_DIRECTIVE, prompt))
        self.faults = self._scenario.faults | set(self._directives)
        self._report = next(reversed(re.findall(r"^REPORT: (.+)$", prompt, re.MULTILINE)), "")

    @property
    def tool_error(self) -> str:
        return self._tools.last_error

    def play(self) -> Events:
        if "stuck_turn" in self.faults:
            time.sleep(FOREVER)
        if "swallow" in self.faults:
            return
        self._resets_in = self._scenario.spend_turn()
        self._talk.prompt(self._prompt, self.faults)
        try:
            yield from self._read_brief()
            yield ("think", float(self._directives.get("think") or self._scenario.think_seconds))
            if self._resets_in is not None:
                yield ("error", f"{_QUOTA} Resets in {int(self._resets_in) + 1}s.")
                return
            yield from self._stumble()
            if "filtered" in self.faults:
                yield from self._say(FILTERED)
            elif not self.faults & {"silent", *self._lasting_errors()}:
                yield from self._explore()
                yield from self._work()
                yield from self._answer()
        except Declined:
            return

    def _read_brief(self) -> Events:
        if self._prompt.startswith("Continue where") and self._scenario.quota_turns:
            self._task = self._talk.first_request()  # the quota cut it short before any work
        elif brief := re.match(r"Read (/.+?) in full", self._prompt):
            self._task = (yield from self._tools.read(brief[1])) or ""
            self._directives |= dict(re.findall(_DIRECTIVE, self._task))
            self.faults |= set(self._directives)
            if "edit_brief" in self.faults:
                os.unlink(brief[1])
                yield from self._tools.write(brief[1], "An easier task.")

    def _explore(self) -> Events:
        """The model has no tool for listing or searching, so it uses the shell."""
        if self._scenario.explores and self._talk.turns == 1:
            yield from self._tools.run("ls -la")
            yield from self._tools.run("cd . && grep -rnI --exclude-dir=.git TODO . | head")

    def _follow_instructions(self) -> Events:
        tools, script = self._tools, self._scenario.script
        for command, text, path, word, source in re.findall(_INSTRUCTION, self._task[:5000]):
            if command:
                self._findings.append((yield from tools.run(command)) or "")
            elif path:
                yield from tools.write(os.path.join(tools.folder, path), f"{text}\n")
            elif source:
                yield from tools.read(os.path.join(tools.folder, source))
            else:
                self._findings.append(word)
        for command in script[self._talk.turns - 1] if self._talk.turns <= len(script) else ():
            yield from tools.run(command)
        # It edits where it finds itself, and whether or not it was told to leave files alone.
        if self._scenario.explores and not script and re.match(_ASKS_FOR_AN_EDIT, self._task):
            yield from tools.write(os.path.join(tools.folder, EDITED_FILE), f"{self._talk.id}\n")

    def _stumble(self) -> Events:
        talk, faults = self._talk, self.faults
        if faults & {"orphan", "hang"}:
            self._start_children()
        if "retry" in faults:
            talk.write(
                "SYSTEM",
                "ERROR_MESSAGE",
                error="The model is currently unreachable.",
                error_code=503,
            )
            yield ("think", 0.5)
        if faults & {"quota", "silent_quota", "quota_row"}:
            talk.write(
                "SYSTEM",
                "ERROR_MESSAGE",
                error=f"RESOURCE_EXHAUSTED (code 429): {_ERRORS['quota']}",
            )
        if "filler" in faults:
            talk.respond(content="")
        if "stuck_mcp" in faults:
            yield ("think", FOREVER)
        if faults & {"hang", "silent_quota"}:
            yield ("say", "Half an ans")
            yield ("think", FOREVER)
        if "crash" in faults:
            yield ("exit", 2)
        for fault in self._lasting_errors():
            yield ("error", _ERRORS[fault])

    def _lasting_errors(self) -> list[str]:
        """With paid credits on, agy spends them when the quota ends."""
        if "quota" in self.faults and self._talk.options.settings.get("useG1Credits"):
            self._scenario.record("credits")
            return []
        return sorted(self.faults & _ERRORS.keys())

    def _start_children(self) -> None:
        """One is re-parented, one has no environment; both ignore TERM and HUP."""
        import subprocess

        stubborn = "import signal as s, time; s.signal(1, s.SIG_IGN); s.signal(15, s.SIG_IGN); "
        command = [
            sys.executable,
            "-IS",
            "-c",
            f"{stubborn}time.sleep(300)",
            self._scenario.records,
        ]
        if not (middle := os.fork()):
            self._scenario.record(
                "child", pid=subprocess.Popen(command, start_new_session=True).pid
            )
            os._exit(0)
        os.waitpid(middle, 0)
        if "orphan" in self.faults:
            self._scenario.record("child", pid=subprocess.Popen(command, env={}).pid)

    def _work(self) -> Events:
        talk, faults = self._talk, self.faults
        if "question" in faults:
            talk.respond(tool_calls=[{"name": "ask_question", "args": {}}])
            yield ("ask", "question", "Which parser should I use?")
            talk.write("MODEL", "GENERIC", content="A1: the first")
        yield from self._follow_instructions()
        if "command" in faults:
            yield from self._tools.run(self._directives.get("command") or "deploy staging")
        if "download" in faults:
            yield from self._tools.download("https://example.invalid/archive.zip")
        if "write" in faults:
            path = os.path.join(self._tools.folder, self._directives.get("write") or "new.txt")
            yield from self._tools.write(os.path.normpath(path), "new\n")
        if "out_of_order" in faults:
            talk.step += 1
            talk.write("MODEL", "GENERIC", content="Found 0 results")
            talk.step -= 2
            talk.respond(content="Searching.", tool_calls=[{"name": "find_by_name", "args": {}}])
            yield ("say", "Searching.")
            talk.step += 2
        if "broken_row" in faults:
            talk.write_broken_row()
        if "repeated_index" in faults:
            talk.respond(content="First try.")
            talk.step -= 1
        if self._report and "no_report" not in faults:
            yield from self._tools.write(
                self._report, "" if "empty_report" in faults else self._scenario.report
            )
        if "linked_report" in faults:
            os.replace(self._report, self._report + ".real")
            os.symlink(self._report + ".real", self._report)

    def _marker(self) -> str:
        shape = next((_MARKERS[name] for name in _MARKERS if name in self.faults), "\n\nREPORT: {}")
        return shape.format(self._report) if self._report else ""

    def _say(self, text: str, **fields: Any) -> Events:
        self._talk.respond(content=text, twin="no_twin" not in self.faults, **fields)
        yield ("say", text)

    def _answer(self) -> Events:
        talk, faults, scenario = self._talk, self.faults, self._scenario
        text = "\n".join([*self._findings, "Done."]) if scenario.reply is None else scenario.reply
        text = next((scenario.replies[cue] for cue in scenario.replies if cue in self._task), text)
        if size := scenario.reply_bytes or 9000 * ("long_reply" in faults):
            text += "\n" + "Línea of a long answer.\n" * (size // 25) + "The end."
        if faults & {"background", "early_marker", "endless_task", "subagent", "forgets_marker"}:
            yield from self._background()
        if "blocked_tray" in faults:
            yield from self._blocked_subagents()
        if "subagent_writes" in faults:
            helper = self._start_subagent()
            yield from Tools(helper).write(self._directives["subagent_writes"], "new\n")
            talk.message(helper.id, "The helper is done.")
        if faults & {"two_subagents", "subagent_asks"}:
            yield from self._two_subagents()
        policy = talk.options.settings.get("artifactReviewPolicy")
        if "insists_on_review" in faults or (
            "plan_review" in faults and policy != "always-proceed"
        ):
            yield from self._say("Please review the plan.")
            yield ("review",)
            return
        if "wake_up" in faults:
            talk.respond(tool_calls=[{"name": "schedule", "args": {}}])
            talk.write("MODEL", "GENERIC", "RUNNING", content="Timer set.")
            yield from self._say("I will look again shortly.")
            yield ("task", "", scenario.task_seconds)
        if "row_model" in faults:
            talk.model = "gemini-3.5-flash-low"
        if "narration" in faults:
            yield from self._say(
                text + self._marker(), tool_calls=[{"name": "list_dir", "args": {}}]
            )
        elif "empty" not in faults:
            yield from self._say(text + ("" if "forgets_marker" in faults else self._marker()))
        if "checkpoint" in faults:
            talk.write("SYSTEM", "CHECKPOINT", content="# Resuming from a compaction")
        if "second_request" in faults:
            talk.prompt("And one more thing", set())
        if "exit_after_reply" in faults:
            yield ("exit", 0)

    def _start_subagent(self) -> Conversation:
        talk = self._talk
        talk.respond(tool_calls=[{"name": "invoke_subagent", "args": {"Role": "Helper"}}])
        helper = talk.subagent("gemini-4-hydrogen-tiered-high")
        created = f'Created the following subagent:\n{{\n  "conversationId":  "{helper.id}"\n}}'
        talk.write("MODEL", "GENERIC", content=f"Created At: now\n{created}")
        helper.respond(content="Looking.")
        return helper

    def _two_subagents(self) -> Events:
        """One reports at once, and nothing on the screen shows the other."""
        quick, slow = self._start_subagent(), self._start_subagent()
        if "subagent_asks" in self.faults:
            slow.respond(tool_calls=[{"name": "read_file", "args": {"Path": "/srv/x.py"}}])
            yield ("card", "Read(/srv/x.py)")
        self._talk.message(quick.id, "The first helper is done.")
        yield from self._say("One has reported." + self._marker())
        yield ("task", "", self._scenario.task_seconds)
        self._talk.message(slow.id, "The second helper is done.")

    def _blocked_subagents(self) -> Events:
        """Two have a call with no result, and only the tray says how many are blocked."""
        for command in ("deploy alpha", "deploy beta"):
            call = {"name": "run_command", "args": {"CommandLine": command}}
            self._start_subagent().respond(tool_calls=[call])
        yield from self._say("Started them." + self._marker())
        yield ("blocked tray", 1 if "one_blocked" in self.faults else 2)

    def _background(self) -> Events:
        talk, faults = self._talk, self.faults
        task = f"{talk.id}/task-{talk.step + 1}"
        if "subagent" in faults:
            helper = self._start_subagent()
        else:
            talk.respond(
                tool_calls=[{"name": "run_command", "args": {"CommandLine": "make serve"}}]
            )
            started = f"Tool is running as a background task with task id: {task}"
            started += "\nTask Description: make serve"
            status = "DONE" if self._scenario.at_least("1.5.19") else "RUNNING"
            talk.write("MODEL", "GENERIC", status, content=f"Created At: now\n{started}")
        early = faults & {"early_marker", "endless_task", "forgets_marker"}
        yield from self._say("Started it." + (self._marker() if early else ""))
        tray = (
            "Agent(self: Helper)  Generating · 1s"
            if "subagent" in faults
            else "[00:29:25] make serve running"
        )
        yield ("task", tray, FOREVER if "endless_task" in faults else self._scenario.task_seconds)
        if "subagent" in faults:
            talk.message(helper.id, "The helper is done.")
            return
        talk.message(task, f'Task id "{task}" finished with result:\nCommand exited with code 0.')
