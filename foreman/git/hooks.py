"""Whether the hooks that a merge starts are the user's own. They run with all the user's rights."""

import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from foreman import files
from foreman.git.command import Git
from foreman.system import paths

_STARTED_BY_MERGE = ("post-merge", "reference-transaction", "post-index-change", "pre-auto-gc")
# These tools read their commands from a file that their hook does not name.
_MANAGERS_FILES = {
    "lefthook": r"\.?lefthook(-local)?\.\w+",
    "overcommit": r"\.overcommit\.yml",
    "husky": r"\.huskyrc.*|husky\.config\.\w+|post-merge",
}
_SCRIPT_SUFFIXES = ("", ".sh", ".bash", ".zsh", ".yml", ".yaml")
_WORD = r"[\w.@+/-]+"
_COMMENT_LINE = r"(?m)^\s*#(?!!).*"


def written_by_workers(
    repository: str, changed: Collection[str], list_changed_in_place: Callable[[], Collection[str]]
) -> list[str]:
    """List the files that a merge's hooks would run, and that a job added or changed.

    Args:
        changed: The paths that the merge is about to change.
        list_changed_in_place: Lists what jobs without a worktree have changed in this checkout.
    """
    git = Git(repository)
    top = os.path.realpath(repository)
    query = ("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    folder = Git(repository, guarded=False).run(*query)
    hooks = [os.path.join(folder, name) for name in _STARTED_BY_MERGE]

    used = _inside(top, hooks)
    installed = [hook for hook in hooks if os.access(hook, os.X_OK)]
    if not installed:
        return [path for path in changed if _is_or_leads_to_any(path, used)]

    changed_in_place = list_changed_in_place()
    project_files = {*git.fields("ls-files", "-z"), *changed, *changed_in_place}
    used |= _files_used_by(installed, top, project_files)
    suspect = {path for path in changed if _is_or_leads_to_any(path, used)}
    suspect |= used.intersection(changed_in_place)
    suspect |= _last_changed_by_jobs(git, used - suspect)
    return sorted(suspect)


def _inside(top: str, places: Iterable[str]) -> set[str]:
    """Return those of these paths, and of their links' targets, that are files of the project."""
    found = set()
    for place in places:
        for form in (os.path.normpath(place), os.path.realpath(place)):
            if paths.is_within(form, top) and not paths.is_within(form, f"{top}/.git"):
                found.add(os.path.relpath(form, top))
    return found


def _is_or_leads_to_any(path: str, used: Collection[str]) -> bool:
    """A changed path that is a folder of a used file is a link that now stands in its place."""
    return any(paths.is_within(file, path) for file in used)


def _files_used_by(hooks: list[str], top: str, project_files: Collection[str]) -> set[str]:
    """Return the project's files that these scripts name, and those that they name in turn."""
    by_name: dict[str, list[str]] = {}
    for path in project_files:
        by_name.setdefault(os.path.basename(path), []).append(path)
        by_name.setdefault(os.path.basename(os.path.dirname(path)) + "/", []).append(path)

    used: set[str] = set()
    unread = list(hooks)
    while unread:
        script = unread.pop()
        named = set()
        for name in _names_in(script, by_name):
            named.update(by_name[name])
        named |= _inside(top, [os.path.join(top, path) for path in named])
        newly_named = [os.path.join(top, path) for path in named - used]
        unread += [path for path in newly_named if _may_run_others(path)]
        used |= named
    return used


def _may_run_others(path: str) -> bool:
    """Tell a script from a file such as package.json, whose names would cover the whole project."""
    return Path(path).suffix in _SCRIPT_SUFFIXES or os.access(path, os.X_OK)


def _names_in(script: str, known: Collection[str]) -> set[str]:
    """Return the known names of files, and of folders as in `hooks.d/*`, that a script holds."""
    try:
        text = re.sub(_COMMENT_LINE, "", files.read_leniently(Path(script)))
    except OSError:
        return set()
    own_name = os.path.basename(script)
    possible = {f"{own_name}.d/", f"{own_name}/"}  # a dispatcher finds these through `$0`
    for word in re.findall(_WORD, text):
        name = os.path.basename(word.rstrip("/"))
        if not word.endswith("/"):
            possible.add(name)
        # A plain word that is also a folder's name, as "docs" is, mostly stands in a message.
        may_be_folder = "/" in word or word.endswith(".d")
        if name and may_be_folder:
            possible.add(f"{name}/")
    names = {name for name in possible if name in known}
    for manager, pattern in _MANAGERS_FILES.items():
        if manager in text.lower():
            names.update(name for name in known if re.fullmatch(pattern, name))
    return names


def _last_changed_by_jobs(git: Git, used: Collection[str]) -> set[str]:
    """Return the files whose last commit is one that `merge` made."""
    if not used:
        return set()
    options = ("-z", "--name-only", "--no-renames", "--no-show-signature")
    header = "--format=/%(trailers:key=Job)"  # no path starts with a slash
    revisions = "".join(f"{line}\n" for line in ("HEAD", "--", *used))
    log = git.run("--literal-pathspecs", "log", *options, header, "--stdin", stdin=revisions)

    is_jobs_by_path: dict[str, bool] = {}
    is_jobs_commit = False
    for field in log.split("\0"):
        if field.startswith("/"):
            is_jobs_commit = bool(field.removeprefix("/").strip())
        else:
            is_jobs_by_path.setdefault(field.removeprefix("\n"), is_jobs_commit)
    return {path for path in used if is_jobs_by_path.get(path)}
