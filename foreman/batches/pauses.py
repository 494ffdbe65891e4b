"""Why a lane's lines must not start now, and until when. All times are the wall clock's."""

import math
import time
from typing import NamedTuple

from foreman.agy.machine import Machine
from foreman.antigravity_native.releases import without_effort
from foreman.antigravity_native.usage_window import Window
from foreman.batches.queue import Lane
from foreman.capacity.times import timestamp
from foreman.errors import ForemanError
from foreman.model.details import is_stopped_by_quota
from foreman.model.result import Result
from foreman.system.waiting import CancelToken, Limit

_RETRY_SECONDS = 300.0  # where the reset is unknown
_PAST_THE_RESET = 1.0  # agy gives a reset to the second


class Pause(NamedTuple):
    until: float
    reason: str
    code: str = "quota_exhausted"


SIGNED_OUT = Pause(math.inf, "agy is signed out. Sign in", "not_signed_in")


class Pauses:
    """Keeps the pauses of one run of a batch."""

    def __init__(self, reserve: float | None, cancel: CancelToken) -> None:
        self._reserve = reserve
        self._machine = Machine(Limit(cancel=cancel))
        self._by_family: dict[str | None, Pause] = {}
        self._windows: list[Window] | None = None  # the last reading, while it holds
        self._default_model: str | None = None  # what the catalog chose for lines without one
        self.of_all_lanes: Pause | None = None

    def learn_from(self, result: Result, lane: Lane) -> None:
        self._windows = None  # the line has used some quota
        model = result.model.requested
        if model and lane.model is None:
            self._default_model = model
        if result.code == "not_signed_in":
            self.of_all_lanes = SIGNED_OUT
        if is_stopped_by_quota(result.code, result.details) and lane.uses_quota:
            until = _end_of_pause(result.details.get("resets_at"))
            self._by_family[_family_of(lane)] = Pause(until, f"the quota of {model} is spent")

    def of_lane(self, lane: Lane) -> Pause | None:
        """Return the quota pause that holds for a lane, reading the quota if a reserve needs it."""
        if not lane.uses_quota:
            return None
        family = _family_of(lane)
        if family in self._by_family:
            if self._by_family[family].until > time.time():
                return self._by_family[family]
            del self._by_family[family]
            self._windows = None
        if not self._reserve:
            return None
        pause = self._pause_for_reserve(lane, self._reserve)
        if pause:
            self._by_family[family] = pause
        return pause

    def _pause_for_reserve(self, lane: Lane, reserve: float) -> Pause | None:
        from foreman.capacity import readings  # loads pydantic

        if not self._windows:
            try:
                self._windows = readings.read_windows(self._machine)
            except ForemanError as error:
                reason = f"the headroom is unknown: {error.detail}"
                return Pause(_end_of_pause(None), reason, "quota_unavailable")
        window = readings.lowest_window(self._windows, lane.model or self._default_model)
        if window is None:
            window = readings.lowest_window(self._windows, None)
        if window is None or (window.remaining_pct or 0) >= reserve:
            return None
        until = _end_of_pause(timestamp(window.resets))
        if until <= time.time():
            until = _end_of_pause(None)
        left = f"{window.key} has {window.remaining_pct:.0f}% left"
        return Pause(until, f"{left}, below the reserve of {reserve:g}%")


def _family_of(lane: Lane) -> str | None:
    """Return what a lane shares its quota with: a model's efforts have one quota."""
    if lane.model is None:
        return None
    return without_effort(lane.model)


def _end_of_pause(reset: float | None) -> float:
    if reset:
        return reset + _PAST_THE_RESET
    return time.time() + _RETRY_SECONDS
