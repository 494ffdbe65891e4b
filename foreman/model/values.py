"""Checking an option's value at run time. Each reader returns the value as it will be stored."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from foreman import files
from foreman.antigravity_native.rules import Rule, anchor_rule, parse_rule, path_rule
from foreman.errors import ForemanError, usage_error
from foreman.system import durations
from foreman.system.paths import absolute

Location = str | Path
Duration = float | str
Reader = Callable[[str, Any], Any]


def _wrong(name: str, value: object, wanted: str) -> ForemanError:
    return usage_error(f"The {name} option is {value!r:.80}.", f"Give {wanted}.")


def any_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise _wrong(name, value, "text")
    return value


def text(name: str, value: object) -> str:
    """Read text that is not blank, and that a command line can hold."""
    string = any_text(name, value)
    # An unset shell variable must not turn `--resume "$ID"` into a new conversation.
    if not string.strip():
        raise usage_error(f"The {name} option is empty.", "Give a value, or leave it out.")
    if "\0" in string:
        raise _wrong(name, value, "text without a NUL")
    return string


def task_text(task: str | None, brief: Location | None) -> str:
    """Return the task itself, from whichever of the two was given."""
    if brief and task is not None:
        raise usage_error("Both a task and a brief were given.", "Give one of them.")
    if brief:
        task = files.read_exact(Path(brief))
    if not task or not task.strip("\ufeff \t\r\n"):
        raise usage_error("The task is empty.", "Give it as an argument, or - for stdin.")
    try:
        size = len(task.encode())
    except UnicodeEncodeError:
        raise usage_error("The task is not valid UTF-8.", "Convert it.") from None
    if size > files.MAX_TEXT_BYTES:
        raise usage_error("The task is over the 10 MB limit.", "Split it, or name the file.")
    return task


def switch(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _wrong(name, value, "true or false, without quotes")
    return value


def count(name: str, value: object) -> int:
    if type(value) is not int or value < 0:
        raise _wrong(name, value, "a whole number, without quotes")
    return value


def duration(name: str, value: object) -> float:
    """Read a duration, in seconds."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise _wrong(name, value, "a duration such as 90, 5m or 1h30m")
    return durations.parse_seconds(value)


def time_limit(name: str, value: object) -> float:
    """Read a duration that is not zero."""
    seconds = duration(name, value)
    if not seconds:
        raise _wrong(name, value, "a time above zero")
    return seconds


def path(name: str, value: object) -> str:
    """Read a path, and make it absolute."""
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    return absolute(text(name, value))


def one_of(choices: Any) -> Reader:
    """Make a reader for a Literal's values."""

    def read(name: str, value: object) -> object:
        if value not in get_args(choices):
            listed = ", ".join(get_args(choices))
            raise usage_error(f"{value!r} is not a {name}.", f"Use one of {listed}.")
        return value

    return read


def _as_list(name: str, value: object) -> list[object]:
    if isinstance(value, str | os.PathLike):
        return [value]
    if not isinstance(value, list | tuple):
        raise _wrong(name, value, "a list")
    return list(value)


def texts(name: str, value: object) -> list[str]:
    return [text(name, item) for item in _as_list(name, value)]


def paths(name: str, value: object) -> list[str]:
    return [path(name, item) for item in _as_list(name, value)]


def variable_names(name: str, value: object) -> list[str]:
    names = texts(name, value)
    for variable in names:
        if not variable.isidentifier():  # it may be a secret, so the error does not repeat it
            detail = "--pass-env takes a variable's name, with no $ and no value."
            raise usage_error(detail, "Export the variable, and give its name.")
    return names


def allowances(name: str, value: object) -> list[str]:
    """Read the values of --check-allow, and make their paths absolute."""
    return [_allowance(written) for written in texts(name, value)]


def _allowance(written: str) -> str:
    if written in ("network", "all"):
        return written
    kind, _, target = written.partition(":")
    if kind == "env" and target.isidentifier():
        return written
    if kind in ("read", "write") and target:
        return f"{kind}:{absolute(target)}"
    detail = f"{written!r} is not a value of --check-allow."
    raise usage_error(detail, "Use network, env:NAME, read:PATH, write:PATH or all.")


def rules(name: str, value: object) -> list[str]:
    """Read agy's permission rules, and put them in the form that agy matches."""
    return [_rule(written) for written in texts(name, value)]


def _rule(written: str) -> str:
    rule = parse_rule(written)
    if not rule or not rule.target:
        raise usage_error(f"{written!r} is not a rule.", "Write it like 'command(git)'.")
    if path_rule(written):
        return anchor_rule(written, absolute())
    # Every rule is a prefix already, and to agy a trailing wildcard matches nothing.
    target = rule.target.removesuffix(" *").removesuffix("/**").removesuffix("/*")
    return str(Rule(rule.action, target or "/"))
