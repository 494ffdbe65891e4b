"""Options that several commands share."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from foreman.files import read_stdin
from foreman.system import logs
from foreman.system.text import say

Function = TypeVar("Function", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False)
FOLDER = click.Path(file_okay=False)


def flag(*names: str, help: str) -> Callable[[Function], Function]:
    return click.option(*names, is_flag=True, help=help)


def switch(name: str, help: str) -> Callable[[Function], Function]:
    """Make a flag with its negative. Neither is the default, so a saved or earlier one can be."""
    return click.option(f"--{name}/--no-{name}", default=None, help=help)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """Combine several options into one decorator."""

    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _echo_log(context: click.Context, parameter: click.Parameter, value: bool) -> None:
    if value:
        logs.echo_to(say)


verbose = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_echo_log,
    help="Print the diagnostic log on stderr as it is written.",
)
as_json = flag("--json", "as_json", help="Print exactly one JSON object, on failure too.")
config = click.option("--config", type=FILE, help="The config to use in place of the usual one.")
effort = click.option(
    "--effort", metavar="E", help="low, medium, high, xhigh or max. Never for Claude."
)
required_model = together(
    click.option("--model", metavar="ID", required=True, help="A model id."), effort
)
any_model = together(
    click.option("--model", metavar="ID", help="Default: the profile's row for the round."), effort
)
inherit_auth = switch("inherit-auth", "Keep API-key and project variables; this may bill them.")
trust = switch("trust", "Trust the folder and your hooks in it; on a follow-up, its worker's too.")
cwd = click.option("--cwd", type=FOLDER, help="Where the worker works. Default: here.")
rounds = together(
    click.option("--fix-round", type=int, metavar="N", help="Which fix round this is, from 1."),
    click.option("--round-context", type=FILE, help="Risk evidence as JSON, keyed by role."),
)
grants = together(
    trust,
    click.option(
        "--mode",
        type=click.Choice(["accept-edits", "auto"]),
        help="Have this mode or be refused. Default for edits: auto where agy grants it.",
    ),
    click.option(
        "--allow", metavar="RULE", multiple=True, help="Add an agy rule, like 'command(git push)'."
    ),
    click.option(
        "--pass-env",
        metavar="NAME",
        multiple=True,
        help="Let the worker have this variable although it looks like a secret.",
    ),
    switch("yolo", "Let agy do anything without asking."),
    switch("use-credits", "Let agy spend paid credits when the quota ends."),
    inherit_auth,
)
notify = click.option(
    "--notify", metavar="CMD", help="Run this, with JSON on stdin, when it ends or needs you."
)
ignore_quota = flag("--ignore-quota", help="Send although agy has called this model's quota spent.")
dispatching = together(
    click.option("--name", help="Name the job. Repeating a named dispatch returns the first one."),
    click.option("--resume", metavar="ID", help="Follow up in a job's or a UUID's conversation."),
    flag("--detach", help="Print the id once agy has accepted the request."),
    notify,
    ignore_quota,
    flag("--dry-run", help="Print what would be started, and change nothing."),
)
checking = together(
    switch("worktree", "Work in a new git worktree and branch, starting from what you see."),
    click.option("--base", metavar="REF", help="Start the worktree from this commit instead."),
    click.option("--setup", metavar="CMD", help="Run this in a new worktree before anything else."),
    click.option(
        "--check",
        metavar="CMD",
        multiple=True,
        help="Accept the work only if this passes. `auto` finds the usual test command.",
    ),
    flag("--no-check", help="Run none of the saved or earlier checks."),
    click.option(
        "--check-allow",
        metavar="WHAT",
        multiple=True,
        help="Open this to checks and set-up: network, env:NAME, read:PATH, write:PATH or all.",
    ),
    click.option("--check-timeout", metavar="TIME", help="For each check. Default: 30m."),
    click.option(
        "--fixes", type=int, metavar="N", help="Fix rounds after a failed check. Default: 2."
    ),
    click.option("--fix-timeout", metavar="TIME", help="For each fix round. Default: --timeout."),
    click.option(
        "--protect", metavar="GLOB", multiple=True, help="Reject any change to these paths."
    ),
)
# What `project` can save, and `batch` takes as its lines' defaults.
pane_work = together(
    any_model,
    config,
    checking,
    grants,
    click.option(
        "--timeout", metavar="TIME", help="For each turn, like 90, 5m or 1h30m. Default: 1h."
    ),
    click.option(
        "--grace", metavar="TIME", help="To wait on tasks that outlast the reply. Default: 30s."
    ),
    click.option(
        "--pane", type=click.Choice(["pty", "herdr"]), help="Default: herdr inside Herdr, else pty."
    ),
)
placing = together(
    cwd,
    click.option("--role", help="Take the model from the profile's row for this role."),
    flag("--no-project", help="Ignore this repository's saved defaults."),
)


def given(values: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were typed, under the library's names."""
    parameters = click.get_current_context().command.params
    switches = {parameter.name for parameter in parameters if parameter.secondary_opts}
    typed = {}
    for name, value in values.items():
        is_absent_flag = value is False and name not in switches
        if value is None or value == () or is_absent_flag:
            continue
        typed[name] = value
    if typed.pop("no_project", False):
        typed["project"] = False
    if typed.pop("no_check", False):
        typed.setdefault("check", [])
    return typed


def task_from(words: Sequence[str], *, optional: bool = False) -> str | None:
    """Return the task: its words, with stdin where a last - stands or no word does."""
    if words and words[-1] == "-":
        parts = [" ".join(words[:-1]), read_stdin()]
        return "\n\n".join(part for part in parts if part)
    if words:
        return " ".join(words)
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    if is_piped and not optional:
        return read_stdin()
    return None
