"""Reading a shell command, as far as that is plain to see."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress

_SEPARATORS = ("&&", "||", ";", "|", "(", "&")
_ASSIGNMENT = re.compile(r"\w+=")
_EXPANDS = re.compile(r"[$`*?{}<>]")


def _simple_commands(command: str) -> list[list[str]]:
    """Split a command line into its commands, each without its leading assignments."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    found: list[list[str]] = [[]]
    with suppress(ValueError):
        for word in lexer:
            if word in _SEPARATORS:
                found.append([])
            elif found[-1] or not _ASSIGNMENT.match(word):
                found[-1].append(word)
    return [words for words in found if words]


def programs_of(command: str) -> list[str]:
    programs = [words[0] for words in _simple_commands(command) if words[0] != "cd"]
    return [os.path.expanduser(name) for name in programs if not _EXPANDS.search(name)]


def first_program(command: str) -> str | None:
    """Return the program that a command starts with, unless it changes how that is found."""
    simple = _simple_commands(command)
    if not simple or "PATH=" in command or not re.fullmatch(r"[\w./+-]+", simple[0][0]):
        return None
    return simple[0][0]


def folder_of(command: str, start: str) -> str:
    """Return where a command works, after the `cd`s that it begins with."""
    folder = start
    for words in _simple_commands(command):
        if words[0] != "cd" or len(words) != 2:
            break
        folder = os.path.join(folder, words[1])
    return os.path.normpath(folder)


def is_available(program: str, cwd: str, search_path: str | None = None) -> bool:
    if "/" in program:
        return os.access(os.path.join(cwd, program), os.X_OK)
    if shutil.which(program, path=search_path):
        return True
    is_builtin = ["/bin/sh", "-c", 'command -v "$1"', "sh", program]
    return subprocess.call(is_builtin, stdout=subprocess.DEVNULL, env={"PATH": os.devnull}) == 0


def uninstalled_program(command: str, search_path: str | None = None) -> str | None:
    """Name a command's program if it is not installed. A script may be the worker's to write."""
    program = first_program(command)
    if program and "/" not in program and not is_available(program, ".", search_path):
        return program
    return None


def runs_script_among(command: str, changed: Iterable[str]) -> bool:
    """Whether the command's program is a script among these paths."""
    program = first_program(command) or ""
    script = f"/{os.path.normpath(program)}"
    return "/" in program and any(f"/{path}".endswith(script) for path in changed)
