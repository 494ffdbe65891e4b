"""The terminal sandbox as the kernel enforces it, where bubblewrap can start.

It hides the home folder and has no network. Processes stay visible, so a daemon outlives its
command and must be found.
"""

from __future__ import annotations

import os

from .scenario import Scenario

_BASE_OPTIONS = ["--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"]
# bubblewrap's option for each kind of mount.
_WRITABLE = "--bind"
_READ_ONLY = "--ro-bind"
_HIDDEN = "--tmpfs"


def find_bubblewrap(scenario: Scenario) -> str | None:
    """Return the path of bubblewrap, if it is installed and can start."""
    program = _find_on_path("bwrap")
    if not program:
        return None
    # Try it only once for each `Sandbox`, since the simulator starts hundreds of times.
    marker = os.path.join(scenario.records, "starts" + program.replace("/", "-"))
    if os.path.exists(marker):
        return program
    if not _can_start(program):
        return None
    open(marker, "w").close()
    return program


def _find_on_path(name: str) -> str | None:
    for folder in os.get_exec_path():
        path = os.path.join(folder, name)
        if os.access(path, os.X_OK):
            return path
    return None


def _can_start(program: str) -> bool:
    discard_stderr = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    argv = [program, *_BASE_OPTIONS, "true"]
    pid = os.posix_spawn(program, argv, os.environ, file_actions=discard_stderr)
    _, wait_status = os.waitpid(pid, 0)
    return wait_status == 0


def build_argv(
    program: str,
    scenario: Scenario,
    *,
    readable: list[str],
    writable: list[str],
    unwritable: list[str],
    unreadable: list[str],
) -> list[str]:
    """Build what goes before a sandboxed command. A denial outranks every grant at or below it."""
    mounts = _default_mounts(scenario)
    for path in readable:
        mounts[path] = _READ_ONLY
    for path in writable:
        mounts[path] = _WRITABLE
    for path in unwritable:
        _deny_writes(path, mounts)

    argv = [program, *_BASE_OPTIONS]
    for path, kind in sorted(mounts.items()):  # a folder is mounted before what is in it
        if not os.path.exists(path):
            continue
        if kind == _HIDDEN:
            argv += [kind, path]
        else:
            argv += [kind, path, path]
    for path in unreadable:
        if not os.path.exists(path) or _mount_kind_at(path, mounts) == _HIDDEN:
            continue
        if os.path.isdir(path):
            argv += [_HIDDEN, path]
        else:
            argv += [_READ_ONLY, os.devnull, path]
    return argv


def _default_mounts(scenario: Scenario) -> dict[str, str]:
    mounts = {"/tmp": _WRITABLE, os.environ.get("TMPDIR", "/tmp"): _WRITABLE}
    # Scratch homes and projects lie in the temp folder, where real ones don't.
    mounts[os.path.dirname(scenario.records)] = _READ_ONLY
    home = os.path.realpath(os.path.expanduser("~"))
    for path in (home, *scenario.hides):
        mounts[path] = _HIDDEN
    mounts[os.path.join(home, ".gitconfig")] = _READ_ONLY
    return mounts


def _deny_writes(path: str, mounts: dict[str, str]) -> None:
    if _mount_kind_at(path, mounts) == _WRITABLE:
        mounts[path] = _READ_ONLY
    for mounted, kind in mounts.items():
        if kind == _WRITABLE and _is_at_or_below(mounted, path):
            mounts[mounted] = _READ_ONLY


def _mount_kind_at(path: str, mounts: dict[str, str]) -> str | None:
    """Return the kind of the innermost mount that holds a path."""
    enclosing = [folder for folder in mounts if _is_at_or_below(path, folder)]
    if not enclosing:
        return None
    return mounts[max(enclosing, key=len)]


def _is_at_or_below(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")
