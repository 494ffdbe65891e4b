"""The parts of a model's turn that go on in the background: subagents, tasks and timers."""

from __future__ import annotations

from . import events
from .conversation import Conversation
from .scenario import FOREVER
from .tools import Tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .events import Events


def say(conversation: Conversation, text: str, faults: set[str]) -> Events:
    """Write what the model says to the transcripts, and show it."""
    conversation.write_response(content=text, short_only="no_twin" in faults)
    yield events.Say(text)


class BackgroundWork:
    """The background work that a turn's faults call for. `marker` ends the model's final reply."""

    def __init__(self, conversation: Conversation, faults: set[str], marker: str) -> None:
        self._conversation = conversation
        self._faults = faults
        self._marker = marker
        self._seconds = conversation.scenario.task_seconds

    def play(self, directives: dict[str, str]) -> Events:
        """Yield the events of the subagents and tasks that come before the final reply."""
        faults = self._faults
        if "subagent" in faults:
            yield from self._run_subagent()
        elif faults & {"background", "early_marker", "endless_task", "forgets_marker"}:
            yield from self._run_command()
        if "blocked_tray" in faults:
            yield from self._block_subagents()
        if "subagent_writes" in faults:
            subagent = self._start_subagent()
            yield from Tools(subagent).write(directives["subagent_writes"], "new\n")
            self._conversation.write_message(sender=subagent.id, text="The helper is done.")
        if faults & {"two_subagents", "subagent_asks"}:
            yield from self._run_two_subagents()

    def wait_for_timer(self) -> Events:
        """Set a timer, go idle, and wake up when it ends."""
        self._conversation.write_tool_call("schedule", {})
        self._conversation.write_tool_result("Timer set.", status="RUNNING")
        yield from self._say("I will look again shortly.")
        yield events.AwaitTask(self._seconds)

    def _say(self, text: str) -> Events:
        return say(self._conversation, text, self._faults)

    def _start_subagent(self) -> Conversation:
        conversation = self._conversation
        conversation.write_tool_call("invoke_subagent", {"Role": "Helper"})
        subagent = conversation.create_subagent("gemini-4-hydrogen-tiered-high")
        created = f'Created the following subagent:\n{{\n  "conversationId":  "{subagent.id}"\n}}'
        conversation.write_tool_result(f"Created At: now\n{created}")
        subagent.write_response(content="Looking.")
        return subagent

    def _run_subagent(self) -> Events:
        subagent = self._start_subagent()
        yield from self._announce_and_wait("Agent(self: Helper)  Generating · 1s")
        self._conversation.write_message(sender=subagent.id, text="The helper is done.")

    def _run_command(self) -> Events:
        conversation = self._conversation
        task_id = f"{conversation.id}/task-{conversation.step + 1}"
        conversation.write_tool_call("run_command", {"CommandLine": "make serve"})
        started = (
            "Created At: now\n"
            f"Tool is running as a background task with task id: {task_id}\n"
            "Task Description: make serve"
        )
        status = "DONE" if conversation.scenario.is_at_least("1.5.19") else "RUNNING"
        conversation.write_tool_result(started, status=status)
        yield from self._announce_and_wait("[00:29:25] make serve running")
        finished = f'Task id "{task_id}" finished with result:\nCommand exited with code 0.'
        conversation.write_message(sender=task_id, text=finished)

    def _announce_and_wait(self, description: str) -> Events:
        text = "Started it."
        if self._faults & {"early_marker", "endless_task", "forgets_marker"}:
            text += self._marker
        yield from self._say(text)
        if "endless_task" in self._faults:
            yield events.AwaitTask(FOREVER, description)
        else:
            yield events.AwaitTask(self._seconds, description)

    def _run_two_subagents(self) -> Events:
        """Run two subagents. One reports at once, and nothing on the screen shows the other."""
        quick = self._start_subagent()
        slow = self._start_subagent()
        if "subagent_asks" in self._faults:
            slow.write_tool_call("read_file", {"Path": "/srv/x.py"})
            yield events.AwaitApproval("Read(/srv/x.py)")
        self._conversation.write_message(sender=quick.id, text="The first helper is done.")
        yield from self._say("One has reported." + self._marker)
        yield events.AwaitTask(self._seconds)
        self._conversation.write_message(sender=slow.id, text="The second helper is done.")

    def _block_subagents(self) -> Events:
        """Leave two subagents with a call and no result. Only the tray says which are blocked."""
        for command in ("deploy alpha", "deploy beta"):
            subagent = self._start_subagent()
            subagent.write_tool_call("run_command", {"CommandLine": command})
        yield from self._say("Started them." + self._marker)
        count = 1 if "one_blocked" in self._faults else 2
        yield events.ShowBlocked(count)
