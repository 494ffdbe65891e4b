"""The command group. A command's module loads only when it is needed."""

from importlib import import_module

import click

from foreman.errors import ForemanError, as_error, is_expected
from foreman.version import VERSION

SECTIONS = {
    "Start": dict.fromkeys(("demo", "init", "doctor", "selftest", "bug-report"), "admin"),
    "Work": {"run": "run", "ask": "ask", "batch": "batch", "project": "run"},
    "Follow": {
        "status": "status",
        "wait": "follow",
        "peek": "peek",
        **dict.fromkeys(("steer", "approve"), "run"),
        **dict.fromkeys(("cancel", "recover", "prune"), "follow"),
    },
    "Land": dict.fromkeys(("diff", "merge", "discard"), "changes"),
    "Prove": dict.fromkeys(("verify", "prove", "models", "capture"), "proofs"),
    "Account": {"measure": "capacity", "plan": "capacity", "trace": "history", "cost": "history"},
    "Recipes": dict.fromkeys(("media", "cloud-debug", "prose", "migrate"), "recipes"),
    "Integrate": dict.fromkeys(("install", "package", "mcp"), "hosts"),
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"foreman.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{one.name:11}", one.get_short_help_str(80)) for one in commands]
                )


@click.group("agy-foreman", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="%(prog)s %(version)s")
def app() -> None:
    """Run Google's Antigravity CLI (agy) as a worker, and prove each result."""


def invoke(arguments: list[str]) -> int:
    try:
        return int(app.main(arguments, "agy-foreman", standalone_mode=False) or 0)
    except click.Abort:
        raise KeyboardInterrupt from None
    except SystemExit as leaving:  # click leaves this way after completing, and on a closed pipe
        if isinstance(leaving.__context__, BrokenPipeError):
            raise BrokenPipeError from None
        return int(leaving.code or 0)
    except click.ClickException as wrong:
        if "--json" not in arguments:
            wrong.show()
            return 2
        error = ForemanError("usage_error", wrong.format_message())
    except BrokenPipeError:
        raise
    except Exception as trouble:
        if not is_expected(trouble):
            raise
        error = as_error(trouble)
    from foreman.cli.output import report_error

    return report_error(error, "--json" in arguments)
