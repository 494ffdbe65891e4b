"""`install`, `package` and `mcp`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from foreman.cli import console, options, output
from foreman.errors import EXIT_USAGE, usage_error
from foreman.hosts import install as installing
from foreman.hosts import packages
from foreman.hosts.mcp_server import clients
from foreman.hosts.mcp_server.scope import Scope
from foreman.system.paths import absolute
from foreman.system.text import show

_undo = options.flag("--undo", help="Remove what was installed.")


@click.group()
def install() -> None:
    """Wire in the hook, the drop-in commands or the MCP server."""


@install.command()
@_undo
@options.as_json
def hook(undo: bool, as_json: bool) -> int:
    """Add our SessionStart block to agy's hooks.json."""
    path, changed = installing.hook(undo=undo)
    if as_json:
        output.emit({"path": str(path), "changed": changed})
    elif not changed:
        show(f"Nothing to change in {path}")
    elif undo:
        show(f"Removed the hook from {path}")
    else:
        show(f"Added the hook to {path}")
    return 0


@install.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--dir", "folder", type=options.FOLDER, default="~/.local/bin", help="Default: ~/.local/bin."
)
@_undo
@options.as_json
def shims(names: tuple[str, ...], folder: str, undo: bool, as_json: bool) -> int:
    """Put drop-in commands for other wrappers on PATH.

    NAME is a command of another wrapper, such as agy-delegate, agy-bridge or gemini. Default: all.
    """
    results = installing.shims(names, Path(absolute(folder)), undo=undo)
    if as_json:
        output.emit({"shims": [shim._asdict() for shim in results]})
    else:
        for shim in results:
            line = f"{shim.path}: {shim.outcome}"
            if shim.note:
                line += f"; {shim.note}"
            show(line)
    # "kept" means that somebody else's file has the name.
    if not undo and any(shim.outcome == "kept" for shim in results):
        return EXIT_USAGE
    return 0


@install.command("mcp")
@click.argument(
    "client", type=click.Choice(["claude-code", "codex", "cursor", "pi"]), required=False
)
@options.as_json
def mcp_entries(client: str | None, as_json: bool) -> int:
    """Print the entry that adds the MCP server to each client. Changes no client's file."""
    entries = [entry for entry in clients.entries() if client in (None, entry.client)]
    if as_json:
        output.emit({entry.client: entry._asdict() for entry in entries})
    else:
        sections = [f"# {entry.client}: {entry.place}\n{entry.text.strip()}" for entry in entries]
        show("\n\n".join(sections))
    return 0


@click.command()
@click.option(
    "--dir",
    "folders",
    type=options.FOLDER,
    multiple=True,
    help="A folder that calls may use. Default: here.",
)
@options.flag("--prose", help="Serve the prose tools too.")
@click.option(
    "--wait",
    type=click.FloatRange(0.1, 48),
    default=45,
    metavar="SECONDS",
    help="The longest that a call waits. Default: 45.",
)
@options.pane_work
def mcp(folders: tuple[str, ...], prose: bool, wait: float, **arguments: Any) -> int:
    """Serve ask, run and the rest over MCP, on stdio.

    Run's options given here apply to every job, over the project's defaults. No call widens them.
    """
    if not find_spec("mcp"):
        raise usage_error("The MCP server needs the mcp package.", "Install agy-foreman[mcp].")

    import asyncio  # slow to import, and only this command needs it

    from foreman.hosts.mcp_server.server import serve  # loads pydantic, and the optional mcp

    scope = Scope.of(folders, options.given(arguments))
    cancel = console.cancel_on_signals()
    # Not asyncio.run: it would wait for the thread that reads stdin, which a signal leaves blocked.
    loop = asyncio.new_event_loop()
    loop.run_until_complete(serve(scope, cancel, prose=prose, longest_wait=wait))
    return 0


@click.command()
@click.argument("host", type=click.Choice(["tessl", "acr", "agy", "claude-code", "pi"]))
@click.option("--out", type=options.FOLDER, required=True, help="A new or empty folder.")
@click.option(
    "--name",
    metavar="OWNER/NAME",
    default="agy-foreman/agy-foreman",
    help="Where you will publish it.",
)
@options.as_json
def package(host: str, out: str, name: str, as_json: bool) -> int:
    """Build a package for a host."""
    folder = Path(absolute(out))
    written = packages.build(host, folder, name)
    if as_json:
        output.emit({"out": str(folder), "files": written})
    else:
        show(f"Wrote {len(written)} files to {folder}")
    return 0
