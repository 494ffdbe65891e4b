"""Read a shell command line without running it, as far as a simple lexer can."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress

_SEPARATORS = ("&&", "||", ";", "|", "(", "&")
_ASSIGNMENT = r"\w+="
_SHELL_EXPANSION = r"[$`*?{}<>]"
_PLAIN_PROGRAM_NAME = r"[\w./+-]+"


def _split_words(command: str) -> list[str]:
    """Return the words and operators of a command line, up to any quote that is never closed."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    with suppress(ValueError):
        for word in lexer:
            words.append(word)
    return words


def _simple_commands(command: str) -> list[list[str]]:
    """Split a command line into its commands, each without its leading assignments."""
    current: list[str] = []
    simple_commands = [current]
    for word in _split_words(command):
        if word in _SEPARATORS:
            current = []
            simple_commands.append(current)
            continue
        is_leading_assignment = not current and re.match(_ASSIGNMENT, word)
        if not is_leading_assignment:
            current.append(word)
    return [words for words in simple_commands if words]


def programs_of(command: str) -> list[str]:
    """List the programs that a command line names literally, leaving out `cd`."""
    programs = []
    for program, *_ in _simple_commands(command):
        if program != "cd" and not re.search(_SHELL_EXPANSION, program):
            programs.append(os.path.expanduser(program))
    return programs


def first_program(command: str) -> str | None:
    """Return the program that a command starts with, unless it changes how that is found."""
    simple_commands = _simple_commands(command)
    if not simple_commands or "PATH=" in command:
        return None
    program = simple_commands[0][0]
    if not re.fullmatch(_PLAIN_PROGRAM_NAME, program):
        return None
    return program


def folder_of(command: str, start: str) -> str:
    """Return where a command works, after the `cd`s that it begins with."""
    folder = start
    for program, *arguments in _simple_commands(command):
        if program != "cd" or len(arguments) != 1:
            break
        folder = os.path.join(folder, arguments[0])
    return os.path.normpath(folder)


def is_available(program: str, cwd: str, search_path: str | None = None) -> bool:
    """Return whether a shell in `cwd` could run this program."""
    if "/" in program:
        return os.access(os.path.join(cwd, program), os.X_OK)
    if shutil.which(program, path=search_path):
        return True
    return _is_shell_builtin(program)


def _is_shell_builtin(name: str) -> bool:
    argv = ["/bin/sh", "-c", 'command -v "$1"', "sh", name]
    status = subprocess.call(argv, stdout=subprocess.DEVNULL, env={"PATH": os.devnull})
    return status == 0


def uninstalled_program(command: str, search_path: str | None = None) -> str | None:
    """Return the program that a command starts with, if that is not installed."""
    program = first_program(command)
    if not program:
        return None
    if "/" in program:  # a script, which may be the worker's to write
        return None
    if is_available(program, cwd=".", search_path=search_path):
        return None
    return program


def runs_script_among(command: str, changed: Iterable[str]) -> bool:
    """Return whether the command's program is a script among these paths."""
    program = first_program(command)
    if not program or "/" not in program:
        return False
    script = f"/{os.path.normpath(program)}"
    return any(f"/{path}".endswith(script) for path in changed)
