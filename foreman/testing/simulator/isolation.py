"""The terminal sandbox as the kernel enforces it, where bubblewrap can start.

It hides the home folder and has no network. Processes stay visible, so a daemon outlives its
command and must be found.
"""

from __future__ import annotations

import os

from .scenario import Scenario

_START = ["--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"]


def find_bubblewrap(scenario: Scenario) -> str | None:
    """Try it once for each sandbox, since the simulator starts hundreds of times."""
    candidates = (os.path.join(folder, "bwrap") for folder in os.get_exec_path())
    program = next((path for path in candidates if os.access(path, os.X_OK)), None)
    if not program:
        return None
    proof = os.path.join(scenario.records, "starts" + program.replace("/", "-"))
    if not os.path.exists(proof):
        quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
        pid = os.posix_spawn(program, [program, *_START, "true"], os.environ, file_actions=quiet)
        if os.waitpid(pid, 0)[1]:
            return None
        open(proof, "w").close()
    return program


def command_line(
    program: str,
    scenario: Scenario,
    readable: list[str],
    writable: list[str],
    denied: list[str],
    unreadable: list[str],
) -> list[str]:
    """Build what goes before a sandboxed command. A denial outranks every grant at or below it."""
    home = os.path.realpath(os.path.expanduser("~"))
    mounts = dict.fromkeys(["/tmp", os.environ.get("TMPDIR", "/tmp")], "--bind")
    # Scratch homes and projects lie in the temp folder, where real ones don't.
    mounts[os.path.dirname(scenario.records)] = "--ro-bind"
    mounts |= dict.fromkeys([home, *scenario.hides], "--tmpfs")
    mounts[os.path.join(home, ".gitconfig")] = "--ro-bind"
    mounts |= dict.fromkeys(readable, "--ro-bind")
    mounts |= dict.fromkeys(writable, "--bind")
    for path in denied:
        if _mount_at(path, mounts) == "--bind":
            mounts[path] = "--ro-bind"
        for inner in mounts:
            if mounts[inner] == "--bind" and (inner + "/").startswith(path + "/"):
                mounts[inner] = "--ro-bind"
    argv = [program, *_START]
    for path in sorted(filter(os.path.exists, mounts)):
        argv += [mounts[path], path] if mounts[path] == "--tmpfs" else [mounts[path], path, path]
    for path in filter(os.path.exists, unreadable):
        if _mount_at(path, mounts) != "--tmpfs":
            argv += ["--tmpfs", path] if os.path.isdir(path) else ["--ro-bind", os.devnull, path]
    return argv


def _mount_at(path: str, mounts: dict[str, str]) -> str | None:
    around = [folder for folder in mounts if (path + "/").startswith(folder + "/")]
    return mounts[max(around, key=len)] if around else None
