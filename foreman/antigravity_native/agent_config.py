"""Where agy finds hooks, plugins and MCP servers, and what those files name."""

import re

FOLDERS = (".agents", ".agent", "_agents", "_agent")
# These are patterns under one of those folders, or under agy's own config folder.
SERVER_CONFIGS = ("mcp_config.json", "plugins/*/mcp_config.json")
CONFIGS = (
    *SERVER_CONFIGS,
    *("hooks.json", "plugins.json", "plugins/*/hooks.json"),
    *("plugins/*/plugin.json", "plugins/*/.*-plugin/plugin.json"),
)
AGENTS = ("agents/*.md", "agents/*/*.md", "plugins/*/agents/*.md")

# A backslash in a quoted key may spell either of these in another way.
_RUNS_CODE = re.compile(r"""(?i)\b(?:hooks|mcp_?servers)["']?\s*:|\\\w+"\s*:""")
_VARIABLE = re.compile(r'''\$\{?(?:env:)?(\w+)|"(?:-e|--env)(?:"\s*,\s*"|=)(\w+)"''')


def front_matter(agent: str) -> str:
    text = agent.removeprefix("\ufeff").lstrip()
    if not text.startswith("---"):
        return ""
    return re.split(r"(?m)^---[ \t]*\r?$", text[3:], maxsplit=1)[0]


def runs_code(agent: str) -> bool:
    """Whether a custom agent's front matter has hooks or servers."""
    return _RUNS_CODE.search(front_matter(agent)) is not None


def variables_named_in(server_config: str) -> list[str]:
    """List the variables that servers take from agy: as $NAME, or as docker's `-e NAME`."""
    return [expanded or passed for expanded, passed in _VARIABLE.findall(server_config)]
