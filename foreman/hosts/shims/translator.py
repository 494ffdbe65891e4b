"""Reads a wrapper's command line by its table of flags."""

import sys
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from foreman import files
from foreman.errors import usage_error
from foreman.system.text import show
from foreman.system.waiting import ready


class Flag(NamedTuple):
    """`value` names what the flag takes: nothing if empty, a list if it ends in `...`.

    A value in brackets may be left out.
    """

    option: str
    value: str = ""


class CommandLine(NamedTuple):
    options: dict[str, Any]
    words: list[str]
    reads_stdin: bool  # it had a lone -

    def prompt(self) -> str:
        parts = [" ".join(self.words), files.read_stdin() if self.reads_stdin else ""]
        return "\n\n".join(filter(None, parts))

    def flags_of(self, arguments: list[str]) -> list[str]:
        """Give the arguments without their words, which must have come last."""
        return [one for one in arguments[: len(arguments) - len(self.words)] if one != "--"]


class Grammar(NamedTuple):
    usage: str
    flags: Mapping[str, Flag]  # by their spellings, space-separated
    words_end_flags: bool = False

    def translate(self, arguments: list[str]) -> CommandLine:
        """Read the arguments. A flag that the table lacks is refused by name."""
        options: dict[str, Any] = {}
        words: list[str] = []
        rest, reads_stdin = deque(arguments), False
        while rest and (token := rest.popleft()) != "--":
            if token == "-":
                reads_stdin = True
            elif token.startswith("-"):
                self._take(token, rest, options)
            else:
                words.append(token)
                if self.words_end_flags:
                    break
        return CommandLine(options, [*words, *rest], reads_stdin)

    def _flag_called(self, name: str) -> Flag:
        for names, flag in {**self.flags, "-h --help": Flag("help")}.items():
            if name in names.split():
                return flag
        raise usage_error(f"This drop-in has no option {name}.", "See --help.")

    def _take(self, token: str, rest: deque[str], options: dict[str, Any]) -> None:
        name, equals, value = token.partition("=")
        flag = self._flag_called(name)
        if not flag.value:
            if equals:
                raise usage_error(f"{name} takes no value.")
            options[flag.option] = True
            return
        is_left_out = flag.value.startswith("[") and (not rest or _is_flag(rest[0]))
        if not (equals or is_left_out):
            if not rest:
                raise usage_error(f"{name} needs a value: {flag.value}.")
            value = rest.popleft()
        if flag.value.endswith("..."):
            options.setdefault(flag.option, []).append(value)
        else:
            options[flag.option] = value

    def show_help(self) -> int:
        show(f"usage: {self.usage}\nA drop-in from agy-foreman: each reply is proven.")
        for names, flag in self.flags.items():
            show(f"  {', '.join(names.split())} {flag.value}".rstrip())
        return 0


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word.lstrip("-")[:1].isalpha() and " " not in word


def comma_separated(values: Iterable[str]) -> list[str]:
    return [one.strip() for given in values for one in given.split(",") if one.strip()]


def number(text: str | float, what: str) -> int:
    if not str(text).isdecimal() or len(str(text)) > 9:
        raise usage_error(f"{what} must be a whole number, not {text!r}.")
    return int(text)


def piped_prompt(patience: float) -> str:
    if not sys.stdin or sys.stdin.isatty() or not ready([sys.stdin.fileno()], patience):
        raise usage_error("No prompt came on stdin.", "Give it as an argument.")
    return files.read_stdin()
