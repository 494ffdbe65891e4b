"""Folding transcript rows, as they come, into a summary of the latest turn."""

from collections import deque
from typing import NamedTuple

from foreman.antigravity_native.envelope import selection_after, user_request
from foreman.antigravity_native.steps import Step, ToolCall, Usage, parse_step, read_usage
from foreman.antigravity_native.tasks import Tasks

_ERRORS_KEPT = 20
_TOOL_ERRORS_KEPT = 200
_TOOL_ERROR_CHARACTERS = 2000
_RECENT_STEPS_KEPT = 12  # so this many rows may arrive ahead of their request


class TranscriptTurn:
    """What a request and the rows after it show. Its size does not grow with the turn's text."""

    def __init__(self, request: Step, selection: str | None) -> None:
        self.request = request
        self.selection = selection  # the label of the model that was selected for it
        self.last: Step | None = None  # by step index, filler aside
        self.spoken: Step | None = None  # the last step with the model's text
        self.last_call: ToolCall | None = None
        self.steps = 0
        self.replies = 0
        self.tasks = Tasks()
        self.errors: deque[str] = deque(maxlen=_ERRORS_KEPT)
        self.earlier_errors: tuple[str, ...] = ()
        self.tool_errors: deque[str] = deque(maxlen=_TOOL_ERRORS_KEPT)  # of earlier turns too
        self.row_models: set[str] = set()
        self.usage: Usage | None = None
        self.damage: str | None = None  # why the rows can't be relied on

    def add(self, step: Step) -> None:
        """Take in a step that belongs to this turn."""
        usage = read_usage(step.row)
        if usage is not None:
            self.usage = usage.plus(self.usage)
        if step.is_from_model:
            self.row_models.add(step.model)
        if step.is_filler:
            return

        self.steps += 1
        after_reply = self.last is not None and self.last.is_reply
        self.tasks.add(step, after_reply=after_reply)
        if step.type == "ERROR_MESSAGE":
            self.errors.append(step.error or step.content)
        if step.is_tool_result and step.status == "ERROR":
            message = step.error or step.content
            self.tool_errors.append(message[:_TOOL_ERROR_CHARACTERS])
        if step.is_from_model:
            self._add_model_step(step)
        if self.last is None or step.index > self.last.index:
            self.last = step

    def _add_model_step(self, step: Step) -> None:
        if step.is_reply:
            self.replies += 1
        calls = step.calls
        if calls:
            self.last_call = calls[-1]
        is_newest = self.spoken is None or step.index > self.spoken.index
        if step.content and is_newest:
            self.spoken = step


class Continued(NamedTuple):
    """A request whose turn goes on past later ones: under --json-schema agy prompts itself."""

    request: str
    after: int | None  # the request's step index is higher than this

    def is_opened_by(self, step: Step) -> bool:
        """Return whether a step is this request."""
        is_new = self.after is None or step.index > self.after
        return is_new and user_request(step.content) == self.request


class Transcript:
    """The latest turn of a conversation. Pass each line of its transcript to `feed`.

    Rows arrive out of order and with gaps. `revision` rises with every row.
    """

    def __init__(self, continued: Continued | None = None) -> None:
        self.turn: TranscriptTurn | None = None
        self.revision = 0
        self._selection: str | None = None
        self._indexes: set[int] = set()
        self._highest_index = -1
        self._recent: deque[Step] = deque(maxlen=_RECENT_STEPS_KEPT)
        self._continued = continued

    def feed(self, line: bytes) -> None:
        """Take in one line of the transcript."""
        if not line.strip():
            return
        self.revision += 1
        step = parse_step(line)
        if step is None:
            self._mark_damaged("a row is not valid JSON with a step index")
            if b"USER_SETTINGS_CHANGE" in line:  # it may have selected another model
                self._selection = None
            return

        is_repeated = step.index in self._indexes
        if step.is_request:
            self._add_request(step, is_rewind=is_repeated)
        elif self.turn and step.index > self.turn.request.index:
            self.turn.add(step)
        if is_repeated:
            self._mark_damaged(f"step {step.index} is written twice")
        self._indexes.add(step.index)
        self._highest_index = max(self._highest_index, step.index)
        self._recent.append(step)

    def _mark_damaged(self, reason: str) -> None:
        if self.turn:
            self.turn.damage = reason

    def _add_request(self, request: Step, *, is_rewind: bool) -> None:
        """Open a new turn, unless the request only continues the current one."""
        self._selection = selection_after(request.row, self._selection)
        earlier = self.turn
        if earlier and self._continued and self._continued.is_opened_by(earlier.request):
            earlier.selection = self._selection
            return

        self.turn = TranscriptTurn(request, self._selection)
        if earlier:
            errors = (*earlier.earlier_errors, *earlier.errors)
            self.turn.earlier_errors = errors[-_ERRORS_KEPT:]
            self.turn.tool_errors = earlier.tool_errors

        if request.index > self._highest_index:
            return
        if is_rewind:
            # The old rows stay in the file, but later turns may use their numbers again.
            self._indexes -= self._indexes_above(request.index)
            self._highest_index = request.index
        else:
            self._add_early_steps(self.turn)

    def _add_early_steps(self, turn: TranscriptTurn) -> None:
        """Add to a turn the rows that were written ahead of its request."""
        request_index = turn.request.index
        early = [step for step in self._recent if step.index > request_index]
        has_all = len(early) == len(self._indexes_above(request_index))
        if not has_all or any(step.is_request for step in early):
            self._mark_damaged(f"the request (step {request_index}) is far out of order")
        for step in early:
            turn.add(step)

    def _indexes_above(self, start: int) -> set[int]:
        """Return every used index above `start`."""
        # Walk the range or the set, whichever is shorter, so that reading stays linear.
        if self._highest_index - start < len(self._indexes):
            return self._indexes.intersection(range(start + 1, self._highest_index + 1))
        return {index for index in self._indexes if index > start}
