"""The patterns of `--protect`, which are read as lines of .gitignore."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from foreman.errors import usage_error
from foreman.system import paths


def anchor_at_top(pattern: str, folder: str) -> str:
    """Rewrite a pattern that is an absolute path, or leads upwards, to start at the top."""
    top = paths.project_of(folder)
    path = os.path.normpath(os.path.join(folder, pattern))
    if pattern.startswith(("/", "../")) and paths.is_within(path, top):
        return f"/{os.path.relpath(path, top)}"
    return pattern


def protected_among(changed: Iterable[str], patterns: Sequence[str], inside: str) -> list[str]:
    """Return the paths that a pattern covers, read from the top or from the folder `inside`."""
    if not patterns:
        return []
    from pathspec import GitIgnoreSpec  # slow to import, and most jobs protect nothing

    lines = [pattern.removeprefix("./") for pattern in patterns]
    try:
        spec = GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        detail = f"A --protect pattern can't be read: {error}."
        raise usage_error(detail, "Write it as a line of .gitignore.") from None

    protected = []
    for path in changed:
        from_inside = path.removeprefix(f"{inside}/")
        names = _names_to_match(path) + _names_to_match(from_inside)
        if any(spec.match_file(name) for name in names):
            protected.append(path)
    return protected


def _names_to_match(path: str) -> list[str]:
    """List the path as a file, the path as a folder, and each folder above it but the top."""
    names = [path, f"{path}/"]
    for parent in PurePosixPath(path).parents[:-1]:
        names.append(f"{parent}/")
    return names
