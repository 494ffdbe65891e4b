"""The tools. Each class's fields are its arguments, and `perform` blocks on a thread of its own."""

from __future__ import annotations

import os
import shlex
import time
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

import foreman
from foreman.errors import usage_error
from foreman.hosts.mcp_server import replies
from foreman.hosts.mcp_server.replies import Reply
from foreman.hosts.mcp_server.scope import Scope
from foreman.model.assignment import AskTier
from foreman.model.events import Listener
from foreman.system.waiting import CancelToken

Effect = Literal["reads", "asks agy", "starts work", "changes work"]


class ToolContext(NamedTuple):
    scope: Scope
    progress: Listener
    cancel: CancelToken  # set when the client or the server gives up
    deadline: float

    def awaited(self, id: str) -> Reply:
        left = max(self.deadline - time.monotonic(), 0)
        return replies.of_result(foreman.wait(id, timeout=round(left, 3), cancel=self.cancel)[0])


class Question(NamedTuple):
    """What the person must agree to, and the command with which they could do it themselves."""

    text: str
    command: str


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)
    effect: ClassVar[Effect] = "reads"

    def question(self, scope: Scope) -> Question | None:
        return None

    def perform(self, call: ToolContext) -> Reply:
        raise NotImplementedError


class _AboutJob(Tool):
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
        scope = call.scope
        if self.type == "search" and (self.dirs or self.files or self.resume):
            raise usage_error("A search may open any URL, so it is shown no file.", "Ask twice.")
        options = self.model_dump(exclude={"prompt"}, exclude_defaults=True)
        options["dirs"], options["files"] = (
            [*map(scope.path, self.dirs)],
            [*map(scope.path, self.files)],
        )
        if self.resume:
            scope.job(self.resume)
        options |= scope.for_question(os.getcwd())
        if self.resume:  # it inherits trust; given again, that would cover the worker's own hooks
            options.pop("trust", None)
        # A follow-up would otherwise inherit the grants of a question that the person asked.
        options["read_only"] = bool(self.resume)
        result = foreman.ask(self.prompt, progress=call.progress, cancel=call.cancel, **options)
        return replies.of_result(result)


class Run(Tool):
    """Start a coding job, in a git worktree, with the project's checks. It outlives this server."""

    effect = "starts work"
    task: str = Field(description="Self-contained: agy sees none of this conversation.")
    name: str | None = Field(None, description="Repeating a name returns the first job.")
    cwd: str | None = None
    model: str | None = None
    protect: list[str] = Field([], description="Globs of paths that must not change.")

    def perform(self, call: ToolContext) -> Reply:
        asked = call.scope.for_run(**self.model_dump())
        result = foreman.run(asked, detach=True, progress=call.progress)
        return (
            call.awaited(result.id) if result.id and result.pending else replies.of_result(result)
        )


class Wait(_AboutJob):
    """Wait up to 45 s for work to end. If it is still running, call again."""

    def perform(self, call: ToolContext) -> Reply:
        return call.awaited(call.scope.job(self.id))


class Status(Tool):
    """Say how one job stands, or list the newest, without waiting."""

    id: str | None = None

    def perform(self, call: ToolContext) -> Reply:
        from foreman.jobs.listing import NEWEST, job_rows
        from foreman.ledger.store import Ledger

        if self.id:
            return replies.of_result(foreman.status(call.scope.job(self.id)))
        with Ledger() as ledger:
            rows = [row for one in call.scope.folders for row in job_rows(ledger, one, NEWEST)]
        jobs = {row.job.name: row.state for row in rows}
        return Reply({"jobs": jobs})


class Steer(_AboutJob):
    """Stop a job's running turn, if any, and give it a new instruction. It keeps its checks."""

    effect = "changes work"
    text: str

    def perform(self, call: ToolContext) -> Reply:
        name = call.scope.job(self.id)
        return replies.of_result(foreman.steer(name, self.text, progress=call.progress))


class Cancel(_AboutJob):
    """Stop a job and all its processes. Its edits so far remain."""

    effect = "changes work"

    def perform(self, call: ToolContext) -> Reply:
        return replies.of_result(foreman.cancel(call.scope.job(self.id)))._replace(is_error=False)


class Diff(_AboutJob):
    """Show all of a job's change."""

    stat: bool = False

    def perform(self, call: ToolContext) -> Reply:
        patch = foreman.diff(call.scope.job(self.id), stat=self.stat)
        return Reply({"diff": replies.clipped(patch, shlex.join(["agy-foreman", "diff", self.id]))})


class Quota(Tool):
    """Read the remaining quota, which spends none."""

    effect = "asks agy"

    def perform(self, call: ToolContext) -> Reply:
        records = foreman.measure(config=call.scope.options.get("config"))["agents"].values()
        record = next(record for record in records if record.get("kind") == "agy")
        if failure := record.get("error"):
            raise foreman.ForemanError(failure["code"], failure["message"], "")
        return Reply({"headroom_pct": record["headroom_pct"], "windows": record["windows"]})


class Approve(_AboutJob):
    """Ask the person to grant what a blocked job needs, and continue it if they agree."""

    effect = "changes work"

    def question(self, scope: Scope) -> Question:
        result = foreman.status(scope.job(self.id))
        if not (grant := result.details.get("grant")):
            raise usage_error(f"{self.id} waits for no grant that a narrow rule covers.")
        text = f"Let the agy job {result.details.get('job')} use {', '.join(grant)}?"
        return Question(f"{text} (turn {result.id})", f"agy-foreman approve {result.id}")

    def perform(self, call: ToolContext) -> Reply:
        return replies.of_result(foreman.approve(self.id, progress=call.progress))


class Merge(_AboutJob):
    """Ask the person to land a job on the current branch, where its checks run again."""

    effect = "changes work"

    def question(self, scope: Scope) -> Question:
        result = foreman.status(scope.job(self.id))
        text = f"Merge the agy job {result.details.get('job')}? (turn {result.id})"
        stat = foreman.diff(self.id, stat=True)
        return Question(f"{text}\n{stat[-3000:]}", f"agy-foreman merge {result.id}")

    def perform(self, call: ToolContext) -> Reply:
        return replies.of_result(foreman.merge(self.id, cancel=call.cancel)[0])


TOOLS: dict[str, type[Tool]] = {
    tool.__name__.lower(): tool
    for tool in (Ask, Run, Wait, Status, Steer, Cancel, Diff, Quota, Approve, Merge)
}


def schema_of(tool: type[Tool]) -> dict[str, Any]:
    """Give a tool's input schema without titles and nulls, which cost a model tokens."""
    whole, properties = tool.model_json_schema(), {}
    for name, field in whole["properties"].items():
        field |= field.get("anyOf", [{}])[0]
        properties[name] = {
            key: field[key] for key in field if key not in ("anyOf", "title", "default")
        }
    closed = {"required": whole.get("required", []), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}
