"""How the user's saved limits are copied for a job that has a worktree."""

import pytest

from foreman.antigravity_native.settings import Permissions
from foreman.model.workspace import Worktree
from foreman.turns.planning.saved_rules import copy_rules

WORKTREE = Worktree(id="1", repository="/user/repo", path="/state/tree")


@pytest.mark.parametrize(
    ("rule", "copies"),
    [
        ("command(git push)", []),
        ("read_file(/user/private)", []),
        ("read_file(/user/repo)", []),
        ("read_file(/user/repo/.env)", ["read_file(/state/tree/.env)"]),
    ],
)
def test_only_a_limit_on_a_part_of_the_checkout_is_repeated_in_the_worktree(rule, copies):
    copied = copy_rules(Permissions([], [rule], [rule]), WORKTREE.path, WORKTREE, sandboxed=True)
    assert copied == Permissions([], [rule, *copies], [rule, *copies])


def test_a_relative_limit_holds_in_both_checkouts():
    saved = Permissions(["write_file(*.log)"], [], ["read_file(.env)"])
    copied = copy_rules(saved, WORKTREE.path, WORKTREE, sandboxed=True)
    denied = ["read_file(/state/tree/.env)", "read_file(/user/repo/.env)"]
    assert copied == Permissions([], [], denied)
