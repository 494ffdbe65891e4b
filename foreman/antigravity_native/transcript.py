"""Folds transcript rows, as they come, into the facts about the latest turn."""

from collections import deque
from typing import NamedTuple

from foreman.antigravity_native.envelope import selection_after, user_request
from foreman.antigravity_native.steps import Step, ToolCall, Usage, parse_step, read_usage
from foreman.antigravity_native.tasks import Tasks

_ERRORS_KEPT = 20
_TOOL_ERRORS_KEPT = 200
_TOOL_ERROR_CHARACTERS = 2000


class TurnFacts:
    """What a request and the rows after it show. Its size does not grow with the turn's text."""

    def __init__(self, request: Step, selection: str | None) -> None:
        self.request = request
        self.selection = selection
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
        self.damage: str | None = None

    def add(self, step: Step) -> None:
        if usage := read_usage(step.row):
            self.usage = usage.plus(self.usage)
        if step.is_from_model:
            self.row_models.add(step.model)
        if step.is_filler:
            return
        self.steps += 1
        self.tasks.add(step, after_reply=self.last is not None and self.last.is_reply)
        if step.type == "ERROR_MESSAGE":
            self.errors.append(step.error or step.content)
        if step.is_tool_result and step.status == "ERROR":
            self.tool_errors.append((step.error or step.content)[:_TOOL_ERROR_CHARACTERS])
        if step.is_from_model:
            self._add_model_step(step)
        if not self.last or step.index > self.last.index:
            self.last = step

    def _add_model_step(self, step: Step) -> None:
        if step.is_reply:
            self.replies += 1
        if calls := step.calls:
            self.last_call = calls[-1]
        if step.content and (not self.spoken or step.index > self.spoken.index):
            self.spoken = step


class Continued(NamedTuple):
    """Under --json-schema agy prompts itself again; those rows continue this request's turn."""

    request: str
    after: int | None

    def is_opened_by(self, step: Step) -> bool:
        is_new = self.after is None or step.index > self.after
        return is_new and user_request(step.content) == self.request


class Transcript:
    """Rows arrive out of order and with gaps. `revision` rises with every row."""

    def __init__(self, continued: Continued | None = None) -> None:
        self.turn: TurnFacts | None = None
        self.revision = 0
        self._selection: str | None = None
        self._indexes: set[int] = set()
        self._highest = -1
        self._recent: deque[Step] = deque(maxlen=12)
        self._continued = continued

    def feed(self, line: bytes) -> None:
        if not line.strip():
            return
        self.revision += 1
        if not (step := parse_step(line)):
            self._damaged("a row is not valid JSON with a step index")
            if b"USER_SETTINGS_CHANGE" in line:
                self._selection = None
            return
        repeated = step.index in self._indexes
        if step.is_request:
            self._open_turn(step, repeated)
        elif self.turn and step.index > self.turn.request.index:
            self.turn.add(step)
        if repeated:
            self._damaged(f"step {step.index} is written twice")
        self._indexes.add(step.index)
        self._highest = max(self._highest, step.index)
        self._recent.append(step)

    def _damaged(self, how: str) -> None:
        if self.turn:
            self.turn.damage = how

    def _open_turn(self, request: Step, rewound: bool) -> None:
        self._selection = selection_after(request.row, self._selection)
        earlier = self.turn
        if earlier and self._continued and self._continued.is_opened_by(earlier.request):
            earlier.selection = self._selection
            return
        self.turn = TurnFacts(request, self._selection)
        if earlier:
            self.turn.earlier_errors = (*earlier.earlier_errors, *earlier.errors)[-_ERRORS_KEPT:]
            self.turn.tool_errors = earlier.tool_errors
        if request.index > self._highest:
            return
        ahead = set(filter(self._indexes.__contains__, self._span(request.index)))
        if rewound:
            # The old rows stay in the file, but later turns may use their numbers again.
            self._indexes -= ahead
            self._highest = request.index
            return
        early = [step for step in self._recent if step.index > request.index]
        if len(early) != len(ahead) or any(step.is_request for step in early):
            self._damaged(f"the request (step {request.index}) is far out of order")
        for step in early:
            self.turn.add(step)

    def _span(self, start: int) -> range | list[int]:
        """Every used index above `start`, by the shorter way round."""
        if self._highest - start < len(self._indexes):
            return range(start + 1, self._highest + 1)
        return [index for index in self._indexes if index > start]
