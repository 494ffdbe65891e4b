"""What a repository that borrows the user's objects takes from the user's own."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from foreman.git.command import Git, common_dir_of
from foreman.system import credentials

_SETTINGS = r"^(user\.(name|email)|init\.defaultbranch|core\.hookspath|remote\..*\.url)$"
_SHARED_REFS = ("refs/heads", "refs/tags", "refs/remotes")
_SHA256_DIGITS = 64

Setting = tuple[str, str]


class Lender:
    """The user's repository, as far as another one borrows from it."""

    def __init__(self, top: str) -> None:
        self.top = top
        self.common_dir = common_dir_of(top)

    def settings_matching(self, pattern: str) -> list[Setting]:
        """Read the settings in effect, in git's order and without any login in a URL."""
        listing = Git(self.top, guarded=False).attempt("config", "-z", "--get-regexp", pattern)
        settings = []
        for entry in listing.out.split("\0")[:-1]:
            key, has_value, value = entry.partition("\n")
            settings.append((key, credentials.without_logins(value) if has_value else "true"))
        return settings

    @cached_property
    def settings(self) -> dict[str, str]:
        """Those of git's settings that tests and builds read."""
        return dict(self.settings_matching(_SETTINGS))

    @cached_property
    def refs(self) -> str:
        listing = ("for-each-ref", "--format=%(objectname) %(refname)", *_SHARED_REFS)
        return Git(self.top).attempt(*listing).out

    def config(self, *sections: str) -> str:
        """Write the settings of these sections as a config file."""
        wanted = [one for one in self.settings.items() if one[0].partition(".")[0] in sections]
        return as_config(wanted)

    @property
    def object_folders(self) -> list[str]:
        """Its objects, and those that it borrows itself."""
        folders = [os.path.realpath(os.path.join(self.common_dir, "objects"))]
        for folder in folders:
            with suppress(OSError):
                for line in os.fsdecode(Path(folder, "info/alternates").read_bytes()).splitlines():
                    other = os.path.realpath(os.path.join(folder, line))
                    if other not in folders and os.path.isdir(os.path.join(other, "pack")):
                        folders.append(other)
        return folders

    def borrowing_files(self) -> dict[str, str]:
        """Return, by name, the files through which another git directory finds the objects."""
        alternates = "".join(f"{folder}\n" for folder in self.object_folders)
        contents = {"objects/info/alternates": alternates}
        with suppress(FileNotFoundError):
            contents["shallow"] = Path(self.common_dir, "shallow").read_text("ascii")
        return contents


def format_config(commit: str) -> str:
    """Return the settings that a repository needs for ids like this one."""
    if len(commit) == _SHA256_DIGITS:
        return "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
    return ""


def as_config(settings: Iterable[Setting]) -> str:
    lines = []
    for key, value in settings:
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        heading = f"{section} {_quoted(subsection)}" if subsection else section
        lines.append(f"[{heading}]\n{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
