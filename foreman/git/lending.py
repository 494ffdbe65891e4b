"""What a repository that borrows the user's objects takes from the user's own.

"Borrow" is git's word: the other repository lists the user's object folders as its alternates.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from foreman.git.command import Git, common_dir_of, one_per_line
from foreman.system import credentials

_BUILD_SETTINGS = r"^(user\.(name|email)|init\.defaultbranch|core\.hookspath|remote\..*\.url)$"
_SHARED_REFS = ("refs/heads", "refs/tags", "refs/remotes")
_SHA256_DIGITS = 64

Setting = tuple[str, str]  # a key of git's config, and its value


class Lender:
    """The user's repository, seen as the source of another's objects, refs and settings."""

    def __init__(self, top: str) -> None:
        self.top = top
        self.common_dir = common_dir_of(top)

    def settings_matching(self, pattern: str) -> list[Setting]:
        """Read the settings in effect, in git's order and without any login in a URL."""
        result = Git(self.top, guarded=False).attempt("config", "-z", "--get-regexp", pattern)
        *entries, _after_last = result.out.split("\0")
        settings = []
        for entry in entries:
            key, separator, value = entry.partition("\n")
            if separator:
                settings.append((key, credentials.without_logins(value)))
            else:  # git reads a key with no value as true
                settings.append((key, "true"))
        return settings

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those of git's settings that tests and builds read."""
        return dict(self.settings_matching(_BUILD_SETTINGS))

    @cached_property
    def refs(self) -> str:
        """Its branches, tags and remote branches, in the format of `packed-refs`."""
        query = ("for-each-ref", "--format=%(objectname) %(refname)", *_SHARED_REFS)
        return Git(self.top).attempt(*query).out

    def config(self, *sections: str) -> str:
        """Return the settings of these sections as the text of a config file."""
        wanted = []
        for key, value in self.settings.items():
            section, _, _ = key.partition(".")
            if section in sections:
                wanted.append((key, value))
        return format_settings(wanted)

    @property
    def object_folders(self) -> list[str]:
        """Its own object folder, and then those that it borrows itself."""
        folders = [os.path.realpath(os.path.join(self.common_dir, "objects"))]
        for folder in folders:  # the list grows, since an alternate may have alternates
            for alternate in _alternates_of(folder):
                if alternate not in folders:
                    folders.append(alternate)
        return folders

    def borrowing_files(self) -> dict[str, str]:
        """Return, by name, the files through which another git directory finds the objects."""
        contents = {"objects/info/alternates": one_per_line(self.object_folders)}
        with suppress(FileNotFoundError):
            contents["shallow"] = Path(self.common_dir, "shallow").read_text("ascii")
        return contents


def _alternates_of(object_folder: str) -> list[str]:
    try:
        content = Path(object_folder, "info", "alternates").read_bytes()
    except OSError:
        return []
    alternates = []
    for line in os.fsdecode(content).splitlines():
        alternate = os.path.realpath(os.path.join(object_folder, line))
        is_object_folder = os.path.isdir(os.path.join(alternate, "pack"))
        if is_object_folder:
            alternates.append(alternate)
    return alternates


def object_format_config(commit: str) -> str:
    """Return the config that a repository needs for ids like this one."""
    if len(commit) == _SHA256_DIGITS:
        return "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    return ""


def format_settings(settings: Iterable[Setting]) -> str:
    """Return the text of a config file with these settings."""
    blocks = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        heading = section
        if subsection:
            heading = f"{section} {_quote(subsection)}"
        blocks.append(f"[{heading}]\n{name} = {_quote(value)}\n")
    return "".join(blocks)


def _quote(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
