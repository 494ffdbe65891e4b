"""Reading another machine's quota, by running our own `measure` there through the user's ssh."""

import re
import subprocess
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile
from typing import Annotated

from pydantic import Field, ValidationError

from foreman import config
from foreman.antigravity_native import notices
from foreman.antigravity_native.steps import load_json
from foreman.antigravity_native.usage_window import Window
from foreman.capacity import readings
from foreman.errors import CAUSES, ForemanError, usage_error

SECONDS = 75  # a slow /usage takes 45
_CONNECT_SECONDS = 10
_MAX_STDOUT_BYTES = 2**20
_MAX_STDERR_BYTES = 4096
_EXIT_COMMAND_NOT_FOUND = 127
_EXIT_SSH_FAILED = 255
_SSH_TARGET = r"[\w\[][\w@.:%/\[\]-]*"
# A command over ssh reads no profile, so pipx's folder is not on its PATH.
_REMOTE_COMMAND = """sh -c 'PATH="$PATH:$HOME/.local/bin" exec agy-foreman measure --json'"""


class _RemoteWindow(config.Document):
    """One quota window, as the other machine printed it."""

    remaining_pct: Annotated[float, Field(ge=0, le=100)]
    resets: str | None = None


class _RemoteRecord(config.Document):
    """One worker kind's record, as the other machine printed it."""

    kind: str = ""
    machine: str | None = None
    windows: dict[str, _RemoteWindow] | None = None
    error: dict[str, object] | None = None


class _RemoteMeasurement(config.Document):
    """The part of the other machine's `measure --json` that we use."""

    agents: dict[str, _RemoteRecord]


def parse_targets(hosts: Sequence[str], kind: str | None) -> dict[str, str]:
    """Parse `[KIND=]TARGET` arguments. Return each ssh target by the name of its record."""
    if kind and len(hosts) != 1:
        raise usage_error("--kind names the record of one --host.", "Write each as KIND=TARGET.")
    targets = {}
    for host in hosts:
        name, _, target = host.rpartition("=")
        if not re.fullmatch(_SSH_TARGET, target) or name.startswith("-"):
            advice = "Write it as user@host or an alias."
            raise usage_error(f"{host!r} is not an ssh target.", advice)
        if kind:
            name = kind
        targets[name or target] = target
    return targets


def read_all(targets: Collection[str]) -> dict[str, list[Window] | ForemanError]:
    """Measure each machine on a thread of its own, so that a slow one delays no other."""
    with ThreadPoolExecutor(max_workers=max(len(targets), 1)) as pool:
        answers = pool.map(_read_one, targets)
        return dict(zip(targets, answers, strict=True))


def _read_one(target: str) -> list[Window] | ForemanError:
    try:
        output = _run_measure(target)
        windows = _parse_windows(target, output)
    except ForemanError as error:
        return error
    readings.store(windows, target)
    return windows


def _run_measure(target: str) -> str:
    """Run `measure --json` on the target, and return its stdout."""
    options = ["-T", "-o", "BatchMode=yes", "-o", f"ConnectTimeout={_CONNECT_SECONDS}"]
    # Files and not pipes, because a ControlMaster would keep a pipe open.
    with TemporaryFile() as stdout, TemporaryFile() as stderr:
        try:
            status = subprocess.call(
                ["ssh", *options, "--", target, _REMOTE_COMMAND],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                timeout=SECONDS,
            )
        except FileNotFoundError:
            problem = "needs ssh, which was not found."
            raise _unavailable(target, problem, "Install OpenSSH.") from None
        except subprocess.TimeoutExpired:
            raise _unavailable(target, f"gave no answer in {SECONDS}s.", "Try again.") from None
        if status == _EXIT_SSH_FAILED:
            stderr.seek(0)
            message = notices.quoted(stderr.read(_MAX_STDERR_BYTES).decode(errors="replace"))
            raise _unavailable(target, f'can\'t be reached: "{message}"', f"Try `ssh {target}`.")
        if status == _EXIT_COMMAND_NOT_FOUND:
            raise _unavailable(target, "has no agy-foreman.", "Install it there.")
        stdout.seek(0)
        return stdout.read(_MAX_STDOUT_BYTES).decode(errors="replace")


def _parse_windows(target: str, output: str) -> list[Window]:
    # A shell's start-up files may print before us.
    _, _, last_line = output.strip().rpartition("\n")
    answer = load_json(last_line)
    if isinstance(answer, dict) and "agents" not in answer and "message" in answer:
        raise _remote_error(target, answer)
    try:
        measurement = _RemoteMeasurement.model_validate(answer)
    except ValidationError:
        raise _unavailable(target, "gave no usable reading.", "Run `measure` there.") from None

    record = _own_record(measurement)
    if record and record.error:
        raise _remote_error(target, record.error)
    if record is None or not record.windows:
        raise _unavailable(target, "gave no reading of its own.", "Run `measure` there.")
    return [
        Window(key, window.remaining_pct, window.resets) for key, window in record.windows.items()
    ]


def _own_record(measurement: _RemoteMeasurement) -> _RemoteRecord | None:
    """Return the record of that machine's own agy, and not of a third machine's."""
    for record in measurement.agents.values():
        if record.kind == config.AGY and not record.machine:
            return record
    return None


def _unavailable(target: str, problem: str, advice: str) -> ForemanError:
    return ForemanError("quota_unavailable", f"{target} {problem}", advice)


def _remote_error(target: str, error: dict[str, object]) -> ForemanError:
    """Turn the error that the other machine reported into one of ours."""
    code = str(error.get("code"))
    if code not in CAUSES:
        code = "quota_unavailable"
    message = notices.quoted(str(error.get("message")))
    return ForemanError(code, f"On {target}: {message}", "")
