"""Confinement by bubblewrap: namespaces in which hidden folders are empty."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from foreman.checks.confinement.policy import PathAccess, PathRule, Policy, Wrapper
from foreman.model.details import Confinement
from foreman.system import paths

_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")


class Bubblewrap:
    """Confines a command by starting it through the `bwrap` at `program`."""

    name: Confinement = "bubblewrap"
    enforces_protected = True
    leaves_open = ()

    def __init__(self, program: str) -> None:
        self._program = program

    @contextmanager
    def confine(self, policy: Policy, cwd: str) -> Iterator[Wrapper]:
        argv = [self._program, *_ISOLATION, *_SYSTEM]
        if policy.network:
            argv.append("--share-net")
        for rule in policy.rules():
            argv += _mount_arguments(rule)
        argv += ["--chdir", cwd, "--"]
        # A hidden folder is an empty, writable one, so /tmp is private.
        yield Wrapper(argv, variables={"TMPDIR": "/tmp"})


def _mount_arguments(rule: PathRule) -> list[str]:
    if rule.access is PathAccess.HIDDEN:
        return ["--tmpfs", rule.path]
    source = os.path.realpath(rule.path)
    if rule.access is PathAccess.READ:
        return ["--ro-bind", source, rule.path]
    if paths.is_within(source, "/dev"):
        return ["--dev-bind", source, rule.path]
    return ["--bind", source, rule.path]
