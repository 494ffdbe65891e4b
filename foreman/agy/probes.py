"""Calls to agy that need no model turn, and clearing up after a caller that was killed in one."""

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

_MAX_BYTES = 1024 * 1024
_LOOK_EVERY = 1.0


def probe(
    argv: Sequence[str], timeout: float, limit: Limit = NO_LIMIT, *, inherit_auth: bool = False
) -> calls.Output:
    """Run agy to its end in an empty folder, for `timeout` seconds at most."""
    end_abandoned_probes()
    began = time.monotonic()
    with _marked_folder() as folder:
        variables = environment.for_child(folder.name, inherit_auth=inherit_auth)
        call = calls.AgyProcess(argv, folder, folder, variables, limit=_MAX_BYTES)
        try:
            call.child.survey()
            answered = _awaited(call, folder, limit.within(timeout))
        finally:
            call.end()
        if answered:
            return calls.read_output(folder, _MAX_BYTES, call.exit_status)
    if limit.cancelled:
        raise cancellation()
    command, waited = (
        " ".join(["agy", *argv[1:3]]),
        durations.format_seconds(time.monotonic() - began),
    )
    advice = "Check the network and agy's MCP servers."
    raise ForemanError("timed_out", f"`{command}` gave no answer in {waited}.", advice)


def _awaited(call: calls.AgyProcess, folder: Path, limit: Limit) -> bool:
    """Wait for agy to end. Print mode may give its whole result and stay."""
    while limit.left > 0 and not limit.cancelled:
        if call.wait(limit.within(_LOOK_EVERY).deadline, limit.wake):
            return True
        if isinstance(load_json(calls.read_output(folder, _MAX_BYTES).stdout), dict):
            return True
    return False


@contextmanager
def _marked_folder() -> Iterator[Path]:
    """Locked before it is marked, so a marked folder with a free lock has lost its owner."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="agy-foreman-") as name, Lock(folder := Path(name)):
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
    with suppress(OSError):
        for marker in list((paths.state_dir() / "probes").iterdir()):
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
