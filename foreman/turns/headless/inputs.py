"""Writing what a question is to read: its attachments, and the list of its project's files."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from foreman.model.values import Location
from foreman.turns.planning import questions
from foreman.turns.planning.plan import LaunchPlan

_MOST_LISTED = 5000


def write_inputs(plan: LaunchPlan) -> None:
    if plan.options.files:
        _copy_attachments(plan.options.files, plan.files / questions.ATTACHMENTS)
    if questions.needs_file_list(plan.access):
        folders = dict.fromkeys([plan.cwd, *map(str, plan.options.dirs)])
        listing = "\n".join(islice(_files_in(list(folders)), _MOST_LISTED))
        (plan.files / questions.FILE_LIST).write_bytes(os.fsencode(f"{listing}\n"))


def _copy_attachments(originals: Sequence[Location], folder: Path) -> None:
    import shutil  # slow to import, and few questions have attachments

    folder.mkdir(exist_ok=True)
    for number, original in enumerate(originals, start=1):
        copy = folder / os.path.basename(original)
        if copy.exists():
            copy = copy.with_name(f"{number}-{copy.name}")
        shutil.copyfile(original, copy)
        copy.chmod(0o400)


def _files_in(folders: Sequence[str]) -> Iterator[str]:
    """Yield each folder's files, the shallowest first, without hidden or installed ones."""
    for folder in folders:
        queue = deque([folder])
        while queue:
            current = queue.popleft()
            _, subfolders, names = next(os.walk(current), (current, [], []))
            for name in sorted(names):
                yield os.path.join(current, name)
            for name in sorted(subfolders):
                path = os.path.join(current, name)
                is_skipped = name.startswith((".", "_")) or name == "node_modules"
                if not is_skipped and not os.path.islink(path):
                    queue.append(path)
