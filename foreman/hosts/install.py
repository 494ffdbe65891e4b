"""The only writes outside our own folders: the hook's block, and the drop-in commands."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.errors import usage_error
from foreman.hosts.packages import LAUNCHER
from foreman.hosts.shims import SHIMS
from foreman.jobs.detach import ROOT, own_command
from foreman.system import paths
from foreman.version import VERSION

_BLOCK = "agy-foreman"
_SIGNATURE = "# A drop-in command from `agy-foreman install shims`; --undo removes it."


def hook(*, undo: bool = False) -> tuple[Path, bool]:
    """Gives hooks.json, and whether it changed. Other blocks keep their content and order."""
    path = paths.agy_config() / "hooks.json"
    script = paths.agy_config() / "hooks" / "agy-foreman-session-start.py"
    if undo and not path.parent.exists():
        return path, False
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.Lock(path.parent, wait=True):
        before = files.read_optional_object(path)
        if undo:
            after = {name: block for name, block in before.items() if name != _BLOCK}
        else:
            files.replace(script, files.read_text(Path(__file__).with_name("session_start.py")))
            command = shlex.join([os.path.realpath(sys.executable), "-IS", str(script)])
            handler = {"type": "command", "command": command, "timeout": 5}
            after = before | {_BLOCK: {"enabled": True, "SessionStart": [handler]}}
        if after != before:
            files.replace_json(path, after)
        if undo:
            script.unlink(missing_ok=True)
    return path, after != before


class Placed(NamedTuple):
    path: str
    outcome: str  # installed, removed, absent, or kept (somebody else's file)
    note: str = ""


def lasting_command() -> list[str]:
    """Give a command for this release that still works after a host has moved its package."""
    if not os.path.exists(os.path.join(ROOT, LAUNCHER)):
        return own_command()
    copy = paths.data_dir() / "runtime" / VERSION
    shutil.copytree(Path(ROOT, "foreman"), copy / "foreman", dirs_exist_ok=True)
    return own_command(str(copy))


def _script(name: str, start: Sequence[str]) -> str:
    command = shlex.join([*start, "shim", name])
    return f'#!/bin/sh\n{_SIGNATURE}\nexec {command} "$@"\n'


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with files.open_regular(path) as stream:
        return _SIGNATURE.encode() in stream.read(200)


def shims(names: Sequence[str], folder: Path, *, undo: bool = False) -> list[Placed]:
    if unknown := sorted(set(names) - SHIMS.keys()):
        raise usage_error(
            f"There is no drop-in for {', '.join(unknown)}.", f"Choose from {', '.join(SHIMS)}."
        )
    start = None if undo else lasting_command()
    return [_place(folder / name, start) for name in names or SHIMS]


def _place(path: Path, start: Sequence[str] | None) -> Placed:
    """Write a drop-in that runs `start`, or with None remove it."""
    exists = os.path.lexists(path)
    if exists and not _is_ours(path):
        return Placed(str(path), "kept", "it is another program's file; move it away, or use --dir")
    if start is None:
        path.unlink(missing_ok=True)
        return Placed(str(path), "removed" if exists else "absent")
    files.replace(path, _script(path.name, start), mode=0o755)
    first = shutil.which(path.name)
    if first is None:
        return Placed(str(path), "installed", f"add {path.parent} to PATH")
    return Placed(
        str(path), "installed", "" if path.samefile(first) else f"{first} shadows it on PATH"
    )
