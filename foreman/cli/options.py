"""Options that several commands share."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False)
FOLDER = click.Path(file_okay=False)


def flag(*names: str, help: str) -> Callable[[Function], Function]:
    return click.option(*names, is_flag=True, help=help)


def together(*decorators: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


as_json = flag("--json", "as_json", help="Print exactly one JSON object, on failure too.")
config = click.option("--config", type=FILE, help="The config to use in place of the usual one.")
effort = click.option(
    "--effort", metavar="E", help="low, medium, high, xhigh or max. Never for Claude."
)
required_model = together(
    click.option("--model", metavar="ID", required=True, help="A model id."), effort
)
rounds = together(
    click.option("--fix-round", type=int, metavar="N", help="Which fix round this is, from 1."),
    click.option("--round-context", type=FILE, help="Risk evidence as JSON, keyed by role."),
)
grants = together(
    click.option(
        "--allow", metavar="RULE", multiple=True, help="Add an agy rule, like 'command(git)'."
    ),
    flag("--yolo", help="Let agy do anything without asking."),
)
dispatching = together(
    click.option("--name", help="Repeating a named dispatch returns the first one."),
    click.option(
        "--resume", metavar="ID", help="Follow up in an assignment's or a UUID's conversation."
    ),
    flag("--detach", help="Print the id once agy has accepted the request."),
)
pane_work = together(
    click.option("--model", metavar="ID", help="Default: the profile's row for the round."),
    effort,
    click.option("--role", help="Take the model from the profile's row for this role."),
    config,
    click.option("--cwd", type=FOLDER, help="Where the worker works. Default: here."),
    flag("--worktree", help="Work in a new git worktree and branch from HEAD."),
    click.option("--timeout", metavar="TIME", help="Like 90, 5m or 1h30m. Default: 1h."),
    flag("--trust", help="Trust the folder for this launch."),
    click.option(
        "--mode",
        type=click.Choice(["accept-edits", "auto"]),
        help="auto also approves safe commands.",
    ),
    grants,
)


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != ()
    }


def task_from(words: Sequence[str], has_brief: bool = False) -> str | None:
    piped = sys.stdin is not None and not sys.stdin.isatty()
    if words[-1] == "-" if words else piped and not has_brief:
        from foreman.files import read_stdin

        return "\n\n".join(filter(None, [" ".join(words[:-1]), read_stdin()]))
    return " ".join(words) if words else None
