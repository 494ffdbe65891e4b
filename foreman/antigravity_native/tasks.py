"""What a turn's tool calls left open: calls with no result, background commands and subagents."""

import re

from foreman.antigravity_native.log import UUID
from foreman.antigravity_native.steps import Step, ToolCall

# At a line's start and ahead of any output: a command may print the same words.
_TASK_STARTED = re.compile(
    r"^(?:Tool is running as a )?background task with task id: (\S+)(?:\nTask Description: (.*))?",
    re.MULTILINE,
)
_TASK_ENDED = re.compile(r'Task id "([^"\n]+)" (?:finished|was cancel|failed|was killed)')
_SUBAGENTS_STARTED = re.compile(r"^Created the following subagents?:", re.MULTILINE)
_SUBAGENT_ID = re.compile(rf'"conversationId": *"({UUID})"')
_SENDER = re.compile(r"\[Message\] \S+ sender=(\S+)")
_OUTPUT = re.compile(r"[Oo]utput:|File Path:")
_WAKE_UP = "a scheduled wake-up"
_MOST_COMMANDS = 200


def ended_tasks(step: Step) -> list[str]:
    return _TASK_ENDED.findall(step.content) if step.type == "SYSTEM_MESSAGE" else []


def started_subagents(step: Step) -> list[str]:
    """Give the conversation ids of the subagents that a tool result announces."""
    if step.is_tool_result and _SUBAGENTS_STARTED.search(_heading(step, "subagent")):
        return _SUBAGENT_ID.findall(step.content)
    return []


def _heading(step: Step, holding: str) -> str:
    """Give what precedes a result's output. Most rows lack the words, and need no search."""
    start = step.content[:1500]
    return _OUTPUT.split(start, maxsplit=1)[0] if holding in start else ""


class Tasks:
    def __init__(self) -> None:
        self.subagents: list[str] = []
        self.failed_commands: dict[str, int] = {}  # by command line, while its last run failed
        self._awaited: dict[int, ToolCall] = {}  # by the step at which the result is due
        self._background: dict[str, tuple[int, str]] = {}
        self._ended: set[str] = set()
        self._timers: set[int] = set()
        self._waking = False
        self._unnamed_subagent = False

    @property
    def unanswered(self) -> ToolCall | None:
        """The call that agy is running, is asking about, or was refused."""
        return next(iter(self._awaited.values()), None)

    @property
    def open_commands(self) -> list[str]:
        return [
            description
            for task, (started_at, description) in self._background.items()
            if task not in self._ended and started_at not in self._timers
        ]

    @property
    def open_subagents(self) -> list[str]:
        return [id for id in self.subagents if id not in self._ended]

    @property
    def surely_open(self) -> list[str]:
        """Work that announces its end, and has not."""
        return [*self.open_commands, *(f"subagent {id}" for id in self.open_subagents)]

    @property
    def open(self) -> list[str]:
        """All work that may still make the model speak again."""
        return [*self.surely_open, _WAKE_UP] if self._waking else self.surely_open

    @property
    def may_be_open(self) -> bool:
        return bool(self.open) or self._unnamed_subagent

    def add(self, step: Step, after_reply: bool) -> None:
        if after_reply:  # a `schedule` wait sends no end message: the model just goes on
            self._waking = False
        if step.is_from_model:
            self._add_calls(step)
        elif step.is_tool_result:
            self._add_result(step)
        elif step.type == "SYSTEM_MESSAGE":
            self._add_message(step)

    def _add_calls(self, step: Step) -> None:
        self._awaited = dict(enumerate(step.calls, start=step.index + 1))
        for due, call in self._awaited.items():
            if call.name == "invoke_subagent":
                self._unnamed_subagent = True
            elif call.name == "schedule":
                self._waking = True
                self._timers.add(due)
            elif call.name == "manage_subagents" and "kill" in str(call.args).lower():
                named = re.findall(UUID, str(call.args))
                self._ended.update(named or self.subagents)

    def _add_result(self, step: Step) -> None:
        was_refused = step.status == "ERROR" and "user denied" in step.error
        call = None if was_refused else self._awaited.pop(step.index, None)
        if started := _TASK_STARTED.search(_heading(step, "task id:")):
            self._background[started[1]] = step.index, started[2] or started[1]
        elif subagents := started_subagents(step):
            self.subagents += subagents
            self._unnamed_subagent = False
        elif call and call.command:
            self._note_exit(call.command, step.exit_code)

    def _add_message(self, step: Step) -> None:
        for task in ended_tasks(step):
            self._ended.add(task)
            if task in self._background:
                self._note_exit(self._background[task][1], step.exit_code)
        if sender := _SENDER.search(step.content[:1000]):
            if sender[1] in self.subagents:
                self._ended.add(sender[1])
            elif re.fullmatch(UUID, sender[1]):
                self._unnamed_subagent = False

    def _note_exit(self, command: str, status: int | None) -> None:
        if status == 0:
            self.failed_commands.pop(command, None)
        elif status and len(self.failed_commands) < _MOST_COMMANDS:
            self.failed_commands[command] = status
