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

_BLOCK_NAME = "agy-foreman"
_HOOK_TIMEOUT_SECONDS = 5
_SIGNATURE = "# A drop-in command from `agy-foreman install shims`; --undo removes it."
_SIGNATURE_SEARCH_BYTES = 200


class Placed(NamedTuple):
    """What happened to one drop-in's file."""

    path: str
    outcome: str  # installed, removed, absent, or kept (somebody else's file)
    note: str = ""


def hook(*, undo: bool = False) -> tuple[Path, bool]:
    """Add our block to agy's hooks.json, or remove it. Return the path and whether it changed.

    Other blocks keep their content and order.
    """
    path = paths.agy_config() / "hooks.json"
    script = paths.agy_config() / "hooks" / "agy-foreman-session-start.py"
    if undo and not path.parent.exists():
        return path, False
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.Lock(path.parent, wait=True):
        before = files.read_optional_object(path)
        after = dict(before)
        if undo:
            after.pop(_BLOCK_NAME, None)
        else:
            source = Path(__file__).with_name("session_start.py")
            files.replace(script, files.read_text(source))
            after[_BLOCK_NAME] = _hook_block(script)
        changed = after != before
        if changed:
            files.replace_json(path, after)
        if undo:
            script.unlink(missing_ok=True)
    return path, changed


def _hook_block(script: Path) -> dict[str, object]:
    command = shlex.join([os.path.realpath(sys.executable), "-IS", str(script)])
    handler = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}
    return {"enabled": True, "SessionStart": [handler]}


def lasting_command() -> list[str]:
    """Return a command for this release that still works after a host has moved its package.

    When we run from a host's package, the code is first copied to our own data folder.
    """
    is_in_host_package = os.path.exists(os.path.join(ROOT, LAUNCHER))
    if not is_in_host_package:
        return own_command()
    copy = paths.data_dir() / "runtime" / VERSION
    shutil.copytree(Path(ROOT, "foreman"), copy / "foreman", dirs_exist_ok=True)
    return own_command(str(copy))


def shims(names: Sequence[str], folder: Path, *, undo: bool = False) -> list[Placed]:
    """Write the named drop-ins to `folder`, or remove them. No names means all of them."""
    unknown = sorted(set(names) - SHIMS.keys())
    if unknown:
        raise usage_error(
            f"There is no drop-in for {', '.join(unknown)}.", f"Choose from {', '.join(SHIMS)}."
        )
    if not names:
        names = list(SHIMS)
    if undo:
        return [_remove_shim(folder / name) for name in names]
    foreman_command = lasting_command()
    return [_write_shim(folder / name, foreman_command) for name in names]


def _write_shim(path: Path, foreman_command: Sequence[str]) -> Placed:
    if os.path.lexists(path) and not _is_our_shim(path):
        return _kept(path)
    command = shlex.join([*foreman_command, "shim", path.name])
    files.replace(path, f'#!/bin/sh\n{_SIGNATURE}\nexec {command} "$@"\n', mode=0o755)
    return Placed(str(path), "installed", note=_path_advice(path))


def _remove_shim(path: Path) -> Placed:
    exists = os.path.lexists(path)
    if exists and not _is_our_shim(path):
        return _kept(path)
    path.unlink(missing_ok=True)
    if exists:
        return Placed(str(path), "removed")
    return Placed(str(path), "absent")


def _is_our_shim(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with files.open_regular(path) as stream:
        return _SIGNATURE.encode() in stream.read(_SIGNATURE_SEARCH_BYTES)


def _kept(path: Path) -> Placed:
    note = "it is another program's file; move it away, or use --dir"
    return Placed(str(path), "kept", note=note)


def _path_advice(path: Path) -> str:
    """Return why the shell would not run this file by its name, or "" if it would."""
    found = shutil.which(path.name)
    if found is None:
        return f"add {path.parent} to PATH"
    if not path.samefile(found):
        return f"{found} shadows it on PATH"
    return ""
