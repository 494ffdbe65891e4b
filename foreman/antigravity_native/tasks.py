"""What a turn's tool calls left open: calls with no result, background commands and subagents."""

import re

from foreman.antigravity_native.log import UUID, is_uuid
from foreman.antigravity_native.steps import Step, ToolCall

# These two count only at a line's start and ahead of any output: a command may print the same.
_TASK_STARTED = (
    r"(?m)^(?:Tool is running as a )?background task with task id: (?P<id>\S+)"
    r"(?:\nTask Description: (?P<description>.*))?"
)
_SUBAGENTS_STARTED = r"(?m)^Created the following subagents?:"
_TASK_ENDED = r'Task id "([^"\n]+)" (?:finished|was cancel|failed|was killed)'
_SUBAGENT_ID = rf'"conversationId": *"({UUID})"'
_SENDER = r"\[Message\] \S+ sender=(\S+)"
_OUTPUT = r"[Oo]utput:|File Path:"
_WAKE_UP = "a scheduled wake-up"

# How many characters from the start of a row's content each may be.
_HEADING_WITHIN = 1500
_SENDER_WITHIN = 1000
_MAX_FAILED_COMMANDS = 200


def ended_tasks(step: Step) -> list[str]:
    """Return the ids of the background tasks whose end a system message announces."""
    if step.type != "SYSTEM_MESSAGE":
        return []
    return re.findall(_TASK_ENDED, step.content)


def started_subagents(step: Step) -> list[str]:
    """Return the conversation ids of the subagents that a tool result announces."""
    if step.is_tool_result and _search_heading(_SUBAGENTS_STARTED, step, keyword="subagent"):
        return re.findall(_SUBAGENT_ID, step.content)
    return []


def _search_heading(pattern: str, step: Step, *, keyword: str) -> re.Match[str] | None:
    """Search what precedes a result's output. Most rows lack the keyword, and need no search."""
    start = step.content[:_HEADING_WITHIN]
    if keyword not in start:
        return None
    heading = re.split(_OUTPUT, start, maxsplit=1)[0]
    return re.search(pattern, heading)


class _BackgroundTask:
    """A command or a timer that went on after its tool call returned."""

    def __init__(self, step_index: int, description: str) -> None:
        self.step_index = step_index  # of the result that announced it
        self.description = description


class Tasks:
    """The work that a turn has started, and which of it has ended. Pass each step to `add`."""

    def __init__(self) -> None:
        self.subagents: list[str] = []
        self.failed_commands: dict[str, int] = {}  # by command line, while its last run failed
        self._awaited: dict[int, ToolCall] = {}  # by the step at which the result is due
        self._background: dict[str, _BackgroundTask] = {}  # by task id
        self._ended: set[str] = set()  # the ids of tasks and subagents
        self._timer_steps: set[int] = set()
        self._awaits_wake_up = False
        self._has_unnamed_subagent = False

    @property
    def unanswered(self) -> ToolCall | None:
        """The call that agy is running, is asking about, or was refused."""
        return next(iter(self._awaited.values()), None)

    @property
    def open_commands(self) -> list[str]:
        """The descriptions of the background commands that have not ended."""
        descriptions = []
        for task_id, task in self._background.items():
            is_timer = task.step_index in self._timer_steps
            if task_id not in self._ended and not is_timer:
                descriptions.append(task.description)
        return descriptions

    @property
    def open_subagents(self) -> list[str]:
        return [subagent for subagent in self.subagents if subagent not in self._ended]

    @property
    def surely_open(self) -> list[str]:
        """The work that announces its end, and has not done so."""
        subagents = [f"subagent {subagent}" for subagent in self.open_subagents]
        return self.open_commands + subagents

    @property
    def open(self) -> list[str]:
        """All work that may still make the model speak again."""
        if self._awaits_wake_up:
            return [*self.surely_open, _WAKE_UP]
        return self.surely_open

    @property
    def may_be_open(self) -> bool:
        """Whether any work is open, counting a subagent whose id was never announced."""
        return bool(self.open) or self._has_unnamed_subagent

    def add(self, step: Step, after_reply: bool) -> None:
        """Take in a step. `after_reply` says whether the step before it was a reply."""
        if after_reply:  # a `schedule` wait sends no end message: the model just goes on
            self._awaits_wake_up = False
        if step.is_from_model:
            self._add_calls(step)
        elif step.is_tool_result:
            self._add_result(step)
        elif step.type == "SYSTEM_MESSAGE":
            self._add_message(step)

    def _add_calls(self, step: Step) -> None:
        self._awaited = dict(enumerate(step.calls, start=step.index + 1))
        for result_index, call in self._awaited.items():
            if call.name == "invoke_subagent":
                self._has_unnamed_subagent = True
            elif call.name == "schedule":
                self._awaits_wake_up = True
                self._timer_steps.add(result_index)
            elif call.name == "manage_subagents":
                self._note_killed_subagents(str(call.args))

    def _note_killed_subagents(self, arguments: str) -> None:
        if "kill" not in arguments.lower():
            return
        named = re.findall(UUID, arguments)
        if named:
            self._ended.update(named)
        else:
            self._ended.update(self.subagents)

    def _add_result(self, step: Step) -> None:
        call = None
        was_refused = step.status == "ERROR" and "user denied" in step.error
        if not was_refused:  # a refused call stays unanswered
            call = self._awaited.pop(step.index, None)

        task = _search_heading(_TASK_STARTED, step, keyword="task id:")
        if task:
            description = task["description"] or task["id"]
            self._background[task["id"]] = _BackgroundTask(step.index, description)
            return

        subagents = started_subagents(step)
        if subagents:
            self.subagents += subagents
            self._has_unnamed_subagent = False
        elif call and call.command:
            self._note_exit(call.command, step.exit_code)

    def _add_message(self, step: Step) -> None:
        for task_id in ended_tasks(step):
            self._ended.add(task_id)
            if task_id in self._background:
                self._note_exit(self._background[task_id].description, step.exit_code)

        match = re.search(_SENDER, step.content[:_SENDER_WITHIN])
        if not match:
            return
        sender = match[1]
        if sender in self.subagents:
            self._ended.add(sender)
        elif is_uuid(sender):
            self._has_unnamed_subagent = False

    def _note_exit(self, command: str, status: int | None) -> None:
        if status is None:
            return
        if status == 0:
            self.failed_commands.pop(command, None)
        elif len(self.failed_commands) < _MAX_FAILED_COMMANDS:
            self.failed_commands[command] = status
