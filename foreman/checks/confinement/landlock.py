"""Confinement by Landlock, which needs no program and no privilege.

Landlock only grants, and a grant covers all below it. So a folder is hidden by granting each of its
neighbours. Where the system allows user namespaces, they close the network and protected paths.
"""

import os
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from foreman.checks.confinement import kernel
from foreman.checks.confinement.policy import PathAccess, PathRule, Policy, Wrapper
from foreman.model.details import Confinement
from foreman.system import paths, trees

# Version 1 refuses every rename between two folders, which ordinary suites need.
OLDEST_VERSION = 2

_EXECUTE = 1 << 0
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
_TRUNCATE = 1 << 14
_CONNECT_TO_SOCKET = 1 << 16
_RIGHTS_OF_VERSION_2 = (1 << 14) - 1
_READING = _EXECUTE | _READ_FILE | _READ_DIR
_RIGHTS_OF_A_FILE = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _CONNECT_TO_SOCKET
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

_TRUNCATE_SINCE = 3
_SCOPES_SINCE = 6
_SOCKETS_SINCE = 9

# The rest of /dev is hidden: root could read the disk there.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")


class Landlock:
    name: Confinement = "landlock"

    def __init__(self, version: int, *, namespaces: bool) -> None:
        self._version = version
        self._namespaces = namespaces

    @property
    def enforces_protected(self) -> bool:
        return self._namespaces

    @property
    def leaves_open(self) -> list[str]:
        gaps = []
        if not self._namespaces:
            gaps += ["the network", "the .git of a job that has no worktree"]
        if self._version < _SOCKETS_SINCE:
            gaps.append("Unix sockets such as Docker's")
        if self._version < _SCOPES_SINCE:
            gaps.append("signals to your processes")
        if self._version < _TRUNCATE_SINCE:
            gaps.append("emptying your files")
        return [*gaps, "the modes and times of your files", "/dev/shm and your terminals"]

    @contextmanager
    def confine(self, policy: Policy, cwd: str) -> Iterator[Wrapper]:
        # Not under the state folder: the path of a Unix socket must be short.
        temporary = tempfile.mkdtemp(prefix="check-")
        devices = [f"/dev/{name}" for name in _DEVICES]
        widened = policy._replace(
            hidden=[*policy.hidden, "/dev"], writable=[*policy.writable, temporary, *devices]
        )
        rules = widened.rules()
        read_only = [rule.path for rule in rules if _is_protected(rule, policy)]
        scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if self._version >= _SCOPES_SINCE else 0
        ruleset = kernel.create_ruleset(self._all_rights, scopes)

        def restrict() -> None:
            if self._namespaces:
                kernel.enter_namespaces(read_only, network=policy.network)
            kernel.restrict_self(ruleset)

        try:
            self._grant_all(ruleset, rules)
            for folder in policy.listable:
                _grant(ruleset, folder, _READ_DIR)
            yield Wrapper(variables={"TMPDIR": temporary}, before_exec=restrict)
        finally:
            os.close(ruleset)
            trees.remove(temporary)

    @property
    def _all_rights(self) -> int:
        rights = _RIGHTS_OF_VERSION_2
        if self._version >= _TRUNCATE_SINCE:
            rights |= _TRUNCATE
        if self._version >= _SOCKETS_SINCE:
            rights |= _CONNECT_TO_SOCKET
        return rights

    def _grant_all(self, ruleset: int, rules: Sequence[PathRule]) -> None:
        hidden = [rule.path for rule in rules if rule.access is PathAccess.HIDDEN]
        for rule in [PathRule("/", PathAccess.READ), *rules]:
            if rule.access is PathAccess.WRITE:
                _grant(ruleset, rule.path, self._all_rights)
            elif rule.access is PathAccess.READ:
                for path in _all_but(rule.path, hidden):
                    _grant(ruleset, path, _READING)


def _is_protected(rule: PathRule, policy: Policy) -> bool:
    return rule.access is PathAccess.READ and rule.path in policy.protected


def _all_but(path: str, hidden: Sequence[str]) -> Iterator[str]:
    """Yield paths that together cover `path`, except for what is hidden inside it."""
    inside = [one for one in hidden if paths.is_within(one, path)]
    if not inside:
        yield path
    elif path not in inside:
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if not entry.is_symlink():
                    yield from _all_but(entry.path, inside)


def _grant(ruleset: int, path: str, rights: int) -> None:
    try:
        descriptor = os.open(path, os.O_PATH)
    except OSError:  # it is gone, or closed to us too
        return
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _RIGHTS_OF_A_FILE
        kernel.add_rule(ruleset, descriptor, rights)
    finally:
        os.close(descriptor)
