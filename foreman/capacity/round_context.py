"""The host foreman's round context: the evidence that moves work to another row."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import ConfigDict, Field, model_validator

from foreman import config, files, rounds
from foreman.errors import usage_error
from foreman.model.check_spec import Oracle
from foreman.rounds import Risk

Count = Annotated[int, Field(ge=0)]


class _Oracle(config.Document):
    kind: Literal["digest", "patch", "fixture"]
    value: str = ""
    path: str = ""

    @model_validator(mode="after")
    def _is_usable(self) -> "_Oracle":
        digest = (
            self.kind == "digest" and not self.path and re.fullmatch(r"[0-9a-f]{64}", self.value)
        )
        file = self.kind in ("patch", "fixture") and os.path.isabs(self.path)
        if not (digest or (file and os.path.isfile(self.path))):
            raise ValueError("give a SHA-256 digest, or the absolute path of a patch or fixture")
        return self

    def pinned(self) -> Oracle:
        """Fix a file's content now, since its path says nothing about it later."""
        sha256 = files.digest(os.path.realpath(self.path)) if self.path else self.value
        return Oracle(self.kind, sha256 or "", self.path)


class _Context(config.Document):
    model_config = ConfigDict(extra="forbid")  # a misspelt risk must not read as no risk
    oracle: _Oracle | None = None
    risk_flags: list[config.Text] = []
    input_bytes: Count = 0
    failed_gates: Count = 0
    prior_high_miss: bool = False
    diagnosis_input: bool = False
    security_trigger: bool = False


class RoundContext(NamedTuple):
    risk: Risk = Risk()
    oracle: Oracle | None = None


def read_contexts(path: Path) -> dict[str, RoundContext]:
    """Read a round-context file, which is keyed by role."""
    contexts = {}
    for role, given in files.read_object(path).items():
        if role.partition("#")[0] not in (*rounds.ROLE_ROUNDS, *rounds.NEVER_AGY):
            raise usage_error(f"{path}: {role!r} is not a role.", 'Write {"developer": {...}}.')
        context = config.validated(_Context, given, path, root=f"$.{role}")
        risk = Risk(**context.model_dump(exclude={"oracle"}), has_oracle=bool(context.oracle))
        contexts[role] = RoundContext(risk, context.oracle.pinned() if context.oracle else None)
    return contexts


def context_of(role: str, contexts: dict[str, RoundContext]) -> RoundContext:
    return contexts.get(role) or contexts.get(rounds.base_role(role)) or RoundContext()
