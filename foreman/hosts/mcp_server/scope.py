"""What the person who started the server allows. No call can widen it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from foreman.errors import ForemanError, usage_error
from foreman.model.assignment import Assignment
from foreman.system import paths

_FOR_QUESTIONS = ("trust", "inherit_auth", "use_credits", "pass_env")


class Scope(NamedTuple):
    folders: Sequence[str]
    options: Mapping[str, Any]  # of `run`

    @classmethod
    def of(cls, folders: Sequence[str], options: Mapping[str, Any]) -> "Scope":
        resolved = [Assignment(cwd=folder).directory() for folder in folders or [os.curdir]]
        os.chdir(resolved[0])
        # A client may start its servers in the home folder, which nobody chose to open.
        if not folders and paths.contains_home(resolved[0]):
            resolved = []
        return cls(resolved, Assignment.of(None, options).checked("run").to_dict())

    def covers(self, path: str) -> bool:
        return any(paths.is_within(path, folder) for folder in self.folders)

    def path(self, given: str | None) -> str:
        """Resolve a path that a call names, from the first folder."""
        path = os.path.realpath(paths.absolute(given or os.curdir))
        if not self.covers(path):
            advice = "The person can open it with `agy-foreman mcp --dir FOLDER`."
            raise usage_error(f"{path} is outside this server's folders.", advice)
        return path

    def job(self, name: str) -> str:
        """Give a job's name or id back, if that job is in one of the folders."""
        from foreman.ledger.store import Ledger

        with Ledger() as ledger:
            folder = ledger.find_job(name).folder
            is_batch = ledger.batches.called(name) is not None
        if is_batch or not (self.covers(folder) or folder == os.getcwd()):
            raise ForemanError("not_found", f"No job in this server's folders is {name!r}.", "")
        return name

    def for_run(self, cwd: str | None, **given: Any) -> Assignment:
        """A job has a worktree wherever it can, unless the server was told otherwise."""
        folder = self.path(cwd)
        usual = {"worktree": paths.checkout_of(folder) is not None}
        return Assignment.of(None, given | {"cwd": folder}).over(
            Assignment.from_dict(usual | dict(self.options))
        )

    def for_question(self, folder: str) -> dict[str, Any]:
        from foreman.jobs import projects

        chosen = projects.as_seen_from(folder, projects.defaults_for(folder)).to_dict() | dict(
            self.options
        )
        return {name: chosen[name] for name in _FOR_QUESTIONS if name in chosen}
