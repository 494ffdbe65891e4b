"""Which line may start next: after its dependencies, in a free folder, on a model with quota."""

import heapq
from collections.abc import Callable, Iterable
from typing import NamedTuple

from foreman.model.job import Job
from foreman.system import paths


class Lane(NamedTuple):
    """Lines that wait for the same things."""

    model: str | None  # None where only the catalog will tell
    folder: str | None  # the folder that a line needs to itself
    uses_quota: bool = True  # whether a spent subscription stops it


class _Ready(NamedTuple):
    """A line whose dependencies are met. These sort in the file's order."""

    line: int
    job_id: str


class LineQueue:
    """The lines that have not started, with a heap of those that are ready for each lane.

    A line that is removed stays in its heap until it comes to the top.
    """

    def __init__(self, lines: Iterable[Job], lane_of: Callable[[Job], Lane]) -> None:
        self._lane_of = lane_of
        self._waiting = {job.id: job for job in lines}
        self._unmet: dict[str, set[str]] = {}  # by job id, the names that it still comes after
        self._dependants: dict[str, list[Job]] = {}  # by the name that they come after
        self._ready: dict[Lane, list[_Ready]] = {}
        self._folders_in_use: list[str] = []
        for job in self._waiting.values():
            self._unmet[job.id] = set(job.options.after)
            for name in self._unmet[job.id]:
                self._dependants.setdefault(name, []).append(job)
            if not job.options.after:
                self.make_ready(job)

    def __len__(self) -> int:
        return len(self._waiting)

    def ready_lanes(self) -> list[Lane]:
        """List the lanes that have a line ready, in the order of their first lines."""
        for lane, heap in list(self._ready.items()):
            while heap and heap[0].job_id not in self._waiting:
                heapq.heappop(heap)
            if not heap:
                del self._ready[lane]
        return sorted(self._ready, key=lambda lane: self._ready[lane][0])

    def is_free(self, lane: Lane) -> bool:
        """Whether no running line works in the lane's folder, above it or below it."""
        if lane.folder is None:
            return True
        return not any(_overlap(lane.folder, other) for other in self._folders_in_use)

    def occupy(self, lane: Lane) -> None:
        if lane.folder:
            self._folders_in_use.append(lane.folder)

    def vacate(self, lane: Lane) -> None:
        if lane.folder:
            self._folders_in_use.remove(lane.folder)

    def make_ready(self, job: Job) -> None:
        self._waiting[job.id] = job
        heap = self._ready.setdefault(self._lane_of(job), [])
        heapq.heappush(heap, _Ready(job.line or 0, job.id))

    def pop(self, lane: Lane) -> Job:
        """Take the first line of a lane that `ready_lanes` has just listed."""
        first = heapq.heappop(self._ready[lane])
        return self._waiting.pop(first.job_id)

    def pop_lane(self, lane: Lane) -> list[Job]:
        """Take all of a lane's ready lines."""
        return self.pop_ids(entry.job_id for entry in sorted(self._ready.pop(lane)))

    def pop_all(self) -> list[Job]:
        return self.pop_ids(list(self._waiting))

    def pop_ids(self, ids: Iterable[str]) -> list[Job]:
        """Take those of these lines that are still waiting."""
        return [self._waiting.pop(id) for id in ids if id in self._waiting]

    def has_dependants(self, name: str) -> bool:
        return name in self._dependants

    def release_dependants(self, name: str) -> None:
        """Note that a line was accepted. Those that waited for it alone become ready."""
        for job in self._dependants.pop(name, ()):
            self._unmet[job.id].discard(name)
            if not self._unmet[job.id] and job.id in self._waiting:
                self.make_ready(job)

    def pop_dependants(self, name: str) -> list[Job]:
        """Take the lines that can't start now that this one has failed."""
        return self.pop_ids(job.id for job in self._dependants.pop(name, ()))


def _overlap(folder: str, other: str) -> bool:
    return paths.is_within(folder, other) or paths.is_within(other, folder)
