"""What the person who started the server allows. No call can widen it."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from foreman.errors import ForemanError, usage_error
from foreman.jobs import projects
from foreman.ledger.store import Ledger
from foreman.model.assignment import Assignment
from foreman.system import paths

_QUESTION_OPTIONS = ("trust", "inherit_auth", "use_credits", "pass_env")


class Scope(NamedTuple):
    """The folders that calls may use, and the options of `run` that apply to every job."""

    folders: Sequence[str]
    options: Mapping[str, Any]

    @classmethod
    def of(cls, folders: Sequence[str], options: Mapping[str, Any]) -> "Scope":
        """Check the server's arguments, and make its first folder the working directory."""
        requested = folders or [os.curdir]
        resolved = [Assignment(cwd=folder).directory() for folder in requested]
        os.chdir(resolved[0])
        # A client may start its servers in the home folder, which nobody chose to open.
        if not folders and paths.contains_home(resolved[0]):
            resolved = []
        checked = Assignment.of(None, options).checked("run")
        return cls(folders=resolved, options=checked.to_dict())

    def contains(self, path: str) -> bool:
        """Return whether a path is in one of the folders."""
        return any(paths.is_within(path, folder) for folder in self.folders)

    def resolve_path(self, given: str | None) -> str:
        """Resolve a path from the first folder, and refuse it if it is out of scope."""
        path = os.path.realpath(paths.absolute(given or os.curdir))
        if not self.contains(path):
            advice = "The person can open it with `agy-foreman mcp --dir FOLDER`."
            raise usage_error(f"{path} is outside this server's folders.", advice)
        return path

    def find_job(self, reference: str) -> str:
        """Return the id that a name or an id stands for. Only jobs in the folders count."""
        with Ledger() as ledger:
            id = self._id_of(reference, ledger)
            if id and self._allows_jobs_in(ledger.find_job(id).folder):
                return id
        raise ForemanError("not_found", f"No job in this server's folders is {reference!r}.", "")

    def job_to_resume(self, reference: str) -> str:
        """Do as `find_job` does, but keep a name that is safe: a repeated call must not differ."""
        id = self.find_job(reference)
        with suppress(ForemanError), Ledger() as ledger:
            if ledger.find(reference).id == id:
                return reference
        return id

    def _id_of(self, reference: str, ledger: Ledger) -> str | None:
        bearers = ledger.names.everywhere(reference)
        if ledger.is_id(reference) or not bearers:
            return ledger.find(reference).id
        # Work elsewhere must neither make a name ambiguous, nor be named in an error.
        allowed = [one for one in bearers if one.job and self._allows_jobs_in(one.job.folder)]
        named = ledger.names.choose(reference, allowed, ledger.folder)
        if named is None or named.job is None:
            return None
        return ledger.current(named.job).id

    def _allows_jobs_in(self, folder: str) -> bool:
        # Questions are asked from the working directory, even when no folder is open.
        return self.contains(folder) or folder == os.getcwd()

    def run_assignment(self, cwd: str | None, **arguments: Any) -> Assignment:
        """Build a job's assignment from a call's arguments and the server's options.

        A job has a worktree wherever it can, unless the server was told otherwise.
        """
        folder = self.resolve_path(cwd)
        is_in_repository = paths.checkout_of(folder) is not None
        defaults = {"worktree": is_in_repository, **self.options}
        requested = Assignment.of(None, arguments | {"cwd": folder})
        return requested.over(Assignment(**defaults))

    def question_options(self, folder: str) -> dict[str, Any]:
        """Return those of the project's and the server's options that apply to a question."""
        project_options = projects.as_seen_from(folder, projects.defaults_for(folder))
        options = project_options.to_dict() | dict(self.options)
        return {name: options[name] for name in _QUESTION_OPTIONS if name in options}
