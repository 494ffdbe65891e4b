"""Run Google's Antigravity CLI as a worker, and prove each result."""

from importlib import import_module

from foreman.version import VERSION

__version__ = VERSION

TYPE_CHECKING = False  # as typing's, which `cli.main` should be the first to import

# The library's functions are its commands, so each loads on first use. This has their modules.
_MODULES = {
    "Assignment": "model.assignment",
    "CancelToken": "system.waiting",
    "Event": "model.events",
    "ForemanError": "errors",
    "Result": "model.result",
    "BatchResult": "model.result",
    "DiscardResult": "model.result",
    "LineResult": "model.result",
    "MergeResult": "model.result",
    "TurnResult": "model.result",
    "Worker": "jobs.worker",
    "approve": "jobs.steering",
    "ask": "asking",
    "batch": "batches.api",
    "calls_made": "history.trace",
    "cancel": "jobs.cancelling",
    "capture": "turns.capture",
    "cost": "history.cost",
    "diff": "jobs.diffs",
    "discard": "jobs.discarding",
    "dry_run": "jobs.api",
    "measure": "capacity.measure",
    "merge": "jobs.merging",
    "models": "agy.catalog",
    "peek": "jobs.watching",
    "plan": "capacity.plan",
    "project": "jobs.projects",
    "prove": "proof.standalone",
    "prune": "jobs.prune",
    "quota_history": "capacity.history",
    "recover": "jobs.recover",
    "run": "jobs.api",
    "status": "jobs.status",
    "steer": "jobs.steering",
    "verify": "proof.standalone",
    "wait": "jobs.watching",
}

if TYPE_CHECKING:
    from foreman import aio as aio
    from foreman.agy.catalog import models as models
    from foreman.asking import ask as ask
    from foreman.batches.api import batch as batch
    from foreman.capacity.history import quota_history as quota_history
    from foreman.capacity.measure import measure as measure
    from foreman.capacity.plan import plan as plan
    from foreman.errors import ForemanError as ForemanError
    from foreman.history.cost import cost as cost
    from foreman.history.trace import calls_made as calls_made
    from foreman.jobs.api import dry_run as dry_run
    from foreman.jobs.api import run as run
    from foreman.jobs.cancelling import cancel as cancel
    from foreman.jobs.diffs import diff as diff
    from foreman.jobs.discarding import discard as discard
    from foreman.jobs.merging import merge as merge
    from foreman.jobs.projects import project as project
    from foreman.jobs.prune import prune as prune
    from foreman.jobs.recover import recover as recover
    from foreman.jobs.status import status as status
    from foreman.jobs.steering import approve as approve
    from foreman.jobs.steering import steer as steer
    from foreman.jobs.watching import peek as peek
    from foreman.jobs.watching import wait as wait
    from foreman.jobs.worker import Worker as Worker
    from foreman.model.assignment import Assignment as Assignment
    from foreman.model.events import Event as Event
    from foreman.model.result import BatchResult as BatchResult
    from foreman.model.result import DiscardResult as DiscardResult
    from foreman.model.result import LineResult as LineResult
    from foreman.model.result import MergeResult as MergeResult
    from foreman.model.result import Result as Result
    from foreman.model.result import TurnResult as TurnResult
    from foreman.proof.standalone import prove as prove
    from foreman.proof.standalone import verify as verify
    from foreman.system.waiting import CancelToken as CancelToken
    from foreman.turns.capture import capture as capture
else:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name == "aio":
            return import_module("foreman.aio")
        if name not in _MODULES:
            raise AttributeError(f"module 'foreman' has no attribute {name!r}")
        return getattr(import_module(f"foreman.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted([*_MODULES, "aio", "__version__"])
