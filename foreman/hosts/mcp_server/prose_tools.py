"""The prose tools, under the names that pi-agy-suite uses for them."""

import os

from pydantic import Field

from foreman.hosts.mcp_server.replies import Reply
from foreman.hosts.mcp_server.scope import Scope
from foreman.hosts.mcp_server.tools import Tool, ToolContext
from foreman.recipes.common import ModelOptions
from foreman.recipes.prose import writing
from foreman.recipes.prose.writing import Prose, ProseOptions


class _ProseTool(Tool):
    """The arguments that drafting and editing share."""

    effect = "asks agy"
    context: str = ""
    sources: list[str] = Field([], description="Files of facts, in the project.")
    model: str = ""
    reader: str = Field("", description='The audience, or "auto" to have one chosen.')

    def _commission(self, scope: Scope) -> ProseOptions:
        folder = scope.resolve_path(os.curdir)
        inherit_auth = scope.question_options(folder).get("inherit_auth")
        model = self.model.strip() or None
        return ProseOptions(
            context=self.context,
            sources=self.sources,
            reader=self.reader,
            options=ModelOptions(model=model, inherit_auth=inherit_auth),
            confined=True,
        )


class Draft(_ProseTool):
    """Draft prose in the user's voice. It writes no file."""

    brief: str

    def perform(self, call: ToolContext) -> Reply:
        commission = self._commission(call.scope)
        prose = writing.draft(self.brief, commission, call.cancel)
        return _prose_reply(prose)


class Edit(_ProseTool):
    """Edit a text, or a file's text, and flag any facts that were lost. It writes no file."""

    text: str = ""
    path: str = ""
    instruction: str = ""

    def perform(self, call: ToolContext) -> Reply:
        commission = self._commission(call.scope)
        prose = writing.edit(self.text, self.path, self.instruction, commission, call.cancel)
        return _prose_reply(prose)


def _prose_reply(prose: Prose) -> Reply:
    shortened = prose.fit_for_context()
    return Reply({"status": "delivered", "prose": shortened.text, "details": shortened.details})


PROSE_TOOLS: dict[str, type[Tool]] = {"agy_prose_draft": Draft, "agy_prose_edit": Edit}
