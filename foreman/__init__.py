"""Run Google's Antigravity CLI as a worker, and prove each result."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

# Every command pays for its imports, so each name loads on first use.
_HOMES = {
    "Assignment": "work.assignment",
    "CancelToken": "waiting",
    "Event": "work.assignment",
    "ForemanError": "errors",
    "Result": "work.result",
    "Worker": "work.worker",
    "ask": "work.headless",
    "batch": "work.batch",
    "cancel": "work.follow",
    "capture": "work.capture",
    "measure": "capacity.measure",
    "peek": "work.follow",
    "plan": "capacity.plan",
    "prove": "work.foreign",
    "prune": "work.prune",
    "recover": "work.recover",
    "run": "work.dispatch",
    "status": "work.follow",
    "verify": "work.foreign",
    "wait": "work.follow",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from foreman.capacity.measure import measure as measure
    from foreman.capacity.plan import plan as plan
    from foreman.errors import ForemanError as ForemanError
    from foreman.waiting import CancelToken as CancelToken
    from foreman.work.assignment import Assignment as Assignment
    from foreman.work.assignment import Event as Event
    from foreman.work.batch import batch as batch
    from foreman.work.capture import capture as capture
    from foreman.work.dispatch import run as run
    from foreman.work.follow import cancel as cancel
    from foreman.work.follow import peek as peek
    from foreman.work.follow import status as status
    from foreman.work.follow import wait as wait
    from foreman.work.foreign import prove as prove
    from foreman.work.foreign import verify as verify
    from foreman.work.headless import ask as ask
    from foreman.work.prune import prune as prune
    from foreman.work.recover import recover as recover
    from foreman.work.result import Result as Result
    from foreman.work.worker import Worker as Worker
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'foreman' has no attribute {name!r}")
        return getattr(import_module(f"foreman.{_HOMES[name]}"), name)
