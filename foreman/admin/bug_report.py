"""A bundle that explains a fault, with nothing in it of the account or the work."""

import json
import os
import platform
import re
import zipfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from foreman import files
from foreman.agy import settings, transcripts
from foreman.agy.machine import Machine
from foreman.agy.tail import bounded_lines
from foreman.antigravity_native import log
from foreman.antigravity_native.catalog import format_version
from foreman.antigravity_native.screen import is_interface_row
from foreman.antigravity_native.steps import Step
from foreman.errors import ForemanError, usage_error
from foreman.ledger.store import Ledger
from foreman.model.job import IdleLine
from foreman.model.turn import TurnRecord
from foreman.system import logs, paths
from foreman.turns import leases
from foreman.version import VERSION

_LIBRARIES = ("click", "pexpect", "psutil", "pydantic", "pyte")
_KEPT_KEYS = ("source", "type", "status", "model")  # of a transcript's row
_MOST_ROWS = 2000


class Part(NamedTuple):
    """One file of the bundle."""

    name: str
    holds: str  # in words, for the person who is about to share it
    text: str


def redacted(text: str) -> str:
    """Remove links, e-mail addresses and the home folder's path."""
    text = re.sub(r"\w+://\S+", "[link]", text)
    text = re.sub(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", "[e-mail]", text)
    homes = {str(Path.home()), os.path.realpath(Path.home())} - {"/"}
    for home in sorted(homes, key=len, reverse=True):
        text = text.replace(home, "~")
    return text


def bug_report(id: str | None, out: Path) -> list[Part]:
    """Write the bundle for a turn, or for the latest, and return what it holds."""
    if os.path.lexists(out):
        raise usage_error(f"{out} exists already.", "Choose another --out.")
    with Ledger() as ledger:
        record = _turn_to_report(id, ledger)
    parts = [
        Part("versions.json", "the versions of this tool, agy and the system", _versions()),
        Part("errors.log", "this tool's own errors outside any turn", _our_log(logs.errors_path())),
    ]
    if record:
        parts += _parts_of(record)
    parts = [part._replace(text=redacted(part.text)) for part in parts if part.text]
    with zipfile.ZipFile(out, "x", zipfile.ZIP_DEFLATED) as bundle:
        for part in parts:
            bundle.writestr(part.name, part.text.encode(errors="replace"))
    return parts


def _turn_to_report(id: str | None, ledger: Ledger) -> TurnRecord | None:
    if not id:
        return ledger.turns.newest()
    found = ledger.find(id)
    if isinstance(found, IdleLine):
        return found.earlier_turn
    return found


def _parts_of(record: TurnRecord) -> list[Part]:
    launch_folder = paths.state_path("launches", record.launch.get("id", record.id))
    return [
        Part("turn.json", "how the turn ended, and agy's command line", _turn_summary(record)),
        Part(
            "turn.log",
            "this tool's log of the turn, without its lines about the work",
            _our_log(leases.log_path(record.id)),
        ),
        Part(
            "settings-keys.json",
            "the keys of agy's settings, without their values",
            _settings_keys(launch_folder),
        ),
        Part(
            "screen.txt",
            "the last screen, with only the rows that agy itself draws",
            _screen(record),
        ),
        Part(
            "log.txt",
            "the lines of agy's log about folders, modes and servers",
            _agys_log(launch_folder),
        ),
        Part(
            "transcript-shape.jsonl",
            "each step's kind and size, without its text",
            _transcript_shape(record),
        ),
    ]


def _as_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def _versions() -> str:
    versions = {
        "agy-foreman": VERSION,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
    }
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    try:
        versions["agy"] = format_version(Machine().agy().version)
    except ForemanError as error:
        versions["agy"] = error.code
    return _as_json(versions)


def _turn_summary(record: TurnRecord) -> str:
    summary = {
        "kind": record.kind,
        "state": record.state,
        "code": record.code,
        "footer": record.footer,
        "selection": record.selection,
        "level": record.details.get("level"),
        "timings": dict(record.timings),
        "agy": record.launch.get("agy"),
        "argv": _without_prompt(record.launch.get("argv", [])),
    }
    return _as_json(summary)


def _without_prompt(argv: list[str]) -> list[str]:
    if "-p" not in argv:
        return argv
    return [*argv[: argv.index("-p")], "-p", "[prompt]"]


def _settings_keys(launch_folder: Path) -> str:
    keys = {}
    with suppress(ForemanError):
        keys["given"] = sorted(files.read_optional_object(launch_folder / "settings.json"))
        keys["saved"] = sorted(settings.read_saved().values)
    return _as_json(keys)


def _our_log(path: Path) -> str:
    try:
        return logs.shareable(files.read_leniently(path))
    except OSError:
        return ""


def _screen(record: TurnRecord) -> str:
    try:
        rows = files.read_leniently(leases.screen_path(record.id)).split("\n")
    except OSError:
        return ""
    width = max(len(row) for row in rows)
    return "".join(f"{_redacted_row(row, width)}\n" for row in rows)


def _redacted_row(row: str, width: int) -> str:
    if is_interface_row(row, width):
        return re.sub(r"(?<=start with )'.*", "[removed]", row)
    margin = row.removesuffix(row.lstrip(" >●┃⎿"))
    return f"{margin}[{len(row)} characters removed]"


def _agys_log(launch_folder: Path) -> str:
    try:
        with files.open_regular(launch_folder / "agy.log") as stream:
            messages = (log.message_of(line) for line in bounded_lines(stream))
            return "".join(f"{message}\n" for message in messages if log.is_safe_to_report(message))
    except OSError:
        return ""


def _transcript_shape(record: TurnRecord) -> str:
    try:
        steps = transcripts.steps_in(transcripts.transcript_path(record.conversation or "-"))
        rows = [json.dumps(_step_shape(step)) + "\n" for step in steps]
    except ForemanError:
        return ""
    return "".join(rows[-_MOST_ROWS:])


def _step_shape(step: Step) -> dict[str, Any]:
    shape: dict[str, Any] = {}
    for key, value in step.row.items():
        if key in _KEPT_KEYS or isinstance(value, int):
            shape[key] = value
        else:
            shape[key] = f"{len(str(value))} characters"
    if step.calls:
        shape["tool_calls"] = [{call.name: sorted(call.args)} for call in step.calls]
    return shape
