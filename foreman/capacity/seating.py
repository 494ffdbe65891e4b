"""From a role and its round context to a tier row."""

import os
import re
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import ConfigDict, Field, model_validator

from foreman import config, files, tiers
from foreman.antigravity_native.screen import GLYPH
from foreman.capacity import host
from foreman.errors import ForemanError, usage_error
from foreman.tiers import Risk, Seat, Tier

Count = Annotated[int, Field(ge=0)]


class _Oracle(config.Document):
    kind: str
    value: str = ""
    path: str = ""

    @model_validator(mode="after")
    def _is_usable(self) -> "_Oracle":
        digest = self.kind == "digest" and re.fullmatch(r"[0-9a-f]{64}", self.value)
        file = self.kind in ("patch", "fixture") and os.path.isabs(self.path)
        if not (digest or (file and os.path.isfile(self.path))):
            raise ValueError("give a SHA-256 digest, or the absolute path of a patch or fixture")
        return self


class _Context(config.Document):
    model_config = ConfigDict(extra="forbid")  # a misspelt risk must not read as no risk
    oracle: _Oracle | None = None
    risk_flags: list[config.Text] = []
    input_bytes: Count = 0
    failed_gates: Count = 0
    prior_high_miss: bool = False
    diagnosis_input: bool = False
    security_trigger: bool = False


def read_risks(path: Path | None) -> dict[str, Risk]:
    """A round-context file, which is keyed by role."""
    risks = {}
    for role, given in files.read_object(path).items() if path else ():
        assert path
        if role.partition("#")[0] not in (*tiers.ROLE_ROUNDS, *tiers.NEVER_AGY):
            raise usage_error(f"{path}: {role!r} is not a role.", 'Write {"developer": {...}}.')
        context = config.validated(_Context, given, path, root=f"$.{role}")
        risks[role] = Risk(
            **context.model_dump(exclude={"oracle"}), has_oracle=bool(context.oracle)
        )
    return risks


def seat_for(
    role: str, round_name: str | None, fix_round: int | None, risks: dict[str, Risk]
) -> Seat:
    risk = risks.get(role) or risks.get(tiers.base_role(role)) or Risk()
    return tiers.choose_seat(role, round_name, fix_round, risk)


class SeatRequest(NamedTuple):
    role: str | None
    round: str | None
    fix_round: int | None
    context: Path | None


class Profile(NamedTuple):
    tier: Tier
    glyph: str
    skips_permissions: bool


def choose_profile(path: Path | None, asked: SeatRequest, tier: Tier | None) -> Profile:
    """A given `tier` stands, and the role's rules still apply to it."""
    loaded, seat = config.load(path), None
    if asked.role:
        seat = seat_for(asked.role, asked.round, asked.fix_round, read_risks(asked.context))
        if objection := seat.agy_objection:
            raise ForemanError("tier_refused", f"Refused: {objection}.")
        host.refuse_under_hold()
    row = seat.row if seat else "build"
    kinds = loaded.config.agy_kinds if tier else loaded.agy_kinds()
    kind = next((kind for kind in kinds if row in kind.tiers), None)
    if tier is None:
        if kind is None:
            detail = f"{loaded.path} has no agy row for the {row} round."
            raise ForemanError("tier_refused", detail, "Add the row, or give --model.")
        tier = kind.tiers[row].tier
    if seat and (barred := host.inadequacy(tier, seat)):
        raise ForemanError("tier_refused", f"Refused: {barred}.")
    glyph = next((one.composer_glyph for one in [*filter(None, [kind]), *kinds]), GLYPH)
    # Only a role takes the profile's permission switch: a bare run keeps the safe default.
    return Profile(tier, glyph, bool(seat and kind and kind.launch_args))
