"""Compare a mechanical round's change with its oracle: the result that it must produce."""

import os
import time
from collections.abc import Sequence

from foreman import files
from foreman.errors import ForemanError
from foreman.git.command import Git
from foreman.model.check_spec import Oracle
from foreman.model.details import CheckOutcome

_MAX_PATHS_SHOWN = 50


def compare(oracle: Oracle, git: Git, base: str, tree: str, changed: Sequence[str]) -> CheckOutcome:
    """Return the comparison as the outcome of a check. `git` must have a scratch index.

    A patch must turn the base into exactly this tree. A digest or fixture must equal one of the
    changed files, or the whole diff.
    """
    began = time.monotonic()
    if oracle.path and files.digest(os.path.realpath(oracle.path)) != oracle.sha256:
        detail = f"The oracle {oracle.path} has changed since the job was dispatched."
        raise ForemanError("check_unrunnable", detail, "Restore it.")
    if oracle.kind == "patch":
        difference = _difference_from_patch(oracle, git, base, tree)
    else:
        difference = _difference_from_digest(oracle, git, base, tree, changed)
    status = 1 if difference else 0
    seconds = round(time.monotonic() - began, 3)
    return CheckOutcome(
        command=f"{oracle.kind} oracle", exit=status, seconds=seconds, tail=difference
    )


def _difference_from_patch(oracle: Oracle, git: Git, base: str, tree: str) -> str:
    """Describe how the tree differs from the patched base. The text is empty if it does not."""
    git.run("read-tree", base)
    applied = git.attempt("apply", "--cached", "--whitespace=nowarn", oracle.path)
    if applied.status:
        detail = f"The oracle {oracle.path} does not apply to the job's base: {applied.err.strip()}"
        raise ForemanError("check_unrunnable", detail, "Make the patch from that base.")
    expected_tree = git.run("write-tree")
    differing = git.changed_paths(expected_tree, tree)
    if not differing:
        return ""
    names = ", ".join(differing[:_MAX_PATHS_SHOWN])
    return f"These differ from the expected patch: {names}"


def _difference_from_digest(
    oracle: Oracle, git: Git, base: str, tree: str, changed: Sequence[str]
) -> str:
    """Say that nothing has the expected digest. The text is empty if something does."""

    for path in changed:
        if files.digest(os.path.join(git.folder, path)) == oracle.sha256:
            return ""
    patch = git.attempt("diff-tree", "-p", base, tree).out
    if files.sha256(os.fsencode(patch)) == oracle.sha256:
        return ""
    return "Neither a changed file nor the whole diff has the expected content."
