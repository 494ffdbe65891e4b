"""Find the `--check-allow` that a check needs, by running the user's own commit with more rights.

Only the user's own code is ever run this way, never a worker's.
"""

import logging
import os
import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from foreman.checks import relocation, routes, toolchains, variables
from foreman.checks.ecosystems.base import list_folder
from foreman.checks.ready_folder import ReadyFolder
from foreman.checks.run_summary import RunSummary
from foreman.git.command import Git
from foreman.model.check_spec import Allowances
from foreman.model.details import CheckOutcome
from foreman.system import paths

logger = logging.getLogger(__name__)

# The search lasts this long, or as long as this many runs of the check if that is longer.
_SEARCH_SECONDS = 120
_SEARCH_RUNS = 4
_MAX_PATHS = 12
_SYSTEM_FOLDERS = ("/usr", "/bin", "/lib", "/lib32", "/lib64", "/libx32", "/proc")
_NETWORK_ERROR = (
    r"(?i:network is unreachable|name resolution|could not resolve|connection refused|dns error)"
    r"|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|dial tcp"
)
_ACCESS_ERROR = (
    r"(?i)no such file|permission denied|read-only file|not permitted|nonexistent|not found"
    r"|ENOENT|EACCES|EROFS|can(?:no|')t (?:open|find|create)"
)
_MENTION_OF_HOME_OR_TMP = "home|~/|expanduser|/tmp/"

# Runs a command on the base with these values of --check-allow added.
Trial = Callable[[str, Sequence[str]], CheckOutcome]


class MissingAllowance(NamedTuple):
    """What a check needs in order to do as well confined as unconfined. Stored by field name."""

    command: str
    only_skips: bool  # confinement makes it skip tests, and not fail
    allow: Sequence[str]  # values of --check-allow
    route: str | None = None  # if it needs the user's own sources, which must not be opened


def guess_allowances(
    outcome: CheckOutcome, ready: ReadyFolder, allowances: Allowances
) -> list[str]:
    """Guess from a check's output which values of --check-allow it needed."""
    output = outcome["tail"]
    guesses = []
    if re.search(_NETWORK_ERROR, output) and not allowances.network:
        guesses.append("network")
    for name in variables.withheld_names(allowances):
        if name in output:
            guesses.append(f"env:{name}")
    error_lines = [line for line in output.splitlines() if re.search(_ACCESS_ERROR, line)]
    for path in _users_paths_in("\n".join(error_lines), ready):
        guesses.append(f"read:{path}")
    return guesses


def _users_paths_in(text: str, ready: ReadyFolder) -> list[str]:
    """List the paths in a text that the user could open to a check."""
    users_home = toolchains.user_home().path
    text = text.replace(str(ready.home), users_home)
    found = []
    for mentioned in relocation.paths_in(text):
        path = _nearest_lasting_path(mentioned)
        if _is_worth_opening(path):
            found.append(path)
    return list(dict.fromkeys(found))[:_MAX_PATHS]


def _nearest_lasting_path(path: str) -> str:
    """Return the path or, if it does not exist, the nearest folder above it that does."""
    while path.count("/") > 1 and not os.path.exists(path):
        path = os.path.dirname(path)
    if os.path.dirname(path) == "/tmp" and not os.path.isdir(path):
        return "/tmp"  # a file there comes and goes
    return path


def _is_worth_opening(path: str) -> bool:
    if paths.is_within(path, paths.state_path()):
        return False
    if any(paths.is_within(path, folder) for folder in _SYSTEM_FOLDERS):
        return False
    is_too_broad = path != "/tmp" and paths.contains_home(path)
    if is_too_broad:
        return False
    return os.path.exists(path)


def _list_candidates(
    outcome: CheckOutcome, ready: ReadyFolder, allowances: Allowances, git: Git
) -> list[str]:
    """List the values of --check-allow that might help, the likeliest and narrowest first."""
    candidates = guess_allowances(outcome, ready, allowances)
    candidates.append("network")
    candidates += [f"env:{name}" for name in variables.withheld_names(allowances)]
    candidates += [f"read:{path}" for path in _paths_in_sources(outcome["command"], ready, git)]
    candidates += [f"write:{path}" for path in Allowances.parse(candidates).readable]
    candidates += [f"read:{checkout}" for checkout in ready.project.checkouts]
    return list(dict.fromkeys(candidates))


def _paths_in_sources(command: str, ready: ReadyFolder, git: Git) -> list[str]:
    """List the user's paths that the command or the project's files mention.

    A test that skips itself prints no path, but its source names one.
    """
    matches = git.attempt("grep", "--cached", "-h", "-I", "-i", "-E", _MENTION_OF_HOME_OR_TMP)
    text = f"{command}\n{matches.out}"
    found = _users_paths_in(text, ready)
    home = toolchains.user_home().path
    words = set(re.findall(r"[\w.-]+", text))
    for name in list_folder(home):
        if name in words:
            found.append(f"{home}/{name}")
    return found


def diagnose(
    outcome: CheckOutcome, ready: ReadyFolder, allowances: Allowances, git: Git, trial: Trial
) -> MissingAllowance | None:
    """Return what a check needs, or None if confinement is not why it failed or skipped tests."""
    command = outcome["command"]
    confined = RunSummary.parse(outcome)
    unconfined = RunSummary.parse(trial(command, ["all"]))
    if not confined.is_worse_than(unconfined):
        logger.debug("diagnosis: the check does no better unconfined")
        return None
    confined_again = RunSummary.parse(trial(command, []))
    if not confined_again.is_worse_than(unconfined):
        logger.debug("diagnosis: the check is flaky")
        return None

    deadline = time.monotonic() + max(_SEARCH_SECONDS, _SEARCH_RUNS * outcome["seconds"])

    def is_enough(allow: Sequence[str]) -> bool:
        if time.monotonic() > deadline:
            return False
        summary = RunSummary.parse(trial(command, allow))
        return not summary.is_worse_than(unconfined)

    candidates = _list_candidates(outcome, ready, allowances, git)
    allow = ["all"]
    if is_enough(candidates):
        allow = _minimize(candidates, [], is_enough)
    logger.debug("diagnosis: the check needs %d more values of --check-allow", len(allow))
    return MissingAllowance(
        command=command,
        only_skips=not confined.fails_more_than(unconfined),
        allow=allow,
        route=_find_route_among(allow, ready),
    )


def _minimize(
    candidates: list[str], granted: list[str], is_enough: Callable[[Sequence[str]], bool]
) -> list[str]:
    """Return the candidates that are really needed, by bisection.

    `granted` must be enough together with all of the candidates, and not enough alone.
    """
    if len(candidates) == 1:
        return candidates
    middle = len(candidates) // 2
    first_half = candidates[:middle]
    second_half = candidates[middle:]
    if is_enough(granted + first_half):
        return _minimize(first_half, granted, is_enough)
    needed_from_second = _minimize(second_half, granted + first_half, is_enough)
    if is_enough(granted + needed_from_second):
        return needed_from_second
    needed_from_first = _minimize(first_half, granted + needed_from_second, is_enough)
    return needed_from_first + needed_from_second


def _find_route_among(allow: Sequence[str], ready: ReadyFolder) -> str | None:
    """Describe the route to the user's own sources, if these values would open any of those."""
    for path in Allowances.parse(allow).paths:
        if not _is_users_source(path, ready):
            continue
        known = routes.links_to_checkout(ready) + routes.settings_that_name_checkout(ready)
        if known:
            return known[0]
        return f"a path to {path} in the project's files"
    return None


def _is_users_source(path: str, ready: ReadyFolder) -> bool:
    """Return whether a path is in the user's checkout and has a counterpart in this folder.

    Opening an ignored data folder is fine. Opening sources would test the wrong ones.
    """
    for checkout in ready.project.checkouts:
        counterpart = os.path.join(ready.folder.top, os.path.relpath(path, checkout))
        if paths.is_within(path, checkout) and os.path.lexists(counterpart):
            return True
    return False
