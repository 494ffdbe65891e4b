"""Finding the `--check-allow` that a check lacks, by running the user's own commit with more."""

import os
import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from foreman.checks import relocation, routes, toolchains, variables
from foreman.checks.ecosystems.base import listing
from foreman.checks.ready_folder import ReadyFolder
from foreman.checks.run_summary import RunSummary
from foreman.git.command import Git
from foreman.model.check_spec import Allowances
from foreman.model.details import CheckOutcome
from foreman.system import paths

_SEARCH_SECONDS = 120
_MOST_PATHS = 12
_NO_NETWORK = re.compile(
    r"(?i:network is unreachable|name resolution|could not resolve|connection refused|dns error)"
    r"|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|dial tcp"
)
_NO_ACCESS = re.compile(
    r"(?i)no such file|permission denied|read-only file|not permitted|nonexistent|not found"
    r"|ENOENT|EACCES|EROFS|can(?:no|')t (?:open|find|create)"
)

# Runs a command on the base with these values of --check-allow added.
Trial = Callable[[str, Sequence[str]], CheckOutcome]


class MissingAllowance(NamedTuple):
    """What confinement alone does to a check on the base. Its fields are stored by name."""

    command: str
    only_skips: bool
    allow: Sequence[str]
    route: str | None = None  # if it needs the user's own sources, which must not be opened


def guess_allowances(
    outcome: CheckOutcome, ready: ReadyFolder, allowances: Allowances
) -> list[str]:
    """Guess from a check's output which values of --check-allow it lacked."""
    output = outcome["tail"]
    found = []
    if _NO_NETWORK.search(output) and not allowances.network:
        found.append("network")
    found += [f"env:{name}" for name in variables.withheld_names(allowances) if name in output]
    complaints = "\n".join(line for line in output.splitlines() if _NO_ACCESS.search(line))
    return [*found, *(f"read:{path}" for path in _closed_paths(complaints, ready))]


def _closed_paths(text: str, ready: ReadyFolder) -> list[str]:
    """Find the user's paths in a text. For one that doesn't exist, take the folder that does."""
    home = toolchains.user_home().path
    found = []
    for named in relocation.paths_in(text.replace(str(ready.home), home)):
        path = named
        while path.count("/") > 1 and not os.path.exists(path):
            path = os.path.dirname(path)
        if os.path.dirname(path) == "/tmp" and not os.path.isdir(path):
            path = "/tmp"  # a file there comes and goes
        is_ours = paths.is_within(path, paths.state_path())
        is_system = path.startswith(("/usr", "/bin", "/lib", "/proc"))
        is_broad = path != "/tmp" and paths.contains_home(path)
        if os.path.exists(path) and not (is_ours or is_system or is_broad):
            found.append(path)
    return list(dict.fromkeys(found))[:_MOST_PATHS]


def _candidates(
    outcome: CheckOutcome, ready: ReadyFolder, allowances: Allowances, git: Git
) -> list[str]:
    """List what might help, the likeliest and narrowest first."""
    found = [*guess_allowances(outcome, ready, allowances), "network"]
    found += [f"env:{name}" for name in variables.withheld_names(allowances)]
    # A test that skips itself prints no path, but its source names one.
    search = ("grep", "--cached", "-h", "-I", "-i", "-E", "home|~/|expanduser|/tmp/")
    mentions = f"{outcome['command']}\n{git.attempt(*search).out}"
    home = toolchains.user_home().path
    words = set(re.findall(r"[\w.-]+", mentions))
    found += [f"read:{path}" for path in _closed_paths(mentions, ready)]
    found += [f"read:{home}/{name}" for name in listing(home) if name in words]
    found += [one.replace("read:", "write:", 1) for one in found if one.startswith("read:")]
    found += [f"read:{checkout}" for checkout in ready.project.checkouts]
    return list(dict.fromkeys(found))


def diagnose(
    outcome: CheckOutcome, ready: ReadyFolder, allowances: Allowances, git: Git, trial: Trial
) -> MissingAllowance | None:
    """Say what a check needs, if it does better unconfined than it did."""
    command = outcome["command"]
    confined = RunSummary.parse(outcome)
    unconfined = RunSummary.parse(trial(command, ["all"]))
    if not confined.is_worse_than(unconfined):
        return None
    if not RunSummary.parse(trial(command, [])).is_worse_than(unconfined):
        return None  # it is flaky
    deadline = time.monotonic() + max(_SEARCH_SECONDS, 4 * outcome["seconds"])

    def is_enough(allow: Sequence[str]) -> bool:
        if time.monotonic() > deadline:
            return False
        return not RunSummary.parse(trial(command, allow)).is_worse_than(unconfined)

    candidates = _candidates(outcome, ready, allowances, git)
    allow = _fewest(candidates, [], is_enough) if is_enough(candidates) else ["all"]
    only_skips = not confined.fails_more_than(unconfined)
    return MissingAllowance(command, only_skips, allow, _route_among(allow, ready))


def _fewest(
    candidates: list[str], given: list[str], is_enough: Callable[[Sequence[str]], bool]
) -> list[str]:
    """Halve the candidates. With all of them `given` is enough, and alone it is not."""
    if len(candidates) == 1:
        return candidates
    middle = len(candidates) // 2
    first = candidates[:middle]
    second = candidates[middle:]
    if is_enough([*given, *first]):
        return _fewest(first, given, is_enough)
    of_second = _fewest(second, [*given, *first], is_enough)
    if is_enough([*given, *of_second]):
        return of_second
    return [*_fewest(first, [*given, *of_second], is_enough), *of_second]


def _route_among(allow: Sequence[str], ready: ReadyFolder) -> str | None:
    """Opening an ignored data folder is fine. Opening sources would test the wrong ones."""
    for path in Allowances.parse(allow).paths:
        for checkout in ready.project.checkouts:
            own = os.path.join(ready.folder.top, os.path.relpath(path, checkout))
            if paths.is_within(path, checkout) and os.path.lexists(own):
                known = routes.links_to_checkout(ready) + routes.settings_that_name_checkout(ready)
                return known[0] if known else f"a path to {path} in the project's files"
    return None
