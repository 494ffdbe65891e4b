"""Serving the tools on stdio. No call outlasts a client's patience: it returns an id to wait on."""

import asyncio
import json
import time
from collections.abc import Mapping
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from foreman import aio
from foreman.errors import as_error, usage_error
from foreman.hosts.mcp_server import replies
from foreman.hosts.mcp_server.consent import consent_to
from foreman.hosts.mcp_server.replies import Reply
from foreman.hosts.mcp_server.scope import Scope
from foreman.hosts.mcp_server.tools import TOOLS, Effect, Tool, ToolContext, Wait, schema_of
from foreman.model.assignment import new_id
from foreman.model.events import Event
from foreman.system.waiting import CancelToken
from foreman.version import VERSION

Context = ServerRequestContext[Any]
_PROGRESS_EVERY = 2.0
_TO_REPLY = 1.0  # past a tool's own deadline
_SHUTDOWN_SECONDS = 5
_INSTRUCTIONS = (
    "Delegate large reading with ask, and coding with run: then wait, read the diff, steer if it "
    "is not right, and merge. Grants, checks and folders are the person's to set."
)
# Whether it is read-only, may destroy something, and reaches beyond this machine.
_HINTS: dict[Effect, tuple[bool, bool, bool]] = {
    "reads": (True, False, False),
    "asks agy": (True, False, True),
    "starts work": (False, True, True),
    "changes work": (False, True, True),
}


class _Work:
    """One call's work, which goes on after the call has had to return."""

    def __init__(self, tool: Tool, scope: Scope, seconds: float) -> None:
        self.id: str | None = None
        self.latest = "working"
        self.cancel = CancelToken()
        call = ToolContext(scope, self._note, self.cancel, time.monotonic() + seconds)
        self.reply = aio.start_thread(lambda: _performed(tool, call))

    def _note(self, event: Event) -> None:
        self.id, self.latest = self.id or event.id or None, f"{event.stage}: {event.text}"


def _performed(tool: Tool, call: ToolContext) -> Reply:
    try:
        return tool.perform(call)
    except Exception as error:
        return replies.of_error(as_error(error))


class _Handlers:
    def __init__(self, scope: Scope, tools: Mapping[str, type[Tool]], longest_wait: float) -> None:
        self._scope = scope
        self._tools = tools
        self._longest_wait = longest_wait
        self._running: set[_Work] = set()
        self._tickets: dict[str, _Work] = {}  # for work that the ledger has no id for

    async def list_tools(self, context: Context, request: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(*named) for named in self._tools.items()])

    async def call_tool(
        self, context: Context, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        deadline = time.monotonic() + self._longest_wait
        try:
            tool = self._tool_for(request)
            if question := tool.question(self._scope):
                agreed = await consent_to(question, context, request, self._longest_wait)
                if isinstance(agreed, types.InputRequiredResult):
                    return agreed
                if not agreed:
                    advice = f"Only they may run: {question.command}"
                    raise usage_error(f"The person has not agreed. {question.text}", advice)
        except Exception as error:
            return _as_result(replies.of_error(as_error(error)))
        return _as_result(await self._awaited(self._work_for(tool, deadline), context, deadline))

    def _tool_for(self, request: types.CallToolRequestParams) -> Tool:
        if request.name not in self._tools:
            raise usage_error(f"There is no tool {request.name!r}.", "List the tools.")
        try:
            return self._tools[request.name].model_validate(request.arguments or {})
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}." for one in error.errors())
            raise usage_error(" ".join(faults), "Keep to the tool's schema.") from None

    def _work_for(self, tool: Tool, deadline: float) -> _Work:
        if isinstance(tool, Wait) and tool.id in self._tickets:
            return self._tickets[tool.id]
        work = _Work(tool, self._scope, deadline - time.monotonic())
        self._running.add(work)
        work.reply.add_done_callback(lambda _: self._running.discard(work))
        return work

    async def _awaited(self, work: _Work, context: Context, deadline: float) -> Reply:
        began = time.monotonic()
        try:
            while (left := deadline + _TO_REPLY - time.monotonic()) > 0:
                await asyncio.wait([work.reply], timeout=min(left, _PROGRESS_EVERY))
                if work.reply.done():
                    return work.reply.result()
                await context.session.report_progress(time.monotonic() - began, None, work.latest)
        except asyncio.CancelledError:
            if work not in self._tickets.values():  # giving up on a wait stops nothing
                work.cancel.cancel()
            raise
        if not work.id:
            work.id = f"call-{new_id()}"
            self._tickets[work.id] = work
        return replies.still_going(work.id)

    async def stop(self) -> None:
        """End the questions that this process supervises. Jobs have supervisors of their own."""
        for work in self._running:
            work.cancel.cancel()
        if self._running:
            await asyncio.wait([work.reply for work in self._running], timeout=_SHUTDOWN_SECONDS)


def _described(name: str, tool: type[Tool]) -> types.Tool:
    read_only, destructive, open_world = _HINTS[tool.effect]
    hints = types.ToolAnnotations(
        read_only_hint=read_only, destructive_hint=destructive, open_world_hint=open_world
    )
    return types.Tool(
        name=name, description=tool.__doc__, input_schema=schema_of(tool), annotations=hints
    )


def _as_result(reply: Reply) -> types.CallToolResult:
    text = json.dumps(reply.facts, ensure_ascii=False).encode(errors="replace").decode()
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
    return types.CallToolResult(
        content=content, structured_content=json.loads(text), is_error=reply.is_error
    )


async def _serve(handlers: _Handlers) -> None:
    server = Server(
        "agy-foreman",
        version=VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def serve(
    scope: Scope, stop: CancelToken, *, prose: bool = False, longest_wait: float = 45
) -> None:
    """Serve until the client goes or `stop` is set, and then end our own questions."""
    tools = dict(TOOLS)
    if prose:
        from foreman.hosts.mcp_server.prose_tools import PROSE_TOOLS

        tools |= PROSE_TOOLS
    handlers, stopped = _Handlers(scope, tools, longest_wait), asyncio.Event()
    asyncio.get_running_loop().add_reader(stop.fileno(), stopped.set)
    serving = asyncio.create_task(_serve(handlers))
    serving.add_done_callback(lambda _: stopped.set())
    await stopped.wait()
    asyncio.get_running_loop().remove_reader(stop.fileno())
    await handlers.stop()
    if serving.done():
        serving.result()
