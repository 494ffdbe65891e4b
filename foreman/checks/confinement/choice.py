"""Choose the best mechanism that really starts on this machine."""

import logging
import os
import shutil
import subprocess
import sys
from functools import cache

from foreman.checks.confinement import kernel, landlock
from foreman.checks.confinement.bubblewrap import Bubblewrap
from foreman.checks.confinement.policy import UNCONFINED, Mechanism, Policy
from foreman.checks.confinement.seatbelt import Seatbelt
from foreman.errors import ForemanError
from foreman.model.check_spec import CheckSpec
from foreman.system import paths

logger = logging.getLogger(__name__)

_TRIAL_SECONDS = 20
_NONE_WORKS = (
    "Checks and set-up can't be confined here: bubblewrap, Landlock and sandbox-exec all fail to "
    "start."
)
NO_CONFINEMENT_ADVICE = (
    "Install bubblewrap, or add --check-allow all to run a worker's code with your rights."
)


def mechanism_for(spec: CheckSpec, project: str) -> Mechanism:
    """Return how a job's commands are confined. Raises if they must be and can't be."""
    if spec.allowances.everything:
        logger.debug("confinement: none, because of --check-allow all")
        return UNCONFINED
    mechanism = best_mechanism(project)
    if mechanism:
        logger.debug(
            "confinement: %s (enforces protected paths: %s)",
            mechanism.name,
            mechanism.enforces_protected,
        )
        return mechanism
    if spec.yolo:
        logger.debug("confinement: none, because no mechanism starts and the job has --yolo")
        return UNCONFINED
    raise ForemanError("check_unrunnable", _NONE_WORKS, NO_CONFINEMENT_ADVICE)


def can_run(spec: CheckSpec, project: str) -> bool:
    """Return whether `mechanism_for` would succeed."""
    if spec.allowances.everything or spec.yolo:
        return True
    return best_mechanism(project) is not None


def best_mechanism(project: str) -> Mechanism | None:
    """Return the strongest mechanism that starts here, or None if none does."""
    return _first_that_starts(_find_bwrap(project))


def _find_bwrap(project: str) -> str | None:
    """Search PATH outside the project, where a worker could have put a `bwrap` of its own."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    if not paths.contains_home(project):
        folders = [
            folder for folder in folders if not paths.is_within(os.path.realpath(folder), project)
        ]
    return shutil.which("bwrap", path=os.pathsep.join(folders))


@cache
def _first_that_starts(bwrap: str | None) -> Mechanism | None:
    if bwrap:
        bubblewrap = Bubblewrap(bwrap)
        if _can_start(bubblewrap):
            return bubblewrap
    for mechanism in _built_in_mechanisms():
        if _can_start(mechanism):
            return mechanism
    return None


def _built_in_mechanisms() -> list[Mechanism]:
    """List the mechanisms that come with the operating system, the strongest first."""
    if sys.platform == "darwin":
        return [Seatbelt()]
    version = kernel.landlock_version()
    if version < landlock.OLDEST_VERSION:
        return []
    return [
        landlock.Landlock(version, namespaces=True),
        landlock.Landlock(version, namespaces=False),
    ]


def _can_start(mechanism: Mechanism) -> bool:
    """Try a command under a policy that has each kind of rule."""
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
    except (OSError, subprocess.SubprocessError) as error:
        logger.debug("trial of %s: %s", mechanism.name, type(error).__name__)
        return False
    logger.debug("trial of %s: exit status %s", mechanism.name, trial.returncode)
    return trial.stdout == b"started\n"
