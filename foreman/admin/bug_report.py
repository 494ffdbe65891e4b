"""A bundle that explains a fault, with nothing in it of the account or the work."""

import json
import os
import platform
import re
import zipfile
from collections.abc import Iterator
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
from foreman.antigravity_native.screen import is_agys_own
from foreman.antigravity_native.steps import Step
from foreman.errors import ForemanError, usage_error
from foreman.ledger.store import Ledger
from foreman.model.turn import TurnRecord
from foreman.system import paths
from foreman.turns.leases import turn_folder
from foreman.version import VERSION

_LIBRARIES = ("click", "pexpect", "psutil", "pydantic", "pyte")
_NAMES_OF_KINDS = ("source", "type", "status", "model")
_MOST_ROWS = 2000


class Part(NamedTuple):
    name: str
    holds: str
    text: str


def redacted(text: str) -> str:
    """Remove links, e-mail addresses and the home folder's path."""
    text = re.sub(r"\w+://\S+", "[link]", text)
    text = re.sub(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", "[e-mail]", text)
    for home in sorted({str(Path.home()), os.path.realpath(Path.home())} - {"/"}, key=len)[::-1]:
        text = text.replace(home, "~")
    return text


def bug_report(id: str | None, out: Path) -> list[Part]:
    """Write the bundle for a turn, or for the latest; gives what it holds."""
    if os.path.lexists(out):
        raise usage_error(f"{out} exists already.", "Choose another --out.")
    with Ledger() as ledger:
        record = ledger.find_turn(id) if id else ledger.turns.newest()
    parts = [
        _as_json("versions.json", "the versions of this tool, agy and the system", _versions())
    ]
    if record:
        parts += _parts_of(record)
    parts = [part._replace(text=redacted(part.text)) for part in parts if part.text]
    with zipfile.ZipFile(out, "x", zipfile.ZIP_DEFLATED) as bundle:
        for part in parts:
            bundle.writestr(part.name, part.text.encode(errors="replace"))
    return parts


def _as_json(name: str, holds: str, value: object) -> Part:
    return Part(name, holds, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def _versions() -> dict[str, Any]:
    versions: dict[str, Any] = {"agy-foreman": VERSION, "python": platform.python_version()}
    versions["system"] = f"{platform.system()} {platform.release()} {platform.machine()}"
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    try:
        versions["agy"] = format_version(Machine().agy().version)
    except ForemanError as error:
        versions["agy"] = error.code
    return versions


def _parts_of(record: TurnRecord) -> Iterator[Part]:
    folder = paths.state_path("launches", record.launch.get("id", record.id))
    turn = {
        name: getattr(record, name) for name in ("kind", "state", "code", "footer", "selection")
    }
    turn |= {"level": record.details.get("level"), "timings": dict(record.timings)}
    turn |= {
        "agy": record.launch.get("agy"),
        "argv": _without_prompt(record.launch.get("argv", [])),
    }
    yield _as_json("turn.json", "how the turn ended, and agy's command line", turn)
    keys: dict[str, list[str]] = {}
    with suppress(ForemanError):
        keys["given"] = sorted(files.read_optional_object(folder / "settings.json"))
        keys["saved"] = sorted(settings.read_saved().values)
    yield _as_json("settings-keys.json", "the keys of agy's settings, without their values", keys)
    yield Part(
        "screen.txt", "the last screen, with only the rows that agy itself draws", _screen(record)
    )
    yield Part("log.txt", "the lines of agy's log about folders, modes and servers", _log(folder))
    yield Part(
        "transcript-shape.jsonl", "each step's kind and size, without its text", _shapes(record)
    )


def _without_prompt(argv: list[str]) -> list[str]:
    return [*argv[: argv.index("-p") + 1], "[prompt]"] if "-p" in argv else argv


def _screen(record: TurnRecord) -> str:
    with suppress(OSError):
        rows = files.read_leniently(turn_folder(record.id) / "screen.txt").split("\n")
        width = max(map(len, rows))
        return "".join(f"{_row(row, width)}\n" for row in rows)
    return ""


def _row(row: str, width: int) -> str:
    if is_agys_own(row, width):
        return re.sub(r"(?<=start with )'.*", "[removed]", row)
    shape = re.match(r"[ >●┃⎿]*", row)
    return f"{shape[0] if shape else ''}[{len(row)} characters removed]"


def _log(folder: Path) -> str:
    with suppress(OSError), files.open_regular(folder / "agy.log") as stream:
        messages = map(log.message_of, bounded_lines(stream))
        return "".join(f"{message}\n" for message in messages if log.is_telling(message))
    return ""


def _shapes(record: TurnRecord) -> str:
    with suppress(ForemanError):
        steps = transcripts.steps_in(transcripts.transcript_path(record.conversation or "-"))
        return "".join([json.dumps(_shape(step)) + "\n" for step in steps][-_MOST_ROWS:])
    return ""


def _shape(step: Step) -> dict[str, Any]:
    shape: dict[str, Any] = {}
    for key, value in step.row.items():
        is_kept = key in _NAMES_OF_KINDS or isinstance(value, int)
        shape[key] = value if is_kept else f"{len(str(value))} characters"
    if step.calls:
        shape["tool_calls"] = [{call.name: sorted(call.args)} for call in step.calls]
    return shape
