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
_MAX_BYTES = 2**20
_NOT_FOUND, _SSH_FAILED = 127, 255
# A command over ssh reads no profile, so pipx's folder is not on its PATH.
_COMMAND = """sh -c 'PATH="$PATH:$HOME/.local/bin" exec agy-foreman measure --json'"""


class _Window(config.Document):
    remaining_pct: Annotated[float, Field(ge=0, le=100)]
    resets: str | None = None


class _Record(config.Document):
    kind: str = ""
    machine: str | None = None
    windows: dict[str, _Window] | None = None
    error: dict[str, object] | None = None


class _Answer(config.Document):
    agents: dict[str, _Record]


def named_targets(hosts: Sequence[str], kind: str | None) -> dict[str, str]:
    """Give each ssh target by the name of its record."""
    if kind and len(hosts) != 1:
        raise usage_error("--kind names the record of one --host.", "Write each as KIND=TARGET.")
    targets = {}
    for host in hosts:
        name, _, target = host.rpartition("=")
        if not re.fullmatch(r"[\w\[][\w@.:%/\[\]-]*", target) or name.startswith("-"):
            raise usage_error(
                f"{host!r} is not an ssh target.", "Write it as user@host or an alias."
            )
        targets[kind or name or target] = target
    return targets


def read_all(targets: Collection[str]) -> dict[str, list[Window] | ForemanError]:
    """Measure each machine on a thread of its own, so that a slow one delays no other."""
    with ThreadPoolExecutor(max(len(targets), 1)) as pool:
        return dict(zip(targets, pool.map(_attempt, targets), strict=True))


def _attempt(target: str) -> list[Window] | ForemanError:
    try:
        windows = _windows_in(target, _ask(target))
    except ForemanError as error:
        return error
    readings.keep(windows, target)
    return windows


def _unavailable(target: str, why: str, advice: str) -> ForemanError:
    return ForemanError("quota_unavailable", f"{target} {why}", advice)


def _ask(target: str) -> str:
    options = ["-T", "-o", "BatchMode=yes", "-o", f"ConnectTimeout={_CONNECT_SECONDS}"]
    with TemporaryFile() as stdout, TemporaryFile() as stderr:  # a ControlMaster would hold a pipe
        try:
            status = subprocess.call(
                ["ssh", *options, "--", target, _COMMAND],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                timeout=SECONDS,
            )
        except FileNotFoundError:
            raise _unavailable(
                target, "needs ssh, which was not found.", "Install OpenSSH."
            ) from None
        except subprocess.TimeoutExpired:
            raise _unavailable(target, f"gave no answer in {SECONDS}s.", "Try again.") from None
        stdout.seek(0)
        stderr.seek(0)
        said = notices.quoted(stderr.read(4096).decode(errors="replace"))
        if status == _SSH_FAILED:
            raise _unavailable(target, f'can\'t be reached: "{said}"', f"Try `ssh {target}`.")
        if status == _NOT_FOUND:
            raise _unavailable(target, "has no agy-foreman.", "Install it there.")
        return stdout.read(_MAX_BYTES).decode(errors="replace")


def _windows_in(target: str, printed: str) -> list[Window]:
    # A shell's start-up files may print before us.
    answer = load_json(printed.strip().rpartition("\n")[2])
    if isinstance(answer, dict) and "agents" not in answer and "message" in answer:
        raise _their_error(target, answer)
    try:
        records = _Answer.model_validate(answer).agents.values()
    except ValidationError:
        raise _unavailable(target, "gave no usable reading.", "Run `measure` there.") from None
    own = next((one for one in records if one.kind == config.AGY and not one.machine), None)
    if own and own.error:
        raise _their_error(target, own.error)
    if not (own and own.windows):
        raise _unavailable(target, "gave no reading of its own.", "Run `measure` there.")
    return [Window(key, one.remaining_pct, one.resets) for key, one in own.windows.items()]


def _their_error(target: str, error: dict[str, object]) -> ForemanError:
    code = str(error.get("code"))
    detail = f"On {target}: {notices.quoted(str(error.get('message')))}"
    return ForemanError(code if code in CAUSES else "quota_unavailable", detail, "")
