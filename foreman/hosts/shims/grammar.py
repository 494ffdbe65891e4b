"""Parsing a wrapper's command line by its table of flags."""

import sys
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from foreman import files
from foreman.errors import ForemanError, usage_error
from foreman.system.text import show
from foreman.system.waiting import ready

_MAX_DIGITS = 9


class Flag(NamedTuple):
    """The option that a flag sets, and the name of its value in the help.

    A flag with no `metavar` takes no value. One whose `metavar` ends in `...` may be repeated, and
    one whose `metavar` is in brackets may have its value left out.
    """

    option: str
    metavar: str = ""

    @property
    def is_repeatable(self) -> bool:
        return self.metavar.endswith("...")

    @property
    def has_optional_value(self) -> bool:
        return self.metavar.startswith("[")


class CommandLine(NamedTuple):
    """Parsed arguments: the options that were given, and the positional words."""

    options: dict[str, Any]
    words: list[str]
    reads_stdin: bool  # whether there was a lone -

    def read_prompt(self) -> str:
        """Return the words, followed by stdin if a lone - asked for it."""
        parts = [" ".join(self.words)]
        if self.reads_stdin:
            parts.append(files.read_stdin())
        return "\n\n".join(part for part in parts if part)

    def without_words(self, arguments: list[str]) -> list[str]:
        """Return the original arguments without the words, which must have come last."""
        flag_count = len(arguments) - len(self.words)
        return [argument for argument in arguments[:flag_count] if argument != "--"]


class Grammar(NamedTuple):
    """The command line that a drop-in accepts."""

    usage: str
    flags: Mapping[str, Flag]  # by their spellings, space-separated
    words_end_flags: bool = False  # whether everything after the first word is a word too
    takes_words: bool = True

    def parse_or_show_help(self, arguments: list[str]) -> CommandLine | None:
        """Parse and check the arguments. If they ask for help, print it and return None."""
        line = self.parse(arguments)
        if "help" in line.options:
            self._show_help()
            return None
        if line.words and not self.takes_words:
            raise self.usage_error()
        return line

    def parse(self, arguments: list[str]) -> CommandLine:
        """Split the arguments into options and words. An unknown flag is refused by name."""
        options: dict[str, Any] = {}
        words = []
        reads_stdin = False
        remaining = deque(arguments)
        while remaining:
            argument = remaining.popleft()
            if argument == "--":
                break
            if argument == "-":
                reads_stdin = True
            elif argument.startswith("-"):
                self._parse_flag(argument, remaining, options)
            else:
                words.append(argument)
                if self.words_end_flags:
                    break
        words.extend(remaining)
        return CommandLine(options=options, words=words, reads_stdin=reads_stdin)

    def usage_error(self) -> ForemanError:
        """Return the error that shows the usage line."""
        return usage_error(f"usage: {self.usage}")

    def _find_flag(self, name: str) -> Flag:
        for spellings, flag in self.flags.items():
            if name in spellings.split():
                return flag
        if name in ("-h", "--help"):
            return Flag("help")
        raise usage_error(f"This drop-in has no option {name}.", "See --help.")

    def _parse_flag(self, argument: str, remaining: deque[str], options: dict[str, Any]) -> None:
        """Store one flag in `options`. Its value comes after `=`, or from `remaining`."""
        name, equals_sign, value = argument.partition("=")
        flag = self._find_flag(name)
        if not flag.metavar:
            if equals_sign:
                raise usage_error(f"{name} takes no value.")
            options[flag.option] = True
            return
        if not equals_sign:
            value = _pop_value(name, flag, remaining)
        if flag.is_repeatable:
            options.setdefault(flag.option, []).append(value)
        else:
            options[flag.option] = value

    def _show_help(self) -> None:
        show(f"usage: {self.usage}\nA drop-in from agy-foreman: each reply is proven.")
        for spellings, flag in self.flags.items():
            names = ", ".join(spellings.split())
            show(f"  {names} {flag.metavar}".rstrip())


def _pop_value(name: str, flag: Flag, remaining: deque[str]) -> str:
    """Take a flag's value from the remaining arguments. Return "" if it was rightly left out."""
    if not remaining:
        if flag.has_optional_value:
            return ""
        raise usage_error(f"{name} needs a value: {flag.metavar}.")
    if flag.has_optional_value and _looks_like_flag(remaining[0]):
        return ""
    return remaining.popleft()


def _looks_like_flag(argument: str) -> bool:
    """Tell a flag from a prompt that merely starts with a dash."""
    if not argument.startswith("-") or " " in argument:
        return False
    first_character = argument.lstrip("-")[:1]
    return first_character.isalpha()


def comma_separated(values: Iterable[str]) -> list[str]:
    """Split each value at its commas, and return all the items that are not blank."""
    items = []
    for value in values:
        for item in value.split(","):
            if item.strip():
                items.append(item.strip())
    return items


def parse_whole_number(value: str | float, name: str) -> int:
    """Return `value` as a whole number, or refuse it under the flag's or variable's `name`."""
    text = str(value)
    if not text.isdecimal() or len(text) > _MAX_DIGITS:
        raise usage_error(f"{name} must be a whole number, not {value!r}.")
    return int(value)


def read_piped_prompt(timeout: float) -> str:
    """Read the prompt from stdin, which must not be a terminal and must start in time."""
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    if not is_piped or not ready([sys.stdin.fileno()], timeout):
        raise usage_error("No prompt came on stdin.", "Give it as an argument.")
    return files.read_stdin()
