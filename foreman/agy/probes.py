"""Calls to agy that need no model turn, and cleaning up after a caller that was killed in one."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from foreman.agy import calls, environment
from foreman.antigravity_native.steps import load_json
from foreman.errors import ForemanError, cancellation
from foreman.files import Lock
from foreman.system import durations, paths
from foreman.system.waiting import NO_LIMIT, Limit

logger = logging.getLogger(__name__)

_MAX_OUTPUT_BYTES = 1024 * 1024
_OUTPUT_CHECK_SECONDS = 1.0


def probe(
    argv: Sequence[str], timeout: float, limit: Limit = NO_LIMIT, *, inherit_auth: bool = False
) -> calls.Output:
    """Run agy to its end in an empty folder, for `timeout` seconds at most."""
    end_abandoned_probes()
    started = time.monotonic()
    with _probe_folder() as folder:
        variables = environment.for_child(folder.name, inherit_auth=inherit_auth)
        process = calls.AgyProcess(
            argv, folder, cwd=folder, variables=variables, limit=_MAX_OUTPUT_BYTES
        )
        try:
            process.child.track_descendants()
            answered = _wait_for_answer(process, folder, limit.within(timeout))
        finally:
            process.end()
        if answered:
            return calls.read_output(folder, _MAX_OUTPUT_BYTES, process.exit_status)
    if limit.cancelled:
        raise cancellation()

    first_arguments = argv[1:3]
    command = " ".join(["agy", *first_arguments])
    waited = durations.format_seconds(time.monotonic() - started)
    logger.debug("probe: no answer from agy in %s", waited)
    advice = "Check the network and agy's MCP servers."
    raise ForemanError("timed_out", f"`{command}` gave no answer in {waited}.", advice)


def _wait_for_answer(process: calls.AgyProcess, folder: Path, limit: Limit) -> bool:
    """Wait until agy exits or has printed a whole JSON result. Return whether it did in time."""
    while limit.left > 0 and not limit.cancelled:
        next_check = limit.within(_OUTPUT_CHECK_SECONDS).deadline
        if process.wait(next_check, limit.wake):
            return True
        # Print mode may write its whole result and keep running.
        output = calls.read_output(folder, _MAX_OUTPUT_BYTES)
        if isinstance(load_json(output.stdout), dict):
            return True
    return False


@contextmanager
def _probe_folder() -> Iterator[Path]:
    """Make a temporary folder, with a marker in the state folder that links to it.

    It is locked before it is marked, so a marked folder with a free lock has lost its owner.
    """
    from tempfile import TemporaryDirectory  # slow to import, and most answers are cached

    with TemporaryDirectory(prefix="agy-foreman-") as name, Lock(Path(name)):
        folder = Path(name)
        marker = paths.state_dir() / "probes" / folder.name
        with suppress(OSError):  # `doctor` has to work while the state folder doesn't
            paths.state_folder("probes")
            marker.symlink_to(folder)
        try:
            yield folder
        finally:
            calls.discard_output(folder)  # while the marker still leads to it
            with suppress(OSError):
                marker.unlink()


def end_abandoned_probes() -> None:
    """End the processes, and remove the folders, of probes whose caller was killed."""
    try:
        markers = list((paths.state_dir() / "probes").iterdir())
    except OSError:
        return
    for marker in markers:
        with suppress(OSError):  # its owner lives, or has just finished
            _end_if_abandoned(marker)


def _end_if_abandoned(marker: Path) -> None:
    folder = marker.readlink()
    if not folder.exists():  # the system cleared its temporary files
        calls.end_abandoned(folder)
        marker.unlink()
        return
    with Lock(folder):
        calls.end_abandoned(folder)
        calls.discard_output(folder)
        marker.unlink()
        folder.rmdir()
