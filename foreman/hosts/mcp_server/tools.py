"""The tools, one class each.

The calling model reads each tool's docstring as its description, and its fields as its arguments.
"""

from __future__ import annotations

import os
import shlex
import time
from collections import Counter
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

import foreman
from foreman.errors import ForemanError, usage_error
from foreman.hosts.mcp_server import replies
from foreman.hosts.mcp_server.replies import Reply
from foreman.hosts.mcp_server.scope import Scope
from foreman.jobs.listing import NEWEST, job_rows
from foreman.ledger.store import Ledger
from foreman.model.assignment import AskTier
from foreman.model.events import Listener
from foreman.system.waiting import CancelToken

# What a tool does, from which the server derives the hints that it sends to the client.
Effect = Literal["reads", "asks agy", "starts work", "changes work"]

_DIFFSTAT_TAIL_CHARS = 3000
_OMITTED_SCHEMA_KEYS = ("anyOf", "title", "default")


class ToolContext(NamedTuple):
    """What the server provides for one call of a tool."""

    scope: Scope
    progress: Listener
    cancel: CancelToken  # set when the client or the server gives up
    deadline: float

    def wait_for(self, id: str) -> Reply:
        """Wait for a job until this call's deadline, and return its state then."""
        seconds_left = max(self.deadline - time.monotonic(), 0)
        results = foreman.wait(id, timeout=round(seconds_left, 3), cancel=self.cancel)
        return replies.from_result(results[0])


class ConsentRequest(NamedTuple):
    """What the person must agree to, and the command with which they could do it themselves."""

    question: str
    command: str


class Tool(BaseModel):
    """The base of all tools. An instance is one call, with validated arguments."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)
    effect: ClassVar[Effect] = "reads"

    def consent_request(self, scope: Scope) -> ConsentRequest | None:
        """Return what the person must agree to before `perform` is called, if anything."""
        return None

    def perform(self, call: ToolContext) -> Reply:
        """Do the work. It runs on a thread of its own, so it may block."""
        raise NotImplementedError


class _JobTool(Tool):
    """A tool that acts on an existing job."""

    id: str = Field(description="A job's name, or a turn's id.")


class Ask(Tool):
    """Ask agy a question that changes no file. The reply is proven from its transcript."""

    effect = "asks agy"
    prompt: str
    tier: AskTier | None = None
    model: str | None = None
    type: Literal["search", "code", "review", "analysis"] | None = None
    dirs: list[str] = Field([], description="Folders to read. Default: the project.")
    files: list[str] = Field([], description="Documents, images or recordings to attach.")
    digest: bool = Field(False, description="Ask for a few short bullets.")
    name: str | None = Field(None, description="Repeating a name returns the first answer.")
    resume: str | None = Field(None, description="The id of an earlier answer to follow up.")

    def perform(self, call: ToolContext) -> Reply:
        may_see_files = bool(self.dirs or self.files or self.resume)
        if self.type == "search" and may_see_files:
            raise usage_error("A search may open any URL, so it is shown no file.", "Ask twice.")
        options = self._options_within(call.scope)
        result = foreman.ask(self.prompt, progress=call.progress, cancel=call.cancel, **options)
        return replies.from_result(result)

    def _options_within(self, scope: Scope) -> dict[str, Any]:
        """Return the options for `ask`, refusing any path or job that is out of scope."""
        options = self.model_dump(exclude={"prompt"}, exclude_defaults=True)
        options["dirs"] = [scope.resolve_path(folder) for folder in self.dirs]
        options["files"] = [scope.resolve_path(file) for file in self.files]
        if self.resume:
            options["resume"] = scope.job_to_resume(self.resume)
        options |= scope.question_options(os.getcwd())
        if self.resume:
            # A follow-up inherits trust. Given again, that would cover the worker's own hooks.
            options.pop("trust", None)
        # A follow-up would otherwise inherit the grants of a question that the person asked.
        options["read_only"] = bool(self.resume)
        return options


class Run(Tool):
    """Start a coding job, in a git worktree, with the project's checks. It outlives this server."""

    effect = "starts work"
    task: str = Field(description="Self-contained: agy sees none of this conversation.")
    name: str | None = Field(None, description="Repeating a name returns the first job.")
    cwd: str | None = None
    model: str | None = None
    protect: list[str] = Field([], description="Globs of paths that must not change.")

    def perform(self, call: ToolContext) -> Reply:
        assignment = call.scope.run_assignment(**self.model_dump())
        result = foreman.run(assignment, detach=True, progress=call.progress)
        if result.id and result.pending:
            return call.wait_for(result.id)
        return replies.from_result(result)


class Wait(_JobTool):
    """Wait up to 45 s for work to end. If it is still running, call again."""

    def perform(self, call: ToolContext) -> Reply:
        return call.wait_for(call.scope.find_job(self.id))


class Status(Tool):
    """Say how one job stands, or list the newest, without waiting."""

    id: str | None = None

    def perform(self, call: ToolContext) -> Reply:
        if self.id:
            return replies.from_result(foreman.status(call.scope.find_job(self.id)))
        rows = {}  # by job, since one folder may hold another
        with Ledger() as ledger:
            for folder in call.scope.folders:
                for row in job_rows(ledger, folder, NEWEST):
                    rows[row.job.id] = row
        names = Counter(row.job.name for row in rows.values())
        statuses = {}
        for row in rows.values():
            is_unique = names[row.job.name] == 1
            reference = row.job.name if is_unique else row.current.id
            statuses[reference] = row.state
        return Reply({"jobs": statuses})


class Steer(_JobTool):
    """Stop a job's running turn, if any, and give it a new instruction. It keeps its checks."""

    effect = "changes work"
    text: str

    def perform(self, call: ToolContext) -> Reply:
        result = foreman.steer(call.scope.find_job(self.id), self.text, progress=call.progress)
        return replies.from_result(result)


class Cancel(_JobTool):
    """Stop a job and all its processes. Its edits so far remain."""

    effect = "changes work"

    def perform(self, call: ToolContext) -> Reply:
        reply = replies.from_result(foreman.cancel(call.scope.find_job(self.id)))
        return reply._replace(is_error=False)  # a cancelled job is what the caller wanted


class Diff(_JobTool):
    """Show all of a job's change."""

    stat: bool = False

    def perform(self, call: ToolContext) -> Reply:
        id = call.scope.find_job(self.id)
        patch = foreman.diff(id, stat=self.stat, binary=False)
        command = shlex.join(["agy-foreman", "diff", id])
        return Reply({"diff": replies.truncate(patch, command)})


class Quota(Tool):
    """Read the remaining quota, which spends none."""

    effect = "asks agy"

    def perform(self, call: ToolContext) -> Reply:
        snapshot = foreman.measure(config=call.scope.options.get("config"))
        agents = snapshot["agents"].values()
        agy = next(agent for agent in agents if agent.get("kind") == "agy")
        error = agy.get("error")
        if error:
            raise ForemanError(error["code"], error["message"], "")
        return Reply({"headroom_pct": agy["headroom_pct"], "windows": agy["windows"]})


class Approve(_JobTool):
    """Ask the person to grant what a blocked job needs, and continue it if they agree."""

    effect = "changes work"

    def consent_request(self, scope: Scope) -> ConsentRequest:
        result = foreman.status(scope.find_job(self.id))
        grant = result.details.get("grant")
        if not grant:
            raise usage_error(f"{self.id} waits for no grant that a narrow rule covers.")
        job = result.details.get("job")
        return ConsentRequest(
            question=f"Let the agy job {job} use {', '.join(grant)}? (turn {result.id})",
            command=f"agy-foreman approve {result.id}",
        )

    def perform(self, call: ToolContext) -> Reply:
        result = foreman.approve(call.scope.find_job(self.id), progress=call.progress)
        return replies.from_result(result)


class Merge(_JobTool):
    """Ask the person to land a job on the current branch, where its checks run again."""

    effect = "changes work"

    def consent_request(self, scope: Scope) -> ConsentRequest:
        id = scope.find_job(self.id)
        result = foreman.status(id)
        job = result.details.get("job")
        diffstat = foreman.diff(id, stat=True)[-_DIFFSTAT_TAIL_CHARS:]
        return ConsentRequest(
            question=f"Merge the agy job {job}? (turn {result.id})\n{diffstat}",
            command=f"agy-foreman merge {result.id}",
        )

    def perform(self, call: ToolContext) -> Reply:
        results = foreman.merge(call.scope.find_job(self.id), cancel=call.cancel)
        return replies.from_result(results[0])


TOOLS: dict[str, type[Tool]] = {
    "ask": Ask,
    "run": Run,
    "wait": Wait,
    "status": Status,
    "steer": Steer,
    "cancel": Cancel,
    "diff": Diff,
    "quota": Quota,
    "approve": Approve,
    "merge": Merge,
}


def input_schema(tool: type[Tool]) -> dict[str, Any]:
    """Return a tool's input schema without titles and nulls, which cost a model tokens."""
    schema = tool.model_json_schema()
    properties = {name: _shorten_field(field) for name, field in schema["properties"].items()}
    return {
        "type": "object",
        "properties": properties,
        "required": schema.get("required", []),
        "additionalProperties": False,
    }


def _shorten_field(field: dict[str, Any]) -> dict[str, Any]:
    if "anyOf" in field:  # an optional field, whose real type comes before null
        field = field | field["anyOf"][0]
    return {key: value for key, value in field.items() if key not in _OMITTED_SCHEMA_KEYS}
