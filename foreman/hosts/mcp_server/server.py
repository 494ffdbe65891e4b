"""Serving the tools on stdio. A slow call returns an id to wait on before the client times out."""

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
from foreman.errors import usage_error
from foreman.hosts.mcp_server import replies
from foreman.hosts.mcp_server.consent import ask_consent
from foreman.hosts.mcp_server.prose_tools import PROSE_TOOLS
from foreman.hosts.mcp_server.replies import Reply
from foreman.hosts.mcp_server.scope import Scope
from foreman.hosts.mcp_server.tools import TOOLS, Tool, ToolContext, Wait, input_schema
from foreman.model.assignment import new_id
from foreman.model.events import Event
from foreman.system import logs
from foreman.system.waiting import CancelToken
from foreman.version import VERSION

Context = ServerRequestContext[Any]
_PROGRESS_INTERVAL_SECONDS = 2.0
_GRACE_SECONDS = 1.0  # lets a tool that waits until its deadline return its own reply
_SHUTDOWN_SECONDS = 5
_INSTRUCTIONS = (
    "Delegate large reading with ask, and coding with run: then wait, read the diff, steer if it "
    "is not right, and merge. Grants, checks and folders are the person's to set."
)


class _RunningCall:
    """A tool at work on its own thread. It goes on after the client's request has returned."""

    def __init__(self, tool: Tool, scope: Scope, deadline: float) -> None:
        self.id: str | None = None
        self.progress_message = "working"
        self.cancel = CancelToken()
        call = ToolContext(
            scope=scope, progress=self._record_progress, cancel=self.cancel, deadline=deadline
        )
        self.reply = aio.start_thread(lambda: _perform(tool, call))

    def _record_progress(self, event: Event) -> None:
        if event.id and not self.id:
            self.id = event.id
        self.progress_message = f"{event.stage}: {event.text}"


def _perform(tool: Tool, call: ToolContext) -> Reply:
    try:
        return tool.perform(call)
    except Exception as error:
        return replies.from_error(logs.to_error(error))


class _Handlers:
    """Answers the client's requests, and keeps track of the calls that are still running."""

    def __init__(self, scope: Scope, tools: Mapping[str, type[Tool]], longest_wait: float) -> None:
        self._scope = scope
        self._tools = tools
        self._longest_wait = longest_wait
        self._running: set[_RunningCall] = set()
        # Slow calls that the ledger has no id for, by the id that we made up for them.
        self._tickets: dict[str, _RunningCall] = {}

    async def list_tools(self, context: Context, request: object) -> types.ListToolsResult:
        described = [_describe_tool(name, tool) for name, tool in self._tools.items()]
        return types.ListToolsResult(tools=described)

    async def call_tool(
        self, context: Context, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Validate a call, get the person's consent if it needs that, and run it."""
        deadline = time.monotonic() + self._longest_wait
        try:
            tool = self._parse_call(request)
            consent = tool.consent_request(self._scope)
            if consent:
                agreed = await ask_consent(consent.question, context, request, self._longest_wait)
                if isinstance(agreed, types.InputRequiredResult):
                    return agreed
                if not agreed:
                    advice = f"Only they may run: {consent.command}"
                    raise usage_error(f"The person has not agreed. {consent.question}", advice)
        except Exception as error:
            refusal = replies.from_error(logs.to_error(error))
            return _to_call_result(refusal)
        call = self._find_or_start_call(tool, deadline)
        reply = await self._wait_for_reply(call, context, deadline)
        return _to_call_result(reply)

    def _parse_call(self, request: types.CallToolRequestParams) -> Tool:
        if request.name not in self._tools:
            raise usage_error(f"There is no tool {request.name!r}.", "List the tools.")
        tool_class = self._tools[request.name]
        try:
            return tool_class.model_validate(request.arguments or {})
        except ValidationError as error:
            raise usage_error(_describe_problems(error), "Keep to the tool's schema.") from None

    def _find_or_start_call(self, tool: Tool, deadline: float) -> _RunningCall:
        if isinstance(tool, Wait) and tool.id in self._tickets:
            return self._tickets[tool.id]
        call = _RunningCall(tool, self._scope, deadline)
        self._running.add(call)
        call.reply.add_done_callback(lambda _: self._running.discard(call))
        return call

    async def _wait_for_reply(self, call: _RunningCall, context: Context, deadline: float) -> Reply:
        """Return the call's reply, or an id to wait on if it is not ready by the deadline."""
        try:
            finished = await _report_progress_until_done(call, context, deadline + _GRACE_SECONDS)
        except asyncio.CancelledError:
            if call not in self._tickets.values():  # giving up on a wait stops nothing
                call.cancel.cancel()
            raise
        if finished:
            return call.reply.result()
        if not call.id:
            call.id = f"call-{new_id()}"
            self._tickets[call.id] = call
        return replies.still_running(call.id)

    async def stop(self) -> None:
        """End the questions that this process supervises. Jobs have supervisors of their own."""
        if not self._running:
            return
        for call in self._running:
            call.cancel.cancel()
        await asyncio.wait([call.reply for call in self._running], timeout=_SHUTDOWN_SECONDS)


async def _report_progress_until_done(
    call: _RunningCall, context: Context, deadline: float
) -> bool:
    """Send the client progress while a call runs. Return whether it finished in time."""
    began = time.monotonic()
    while True:
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 0:
            return False
        await asyncio.wait([call.reply], timeout=min(seconds_left, _PROGRESS_INTERVAL_SECONDS))
        if call.reply.done():
            return True
        elapsed = time.monotonic() - began
        await context.session.report_progress(elapsed, total=None, message=call.progress_message)


def _describe_problems(error: ValidationError) -> str:
    sentences = []
    for problem in error.errors():
        location = ".".join(str(part) for part in problem["loc"])
        sentences.append(f"{location}: {problem['msg']}.")
    return " ".join(sentences)


def _describe_tool(name: str, tool: type[Tool]) -> types.Tool:
    is_read_only = tool.effect in ("reads", "asks agy")
    leaves_this_machine = tool.effect != "reads"
    hints = types.ToolAnnotations(
        read_only_hint=is_read_only,
        destructive_hint=not is_read_only,
        open_world_hint=leaves_this_machine,
    )
    return types.Tool(
        name=name, description=tool.__doc__, input_schema=input_schema(tool), annotations=hints
    )


def _to_call_result(reply: Reply) -> types.CallToolResult:
    text = json.dumps(reply.content, ensure_ascii=False)
    text = text.encode(errors="replace").decode()  # a lone surrogate can't be sent as UTF-8
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text)]
    return types.CallToolResult(
        content=content, structured_content=json.loads(text), is_error=reply.is_error
    )


async def _serve_stdio(handlers: _Handlers) -> None:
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
    """Serve until the client disconnects or `stop` is set, and then end our own questions."""
    tools = dict(TOOLS)
    if prose:
        tools |= PROSE_TOOLS
    handlers = _Handlers(scope, tools, longest_wait)

    loop = asyncio.get_running_loop()
    stopped = asyncio.Event()
    loop.add_reader(stop.fileno(), stopped.set)
    serving = asyncio.create_task(_serve_stdio(handlers))
    serving.add_done_callback(lambda _: stopped.set())
    await stopped.wait()

    loop.remove_reader(stop.fileno())
    await handlers.stop()
    if serving.done():
        serving.result()  # raises the error that ended it, if any
