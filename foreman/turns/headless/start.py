"""Starting print mode. Until it is given its prompt, agy spends nothing."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from foreman.agy import environment
from foreman.agy.calls import AgyProcess
from foreman.system.marks import Leftovers
from foreman.turns import questions
from foreman.turns.launch import Launch
from foreman.turns.plan import LaunchPlan

MAX_OUTPUT_BYTES = 160 * 2**20  # a 10 MB reply comes twice, and JSON may escape every character
_MOST_LISTED = 5000


class PrintMode:
    """One launch. It loads nothing heavy, so that the rest can load while agy starts."""

    def __init__(self, plan: LaunchPlan) -> None:
        self.plan = plan
        self.launch = Launch.prepared(plan)
        try:
            _write_inputs(plan)
            variables = environment.for_worker(
                plan.launch_id,
                plan.passed_variables,
                {},
                inherit_auth=bool(plan.options.inherit_auth),
            )
            folder = self.launch.folder
            self.call = AgyProcess(
                plan.argv, folder, plan.cwd, variables, limit=MAX_OUTPUT_BYTES, piped=True
            )
        except BaseException:
            self.launch.close(Leftovers())
            raise
        try:
            self.launch.session = self.call.child.pid
            self.launch.mark()
        except BaseException:
            self.close()
            raise

    def close(self) -> Leftovers:
        return self.launch.close(self.call.end())


def _write_inputs(plan: LaunchPlan) -> None:
    if plan.options.files:
        _attach(plan.options.files, plan.files / questions.ATTACHMENTS)
    if questions.needs_file_list(plan.access):
        folders = dict.fromkeys([plan.cwd, *map(str, plan.options.dirs)])
        listed = islice((path for folder in folders for path in _files_in(folder)), _MOST_LISTED)
        (plan.files / questions.FILE_LIST).write_bytes(os.fsencode("\n".join(listed) + "\n"))


def _attach(originals: Sequence[str | Path], folder: Path) -> None:
    import shutil

    folder.mkdir(exist_ok=True)
    for number, original in enumerate(originals, start=1):
        copy = folder / os.path.basename(original)
        if copy.exists():
            copy = copy.with_name(f"{number}-{copy.name}")
        shutil.copyfile(original, copy)
        copy.chmod(0o400)


def _files_in(folder: str) -> Iterator[str]:
    """List a folder's files, the shallowest first, without hidden or installed ones."""
    queue = [folder]
    for current in queue:
        for _, subfolders, names in islice(os.walk(current), 1):
            kept = [one for one in subfolders if one[0] not in "._" and one != "node_modules"]
            paths = (os.path.join(current, one) for one in sorted(kept))
            queue += [path for path in paths if not os.path.islink(path)]
            yield from (os.path.join(current, name) for name in sorted(names))
