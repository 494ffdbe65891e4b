"""Working out which model and which folder a line will need, before it starts."""

from foreman.batches.lines import common_part
from foreman.batches.queue import Lane
from foreman.errors import ForemanError
from foreman.jobs.planning.resolve import resolve_intent
from foreman.ledger.store import Ledger
from foreman.model.job import Job
from foreman.system import paths
from foreman.turns.planning.intent import Intent


class LaneFinder:
    """Finds each line's lane. Lines with the same options are planned once."""

    def __init__(self, ledger: Ledger, *, shared_folder: bool) -> None:
        self._ledger = ledger
        self._shared_folder = shared_folder
        self._known: dict[str, Lane] = {}

    def lane_of(self, job: Job) -> Lane:
        options = common_part(job.options)
        cache_key = repr(options)
        if cache_key in self._known:
            return self._known[cache_key]
        try:
            intent = resolve_intent("run", options, self._ledger)
        except ForemanError:  # the line itself will say what is wrong
            lane = Lane(options.model, job.folder)
        else:
            uses_quota = intent.options.uses_subscription_quota
            lane = Lane(_model_of(intent), self._exclusive_folder(intent), uses_quota)
        self._known[cache_key] = lane
        return lane

    def _exclusive_folder(self, intent: Intent) -> str | None:
        options = intent.options
        if options.worktree:
            return None
        if self._shared_folder and not options.resume:
            return None
        if options.check or options.protect:  # these look at the whole checkout
            return paths.project_of(intent.cwd)
        return intent.cwd


def _model_of(intent: Intent) -> str | None:
    if intent.tier:
        return intent.tier.slug
    if intent.earlier and intent.earlier.turn:
        return intent.earlier.turn.model
    return None
