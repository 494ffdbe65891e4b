"""What a job's change must meet, and what its checks may reach. Both are fixed at dispatch."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from foreman.model.assignment import Assignment

DEFAULT_SECONDS = 1800.0


class Oracle(NamedTuple):
    """What a mechanical round must produce, pinned at dispatch."""

    kind: Literal["digest", "patch", "fixture"]
    sha256: str
    path: str = ""


class Allowances(NamedTuple):
    """The values of `--check-allow`, by kind."""

    everything: bool
    network: bool
    variables: Sequence[str]
    readable: Sequence[str]
    writable: Sequence[str]

    @classmethod
    def parse(cls, values: Sequence[str]) -> "Allowances":
        def targets(prefix: str) -> list[str]:
            return [value.removeprefix(prefix) for value in values if value.startswith(prefix)]

        return cls(
            everything="all" in values,
            network="network" in values,
            variables=targets("env:"),
            readable=targets("read:"),
            writable=targets("write:"),
        )

    @property
    def paths(self) -> list[str]:
        return [*self.readable, *self.writable]


class CheckSpec(NamedTuple):
    """A job's checks, protected paths and set-up, with their limits."""

    commands: Sequence[str] = ()
    protected: Sequence[str] = ()
    oracle: Oracle | None = None
    setup: str | None = None
    seconds: float = DEFAULT_SECONDS
    allow: Sequence[str] = ()
    yolo: bool = False  # commands may run unconfined where no mechanism works

    @classmethod
    def of(cls, options: Assignment, oracle: Oracle | None = None) -> "CheckSpec":
        """Take it from a turn's options, once those have been checked."""
        return cls(
            commands=tuple(options.check or ()),
            protected=tuple(options.protect),
            oracle=oracle,
            setup=options.setup,
            seconds=float(options.check_timeout or DEFAULT_SECONDS),
            allow=tuple(options.check_allow),
            yolo=bool(options.yolo),
        )

    @property
    def has_checks(self) -> bool:
        return bool(self.commands or self.oracle)

    @property
    def all_commands(self) -> list[str]:
        """The set-up, if there is one, and the checks."""
        if self.setup:
            return [self.setup, *self.commands]
        return list(self.commands)

    @property
    def allowances(self) -> Allowances:
        return Allowances.parse(self.allow)

    def allowing(self, more: Sequence[str]) -> "CheckSpec":
        """Return the spec with further values of `--check-allow`."""
        return self._replace(allow=tuple(dict.fromkeys([*self.allow, *more])))
