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
    """Write the `agy` that the shell will find first, and return the pane's extra variables."""
    folder = paths.state_folder("launches", spec.launch_id, "bin")
    # Herdr recognises agy by its program's name.
    link = paths.state_folder("launches", spec.launch_id, "bin", "real") / "agy"
    link.unlink(missing_ok=True)
    link.symlink_to(spec.argv[0])
    files.replace(folder / "agy", _wrapper_script(spec, link), mode=0o700, durable=False)
    return _pane_variables(spec, folder)


def _wrapper_script(spec: PaneSpec, agy: Path) -> str:
    """Return a shell script that adjusts the environment, then starts agy through our starter."""
    # An empty GIT_DIR is an error to git, so these must really go.
    removed = " ".join([*environment.REDIRECTS, *environment.MULTIPLEXERS])
    lines = ["#!/bin/sh", f"unset {removed}"]
    # Here, and not among the pane's variables: the shell's start-up files may set them again.
    for name, value in spec.variables.items():
        if not name.isidentifier():
            continue
        if value is None:
            lines.append(f"unset {name}")
        else:
            lines.append(f"export {name}={shlex.quote(value)}")
    python = os.path.realpath(sys.executable)
    command = shlex.join([python, "-IS", _STARTER, ",".join(spec.passed), str(agy)])
    lines.append(f'exec {command} "$@"')
    return "\n".join(lines) + "\n"


def _pane_variables(spec: PaneSpec, wrapper_folder: Path) -> dict[str, str]:
    # These go over the socket, so that no secret is written to the disk.
    variables = {name: os.environ[name] for name in spec.passed if name in os.environ}
    for name in environment.AUTH_OVERRIDES:
        if spec.inherit_auth:
            variables[name] = os.environ.get(name, "")
        else:
            variables[name] = ""
    variables.update(environment.added_variables(spec.launch_id))
    variables[environment.HIDES_ACCOUNT] = ""
    variables["PATH"] = os.pathsep.join([str(wrapper_folder), *os.get_exec_path()])
    variables["XDG_STATE_HOME"] = str(paths.state_home())
    return variables
