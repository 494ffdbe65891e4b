"""What the Gemini CLI's flags mean for agy. One that can't be honoured is refused by name."""

import os
import re
from typing import Any

from foreman import files
from foreman.agy.machine import Machine
from foreman.agy.settings import read_saved
from foreman.antigravity_native import releases, rules
from foreman.errors import usage_error
from foreman.hosts.shims.bridge import WEB_RULES
from foreman.hosts.shims.delegate import latest_question_here
from foreman.hosts.shims.grammar import Flag, Grammar, comma_separated
from foreman.model.assignment import Assignment
from foreman.system import paths
from foreman.system.text import say
from foreman.turns.planning.models import best_for

GRAMMAR = Grammar(
    "gemini [options] [prompt]",
    {
        "-m --model": Flag("model", "MODEL"),
        "-p --prompt": Flag("prompt", "[PROMPT]"),
        "-o --output-format": Flag("format", "FORMAT"),
        "--approval-mode": Flag("approval", "MODE"),
        "-y --yolo": Flag("yolo"),
        "-s --sandbox": Flag("sandbox"),
        "-r --resume": Flag("resume", "[latest|ID]"),
        "--include-directories": Flag("dirs", "DIR,DIR..."),
        "--allowed-tools": Flag("tools", "TOOL,TOOL..."),
        "--allowed-mcp-server-names": Flag("servers", "NAME,NAME..."),
        "-e --extensions": Flag("extensions", "none..."),
        "--skip-trust": Flag("trust"),
        "-d --debug": Flag("debug"),
        "--print --no-color --screen-reader": Flag("plain"),  # all output is that already
        "-v --version": Flag("version"),
    },
)
_NO_TIMEOUT = "30d"
_APPROVAL_MODES: dict[str, dict[str, Any]] = {
    "default": {},
    "plan": {},
    "auto_edit": {"mode": "accept-edits"},
    "yolo": {"yolo": True},
}
_MAX_SESSION_INDEX_DIGITS = 5  # a longer number is taken for an id
_SHELL_TOOL = r"(?:run_shell_command|ShellTool)(?:\((.+)\))?"
_EDITING_TOOLS = ("write_file", "replace", "edit")
_ALWAYS_ALLOWED_TOOLS = (
    "read_file",
    "read_many_files",
    "list_directory",
    "glob",
    "grep_search",
    "search_file_content",
    "web_fetch",
    "google_web_search",
)


def build_assignment(options: dict[str, Any], prompt: str) -> Assignment:
    """Turn the Gemini CLI's options into a question for agy."""
    machine = Machine()
    approval_mode = _approval_mode(options)
    if any(name != "none" for name in _list_option(options, "extensions")):
        raise usage_error(
            "--extensions: agy loads no extension of the Gemini CLI.", "Leave it out."
        )
    if "servers" in options:
        _refuse_other_servers(_list_option(options, "servers"), yolo=approval_mode == "yolo")
    resume = _resolve_resume(options.get("resume"))

    model = None
    if options.get("model"):
        model = _resolve_model(options["model"], machine)
    tool_rules = [str(rule) for rule in _rules_for(_list_option(options, "tools"))]
    # A follow-up inherits trust. Given again, that would cover the worker's own hooks.
    trust = None
    if not resume:
        trust = options.get("trust")
    return Assignment(
        task=prompt,
        resume=resume,
        model=model,
        dirs=[os.curdir, *_list_option(options, "dirs")],
        allow=[*WEB_RULES, *tool_rules],
        sandbox="sandbox" in options,
        trust=trust,
        timeout=_NO_TIMEOUT,
        force=True,
        **_APPROVAL_MODES[approval_mode],
    )


def _list_option(options: dict[str, Any], name: str) -> list[str]:
    return comma_separated(options.get(name, ()))


def _approval_mode(options: dict[str, Any]) -> str:
    if "yolo" in options:
        return "yolo"
    mode: str = options.get("approval", "default")
    if mode not in _APPROVAL_MODES:
        advice = f"Use {', '.join(_APPROVAL_MODES)}."
        raise usage_error(f"--approval-mode {mode} is unknown.", advice)
    return mode


def _resolve_resume(value: str | None) -> str | None:
    """Return the id that --resume stands for, or None if the flag was not given."""
    if value is None:
        return None
    if value in ("", "latest"):
        return latest_question_here()
    if value.isdecimal() and len(value) <= _MAX_SESSION_INDEX_DIGITS:
        raise usage_error("--resume takes no index here.", "Give `latest` or a session's id.")
    return value


def _resolve_model(name: str, machine: Machine) -> str:
    """Return the nearest model for an alias or a name with no effort. An exact id means itself."""
    purpose = releases.purpose_of_gemini_name(name)
    if not purpose or releases.effort_in(name):
        return name
    models = machine.models()
    if name in models:
        return name
    variants = {id: "" for id in models if id.startswith(f"{name}-")}
    chosen = best_for(purpose, variants or models)
    names_a_version = re.search(r"\d", name) is not None
    if names_a_version and not chosen.startswith(name):
        say(f"note: agy has no {name}, so {chosen} answers")
    return chosen


def _rules_for(tools: list[str]) -> list[rules.Rule]:
    """Return agy's permission rules for the tools that --allowed-tools names."""
    granted = []
    for tool in tools:
        shell_match = re.fullmatch(_SHELL_TOOL, tool)
        if shell_match:
            command = shell_match[1] or "*"
            granted.append(rules.Rule("command", command))
        elif tool in _EDITING_TOOLS:
            granted.append(rules.Rule("write_file", os.curdir))
        elif tool not in _ALWAYS_ALLOWED_TOOLS:
            raise usage_error(f"--allowed-tools: agy has nothing like {tool}.", "Leave it out.")
    return granted


def _refuse_other_servers(allowed: list[str], *, yolo: bool) -> None:
    """Refuse --allowed-mcp-server-names if agy could call a server that it leaves out.

    agy calls no server without a grant, so the flag holds unless another server has one.
    """
    config = files.read_optional_object(paths.agy_config() / "mcp_config.json")
    granted = _granted_servers()
    for server in config.get("mcpServers") or ():
        if server in allowed:
            continue
        if yolo or server in granted or "*" in granted:
            detail = f"--allowed-mcp-server-names can't keep agy from its server {server}."
            raise usage_error(detail, "Name that too, or leave the flag out.")


def _granted_servers() -> set[str]:
    """Return the MCP servers that agy's saved settings allow, where "*" means all."""
    servers = set()
    for text in read_saved().permissions.allow:
        rule = rules.parse_rule(text)
        if rule and rule.action == "mcp":
            server, _, _ = rule.target.partition("/")
            servers.add(server)
    return servers
