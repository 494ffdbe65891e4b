"""The simulated model's turn, as events that the TUI and print mode both play.

("think", seconds)  ("say", text)  ("tool", line)  ("ask", action, target) -> granted?
("task", description, seconds)  ("error", text)  ("exit", status)
"""

from __future__ import annotations

import os
import re
import sys
import time

from .conversation import Conversation, fresh_id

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


class Denied(Exception):
    pass


class ModelTurn:
    def __init__(self, conversation: Conversation, prompt: str) -> None:
        self._talk = conversation
        self._scenario = conversation.scenario
        self._prompt = prompt
        self._directives = dict(re.findall(r"\[sim:(\w+)=?([^\]]*)\]", prompt))
        self.faults = self._scenario.faults | set(self._directives)
        self._report = next(reversed(re.findall(r"^REPORT: (.+)$", prompt, re.MULTILINE)), "")

    def play(self) -> Events:
        if "stuck_turn" in self.faults:
            time.sleep(FOREVER)
        if "swallow" in self.faults:
            return
        self._talk.prompt(self._prompt, self.faults)
        try:
            yield from self._read_brief()
            yield ("think", float(self._directives.get("think") or self._scenario.think_seconds))
            yield from self._stumble()
            if not self.faults & {"silent", *_ERRORS}:
                yield from self._work()
                yield from self._answer()
        except Denied:
            return

    def _tool(self, name: str, action: str, target: str, result: str = "Done.") -> Events:
        key = "CommandLine" if action == "command" else "Path"
        self._talk.respond(tool_calls=[{"name": name, "args": {key: target}}])
        yield ("tool", f"{name}({target})")
        verdict = self._talk.options.decide(action, target)
        if verdict == "deny" or (verdict == "ask" and not (yield ("ask", action, target))):
            refusal = f"permission check failed for {action}: user denied permission"
            self._talk.write("MODEL", "GENERIC", "ERROR", error=refusal, content=refusal)
            yield ("denied", action)
            raise Denied
        self._talk.write(
            "MODEL", "GENERIC", content=f"Created At: now\nCompleted At: now\n{result}"
        )

    def _write(self, path: str, text: str) -> Events:
        yield from self._tool("write_file", "write_file", path)
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(text)

    def _read_brief(self) -> Events:
        if brief := re.match(r"Read (/.+?) in full", self._prompt):
            yield from self._tool("read_file", "read_file", brief[1])
            with open(brief[1], encoding="utf-8") as stream:
                self._directives |= dict(re.findall(r"\[sim:(\w+)=?([^\]]*)\]", stream.read()))
            self.faults |= set(self._directives)
            if "edit_brief" in self.faults:
                os.unlink(brief[1])
                yield from self._write(brief[1], "An easier task.")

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
        if faults & {"hang", "silent_quota"}:
            yield ("say", "Half an ans")
            yield ("think", FOREVER)
        if "crash" in faults:
            yield ("exit", 2)
        for fault in sorted(faults & _ERRORS.keys()):
            yield ("error", _ERRORS[fault])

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
        if "command" in faults:
            command = self._directives.get("command") or "pytest -q"
            status = 3 if command.startswith("false") else 0
            yield from self._tool(
                "run_command",
                "command",
                command,
                f"Command exited with code {status}.\n\nCommand output:\nok",
            )
        if "write" in faults:
            yield from self._write(
                os.path.abspath(self._directives.get("write") or "new.txt"), "new\n"
            )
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
            yield from self._write(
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
        text = "Done." if scenario.reply is None else scenario.reply
        if size := scenario.reply_bytes or 9000 * ("long_reply" in faults):
            text += "\n" + "Línea of a long answer.\n" * (size // 25) + "The end."
        if faults & {"background", "early_marker", "endless_task", "subagent", "forgets_marker"}:
            yield from self._background()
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

    def _background(self) -> Events:
        talk, faults = self._talk, self.faults
        task = f"{talk.id}/task-{talk.step + 1}"
        if "subagent" in faults:
            talk.respond(tool_calls=[{"name": "invoke_subagent", "args": {}}])
            talk.write("MODEL", "GENERIC", content="Created At: now")
            talk.log(f"Created conversation {fresh_id()}")
        else:
            talk.respond(
                tool_calls=[{"name": "run_command", "args": {"CommandLine": "make serve"}}]
            )
            started = f"Tool is running as a background task with task id: {task}"
            started += "\nTask Description: make serve"
            talk.write("MODEL", "GENERIC", "RUNNING", content=f"Created At: now\n{started}")
        early = faults & {"early_marker", "endless_task", "forgets_marker"}
        yield from self._say("Started it." + (self._marker() if early else ""))
        tray = (
            "Agent(self: Helper)  Generating · 1s"
            if "subagent" in faults
            else "[00:29:25] make serve running"
        )
        yield ("task", tray, FOREVER if "endless_task" in faults else self._scenario.task_seconds)
        if "subagent" in faults:
            talk.message(fresh_id(), "The helper is done.")
            return
        talk.message(task, f'Task id "{task}" finished with result:\nCommand exited with code 0.')
