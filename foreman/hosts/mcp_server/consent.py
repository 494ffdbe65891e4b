"""Putting a question to the person, through the client. The calling model never answers it."""

import asyncio
import hashlib
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from foreman.hosts.mcp_server.tools import Question
from foreman.system.text import printable

_STATELESS_FROM = "2026-07-28"
_YES_OR_NO: dict[str, Any] = {"type": "object", "properties": {}}


def _can_ask(context: ServerRequestContext[Any]) -> bool:
    capabilities = context.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


async def consent_to(
    question: Question,
    context: ServerRequestContext[Any],
    request: types.CallToolRequestParams,
    seconds: float,
) -> bool | types.InputRequiredResult:
    """Say whether the person agreed, or give the result that has the client ask them."""
    if not _can_ask(context):
        return False
    text = printable(question.text)
    if context.protocol_version < _STATELESS_FROM:
        asking = context.session.elicit_form(text, _YES_OR_NO, context.request_id)
        try:
            return (await asyncio.wait_for(asking, seconds)).action == "accept"
        except (TimeoutError, MCPError):
            return False
    # An answer counts only for these very words, so a job that has changed is asked about again.
    key = hashlib.sha256(text.encode()).hexdigest()[:16]
    if answer := (request.input_responses or {}).get(key):
        return isinstance(answer, types.ElicitResult) and answer.action == "accept"
    form = types.ElicitRequestFormParams(message=text, requested_schema=_YES_OR_NO)
    return types.InputRequiredResult(input_requests={key: types.ElicitRequest(params=form)})
