"""Planning a migration, applying it and undoing it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from foreman import ForemanError, files
from foreman.recipes.common import usage_error
from foreman.recipes.migrate import knowledge, permissions, plugins, servers
from foreman.recipes.migrate.journal import Journal
from foreman.recipes.migrate.places import Choices, Places, require_folders
from foreman.recipes.migrate.staging import MigrationStep, Staging

UNITS: dict[str, Callable[[Places, Staging], None]] = {
    "plugins": plugins.move_plugins,
    "skills": knowledge.move_skills,
    "claudemd": knowledge.move_instructions,
    "memory": knowledge.move_memory,
    "mcp": servers.move_servers,
    "settings": permissions.move_settings,
}


class Migration(NamedTuple):
    """The report of a migration or of an undo."""

    steps: list[MigrationStep]
    applied: bool

    @property
    def failure(self) -> ForemanError | None:
        """The error to exit with, if any step failed."""
        failed = [step for step in self.steps if step.level == "error"]
        if not failed:
            return None
        detail = f"{len(failed)} step(s) failed and changed nothing."
        return ForemanError("migration_failed", detail)

    def lines(self) -> Iterator[str]:
        """Yield a line for each step, and then what to do next."""
        for step in self.steps:
            line = f"{step.level:5} {step.unit:8} {step.action} {step.target}"
            if step.detail:
                line += f": {step.detail}"
            yield line
        if not any(step.level == "ok" for step in self.steps):
            yield "There is nothing to change."
        elif not self.applied:
            yield "This was a dry run; --apply makes these changes."
        if any(step.action == "propose" for step in self.steps):
            yield "Grants are only proposed; --apply-permissions gives them to agy."


def migrate(choices: Choices, *, apply: bool = False) -> Migration:
    """Say what would move, and with `apply` move it, after a backup."""
    unknown = sorted({*choices.only, *choices.skip} - UNITS.keys())
    if unknown:
        raise usage_error(f"There is no unit {', '.join(unknown)}.", f"Use {', '.join(UNITS)}.")
    places = Places(choices)
    require_folders(places.claude, places.gemini)

    staging = Staging()
    with files.Lock(places.gemini, wait=True):
        for unit in choices.only or UNITS:
            if unit in choices.skip:
                continue
            staging.unit = unit
            with staging.attempt(unit):
                UNITS[unit](places, staging)
        if apply and staging.writes:
            failed_steps = Journal(places.store).apply(staging.writes)
            staging.steps.extend(failed_steps)
    return Migration(staging.steps, applied=apply)


def undo(*, apply: bool = False) -> Migration:
    """Say what undoing every migration would restore, and with `apply` restore it."""
    places = Places(Choices())
    require_folders(places.gemini)
    with files.Lock(places.gemini, wait=True):
        steps = Journal(places.store).undo(apply)
    return Migration(steps, applied=apply)
