"""Showing a diff on a terminal, with git's colours and the user's pager."""

import os
import re
import subprocess

from foreman.git.command import Git
from foreman.system.text import printable

# git's own colours. One that a file holds may pass too, but none that hides or moves text.
_COLOUR = re.compile(r"(\x1b\[(?:(?:0|1|2|7|[349][1-7]);?)*m)")


def page(git: Git, arguments: list[str]) -> int:
    """Run `git diff`, and page what it prints. The files' own escapes are spelt out."""
    wanted = git.run("config", "--get-colorbool", "color.diff", "true") == "true"
    colour = "--color=always" if wanted and not os.environ.get("NO_COLOR") else "--no-color"
    verb, *rest = arguments
    pieces = _COLOUR.split(git.run(verb, colour, *rest))
    pieces[::2] = map(printable, pieces[::2])
    if not (text := "".join(pieces)):
        return 0
    chosen = git.attempt("config", "pager.diff").out.strip()
    if chosen in ("", "true"):
        chosen = git.run("var", "GIT_PAGER")
    variables = {"LESS": "FRX", **os.environ}
    data = f"{text}\n".encode()
    pager = "cat" if chosen == "false" else chosen
    if subprocess.run(pager, shell=True, input=data, env=variables).returncode == 127:
        os.write(1, data)  # no such pager
    return 0
