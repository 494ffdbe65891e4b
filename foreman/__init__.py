"""Run Google's Antigravity CLI as a worker, and prove each result."""

from importlib import import_module
from typing import TYPE_CHECKING

from foreman.version import VERSION

__version__ = VERSION

# Every command pays for its imports, so each name loads on first use.
_HOMES = {
    "Assignment": "model.assignment",
    "CancelToken": "system.waiting",
    "Event": "model.events",
    "ForemanError": "errors",
    "Result": "model.result",
    "Worker": "jobs.worker",
    "approve": "jobs.steering",
    "ask": "jobs.api",
    "batch": "batches.api",
    "calls_made": "history.trace",
    "cancel": "jobs.follow",
    "capture": "jobs.capture",
    "cost": "history.cost",
    "diff": "jobs.landing",
    "discard": "jobs.landing",
    "dry_run": "jobs.api",
    "measure": "capacity.measure",
    "merge": "jobs.landing",
    "models": "agy.catalog",
    "peek": "jobs.follow",
    "plan": "capacity.plan",
    "project": "jobs.projects",
    "prove": "proof.standalone",
    "prune": "jobs.prune",
    "quota_history": "capacity.history",
    "recover": "jobs.recover",
    "run": "jobs.api",
    "status": "jobs.follow",
    "steer": "jobs.steering",
    "verify": "proof.standalone",
    "wait": "jobs.follow",
}

if TYPE_CHECKING:
    from foreman import aio as aio
    from foreman.agy.catalog import models as models
    from foreman.batches.api import batch as batch
    from foreman.capacity.history import quota_history as quota_history
    from foreman.capacity.measure import measure as measure
    from foreman.capacity.plan import plan as plan
    from foreman.errors import ForemanError as ForemanError
    from foreman.history.cost import cost as cost
    from foreman.history.trace import calls_made as calls_made
    from foreman.jobs.api import ask as ask
    from foreman.jobs.api import dry_run as dry_run
    from foreman.jobs.api import run as run
    from foreman.jobs.capture import capture as capture
    from foreman.jobs.follow import cancel as cancel
    from foreman.jobs.follow import peek as peek
    from foreman.jobs.follow import status as status
    from foreman.jobs.follow import wait as wait
    from foreman.jobs.landing import diff as diff
    from foreman.jobs.landing import discard as discard
    from foreman.jobs.landing import merge as merge
    from foreman.jobs.projects import project as project
    from foreman.jobs.prune import prune as prune
    from foreman.jobs.recover import recover as recover
    from foreman.jobs.steering import approve as approve
    from foreman.jobs.steering import steer as steer
    from foreman.jobs.worker import Worker as Worker
    from foreman.model.assignment import Assignment as Assignment
    from foreman.model.events import Event as Event
    from foreman.model.result import Result as Result
    from foreman.proof.standalone import prove as prove
    from foreman.proof.standalone import verify as verify
    from foreman.system.waiting import CancelToken as CancelToken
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
