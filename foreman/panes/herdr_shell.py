"""Making a Herdr pane's shell start our agy, in our environment.

Herdr always types `agy`, and its environment is the server's, in which nothing can be unset.
"""

import os
import shlex
import sys
from pathlib import Path

from foreman import files
from foreman.agy import environment
from foreman.panes.base import PaneSpec
from foreman.system import paths

_STARTER = str(Path(__file__).with_name("herdr_start.py"))


def prepare(spec: PaneSpec) -> dict[str, str]:
    """Write the `agy` that the shell will find first; gives the pane's extra variables."""
    folder = paths.state_folder("launches", spec.launch_id, "bin")
    # Herdr knows agy by its program's name.
    link = paths.state_folder("launches", spec.launch_id, "bin", "real") / "agy"
    link.unlink(missing_ok=True)
    link.symlink_to(spec.argv[0])
    command = [os.path.realpath(sys.executable), "-IS", _STARTER, ",".join(spec.passed), str(link)]
    # An empty GIT_DIR is an error to git, so these must really go.
    unset = " ".join([*environment.REDIRECTS, *environment.MULTIPLEXERS])
    lines = ["#!/bin/sh", f"unset {unset}"]
    # Here, and not among the pane's variables: the shell's start-up files may set them again.
    for name, value in spec.variables.items():
        if name.isidentifier():
            lines.append(
                f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}"
            )
    script = "\n".join([*lines, f'exec {shlex.join(command)} "$@"\n'])
    files.replace(folder / "agy", script, mode=0o700, durable=False)
    auth = dict.fromkeys(environment.AUTH_OVERRIDES, "")
    if spec.inherit_auth:
        auth = {name: os.environ.get(name, "") for name in auth}
    # These go over the socket, so that no value is written to the disk.
    passed = {name: os.environ[name] for name in spec.passed if name in os.environ}
    return {
        **passed,
        **auth,
        **environment.additions(spec.launch_id),
        environment.HIDES_ACCOUNT: "",
        "PATH": os.pathsep.join([str(folder), *os.get_exec_path()]),
        "XDG_STATE_HOME": str(paths.state_home()),
    }
