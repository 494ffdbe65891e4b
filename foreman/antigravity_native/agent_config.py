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
    *("hooks.json", "plugins.json", "plugins/*/hooks.json"),
    *("plugins/*/plugin.json", "plugins/*/.*-plugin/plugin.json"),
)
AGENTS = ("agents/*.md", "agents/*/*.md", "plugins/*/agents/*.md")

# A backslash in a quoted key may spell either of these in another way.
_RUNS_CODE = re.compile(r"""(?i)\b(?:hooks|mcp_?servers)["']?\s*:|\\\w+"\s*:""")
# These read JSON and YAML alike.
_QUOTED = r'"(?:[^"\\\n]|\\.)*"' + r"|'[^'\n]*'"
_COMMAND = re.compile(rf"""\bcommand["']?\s*:\s*({_QUOTED}|.*)""")
_ARGUMENTS = re.compile(r"""\bargs["']?\s*:\s*\[([^\]]*)\]""")
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|tsx|deno|bun|ruby|perl|php")
_LAUNCHERS = ("uv", "poetry", "npx", "pnpm", "timeout", "exec")
_SCRIPT = re.compile(r".+\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php)")
_VARIABLE = re.compile(r'''\$\{?(?:env:)?(\w+)|"(?:-e|--env)(?:"\s*,\s*"|=)(\w+)"''')


def front_matter(agent: str) -> str:
    text = agent.removeprefix("\ufeff").lstrip()
    if not text.startswith("---"):
        return ""
    return re.split(r"(?m)^---[ \t]*\r?$", text[3:], maxsplit=1)[0]


def runs_code(agent: str) -> bool:
    """Whether a custom agent's front matter has hooks or servers."""
    return _RUNS_CODE.search(front_matter(agent)) is not None


def programs_named_in(config: str) -> list[str]:
    """List the programs and scripts that a config's commands run, as they are written."""
    programs = []
    for line in map(_unquoted, _COMMAND.findall(config)):
        for command in shell.commands_in(line):
            programs += _programs_of(command.words)
    for listed in _ARGUMENTS.findall(config):
        arguments = map(_unquoted, re.findall(_QUOTED, listed))
        programs += [argument for argument in arguments if _SCRIPT.fullmatch(argument)]
    return programs


def _unquoted(value: str) -> str:
    if value.startswith("'"):
        return value.strip("'")
    decoded = load_json(value) if value.startswith('"') else None
    return decoded if isinstance(decoded, str) else value.strip()


def _programs_of(words: list[str]) -> list[str]:
    if not words:
        return []
    program = os.path.basename(words[0])
    operands = [word for word in words[1:] if not word.startswith("-")]
    scripts = [word for word in operands if _SCRIPT.fullmatch(word)]
    if _INTERPRETER.fullmatch(program):
        return [words[0], *operands[:1], *scripts[:1]]
    if program in _LAUNCHERS:
        return [words[0], *scripts[:1]]
    return words[:1]


def variables_named_in(server_config: str) -> list[str]:
    """List the variables that servers take from agy: as $NAME, or as docker's `-e NAME`."""
    return [expanded or passed for expanded, passed in _VARIABLE.findall(server_config)]
