"""The command group. Only the module of the command that was typed is loaded."""

from importlib import import_module
from typing import NamedTuple

import click

from foreman.errors import EXIT_USAGE, ForemanError
from foreman.version import VERSION


class _Entry(NamedTuple):
    module: str
    summary: str  # a copy of its help's first sentence, so that `--help` need load no command


SECTIONS = {
    "Start": {
        "demo": _Entry("admin", "See it work on a simulated agy."),
        "init": _Entry("admin", "Set up from the account's real models."),
        "doctor": _Entry("admin", "Say what is wrong and how to fix it."),
        "selftest": _Entry("admin", "Try each assumption about agy on your account."),
        "bug-report": _Entry("admin", "Write a redacted bundle about a turn."),
    },
    "Work": {
        "run": _Entry("run", "Run one task, prove its delivery, check it, and print its report."),
        "ask": _Entry("ask", "Ask one headless question, and print the proven reply."),
        "batch": _Entry("batch", "Run many jobs from one file."),
        "project": _Entry(
            "run", "Save, show or clear this repository's defaults for `run` and `batch`."
        ),
    },
    "Follow": {
        "status": _Entry(
            "status", "List this repository's jobs, or one job's turns, or a batch's lines."
        ),
        "wait": _Entry("follow", "Collect results, with run's output and exit status."),
        "peek": _Entry("peek", "Show a worker's screen, or read a saved one."),
        "steer": _Entry("steer", "Stop a job's running turn, and send it a new instruction."),
        "approve": _Entry(
            "steer", "Continue a blocked job with the narrow grant that it asked for."
        ),
        "cancel": _Entry("follow", "Stop a job or a batch, and all its processes."),
        "recover": _Entry("follow", "Settle work whose supervisor died."),
        "prune": _Entry("follow", "Delete old, settled jobs with their default reports."),
    },
    "Land": {
        "diff": _Entry("changes", "Show all of a job's change, new files included."),
        "merge": _Entry("changes", "Land jobs on the current branch, if their checks pass there."),
        "discard": _Entry(
            "changes", "Remove jobs' worktrees, keeping their work under a backup ref."
        ),
    },
    "Prove": {
        "verify": _Entry("proofs", "Prove the delivery of work that something else sent."),
        "prove": _Entry("proofs", "Prove a Herdr pane that something else launched."),
        "models": _Entry(
            "proofs", "List the account's models, which are admitted, and which each tier takes."
        ),
        "capture": _Entry("proofs", "Admit a model by launching it."),
    },
    "Account": {
        "measure": _Entry("capacity", "Read the remaining quota, and its pace."),
        "plan": _Entry("capacity", "Seat each role on the worker kind with the most headroom."),
        "trace": _Entry("history", "Show what a conversation did."),
        "cost": _Entry("history", "Show tokens and their list-price equivalent."),
    },
    "Recipes": {
        "media": _Entry(
            "recipes", "Digest a recording or image, and write its transcript beside it."
        ),
        "cloud-debug": _Entry(
            "recipes", "Count and cluster a Cloud Run service's errors, and have them explained."
        ),
        "prose": _Entry("recipes", "Draft or edit prose in your own voice."),
        "migrate": _Entry(
            "recipes", "Bring Claude Code's skills, memory, servers, settings and plugins to agy."
        ),
    },
    "Integrate": {
        "install": _Entry("hosts", "Wire in the hook, the drop-in commands or the MCP server."),
        "package": _Entry("hosts", "Build a package for a host."),
        "mcp": _Entry("hosts", "Serve ask, run and the rest over MCP, on stdio."),
    },
}


def _entries() -> dict[str, _Entry]:
    entries = {}
    for section in SECTIONS.values():
        entries.update(section)
    return entries


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_entries())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        entry = _entries().get(cmd_name)
        if entry is None:
            return None
        module = import_module(f"foreman.cli.{entry.module}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            rows = [(f"{name:11}", entry.summary) for name, entry in section.items()]
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group("agy-foreman", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="%(prog)s %(version)s")
def app() -> None:
    """Run Google's Antigravity CLI (agy) as a worker, and prove each result."""


def invoke(arguments: list[str]) -> int:
    """Run one command line, and return its exit status."""
    as_json = "--json" in arguments
    try:
        return int(app.main(arguments, "agy-foreman", standalone_mode=False) or 0)
    except click.Abort:
        raise KeyboardInterrupt from None
    except SystemExit as leaving:  # click leaves this way after completing, and on a closed pipe
        if isinstance(leaving.__context__, BrokenPipeError):
            raise BrokenPipeError from None
        return int(leaving.code or 0)
    except click.ClickException as misuse:
        if as_json:
            return _report(ForemanError("usage_error", misuse.format_message()), as_json)
        misuse.show()
        return EXIT_USAGE
    except BrokenPipeError:
        raise
    except Exception as exception:
        return _report(exception, as_json)


def _report(exception: Exception, as_json: bool) -> int:
    from foreman.cli import output  # loaded like a command, since `--help` needs none of it

    return output.report_error(exception, as_json)
