"""`peek`."""

from pathlib import Path

import click

from foreman import files
from foreman.antigravity_native.screen import read_screen
from foreman.cli import options, output
from foreman.jobs import watching
from foreman.panes import saved
from foreman.system.text import show


@click.command()
@click.argument("id", required=False)
@click.option("--file", type=options.FILE, help="Read a saved screen instead.")
@click.option("--cols", type=click.IntRange(1, 2000), default=200, metavar="C", help="Its width.")
@click.option("--rows", type=click.IntRange(1, 2000), default=60, metavar="R", help="Its height.")
@options.flag("--raw", help="The file holds a pty's bytes, not rendered rows.")
@options.as_json
def peek(id: str | None, file: str | None, cols: int, rows: int, raw: bool, as_json: bool) -> int:
    """Show a worker's screen, or read a saved one."""
    if id and not file:
        screen = saved.from_rows(watching.peek(id))
    elif id or not file:
        raise click.UsageError("Give an ID or --file.")
    elif raw:
        screen = saved.from_stream(files.read_bytes(Path(file)), cols, rows)
    else:
        screen = saved.from_rows(files.read_text(Path(file)))
    reading = read_screen(screen)
    fields = {
        "state": reading.state,
        "ready": reading.ready,
        "footer_label": reading.label,
        "composer_empty": reading.composer_empty,
    }
    if as_json:
        fields["footer_left"] = getattr(reading.footer, "left", None)
        fields["footer_right"] = getattr(reading.footer, "right", None)
        fields["screen"] = screen.text
        output.emit(fields)
    elif id:
        show(screen.text)
    else:
        show("\n".join(f"{key}: {value}" for key, value in fields.items()))
    return 0
