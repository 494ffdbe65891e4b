"""Why a model's lines must not start now, and until when. All times are the wall clock's."""

import time
from typing import NamedTuple

from foreman.agy.machine import Machine
from foreman.antigravity_native.releases import without_effort
from foreman.antigravity_native.usage_window import Window
from foreman.batches.queue import Lane
from foreman.errors import ForemanError
from foreman.model.result import Result
from foreman.system.waiting import CancelToken, Limit

_UNKNOWN_RESET = 300.0
_PAST_THE_RESET = 1.0  # agy gives a reset to the second


class Pause(NamedTuple):
    until: float
    reason: str
    code: str = "quota_exhausted"


def _family(model: str | None) -> str | None:
    return model and without_effort(model)


class Pauses:
    def __init__(self, reserve: float | None, cancel: CancelToken) -> None:
        self._reserve = reserve
        self._machine = Machine(Limit(cancel=cancel))
        self._paused: dict[str | None, Pause] = {}
        self._windows: list[Window] | None = None
        self._resolved: dict[str | None, str] = {}
        self.signed_out = False  # no wait fixes that

    def note(self, lane: Lane, result: Result) -> None:
        """Learn from a line's result."""
        self._windows = None  # it has used some
        if model := result.model.requested:
            self._resolved[lane.model] = model
        if result.code == "not_signed_in":
            self.signed_out = True
        if result.code == "quota_exhausted" and lane.guarded:
            reset = result.details.get("resets_at")
            until = reset + _PAST_THE_RESET if reset else time.time() + _UNKNOWN_RESET
            self._paused[_family(lane.model)] = Pause(until, f"the quota of {model} is spent")

    def of(self, lane: Lane) -> Pause | None:
        if not lane.guarded:
            return None
        family = _family(lane.model)
        if (pause := self._paused.get(family)) and pause.until > time.time():
            return pause
        if self._paused.pop(family, None):
            self._windows = None
        if self._reserve and (pause := self._below_reserve(lane, self._reserve)):
            self._paused[family] = pause
            return pause
        return None

    def _below_reserve(self, lane: Lane, reserve: float) -> Pause | None:
        from foreman.capacity import readings  # loads pydantic
        from foreman.capacity.snapshot import timestamp

        soon = time.time() + _UNKNOWN_RESET
        try:
            self._windows = self._windows or readings.read_windows(self._machine)
        except ForemanError as error:
            return Pause(soon, f"the headroom is unknown: {error.detail}", "quota_unavailable")
        model = lane.model or self._resolved.get(None)
        window = readings.tightest(self._windows, model) or readings.tightest(self._windows, None)
        if window is None or (window.remaining_pct or 0) >= reserve:
            return None
        reset = timestamp(window.resets)
        until = reset + _PAST_THE_RESET if reset and reset + _PAST_THE_RESET > time.time() else soon
        left = f"{window.key} has {window.remaining_pct:.0f}% left"
        return Pause(until, f"{left}, below the reserve of {reserve:g}%")
