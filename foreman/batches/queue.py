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
    guarded: bool = True  # whether a spent subscription stops it


class LineQueue:
    def __init__(self, lines: Iterable[Job], lane_of: Callable[[Job], Lane]) -> None:
        self._lane_of = lane_of
        self._waiting = {job.id: job for job in lines}
        self._owed = {id: set(job.options.after) for id, job in self._waiting.items()}
        self._dependants: dict[str, list[Job]] = {}
        self._ready: dict[Lane, list[tuple[int, str]]] = {}
        self._folders_in_use: list[str] = []
        for job in self._waiting.values():
            for name in self._owed[job.id]:
                self._dependants.setdefault(name, []).append(job)
            if not self._owed[job.id]:
                self.put_back(job)

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def lanes(self) -> list[Lane]:
        """The lanes that have a line ready, in the order of their first lines."""
        for lane, ready in list(self._ready.items()):
            while ready and ready[0][1] not in self._waiting:
                heapq.heappop(ready)
            if not ready:
                del self._ready[lane]
        return sorted(self._ready, key=lambda lane: self._ready[lane][0])

    def is_free(self, lane: Lane) -> bool:
        folder = lane.folder
        return folder is None or not any(_overlap(folder, other) for other in self._folders_in_use)

    def take(self, lane: Lane) -> Job:
        return self._waiting.pop(heapq.heappop(self._ready[lane])[1])

    def drain(self, lane: Lane) -> list[Job]:
        return list(filter(None, (self.remove(id) for _, id in sorted(self._ready.pop(lane)))))

    def occupy(self, lane: Lane) -> None:
        if lane.folder:
            self._folders_in_use.append(lane.folder)

    def vacate(self, lane: Lane) -> None:
        if lane.folder:
            self._folders_in_use.remove(lane.folder)

    def put_back(self, job: Job) -> None:
        self._waiting[job.id] = job
        heapq.heappush(self._ready.setdefault(self._lane_of(job), []), (job.line or 0, job.id))

    def remove(self, id: str) -> Job | None:
        return self._waiting.pop(id, None)

    def drain_all(self) -> list[Job]:
        waiting, self._waiting = self._waiting, {}
        return list(waiting.values())

    def accepted(self, key: str) -> None:
        """Let the lines go that came after this one alone."""
        for job in self._dependants.pop(key, ()):
            self._owed[job.id].discard(key)
            if not self._owed[job.id] and job.id in self._waiting:
                self.put_back(job)

    def waits_for(self, key: str) -> bool:
        return key in self._dependants

    def held_by(self, key: str) -> list[Job]:
        """Take out the lines that can't start now that this one has failed."""
        return list(filter(None, (self.remove(job.id) for job in self._dependants.pop(key, ()))))


def _overlap(one: str, other: str) -> bool:
    return paths.is_within(one, other) or paths.is_within(other, one)
