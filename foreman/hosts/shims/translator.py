"""Reads a wrapper's command line by its table of flags."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from foreman import files
from foreman.errors import usage_error
from foreman.text import show
from foreman.waiting import ready


class Flag(NamedTuple):
    """`value` names what the flag takes: nothing if empty, a list if it ends in `...`."""

    option: str
    value: str = ""


class Grammar(NamedTuple):
    usage: str
    flags: Mapping[str, Flag]  # by their spellings, space-separated
    words_end_flags: bool = False
    drops_unknown: bool = False

    def translate(self, arguments: list[str]) -> tuple[dict[str, Any], list[str]]:
        """The options and the remaining words."""
        known = {name: flag for names, flag in self.flags.items() for name in names.split()}
        known |= {"-h": Flag("help"), "--help": Flag("help")}
        options: dict[str, Any] = {}
        words, rest = [], arguments[::-1]
        while rest:
            token = rest.pop()
            name, equals, attached = (
                token.partition("=") if token.startswith("--") else (token, "", "")
            )
            if token == "--" or token == "-" or not token.startswith("-"):
                words += [token] * (token != "--")
                if token == "--" or self.words_end_flags:
                    return options, words + rest[::-1]
            elif name not in known:
                if not self.drops_unknown:
                    raise usage_error(f"Unknown option {name}.", "See --help.")
            elif not (flag := known[name]).value:
                options[flag.option] = True
            elif flag.value.startswith("[") and not equals and (not rest or rest[-1] in known):
                continue
            elif not (equals or rest):
                raise usage_error(f"{name} needs a {flag.value}.")
            elif flag.value.endswith("..."):
                options.setdefault(flag.option, []).append(attached if equals else rest.pop())
            else:
                options[flag.option] = attached if equals else rest.pop()
        return options, words

    def show_help(self) -> int:
        rows = (
            f"  {', '.join(names.split())} {flag.value}".rstrip()
            for names, flag in self.flags.items()
        )
        show(
            "\n".join(
                [f"usage: {self.usage}", "A drop-in from agy-foreman: each reply is proven.", *rows]
            )
        )
        return 0


def number(text: str | float, what: str) -> float:
    if not str(text).isdecimal() or len(str(text)) > 9:
        raise usage_error(f"{what} must be a whole number, not {text!r}.")
    return int(text)


def piped_prompt(patience: float) -> str:
    if not sys.stdin or sys.stdin.isatty() or not ready([sys.stdin.fileno()], patience):
        raise usage_error("No prompt came on stdin.", "Give it as an argument.")
    return files.read_stdin()
