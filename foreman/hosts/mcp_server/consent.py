"""Asking the person for consent, through the client. The calling model never answers."""

import asyncio
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from foreman import files
from foreman.system.text import printable

_FIRST_STATELESS_PROTOCOL = "2026-07-28"
_YES_OR_NO_SCHEMA: dict[str, Any] = {"type": "object", "properties": {}}
_KEY_LENGTH = 16


async def ask_consent(
    question: str,
    context: ServerRequestContext[Any],
    request: types.CallToolRequestParams,
    timeout: float,
) -> bool | types.InputRequiredResult:
    """Return whether the person agreed, or the result that makes the client ask them."""
    if not _can_show_forms(context):
        return False
    text = printable(question)
    if context.protocol_version < _FIRST_STATELESS_PROTOCOL:
        return await _ask_and_wait(text, context, timeout)
    return _ask_statelessly(text, request)


def _can_show_forms(context: ServerRequestContext[Any]) -> bool:
    capabilities = context.session.client_capabilities
    if capabilities is None or capabilities.elicitation is None:
        return False
    elicitation = capabilities.elicitation
    # A client that names neither mode supports forms.
    return elicitation.form is not None or elicitation.url is None


async def _ask_and_wait(text: str, context: ServerRequestContext[Any], timeout: float) -> bool:
    asking = context.session.elicit_form(text, _YES_OR_NO_SCHEMA, context.request_id)
    try:
        answer = await asyncio.wait_for(asking, timeout)
    except (TimeoutError, MCPError):
        return False
    return answer.action == "accept"


def _ask_statelessly(
    text: str, request: types.CallToolRequestParams
) -> bool | types.InputRequiredResult:
    """Read the answer that came with the call, or have the client ask and then call again."""
    # An answer counts only for this exact text, so a job that has changed is asked about again.
    key = files.sha256(text.encode())[:_KEY_LENGTH]
    answers = request.input_responses or {}
    answer = answers.get(key)
    if answer:
        return isinstance(answer, types.ElicitResult) and answer.action == "accept"
    form = types.ElicitRequestFormParams(message=text, requested_schema=_YES_OR_NO_SCHEMA)
    return types.InputRequiredResult(input_requests={key: types.ElicitRequest(params=form)})
