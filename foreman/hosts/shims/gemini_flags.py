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
from foreman.hosts.shims.translator import Flag, Grammar, comma_separated
from foreman.model.assignment import Assignment
from foreman.system import paths
from foreman.system.text import say
from foreman.turns.models import best_for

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
_NO_LIMIT = "30d"
_APPROVALS: dict[str, dict[str, Any]] = {
    "default": {},
    "plan": {},
    "auto_edit": {"mode": "accept-edits"},
    "yolo": {"yolo": True},
}
_SHELL_TOOL = re.compile(r"(?:run_shell_command|ShellTool)(?:\((.+)\))?")
_EDITING_TOOLS = ("write_file", "replace", "edit")
_OPEN_TOOLS = """read_file read_many_files list_directory glob grep_search search_file_content
web_fetch google_web_search""".split()


def _listed(options: dict[str, Any], name: str) -> list[str]:
    return comma_separated(options.get(name, ()))


def assignment_for(options: dict[str, Any], prompt: str) -> Assignment:
    machine = Machine()
    approval = "yolo" if "yolo" in options else options.get("approval", "default")
    if approval not in _APPROVALS:
        raise usage_error(
            f"--approval-mode {approval} is unknown.", f"Use {', '.join(_APPROVALS)}."
        )
    if set(_listed(options, "extensions")) - {"none"}:
        raise usage_error(
            "--extensions: agy loads no extension of the Gemini CLI.", "Leave it out."
        )
    if "servers" in options:
        _refuse_other_servers(_listed(options, "servers"), approval == "yolo")
    if (resume := options.get("resume")) in ("", "latest"):
        resume = latest_question_here()
    elif resume and resume.isdecimal() and len(resume) < 6:
        raise usage_error("--resume takes no index here.", "Give `latest` or a session's id.")
    return Assignment(
        task=prompt,
        resume=resume,
        model=_model_for(options["model"], machine) if options.get("model") else None,
        dirs=[os.curdir, *_listed(options, "dirs")],
        allow=[*WEB_RULES, *map(str, _rules_for(_listed(options, "tools")))],
        sandbox="sandbox" in options,
        # A follow-up inherits trust. Given again, that would cover the worker's own hooks.
        trust=None if resume else options.get("trust"),
        timeout=_NO_LIMIT,
        force=True,
        **_APPROVALS[approval],
    )


def _model_for(name: str, machine: Machine) -> str:
    """An alias, or a name with no effort, means the nearest model. An exact id means itself."""
    purpose = releases.purpose_of_gemini_name(name)
    if not purpose or releases.effort_in(name) or name in (models := machine.models()):
        return name
    chosen = best_for(purpose, {id: "" for id in models if id.startswith(f"{name}-")} or models)
    if re.search(r"\d", name) and not chosen.startswith(name):
        say(f"note: agy has no {name}, so {chosen} answers")
    return chosen


def _rules_for(tools: list[str]) -> list[rules.Rule]:
    granted = []
    for tool in tools:
        if shell := _SHELL_TOOL.fullmatch(tool):
            granted.append(rules.Rule("command", shell[1] or "*"))
        elif tool in _EDITING_TOOLS:
            granted.append(rules.Rule("write_file", os.curdir))
        elif tool not in _OPEN_TOOLS:
            raise usage_error(f"--allowed-tools: agy has nothing like {tool}.", "Leave it out.")
    return granted


def _refuse_other_servers(names: list[str], yolo: bool) -> None:
    """Without a grant agy calls no server, so the flag holds unless another one has a grant."""
    configured = files.read_optional_object(paths.agy_config() / "mcp_config.json")
    saved = filter(None, map(rules.parse_rule, read_saved().permissions.allow))
    granted = {rule.target.partition("/")[0] for rule in saved if rule.action == "mcp"}
    for server in configured.get("mcpServers") or ():
        if server not in names and (yolo or granted & {server, "*"}):
            detail = f"--allowed-mcp-server-names can't keep agy from its server {server}."
            raise usage_error(detail, "Name that too, or leave the flag out.")
