"""Where agy finds hooks, plugins and MCP servers, and what those files name."""

import os
import re

from foreman.antigravity_native import shell
from foreman.antigravity_native.steps import load_json

FOLDERS = (".agents", ".agent", "_agents", "_agent")
# These are patterns under one of those folders, or under agy's own config folder.
SERVER_CONFIGS = ("mcp_config.json", "plugins/*/mcp_config.json")
CONFIGS = (
    *SERVER_CONFIGS,
    "hooks.json",
    "plugins.json",
    "plugins/*/hooks.json",
    "plugins/*/plugin.json",
    "plugins/*/.*-plugin/plugin.json",
)
AGENTS = ("agents/*.md", "agents/*/*.md", "plugins/*/agents/*.md")

# A backslash in a quoted key may spell `hooks` or `mcpServers` in another way, so it counts too.
_RUNS_CODE = r"""(?i)\b(?:hooks|mcp_?servers)["']?\s*:|\\\w+"\s*:"""
# These three read JSON and YAML alike.
_QUOTED = r'"(?:[^"\\\n]|\\.)*"' + r"|'[^'\n]*'"
_COMMAND = rf"""\bcommand["']?\s*:\s*({_QUOTED}|.*)"""
_ARGUMENTS = r"""\bargs["']?\s*:\s*\[([^\]]*)\]"""
_INTERPRETER = r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|tsx|deno|bun|ruby|perl|php"
_LAUNCHERS = ("uv", "poetry", "npx", "pnpm", "timeout", "exec")
_SCRIPT = r".+\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php)"
_VARIABLE = r'''\$\{?(?:env:)?(\w+)|"(?:-e|--env)(?:"\s*,\s*"|=)(\w+)"'''


def front_matter(agent: str) -> str:
    """Return the YAML at the top of a custom agent's Markdown, or "" if it has none."""
    text = agent.removeprefix("\ufeff").lstrip()
    if not text.startswith("---"):
        return ""
    return re.split(r"(?m)^---[ \t]*\r?$", text.removeprefix("---"), maxsplit=1)[0]


def runs_code(agent: str) -> bool:
    """Return whether a custom agent's front matter has hooks or servers."""
    return re.search(_RUNS_CODE, front_matter(agent)) is not None


def programs_named_in(config: str) -> list[str]:
    """List the programs and scripts that a config's commands run, as they are written."""
    programs = []
    for line in re.findall(_COMMAND, config):
        for command in shell.parse_commands(_unquote(line)):
            programs += _programs_run_by(command)
    for argument_list in re.findall(_ARGUMENTS, config):
        arguments = [_unquote(quoted) for quoted in re.findall(_QUOTED, argument_list)]
        programs += _select_scripts(arguments)
    return programs


def _unquote(value: str) -> str:
    if value.startswith("'"):
        return value.strip("'")
    if value.startswith('"'):
        decoded = load_json(value)
        if isinstance(decoded, str):
            return decoded
    return value.strip()


def _select_scripts(words: list[str]) -> list[str]:
    return [word for word in words if re.fullmatch(_SCRIPT, word)]


def _programs_run_by(command: shell.Command) -> list[str]:
    """List a command's program, and the script that an interpreter or a launcher runs."""
    if not command.words:
        return []
    name = os.path.basename(command.program)
    first_operand = command.operands[:1]
    first_script = _select_scripts(command.operands)[:1]
    if re.fullmatch(_INTERPRETER, name):
        return [command.program, *first_operand, *first_script]
    if name in _LAUNCHERS:
        return [command.program, *first_script]
    return [command.program]


def variables_named_in(server_config: str) -> list[str]:
    """List the variables that servers take from agy: as $NAME, or as docker's `-e NAME`."""
    return [expanded or passed for expanded, passed in re.findall(_VARIABLE, server_config)]
