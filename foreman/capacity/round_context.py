"""The host foreman's round context: the risk evidence that moves work to another row."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import ConfigDict, Field, model_validator

from foreman import config, files, rounds
from foreman.errors import usage_error
from foreman.model.check_spec import Oracle
from foreman.rounds import Risk

_SHA256 = r"[0-9a-f]{64}"

Count = Annotated[int, Field(ge=0)]


class _OracleEntry(config.Document):
    """The expected outcome of mechanical work: a digest, or a patch or fixture file."""

    kind: Literal["digest", "patch", "fixture"]
    value: str = ""
    path: str = ""

    @model_validator(mode="after")
    def _check_usable(self) -> "_OracleEntry":
        if self.kind == "digest":
            is_usable = not self.path and bool(re.fullmatch(_SHA256, self.value))
        else:
            is_usable = os.path.isabs(self.path) and os.path.isfile(self.path)
        if not is_usable:
            raise ValueError("give a SHA-256 digest, or the absolute path of a patch or fixture")
        return self

    def to_oracle(self) -> Oracle:
        """Return the oracle, with a file's digest taken now, as its content could change later."""
        sha256 = self.value
        if self.path:
            sha256 = files.digest(os.path.realpath(self.path)) or ""
        return Oracle(self.kind, sha256, self.path)


class _RoleEntry(config.Document):
    """What a round-context file says about one role."""

    model_config = ConfigDict(extra="forbid")  # a misspelt risk must not read as no risk
    oracle: _OracleEntry | None = None
    risk_flags: list[config.Text] = []
    input_bytes: Count = 0
    failed_gates: Count = 0
    prior_high_miss: bool = False
    diagnosis_input: bool = False
    security_trigger: bool = False


class RoundContext(NamedTuple):
    """One role's risk evidence, and the oracle that judges its mechanical work."""

    risk: Risk = Risk()
    oracle: Oracle | None = None


def read_contexts(path: Path) -> dict[str, RoundContext]:
    """Read a round-context file, which is keyed by role."""
    contexts = {}
    for role, data in files.read_object(path).items():
        base_role, _, _ = role.partition("#")
        if base_role not in rounds.ROLE_ROUNDS and base_role not in rounds.NEVER_AGY:
            raise usage_error(f"{path}: {role!r} is not a role.", 'Write {"developer": {...}}.')
        entry = config.validate(_RoleEntry, data, path, root=f"$.{role}")
        oracle = None
        if entry.oracle:
            oracle = entry.oracle.to_oracle()
        risk = Risk(**entry.model_dump(exclude={"oracle"}), has_oracle=oracle is not None)
        contexts[role] = RoundContext(risk, oracle)
    return contexts


def context_of(role: str, contexts: dict[str, RoundContext]) -> RoundContext:
    """Return the role's own context, or else its base role's, or else an empty one."""
    if role in contexts:
        return contexts[role]
    return contexts.get(rounds.base_role(role), RoundContext())
