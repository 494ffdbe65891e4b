"""Confinement by Landlock, which needs no program and no privilege.

Landlock only grants, and a grant covers all below it. So a folder is hidden by granting each of its
neighbours. Where the system allows user namespaces, they close the network and protected paths.
"""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from foreman.checks.confinement import kernel
from foreman.checks.confinement.policy import PathAccess, PathRule, Policy, Wrapper
from foreman.model.details import Confinement
from foreman.system import paths, trees

# Version 1 refuses every rename between two folders, which ordinary suites need.
OLDEST_VERSION = 2

# Rights and scopes, from <linux/landlock.h>.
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

# The versions of Landlock that added each feature.
_TRUNCATE_SINCE = 3
_SCOPES_SINCE = 6
_SOCKETS_SINCE = 9

# The rest of /dev is hidden: root could read the disk there.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm")


class Landlock:
    """Confines a command by a ruleset that its process applies to itself before `exec`.

    `version` is the kernel's Landlock ABI. With `namespaces` it also enters user namespaces.
    """

    name: Confinement = "landlock"

    def __init__(self, version: int, *, namespaces: bool) -> None:
        self._version = version
        self._uses_namespaces = namespaces

    @property
    def enforces_protected(self) -> bool:
        return self._uses_namespaces

    @property
    def leaves_open(self) -> list[str]:
        gaps = []
        if not self._uses_namespaces:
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
        import tempfile  # slow to import, and most runs confine nothing

        # Not under the state folder: the path of a Unix socket must be short.
        temporary = tempfile.mkdtemp(prefix="check-")
        devices = [f"/dev/{name}" for name in _DEVICES]
        widened = policy._replace(
            hidden=[*policy.hidden, "/dev"],
            writable=[*policy.writable, temporary, *devices],
        )
        rules = widened.rules()
        read_only = [rule.path for rule in rules if _is_protected(rule, policy)]
        ruleset = kernel.create_ruleset(handled_rights=self._all_rights, scopes=self._scopes)

        def restrict_child() -> None:
            if self._uses_namespaces:
                kernel.enter_namespaces(read_only, network=policy.network)
            kernel.restrict_self(ruleset)

        try:
            self._grant_rules(ruleset, rules)
            for folder in policy.listable:
                _grant(ruleset, folder, _READ_DIR)
            yield Wrapper(variables={"TMPDIR": temporary}, before_exec=restrict_child)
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

    @property
    def _scopes(self) -> int:
        if self._version >= _SCOPES_SINCE:
            return _ABSTRACT_SOCKETS_AND_SIGNALS
        return 0

    def _grant_rules(self, ruleset: int, rules: Sequence[PathRule]) -> None:
        hidden = [rule.path for rule in rules if rule.access is PathAccess.HIDDEN]
        default_rule = PathRule("/", PathAccess.READ)
        for rule in [default_rule, *rules]:
            if rule.access is PathAccess.WRITE:
                _grant(ruleset, rule.path, self._all_rights)
            elif rule.access is PathAccess.READ:
                for path in _visible_parts(rule.path, hidden):
                    _grant(ruleset, path, _READING)


def _is_protected(rule: PathRule, policy: Policy) -> bool:
    return rule.access is PathAccess.READ and rule.path in policy.protected


def _visible_parts(path: str, hidden: Sequence[str]) -> Iterator[str]:
    """Yield paths that together cover `path`, except for what is hidden inside it."""
    hidden_inside = [hidden_path for hidden_path in hidden if paths.is_within(hidden_path, path)]
    if not hidden_inside:
        yield path
        return
    if path in hidden_inside:
        return
    with suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            if not entry.is_symlink():
                yield from _visible_parts(entry.path, hidden_inside)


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
