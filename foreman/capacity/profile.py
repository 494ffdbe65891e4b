"""The part of the config that a launch needs: the agy worker kinds and their models."""

from pathlib import Path
from typing import Any, NamedTuple

from foreman import files
from foreman.antigravity_native.prompt import GLYPH
from foreman.antigravity_native.releases import Purpose
from foreman.errors import ForemanError
from foreman.system import cache, paths
from foreman.tiers import Tier
from foreman.version import VERSION

_CACHE_TOPIC = "profile"


class LaunchSettings(NamedTuple):
    """What a launch takes from one agy worker kind."""

    glyph: str
    skips_permissions: bool
    rows: dict[str, Tier]


class Profile(NamedTuple):
    """The agy worker kinds of the config at `path`. Without a config, it has neither."""

    path: Path | None
    kinds: list[LaunchSettings]

    def kind_for(self, row: str) -> LaunchSettings:
        """Return the first kind that has the row, or else one with only the composer's glyph."""
        for kind in self.kinds:
            if row in kind.rows:
                return kind
        glyph = self.kinds[0].glyph if self.kinds else GLYPH
        return LaunchSettings(glyph, skips_permissions=False, rows={})

    def tier_for(self, row: str) -> Tier | None:
        """Return the row's model, or None if there is no config and the catalog decides."""
        if self.path is None:
            return None
        if not self.kinds:
            detail = f"{self.path} has no worker kind of kind agy."
            raise ForemanError("config_error", detail, "Run `agy-foreman init`.")
        tier = self.kind_for(row).rows.get(row)
        if tier is None:
            detail = f"{self.path} has no agy row for the {row} round."
            raise ForemanError("tier_refused", detail, "Add the row, or give --model.")
        return tier


def purpose_of(row: str) -> Purpose:
    """Return which class of model a row takes when the catalog decides."""
    if row in ("build", "fix"):
        return "pro"
    return "light"


def load_profile(explicit: str | Path | None = None, *, remember: bool = True) -> Profile:
    """Read the profile from the config in use, or raise if that config is not valid.

    Args:
        explicit: The config to use in place of the usual one.
        remember: Whether to record in the state folder that this config is valid.
    """
    path = paths.config_in_use(explicit)
    if path is None:
        return Profile(path=None, kinds=[])
    data = _read_valid_config(path, remember=remember)
    # A config may be one bare worker kind.
    worker_kinds = data.get("worker_kinds", [data])
    return Profile(path, [_launch_settings(kind) for kind in worker_kinds if kind["kind"] == "agy"])


def _read_valid_config(path: Path, *, remember: bool) -> dict[str, Any]:
    """Return the config's JSON, after validating it unless the same text has passed before."""
    text = files.read_text(path, "config_error")
    data = files.parse_object(text, str(path), "config_error")
    # Importing pydantic takes about 40 ms and validating as much again, which `run` can't afford
    # at each start. So remember which text passed. The file is read once and compared whole, so
    # the text that is used is always the text that was validated.
    stamp: cache.Stamp = [VERSION, text]
    if cache.load(_CACHE_TOPIC, stamp):
        return data

    from foreman import config  # loads pydantic

    config.parse(data, path)
    if remember:
        cache.save(_CACHE_TOPIC, stamp, value=True)
    return data


def _launch_settings(kind: dict[str, Any]) -> LaunchSettings:
    rows = {name: Tier(row["model"], row.get("effort")) for name, row in kind["tiers"].items()}
    # Validation allows no launch argument but the one that skips permissions.
    skips_permissions = bool(kind.get("launch_args"))
    return LaunchSettings(kind["composer_glyph"], skips_permissions, rows)
