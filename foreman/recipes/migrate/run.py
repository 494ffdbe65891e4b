"""Planning a migration, applying it and undoing it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from foreman import ForemanError, files
from foreman.recipes.common import refused
from foreman.recipes.migrate import knowledge, permissions, plugins, servers
from foreman.recipes.migrate.journal import Journal
from foreman.recipes.migrate.places import Choices, Places
from foreman.recipes.migrate.staging import Staging, Step

UNITS: dict[str, Callable[[Places, Staging], None]] = {
    "plugins": plugins.move_plugins,
    "skills": knowledge.move_skills,
    "claudemd": knowledge.move_instructions,
    "memory": knowledge.move_memory,
    "mcp": servers.move_servers,
    "settings": permissions.move_settings,
}


class Migration(NamedTuple):
    steps: list[Step]
    applied: bool

    @property
    def failure(self) -> ForemanError | None:
        if failed := sum(step.level == "error" for step in self.steps):
            return ForemanError("migration_failed", f"{failed} step(s) failed and changed nothing.")
        return None

    def lines(self) -> Iterator[str]:
        for step in self.steps:
            what = ": ".join(filter(None, [f"{step.action} {step.target}", step.detail]))
            yield f"{step.level:5} {step.unit:8} {what}"
        if not any(step.level == "ok" for step in self.steps):
            yield "There is nothing to change."
        elif not self.applied:
            yield "This was a dry run; --apply makes these changes."
        if any(step.action == "propose" for step in self.steps):
            yield "Grants are only proposed; --apply-permissions gives them to agy."


def migrate(choices: Choices, *, apply: bool = False) -> Migration:
    """Say what would move, and with `apply` move it, after a backup."""
    if unknown := sorted({*choices.only, *choices.skip} - UNITS.keys()):
        raise refused(f"There is no unit {', '.join(unknown)}.", f"Use {', '.join(UNITS)}.")
    places, staging = Places(choices), Staging()
    places.require(places.claude, places.gemini)
    with files.Lock(places.gemini, wait=True):
        for unit in choices.only or UNITS:
            if unit not in choices.skip:
                staging.unit = unit
                with staging.attempt(unit):
                    UNITS[unit](places, staging)
        if apply and staging.writes:
            staging.steps += Journal(places.store).apply(staging.writes)
    return Migration(staging.steps, apply)


def undo(*, apply: bool = False) -> Migration:
    """Say what undoing every migration would restore, and with `apply` restore it."""
    places = Places(Choices())
    places.require(places.gemini)
    with files.Lock(places.gemini, wait=True):
        return Migration(list(Journal(places.store).undo(apply)), apply)
