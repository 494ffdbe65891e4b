"""Noticing that a check lacks an ignored file of the user's, which no clean checkout has."""

import os
import re
from collections.abc import Iterator

from foreman.checks.ecosystems.base import folders_above
from foreman.checks.ready_folder import ReadyFolder
from foreman.system import paths

ADVICE = "List it in .worktreeinclude, or make it with --setup."
_NOT_THERE = re.compile(
    r"No such file|ENOENT|Cannot find (?:module|package)|Failed to (?:load|res)"
)
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]""")
_NO_MODULE = re.compile(
    r"Error: No module named '([\w.]+)'|Error: cannot import name '(\w+)' from [\w ]*'([\w.]+)'"
)


def find_missing(output: str, ready: ReadyFolder) -> str | None:
    """Find one that a check's output says is missing."""
    absent = _absent(ready)
    for path in _missing_paths(output, ready):
        for name in (path, *folders_above(path)):
            if name in absent:
                return name
    for whole, last_part, package in _NO_MODULE.findall(output):
        module = (whole or f"{package}.{last_part}").replace(".", "/")
        for name in absent:
            if name.endswith((".py", ".so")) and f"/{module}." in f"/{name}":
                return name
    return None


def find_missing_dotenv(ready: ReadyFolder) -> str | None:
    """Find a `.env`, whose loaders say nothing when it is missing."""
    return next((name for name in _absent(ready) if os.path.basename(name) == ".env"), None)


def _absent(ready: ReadyFolder) -> list[str]:
    top = ready.folder.top
    return [name for name in ready.users_ignored if not os.path.lexists(os.path.join(top, name))]


def _missing_paths(output: str, ready: ReadyFolder) -> Iterator[str]:
    """Yield them from the top. A relative import starts in a file that the line doesn't name."""
    top = ready.folder.top
    for line in filter(_NOT_THERE.search, output.splitlines()):
        for quoted in _QUOTED.findall(line):
            path = os.path.normpath(os.path.join(ready.cwd, re.sub(r"^(\.\./)+", "", quoted)))
            if paths.is_within(path, top):
                yield os.path.relpath(path, top)
