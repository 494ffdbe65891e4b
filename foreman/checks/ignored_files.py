"""Notice that a check needs an ignored file of the user's, which no clean checkout has."""

import os
import re
from collections.abc import Iterator

from foreman.checks.ecosystems.base import folders_above
from foreman.checks.ready_folder import ReadyFolder
from foreman.system import paths

ADVICE = "List it in .worktreeinclude, or make it with --setup."
_FILE_NOT_FOUND = r"No such file|ENOENT|Cannot find (?:module|package)|Failed to (?:load|res)"
_QUOTED = r"""['"]([^'"\n]+)['"]"""
_LEADING_PARENTS = r"^(\.\./)+"
_MODULE_NOT_FOUND = (
    r"Error: No module named '([\w.]+)'|Error: cannot import name '(\w+)' from [\w ]*'([\w.]+)'"
)


def find_missing(output: str, ready: ReadyFolder) -> str | None:
    """Return an ignored file or folder of the user's that a check's output says is missing."""
    absent = _absent_ignored_files(ready)
    for path in _paths_reported_missing(output, ready):
        for name in (path, *folders_above(path)):
            if name in absent:
                return name
    for module in _modules_reported_missing(output):
        for name in absent:
            if _is_file_of_module(name, module):
                return name
    return None


def find_missing_dotenv(ready: ReadyFolder) -> str | None:
    """Return a `.env` that only the user has. Its loaders say nothing when it is missing."""
    for name in _absent_ignored_files(ready):
        if os.path.basename(name) == ".env":
            return name
    return None


def _absent_ignored_files(ready: ReadyFolder) -> list[str]:
    """List the ignored files of the user's checkout that this folder does not have."""
    top = ready.folder.top
    return [name for name in ready.users_ignored if not os.path.lexists(os.path.join(top, name))]


def _paths_reported_missing(output: str, ready: ReadyFolder) -> Iterator[str]:
    """Yield the paths that an output says are missing, relative to the top of the checkout."""
    top = ready.folder.top
    for line in output.splitlines():
        if not re.search(_FILE_NOT_FOUND, line):
            continue
        for quoted in re.findall(_QUOTED, line):
            # A relative import starts in a file that the line doesn't name, so drop each `../`.
            relative = re.sub(_LEADING_PARENTS, "", quoted)
            path = os.path.normpath(os.path.join(ready.cwd, relative))
            if paths.is_within(path, top):
                yield os.path.relpath(path, top)


def _modules_reported_missing(output: str) -> Iterator[str]:
    """Yield the dotted names of the Python modules that an output says can't be imported."""
    for module, imported_name, package in re.findall(_MODULE_NOT_FOUND, output):
        if module:
            yield module
        else:
            yield f"{package}.{imported_name}"


def _is_file_of_module(path: str, module: str) -> bool:
    if not path.endswith((".py", ".so")):
        return False
    module_path = module.replace(".", "/")
    return f"/{module_path}." in f"/{path}"
