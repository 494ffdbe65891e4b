"""Refuse at dispatch, before any folder is made, the checks that plainly can't run."""

import os
from pathlib import Path

from foreman.checks import commands, failures
from foreman.checks.confinement import choice
from foreman.checks.ecosystems.python import environments, manifests
from foreman.errors import usage_error
from foreman.model.check_spec import CheckSpec
from foreman.system import paths

# With any of these, the project's own environment may have a program that PATH lacks.
_ENVIRONMENT_MARKERS = (*manifests.MARKERS, f"*/{environments.CONFIG}")


def refuse_unrunnable(spec: CheckSpec, cwd: str) -> None:
    """Raise if the commands can't be confined, or name a path or program that is not there."""
    if not spec.all_commands:
        return
    top = paths.project_of(cwd)
    choice.mechanism_for(spec, top)  # raises if no mechanism starts
    for path in spec.allowances.writable:
        if not os.path.exists(path):
            detail = f"--check-allow write:{path} names nothing that exists."
            raise usage_error(detail, "Create it, or name the folder that it goes in.")
    if spec.setup:  # it may install the program
        return
    for command in spec.commands:
        program = commands.uninstalled_program(command)
        if program and not _may_have_environment(Path(cwd), top):
            raise failures.program_not_found(command, program).as_error()


def _may_have_environment(cwd: Path, top: str) -> bool:
    for folder in (cwd, *cwd.parents):
        if not folder.is_relative_to(top):
            continue
        for marker in _ENVIRONMENT_MARKERS:
            if any(folder.glob(marker)):
                return True
    return False
