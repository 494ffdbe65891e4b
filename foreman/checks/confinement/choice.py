"""Choosing the best mechanism that really starts on this machine."""

import os
import shutil
import subprocess
import sys
from functools import cache

from foreman.checks.confinement.bubblewrap import Bubblewrap
from foreman.checks.confinement.policy import UNCONFINED, Mechanism, Policy
from foreman.errors import ForemanError
from foreman.model.check_spec import CheckSpec
from foreman.system import paths

_TRIAL_SECONDS = 20
_NONE_WORKS = (
    "Checks and set-up can't be confined here: bubblewrap, Landlock and sandbox-exec all fail to "
    "start."
)
WAYS_OUT = "Install bubblewrap, or add --check-allow all to run a worker's code with your rights."


def mechanism_for(spec: CheckSpec, project: str) -> Mechanism:
    """Return how a job's commands are confined. Raises if they can't be and must be."""
    if spec.allowances.everything:
        return UNCONFINED
    mechanism = best_mechanism(project)
    if mechanism:
        return mechanism
    if spec.yolo:
        return UNCONFINED
    raise ForemanError("check_unrunnable", _NONE_WORKS, WAYS_OUT)


def can_run(spec: CheckSpec, project: str) -> bool:
    return spec.allowances.everything or spec.yolo or best_mechanism(project) is not None


def best_mechanism(project: str) -> Mechanism | None:
    # A worker could have put a `bwrap` of its own into the project.
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    if not paths.contains_home(project):
        folders = [one for one in folders if not paths.is_within(os.path.realpath(one), project)]
    return _first_that_starts(shutil.which("bwrap", path=os.pathsep.join(folders)))


@cache
def _first_that_starts(bwrap: str | None) -> Mechanism | None:
    if bwrap and starts(Bubblewrap(bwrap)):
        return Bubblewrap(bwrap)
    return next(filter(starts, _built_in_mechanisms()), None)


def _built_in_mechanisms() -> list[Mechanism]:
    if sys.platform == "darwin":
        from foreman.checks.confinement.seatbelt import Seatbelt

        return [Seatbelt()]
    from foreman.checks.confinement import kernel, landlock  # loads ctypes

    version = kernel.landlock_version()
    if version < landlock.OLDEST_VERSION:
        return []
    return [landlock.Landlock(version, namespaces=wanted) for wanted in (True, False)]


def starts(mechanism: Mechanism) -> bool:
    """Run a command under a policy that has each kind of rule."""
    policy = Policy(hidden=[os.path.realpath("/tmp")], writable=["/usr"], protected=["/usr/lib"])
    try:
        with mechanism.confine(policy, "/") as wrapper:
            trial = subprocess.run(
                [*wrapper.argv, "/bin/sh", "-c", "echo started"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                preexec_fn=wrapper.before_exec,
                timeout=_TRIAL_SECONDS,
            )
    except (OSError, subprocess.SubprocessError):
        return False
    return trial.stdout == b"started\n"
