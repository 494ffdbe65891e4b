"""A change as a patch that `git apply` takes, whatever the user's settings for `git diff` say."""

import os
from collections.abc import Collection

from foreman.git import formats
from foreman.git.changes import OwnWork
from foreman.git.command import Git

# Plumbing ignores the settings that change how a diff looks, such as `diff.noprefix`.
_PATCH_COMMAND = ("diff-tree", "-r", "--patch", "--find-renames")


def patch_of(repository: str, work: OwnWork, submodules: Collection[str], *, binary: bool) -> str:
    """Return the patch, with those of the files inside these submodules.

    Without `binary`, it only names a binary file that differs.
    """
    options = ["--binary"] if binary else []
    return _patch_in(repository, "", work, submodules, options)


def _patch_in(
    repository: str, prefix: str, work: OwnWork, submodules: Collection[str], options: list[str]
) -> str:
    git = Git(os.path.join(repository, prefix))
    excluded = []
    inner_patches = []
    for path, inner_work in _changed_submodules(git, prefix, work, submodules).items():
        excluded.append(f":(exclude,literal){path}")
        inner_prefix = f"{prefix}{path}/"
        inner_patches.append(_patch_in(repository, inner_prefix, inner_work, submodules, options))

    prefixes = (f"--src-prefix=a/{prefix}", f"--dst-prefix=b/{prefix}")
    arguments = (*_PATCH_COMMAND, *options, *prefixes, work.base, work.tree, "--", *excluded)
    patch = git.run(*arguments, variables={"GIT_DIFF_OPTS": ""})
    if patch:
        patch += "\n"
    return patch + "".join(inner_patches)


def _changed_submodules(
    git: Git, prefix: str, work: OwnWork, submodules: Collection[str]
) -> dict[str, OwnWork]:
    if not submodules:
        return {}
    changed = {}
    for entry in git.changed_entries(work.base, work.tree):
        is_known = entry.mode == formats.GITLINK_MODE and f"{prefix}{entry.path}" in submodules
        if is_known and entry.status == formats.MODIFIED:
            before = git.run("rev-parse", f"{work.base}:{entry.path}")
            changed[entry.path] = OwnWork(base=before, tree=entry.blob)
    return changed
