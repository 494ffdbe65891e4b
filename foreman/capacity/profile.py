"""The part of the config that a launch needs. It is remembered, so that pydantic need not load."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman.antigravity_native.prompt import GLYPH
from foreman.antigravity_native.releases import Purpose
from foreman.errors import ForemanError
from foreman.system import cache, paths
from foreman.tiers import Tier
from foreman.version import VERSION


class Kind(NamedTuple):
    glyph: str
    skips_permissions: bool
    rows: dict[str, Tier]


class Profile(NamedTuple):
    """The agy worker kinds of the config at `path`. Without a config, it has neither."""

    path: Path | None
    kinds: list[Kind]

    def kind_for(self, row: str) -> Kind:
        """Give the first kind that has the row, or else one with only the composer's glyph."""
        bare = Kind(self.kinds[0].glyph if self.kinds else GLYPH, False, {})
        return next((kind for kind in self.kinds if row in kind.rows), bare)

    def tier_for(self, row: str) -> Tier | None:
        """Give the row's model; None where there is no config, and the catalog decides."""
        if self.path is None:
            return None
        if not self.kinds:
            detail = f"{self.path} has no worker kind of kind agy."
            raise ForemanError("config_error", detail, "Run `agy-foreman init`.")
        if not (tier := self.kind_for(row).rows.get(row)):
            detail = f"{self.path} has no agy row for the {row} round."
            raise ForemanError("tier_refused", detail, "Add the row, or give --model.")
        return tier


def purpose_of(row: str) -> Purpose:
    return "pro" if row in ("build", "fix") else "light"


def load_profile(explicit: str | Path | None = None, *, remember: bool = True) -> Profile:
    if not (path := paths.config_in_use(explicit)):
        return Profile(None, [])
    stamp: cache.Stamp = []
    with suppress(OSError):  # reading it says what is wrong
        stamp = [VERSION, *cache.stamp_of(path)]
    if (known := cache.load("profile", stamp)) is not None:
        return Profile(path, [_kind(*facts) for facts in known])
    from foreman import config

    kinds = [
        Kind(one.composer_glyph, bool(one.launch_args), {k: v.tier for k, v in one.tiers.items()})
        for one in config.load(path).config.agy_kinds
    ]
    if remember:
        cache.save("profile", stamp, kinds)
    return Profile(path, kinds)


def _kind(glyph: str, skips_permissions: bool, rows: dict[str, list[str]]) -> Kind:
    return Kind(glyph, skips_permissions, {name: Tier(*pair) for name, pair in rows.items()})
