"""Showing a diff on a terminal, with git's colours and the user's pager."""

import os
import re
import subprocess

from foreman.git.command import Git
from foreman.system.text import printable

# git's own colours. One that a file holds may pass too, but none that hides or moves text.
_COLOUR_CODE = r"(\x1b\[(?:(?:0|1|2|7|[349][1-7]);?)*m)"
_EXIT_COMMAND_NOT_FOUND = 127
_STDOUT = 1


def page(git: Git, arguments: list[str]) -> int:
    """Run `git diff`, and page what it prints. The files' own escapes are spelt out."""
    subcommand, *rest = arguments
    diff = git.run(subcommand, _colour_flag(git), *rest)
    text = _escape_all_but_colours(diff)
    if not text:
        return 0
    data = f"{text}\n".encode()
    environment = {"LESS": "FRX", **os.environ}
    pager = subprocess.run(_pager_command(git), shell=True, input=data, env=environment)
    if pager.returncode == _EXIT_COMMAND_NOT_FOUND:
        os.write(_STDOUT, data)
    return 0


def _colour_flag(git: Git) -> str:
    wants_colour = git.run("config", "--get-colorbool", "color.diff", "true") == "true"
    if wants_colour and not os.environ.get("NO_COLOR"):
        return "--color=always"
    return "--no-color"


def _escape_all_but_colours(diff: str) -> str:
    pieces = re.split(_COLOUR_CODE, diff)
    # The pieces alternate: text, colour code, text.
    for index in range(0, len(pieces), 2):
        pieces[index] = printable(pieces[index])
    return "".join(pieces)


def _pager_command(git: Git) -> str:
    """Return the pager that `git diff` itself would use."""
    command = git.attempt("config", "pager.diff").out.strip()
    if command in ("", "true"):
        command = git.run("var", "GIT_PAGER")
    if command == "false":
        return "cat"
    return command
