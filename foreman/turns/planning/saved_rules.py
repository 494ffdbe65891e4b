"""The user's saved rules, in the form in which a launch can be given them.

One path rule that is relative, or that holds a pattern, fails every sandboxed command.
"""

import os

from foreman.antigravity_native import rules
from foreman.antigravity_native.settings import Permissions
from foreman.errors import ForemanError
from foreman.model.workspace import Worktree
from foreman.system import paths


def copy_rules(
    saved: Permissions, cwd: str, worktree: Worktree | None, *, sandboxed: bool
) -> Permissions:
    """Make each path absolute. A grant with a pattern is left out, and such a limit raises."""
    allow = [rules.anchor_rule(rule, cwd) for rule in saved.allow if not rules.has_pattern(rule)]
    ask = _copy_limits(saved.ask, cwd, worktree, sandboxed)
    deny = _copy_limits(saved.deny, cwd, worktree, sandboxed)
    return Permissions(allow, ask, deny)


def _copy_limits(
    saved: list[str], cwd: str, worktree: Worktree | None, sandboxed: bool
) -> list[str]:
    copied = []
    for rule in saved:
        if rules.has_pattern(rule):
            if sandboxed:
                raise _unusable(rule)
            copied.append(rule)
            continue
        copied.append(rules.anchor_rule(rule, cwd))
        if worktree:
            copied += _in_both_checkouts(rule, worktree)
    return list(dict.fromkeys(copied))


def _in_both_checkouts(rule: str, worktree: Worktree) -> list[str]:
    """A file of the user's checkout has a copy in the worktree, and a limit holds for both."""
    users_folder = os.path.join(worktree.repository, worktree.inside)
    original = rules.path_rule(rules.anchor_rule(rule, users_folder))
    if not original or not paths.is_within(original.target, worktree.repository):
        return []
    if original.target == worktree.repository:
        return [str(original)]
    inside = os.path.relpath(original.target, worktree.repository)
    copy = original._replace(target=os.path.join(worktree.path, inside))
    return [str(original), str(copy)]


def _unusable(rule: str) -> ForemanError:
    detail = f"Your agy rule {rule} has a pattern, with which no sandboxed command can start."
    advice = f"Name each file or folder in its place, in {paths.agy_data() / 'settings.json'}."
    return ForemanError("config_error", detail, advice)
