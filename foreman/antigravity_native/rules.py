"""agy's permission rules, `action(target)`, and the narrowest rule that covers a tool call."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from foreman.antigravity_native.steps import ToolCall

ACTIONS = (
    *("command", "unsandboxed", "read_file", "write_file"),
    *("read_url", "execute_url", "download_url", "mcp"),
)
FILE_ACTIONS = ("read_file", "write_file")
COMMAND_ACTIONS = ("command", "unsandboxed")

# None of these has an option that writes a file or starts a program. find (-exec), rg (--pre),
# sort (-o), sed (-i), tree (-o) and git (pagers, filters, --output) all have.
LISTING_COMMANDS = ("cd", "pwd", "ls", "cat", "head", "tail", "wc", "grep")

# A path rule covers all that is below it, so these endings only name a folder.
_EVERYTHING_BELOW = re.compile(r"(?:^|/)(?:\*\*/)?\*\*?/?$")
_READING_TOOLS = ("read_file", "view_file", "list_dir", "grep_search", "find_by_name")
# A program's own name is its rule only where its arguments can't change what kind of thing it does.
_SINGLE_PURPOSE = """pytest tox nox mypy pyright ruff flake8 black tsc eslint prettier jest vitest
rspec phpunit ctest sleep echo diff""".split()
# These take a subcommand, and their rule ends there. Any other program's rule is the whole command.
_SUBCOMMANDS = """git gh npm pnpm yarn bun deno cargo go make just pip pip3 uv poetry bundle mvn
gradle dotnet docker kubectl npx""".split()
_RUNNERS = ("run", "exec", "x", "dlx", "compose", "pip", "tool", "pr", "issue")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php")
_PLAIN_WORD = re.compile(r"[\w@][\w@:./-]*")
_OPERATORS = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\d?>&\d|(&&|\|\||[;|&\n])""")


class Rule(NamedTuple):
    action: str
    target: str

    def __str__(self) -> str:
        return f"{self.action}({self.target})"


def parse_rule(text: str) -> Rule | None:
    found = re.fullmatch(r"([a-z_]+)\((.*)\)", text.strip())
    return Rule(found[1], found[2].strip()) if found else None


def action_of(text: str) -> str:
    return text.strip().partition("(")[0]


def can_name(path: str) -> bool:
    """Whether a path may stand in a rule. One with a glob fails every sandboxed command."""
    return re.search(r"[*\n]", path) is None


def path_rule(text: str) -> Rule | None:
    """Parse a rule that names a path, as opposed to a command, a host or a bare `*`."""
    rule = parse_rule(text)
    if rule and rule.action in FILE_ACTIONS and rule.target not in ("*", ""):
        return rule
    return None


def _without_ending(target: str) -> str:
    folder = _EVERYTHING_BELOW.sub("", target)
    if folder:
        return folder
    return "/" if target.startswith("/") else "."


def _expanded(target: str) -> str:
    path = re.sub(r"^\$(?:PWD|\{PWD\})(?=/|$)", ".", _without_ending(target))
    return os.path.expandvars(path) if path.startswith("$") else os.path.expanduser(path)


def has_pattern(text: str) -> bool:
    """Whether a rule's path has a pattern, or an unset variable, that no folder can stand for."""
    rule = path_rule(text)
    if not rule:
        return False
    path = _expanded(rule.target)
    return not can_name(path) or path.startswith(("regex:", "$"))


def anchored(text: str, folder: str) -> str:
    """Make a rule's path absolute and resolved. agy matches no other kind."""
    rule = path_rule(text)
    if not rule:
        return text
    if has_pattern(text):
        return str(rule)
    path = os.path.join(folder, _expanded(rule.target))
    return str(Rule(rule.action, os.path.realpath(path)))


def targets_of(texts: Iterable[str], *actions: str) -> list[str]:
    parsed = filter(None, map(parse_rule, texts))
    return [rule.target for rule in parsed if rule.action in actions]


def covers(targets: Iterable[str], path: str) -> bool:
    """Whether a rule with one of these targets applies to all of a path."""
    return any(one == "*" or f"{path}/".startswith(one.rstrip("/") + "/") for one in targets)


def printing_any_of(files: Sequence[str], home: str) -> str:
    """Write a rule that matches a listing command which names one of these files or folders."""
    spellings = [re.escape(path) for path in files]
    in_home = [re.escape(path.removeprefix(home)) for path in files if path.startswith(f"{home}/")]
    if in_home:
        spellings.append(rf"""(~|HOME\}}?)["']?({"|".join(in_home)})""")
    return f"command(regex:(cat|head|tail|grep) .*({'|'.join(spellings)})([^\\w.-].*)?)"


def narrowest(
    call: ToolCall, allowed: Sequence[str] = (), *, bypass: bool = False
) -> tuple[str, ...]:
    """Return the rules that a call still needs; none where no narrow rule would do.

    Set `bypass` only if agy asked for one: other accounts call an `unsandboxed` rule invalid.
    """
    if call.is_cut:
        return ()
    if call.command:
        actions = COMMAND_ACTIONS if bypass else ("command",)
        return tuple(rule for one in actions for rule in _for_command(call.command, one, allowed))
    rule = _for_tool(call)
    return (str(rule),) if rule and can_name(rule.target) else ()


def _for_tool(call: ToolCall) -> Rule | None:
    if (path := call.path) and os.path.isabs(path):
        if call.name in _READING_TOOLS:
            return Rule("read_file", os.path.normpath(path))
        if call.written_path:
            return Rule("write_file", os.path.normpath(path))
    if host := re.match(r"https?://(?:[^/@]*@)?([\w.-]+)", call.argument("Url") or ""):
        return Rule("download_url" if call.name == "download_url" else "read_url", host[1])
    server, tool = call.argument("ServerName"), call.argument("ToolName")
    return Rule("mcp", f"{server}/{tool}") if server and tool else None


def _for_command(line: str, action: str, allowed: Sequence[str]) -> tuple[str, ...]:
    if re.search(r"\$\(|`|<<|<\(", line):  # what such a line runs is not in its words
        return ()
    granted = targets_of(allowed, action)
    parts = [part for part in _chain(line) if not _starts_with(part, ["cd", *granted])]
    # Beside real work, a listing command is not what agy asks about.
    needed = [part for part in parts if not _starts_with(part, LISTING_COMMANDS)] or parts
    prefixes = list(map(_prefix, needed))
    if None in prefixes:
        return ()
    return tuple(dict.fromkeys(f"{action}({prefix})" for prefix in prefixes))


def _chain(line: str) -> list[str]:
    """Split at the operators outside quotes: agy judges each part alone."""
    parts, start = [], 0
    for found in _OPERATORS.finditer(line):
        if found[1]:
            parts.append(line[start : found.start()])
            start = found.end()
    parts.append(line[start:])
    return [part.strip() for part in parts if part.strip()]


def _starts_with(command: str, prefixes: Iterable[str]) -> bool:
    return any(f"{command} ".startswith(f"{prefix} ") for prefix in prefixes)


def _prefix(command: str) -> str | None:
    words = command.split()
    program = os.path.basename(words[0])
    if program in (*_SINGLE_PURPOSE, *LISTING_COMMANDS):
        return words[0]
    length = _length_of_name(program, words)
    if length and all(_PLAIN_WORD.fullmatch(word) for word in words[length - 1 : length]):
        return " ".join(words[:length])
    whole = re.sub(r" \d?>&\d$", "", command)
    names_a_script = "/" in words[0] and not os.path.isabs(words[0])
    # Rules match by prefix, so one that stops at a program or its options would allow anything.
    has_operand = any(not word.startswith("-") for word in whole.split()[1:])
    if "*" in whole or whole.startswith("regex:") or not (has_operand or names_a_script):
        return None
    return whole


def _length_of_name(program: str, words: list[str]) -> int | None:
    """How many words say which tool this is, as in `git push` or `python3 -m pytest`."""
    if len(words) < 2:
        return None
    if _INTERPRETER.fullmatch(program):
        return 3 if words[1] == "-m" and len(words) > 2 else 2
    if program in _SUBCOMMANDS:
        return 3 if words[1] in _RUNNERS and len(words) > 2 else 2
    return None
