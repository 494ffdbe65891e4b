"""What a confined command may reach, and what every mechanism offers to enforce it."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from enum import Enum
from typing import NamedTuple, Protocol

from foreman.model.details import NOTHING, Confinement
from foreman.system import paths


class PathAccess(Enum):
    """What a command may do with a path."""

    HIDDEN = "hidden"
    READ = "read"
    WRITE = "write"


class PathRule(NamedTuple):
    """The access to a path and to everything below it."""

    path: str
    access: PathAccess


class Policy(NamedTuple):
    """The rights of one command.

    A path that it does not name is read-only. Where two paths apply, the deeper one decides.
    """

    hidden: Sequence[str] = ()
    readable: Sequence[str] = ()  # opened inside what is hidden
    writable: Sequence[str] = ()
    protected: Sequence[str] = ()  # kept read-only inside what is writable
    network: bool = False
    listable: Sequence[str] = ()  # hidden folders whose readable entries must be found by listing

    def rules(self) -> list[PathRule]:
        """Return the rules that make a difference, each after those of the folders around it."""
        # A path that is listed twice gets the later access.
        wanted = dict.fromkeys(self.hidden, PathAccess.HIDDEN)
        wanted |= dict.fromkeys(self.readable, PathAccess.READ)
        wanted |= dict.fromkeys(self.protected, PathAccess.READ)
        wanted |= dict.fromkeys(self.writable, PathAccess.WRITE)

        rules: list[PathRule] = []
        for path in sorted(wanted):
            access = wanted[path]
            inherited = _access_to(path, rules)
            if access is inherited or not os.path.exists(path):
                continue
            # Only `protected` takes away the right to write; `readable` never does.
            is_merely_readable = access is PathAccess.READ and path not in self.protected
            if is_merely_readable and inherited is PathAccess.WRITE:
                continue
            rules.append(PathRule(path, access))
        return rules


def _access_to(path: str, rules: Sequence[PathRule]) -> PathAccess:
    for rule in reversed(rules):
        if paths.is_within(path, rule.path):
            return rule.access
    return PathAccess.READ


class Wrapper(NamedTuple):
    """How to start one command so that it is confined."""

    argv: Sequence[str] = ()  # goes before the command
    variables: Mapping[str, str] = NOTHING
    before_exec: Callable[[], None] | None = None  # runs in the child, after the fork


class Mechanism(Protocol):
    """A way to enforce a policy."""

    @property
    def name(self) -> Confinement:
        """Its name in a result's `details`."""

    @property
    def enforces_protected(self) -> bool:
        """Whether it can keep a path read-only inside a writable folder."""

    @property
    def leaves_open(self) -> Sequence[str]:
        """What a command can reach on this machine although no policy grants it."""

    def confine(self, policy: Policy, cwd: str) -> AbstractContextManager[Wrapper]:
        """Set up confinement for one command, which must end within the `with` block."""


class Unconfined:
    """The mechanism that enforces nothing: a command has all of the user's rights."""

    name: Confinement = "none"
    enforces_protected = False
    leaves_open = ("everything that you can reach",)

    @contextmanager
    def confine(self, policy: Policy, cwd: str) -> Iterator[Wrapper]:
        yield Wrapper()


UNCONFINED = Unconfined()
