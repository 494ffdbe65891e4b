"""agy's permission rules, `action(target)`, and the narrowest rule that covers a tool call."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from foreman.antigravity_native.steps import ToolCall

FILE_ACTIONS = ("read_file", "write_file")
COMMAND_ACTIONS = ("command", "unsandboxed")
ACTIONS = (*COMMAND_ACTIONS, *FILE_ACTIONS, "read_url", "execute_url", "download_url", "mcp")

# None of these has an option that writes a file or starts a program. find (-exec), rg (--pre),
# sort (-o), sed (-i), tree (-o) and git (pagers, filters, --output) all have.
LISTING_COMMANDS = ("cd", "pwd", "ls", "cat", "head", "tail", "wc", "grep")

# A path rule covers all that is below it, so these endings only name a folder.
_EVERYTHING_BELOW = r"(?:^|/)(?:\*\*/)?\*\*?/?$"
_LEADING_PWD = r"^\$(?:PWD|\{PWD\})(?=/|$)"
_READING_TOOLS = ("read_file", "view_file", "list_dir", "grep_search", "find_by_name")
_URL = r"https?://(?:[^/@]*@)?(?P<host>[\w.-]+)"

# A program's own name is its rule only where its arguments can't change what kind of thing it does.
_SINGLE_PURPOSE = """pytest tox nox mypy pyright ruff flake8 black tsc eslint prettier jest vitest
rspec phpunit ctest sleep echo diff""".split()
# These take a subcommand, and their rule ends there. Any other program's rule is the whole command.
_TAKES_SUBCOMMAND = """git gh npm pnpm yarn bun deno cargo go make just pip pip3 uv poetry bundle
mvn gradle dotnet docker kubectl npx""".split()
# After one of these subcommands, it takes one more word to say what runs.
_NESTED_SUBCOMMANDS = ("run", "exec", "x", "dlx", "compose", "pip", "tool", "pr", "issue")
_INTERPRETER = r"python[\d.]*|node|ruby|perl|php"
_PLAIN_WORD = r"[\w@][\w@:./-]*"
_SUBSTITUTION_OR_HERE_DOCUMENT = r"\$\(|`|<<|<\("
# Quotes, escapes and `2>&1` are matched only so that the characters inside them are skipped.
_OPERATORS = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\d?>&\d|(?P<operator>&&|\|\||[;|&\n])"""


class Rule(NamedTuple):
    """One permission rule, such as `command(git push)`."""

    action: str
    target: str

    def __str__(self) -> str:
        return f"{self.action}({self.target})"


def parse_rule(text: str) -> Rule | None:
    """Parse `action(target)`. Return None for text of any other shape."""
    match = re.fullmatch(r"(?P<action>[a-z_]+)\((?P<target>.*)\)", text.strip())
    if not match:
        return None
    return Rule(match["action"], match["target"].strip())


def action_of(text: str) -> str:
    """Return the action of a rule, even of a malformed one."""
    return text.strip().partition("(")[0]


def can_be_in_rule(path: str) -> bool:
    """Return whether a path may be used in a rule. With a glob, every sandboxed command fails."""
    return "*" not in path and "\n" not in path


def path_rule(text: str) -> Rule | None:
    """Parse a rule that names a path, as opposed to a command, a host or a bare `*`."""
    rule = parse_rule(text)
    if rule and rule.action in FILE_ACTIONS and rule.target not in ("*", ""):
        return rule
    return None


def _strip_trailing_glob(target: str) -> str:
    folder = re.sub(_EVERYTHING_BELOW, "", target)
    if folder:
        return folder
    if target.startswith("/"):
        return "/"
    return "."


def _expand_path(target: str) -> str:
    """Return a rule's target as a path, with a leading `~` or variable expanded."""
    path = re.sub(_LEADING_PWD, ".", _strip_trailing_glob(target))
    if path.startswith("$"):
        return os.path.expandvars(path)
    return os.path.expanduser(path)


def has_pattern(text: str) -> bool:
    """Return whether a rule's path has a pattern or an unset variable, and so is no one folder."""
    rule = path_rule(text)
    if not rule:
        return False
    path = _expand_path(rule.target)
    return not can_be_in_rule(path) or path.startswith(("regex:", "$"))


def anchor_rule(text: str, folder: str) -> str:
    """Make a rule's path absolute and resolved. agy matches no other kind."""
    rule = path_rule(text)
    if not rule:
        return text
    if has_pattern(text):
        return str(rule)
    path = os.path.join(folder, _expand_path(rule.target))
    return str(Rule(rule.action, os.path.realpath(path)))


def targets_of(texts: Iterable[str], *actions: str) -> list[str]:
    """List the targets of the rules that have one of these actions."""
    targets = []
    for text in texts:
        rule = parse_rule(text)
        if rule and rule.action in actions:
            targets.append(rule.target)
    return targets


def covers(targets: Iterable[str], path: str) -> bool:
    """Return whether a rule with one of these targets applies to all of a path."""
    for target in targets:
        folder = target.rstrip("/") + "/"
        if target == "*" or f"{path}/".startswith(folder):
            return True
    return False


def deny_printing_rule(files: Sequence[str], home: str) -> str:
    """Return a rule that matches a listing command which names one of these files or folders."""
    spellings = [re.escape(path) for path in files]
    in_home = [path for path in files if path.startswith(f"{home}/")]
    if in_home:
        after_home = "|".join(re.escape(path.removeprefix(home)) for path in in_home)
        spellings.append(rf"""(~|HOME\}}?)["']?({after_home})""")
    any_path = "|".join(spellings)
    return rf"command(regex:(cat|head|tail|grep) .*({any_path})([^\w.-].*)?)"


def narrowest_rules(
    call: ToolCall, allowed: Sequence[str] = (), *, bypass: bool = False
) -> tuple[str, ...]:
    """Return the rules that a call still needs; none where no narrow rule would do.

    Set `bypass` only if agy asked for one: other accounts call an `unsandboxed` rule invalid.
    """
    if call.is_cut:
        return ()
    if call.command:
        rules = _rules_for_command(call.command, "command", allowed)
        if bypass:
            rules += _rules_for_command(call.command, "unsandboxed", allowed)
        return rules
    rule = _rule_for_tool(call)
    if not rule or not can_be_in_rule(rule.target):
        return ()
    return (str(rule),)


def _rule_for_tool(call: ToolCall) -> Rule | None:
    path = call.path
    if path and os.path.isabs(path):
        if call.name in _READING_TOOLS:
            return Rule("read_file", os.path.normpath(path))
        if call.written_path:
            return Rule("write_file", os.path.normpath(path))

    url = re.match(_URL, call.argument("Url") or "")
    if url:
        if call.name == "download_url":
            return Rule("download_url", url["host"])
        return Rule("read_url", url["host"])

    server = call.argument("ServerName")
    tool = call.argument("ToolName")
    if server and tool:
        return Rule("mcp", f"{server}/{tool}")
    return None


def _rules_for_command(line: str, action: str, allowed: Sequence[str]) -> tuple[str, ...]:
    """Return a rule for each command of a line that lacks one, or none if any can't have one."""
    if re.search(_SUBSTITUTION_OR_HERE_DOCUMENT, line):
        return ()  # such a line does not show what it runs
    granted = ["cd", *targets_of(allowed, action)]
    commands = [command for command in _split_commands(line) if not _starts_with(command, granted)]
    # Beside real work, a listing command is not what agy asks about.
    work = [command for command in commands if not _starts_with(command, LISTING_COMMANDS)]
    if work:
        commands = work
    rules = []
    for command in commands:
        prefix = _choose_prefix(command)
        if prefix is None:
            return ()
        rules.append(str(Rule(action, prefix)))
    return tuple(dict.fromkeys(rules))


def _split_commands(line: str) -> list[str]:
    """Split a line at the operators outside quotes: agy judges each part alone."""
    parts = []
    start = 0
    for match in re.finditer(_OPERATORS, line):
        if match["operator"]:
            parts.append(line[start : match.start()])
            start = match.end()
    parts.append(line[start:])
    return [part.strip() for part in parts if part.strip()]


def _starts_with(command: str, prefixes: Iterable[str]) -> bool:
    """Return whether a command starts with the whole words of one of the prefixes."""
    return any(f"{command} ".startswith(f"{prefix} ") for prefix in prefixes)


def _choose_prefix(command: str) -> str | None:
    """Return the part of a command that its rule names, or None if a rule would be too wide."""
    words = command.split()
    program = words[0]
    name = os.path.basename(program)
    if name in _SINGLE_PURPOSE or name in LISTING_COMMANDS:
        return program
    tool = _words_naming_tool(name, words)
    if tool and re.fullmatch(_PLAIN_WORD, tool[-1]):
        return " ".join(tool)

    whole = re.sub(r" \d?>&\d$", "", command)
    if "*" in whole or whole.startswith("regex:"):
        return None
    # Rules match by prefix, so one that stops at a program or its options would allow anything.
    has_operand = any(not word.startswith("-") for word in whole.split()[1:])
    is_local_script = "/" in program and not os.path.isabs(program)
    if has_operand or is_local_script:
        return whole
    return None


def _words_naming_tool(name: str, words: list[str]) -> list[str]:
    """Return the words that say which tool this is, as in `git push` or `python3 -m pytest`."""
    if len(words) < 2:
        return []
    if re.fullmatch(_INTERPRETER, name):
        needs_third_word = words[1] == "-m"
    elif name in _TAKES_SUBCOMMAND:
        needs_third_word = words[1] in _NESTED_SUBCOMMANDS
    else:
        return []
    if needs_third_word:
        return words[:3]
    return words[:2]
