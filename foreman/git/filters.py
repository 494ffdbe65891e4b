"""The user's clean and smudge filters, where they run in a folder that a worker has written."""

import os
import re
import shlex
from functools import lru_cache
from pathlib import Path

from foreman.git.command import git_dir_of
from foreman.git.lending import Lender

_COMMANDS = r"^filter\..*\.(clean|smudge|process)$"
# A word of a shell command that needs no quoting, or has nothing but its quotes.
_PLAIN_WORD = r"""(?<![^\s;|&(])(["']?)([\w.][\w./+-]*)\1(?![^\s;|&)])"""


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
        is_program_on_path = word.start() == 0 and "/" not in word[2]
        if is_program_on_path or not os.path.isfile(script):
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
