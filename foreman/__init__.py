"""Run Google's Antigravity CLI as a worker, and prove each result."""

from importlib import import_module
from typing import TYPE_CHECKING

from foreman.version import VERSION

__version__ = VERSION

# Every command pays for its imports, so each name loads on first use.
_HOMES = {
    "Assignment": "assignment",
    "CancelToken": "waiting",
    "Event": "events",
    "ForemanError": "errors",
    "Result": "result",
    "Worker": "work.worker",
    "approve": "work.steering",
    "ask": "work.api",
    "batch": "work.batch.api",
    "calls_made": "history.trace",
    "cancel": "work.follow",
    "capture": "work.capture",
    "cost": "history.cost",
    "diff": "work.landing",
    "discard": "work.landing",
    "dry_run": "work.api",
    "measure": "capacity.measure",
    "merge": "work.landing",
    "models": "agy.catalog",
    "peek": "work.follow",
    "plan": "capacity.plan",
    "project": "projects",
    "prove": "proof.standalone",
    "prune": "work.prune",
    "quota_history": "capacity.history",
    "recover": "work.recover",
    "run": "work.api",
    "status": "work.follow",
    "steer": "work.steering",
    "verify": "proof.standalone",
    "wait": "work.follow",
}

if TYPE_CHECKING:
    from foreman import aio as aio
    from foreman.agy.catalog import models as models
    from foreman.assignment import Assignment as Assignment
    from foreman.capacity.history import quota_history as quota_history
    from foreman.capacity.measure import measure as measure
    from foreman.capacity.plan import plan as plan
    from foreman.errors import ForemanError as ForemanError
    from foreman.events import Event as Event
    from foreman.history.cost import cost as cost
    from foreman.history.trace import calls_made as calls_made
    from foreman.projects import project as project
    from foreman.proof.standalone import prove as prove
    from foreman.proof.standalone import verify as verify
    from foreman.result import Result as Result
    from foreman.waiting import CancelToken as CancelToken
    from foreman.work.api import ask as ask
    from foreman.work.api import dry_run as dry_run
    from foreman.work.api import run as run
    from foreman.work.batch.api import batch as batch
    from foreman.work.capture import capture as capture
    from foreman.work.follow import cancel as cancel
    from foreman.work.follow import peek as peek
    from foreman.work.follow import status as status
    from foreman.work.follow import wait as wait
    from foreman.work.landing import diff as diff
    from foreman.work.landing import discard as discard
    from foreman.work.landing import merge as merge
    from foreman.work.prune import prune as prune
    from foreman.work.recover import recover as recover
    from foreman.work.steering import approve as approve
    from foreman.work.steering import steer as steer
    from foreman.work.worker import Worker as Worker
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name == "aio":
            return import_module("foreman.aio")
        if name not in _HOMES:
            raise AttributeError(f"module 'foreman' has no attribute {name!r}")
        return getattr(import_module(f"foreman.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted([*_HOMES, "aio", "__version__"])
