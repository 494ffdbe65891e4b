"""The user's clean and smudge filters, where they run in a folder that a worker has written."""

import os
import re
import shlex
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from foreman.git.command import Git, git_dir_of, nul_separated
from foreman.git.lending import Lender

_COMMANDS = r"^filter\..*\.(clean|smudge|process)$"
# A word of a shell command that needs no quoting, or has nothing but its quotes.
_PLAIN_WORD = r"""(?<![^\s;|&(])(["']?)([\w./][\w./+-]*)\1(?![^\s;|&)])"""
_ENDS_IN_INTERPRETER = r"\b(?:\w*sh|python[\d.]*|perl|ruby|node|php|[gm]?awk|sed)(?: +-\S+)* +$"


def filtered_among(git: Git, paths: Sequence[str]) -> set[str]:
    """Return those of these paths that git passes through a filter."""
    if not paths:
        return set()
    fields = git.run("check-attr", "-z", "--stdin", "filter", stdin=nul_separated(paths)).split(
        "\0"
    )
    filter_by_path = dict(zip(fields[::3], fields[2::3], strict=False))
    return {path for path, name in filter_by_path.items() if name not in ("unspecified", "unset")}


def scripts_among(repository: str, paths: Sequence[str]) -> list[str]:
    """List those of a checkout's paths that the command of a filter names."""
    named = set()
    for _key, command in Lender(repository).settings_matching(_COMMANDS):
        for word in re.finditer(_PLAIN_WORD, command):
            if _may_be_script(word):
                named.add(os.path.realpath(os.path.join(repository, word[2])))
    top = os.path.realpath(repository)
    return [path for path in paths if os.path.join(top, path) in named]


def _may_be_script(word: re.Match[str]) -> bool:
    """Tell a file's name from a program on PATH, and from a subcommand such as `clean`."""
    if "/" in word[2]:
        return True
    if word.start() == 0:
        return False
    before = word.string[: word.start()]
    return "." in word[2] or bool(re.search(_ENDS_IN_INTERPRETER, before))


def with_users_scripts(repository: str) -> tuple[str, ...]:
    """Return settings that make filters run the user's scripts, and not a worker's copy of them.

    Git starts a filter in the folder that it reads, and with all the user's rights.
    """
    try:
        version = os.stat(Path(Lender(repository).common_dir, "config")).st_mtime_ns
    except OSError:
        return ()
    return _anchored_commands(repository, version)


@lru_cache(maxsize=64)  # `version` is only part of the key
def _anchored_commands(repository: str, version: int) -> tuple[str, ...]:
    def anchor(word: re.Match[str]) -> str:
        script = os.path.join(repository, word[2])
        if os.path.isabs(word[2]) or not _may_be_script(word) or not os.path.isfile(script):
            return word[0]
        return shlex.quote(script).replace("%", "%%")

    settings = []
    for key, command in Lender(repository).settings_matching(_COMMANDS):
        anchored = re.sub(_PLAIN_WORD, anchor, command)
        if anchored != command:
            settings.append(f"{key}={anchored}")
    return tuple(settings)


def keys_of_git_crypt(repository: str) -> list[Path]:
    """List the keys with which git-crypt has unlocked a checkout. Its filter fails without them."""
    keys = Path(git_dir_of(repository), "git-crypt", "keys")
    return [key for key in keys.glob("*") if key.is_file()]
