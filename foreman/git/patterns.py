"""The patterns of `--protect`, which are read as lines of .gitignore."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from foreman.errors import usage_error
from foreman.system import paths


def from_top(pattern: str, folder: str) -> str:
    """Rewrite a pattern that is an absolute path, or leads upwards, to start at the top."""
    path, top = os.path.normpath(os.path.join(folder, pattern)), paths.project_of(folder)
    if pattern.startswith(("/", "../")) and paths.is_within(path, top):
        return f"/{os.path.relpath(path, top)}"
    return pattern


def protected_among(changed: Iterable[str], patterns: Sequence[str], inside: str) -> list[str]:
    """Give the paths that a pattern covers, read as in .gitignore from the top or from `inside`."""
    if not patterns:
        return []
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)
    except (ValueError, re.error) as error:
        detail = f"A --protect pattern can't be read: {error}."
        raise usage_error(detail, "Write it as a line of .gitignore.") from None

    def covers(path: str) -> bool:
        folders = [f"{parent}/" for parent in PurePosixPath(path).parents][:-1]
        return any(map(spec.match_file, [path, f"{path}/", *folders]))

    return [path for path in changed if covers(path) or covers(path.removeprefix(f"{inside}/"))]
