"""The prose tools, under the names that pi-agy-suite gives them."""

import os

from pydantic import Field

from foreman.hosts.mcp_server.replies import Reply
from foreman.hosts.mcp_server.tools import Tool, ToolContext
from foreman.recipes.common import ModelOptions
from foreman.recipes.prose import writing
from foreman.recipes.prose.writing import Commission, Prose


class _Writing(Tool):
    effect = "asks agy"
    context: str = ""
    sources: list[str] = Field([], description="Files of facts, in the project.")
    model: str = ""
    reader: str = Field("", description='The audience, or "auto" to have one chosen.')

    def commission(self, call: ToolContext) -> Commission:
        inherit_auth = call.scope.for_question(call.scope.path(os.curdir)).get("inherit_auth")
        options = ModelOptions(model=self.model.strip() or None, inherit_auth=inherit_auth)
        return Commission(self.context, self.sources, self.reader, options, confined=True)


def _reply(prose: Prose) -> Reply:
    text, details = prose.for_a_model()
    return Reply({"status": "delivered", "prose": text, "details": details})


class Draft(_Writing):
    """Draft prose in the user's voice. It writes no file."""

    brief: str

    def perform(self, call: ToolContext) -> Reply:
        return _reply(writing.draft(self.brief, self.commission(call), call.cancel))


class Edit(_Writing):
    """Edit a text, or a file's text, and flag any facts that were lost. It writes no file."""

    text: str = ""
    path: str = ""
    instruction: str = ""

    def perform(self, call: ToolContext) -> Reply:
        commission = self.commission(call)
        return _reply(writing.edit(self.text, self.path, self.instruction, commission, call.cancel))


PROSE_TOOLS: dict[str, type[Tool]] = {"agy_prose_draft": Draft, "agy_prose_edit": Edit}
