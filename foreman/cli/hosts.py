"""`install` and `package`."""

from pathlib import Path

import click

from foreman.cli import options
from foreman.paths import absolute
from foreman.text import show

_undo = options.flag("--undo", help="Remove what was installed.")


@click.group()
def install() -> None:
    """Wire in the hook or the drop-in commands."""


@install.command()
@_undo
@options.as_json
def hook(undo: bool, as_json: bool) -> int:
    """Add our SessionStart block to agy's hooks.json."""
    from foreman.cli import output
    from foreman.hosts import install as installing

    path, changed = installing.hook(undo=undo)
    if as_json:
        output.emit({"path": str(path), "changed": changed})
    elif not changed:
        show(f"Nothing to change in {path}")
    else:
        show(f"Removed the hook from {path}" if undo else f"Added the hook to {path}")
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
    from foreman.cli import output
    from foreman.hosts import install as installing

    placed = installing.shims(names, Path(absolute(folder)), undo=undo)
    if as_json:
        output.emit({"shims": [one._asdict() for one in placed]})
    else:
        for one in placed:
            show("; ".join(filter(None, [f"{one.path}: {one.outcome}", one.note])))
    was_refused = not undo and any(one.outcome == "kept" for one in placed)
    return 2 if was_refused else 0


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
    from foreman.cli import output
    from foreman.hosts.packages import build

    folder = Path(absolute(out))
    written = build(host, folder, name)
    if as_json:
        output.emit({"out": str(folder), "files": written})
    else:
        show(f"Wrote {len(written)} files to {folder}")
    return 0
