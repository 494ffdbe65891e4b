"""The detached process. It reads one errand from stdin, and reports while anyone listens."""

import os
import pickle
import sys
import threading

from foreman.cli.console import cancel_on_signals
from foreman.errors import ForemanError, as_error
from foreman.jobs.detach import Errand, Started, report
from foreman.model.events import Controls
from foreman.system.waiting import CancelToken

# Finished work settles well within this time; after it, the caller hears "still running".
_ADOPTION_SECONDS = 0.5


def main() -> None:
    errand: Errand = pickle.load(sys.stdin.buffer)
    if os.fork():  # the caller reaps this half at once, and the other is nobody's child
        os._exit(0)
    try:
        _carry_out(errand, cancel_on_signals())
    except Exception as trouble:
        fault = as_error(trouble)
        report(ForemanError(fault.code, fault.detail, fault.next_step))
    os._exit(0)


def _carry_out(errand: Errand, cancel: CancelToken) -> None:
    if errand.kind == "adopt":
        from foreman.jobs.recover import adopt

        threading.Timer(_ADOPTION_SECONDS, report, [Started(os.getpid())]).start()
        adopt(errand.id, Controls(cancel=cancel))
    elif errand.kind == "batch":
        from foreman.batches.api import lease_stored

        queued = lease_stored(errand.id)
        report(Started(os.getpid()))
        for _result in queued.results(lambda line, event: None, cancel):
            pass
    else:
        from foreman.jobs.dispatch import supervise

        assert errand.assignment
        report(supervise(errand.kind, errand.assignment, Controls(report, cancel)))
