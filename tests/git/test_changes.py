"""A job's change depends on its files alone, and holds nothing that is not its work."""

import os
import shutil
from pathlib import Path

import pytest
from support.helpers import commit_all, git, make_repository, write
from support.worktrees import collect_garbage, shell, wait_until_git_can_tell, worktree_after

from foreman.git import changes, job_repository, job_setup, publishing, starting_points
from foreman.model.workspace import InPlace

LINES = "".join(f"{number}\n" for number in range(20))


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository({"long.txt": LINES, "src/code.py": "code\n", "tests/test.py": "test\n"})


def changed(workspace):
    return changes.current_change(workspace).paths


def content(workspace, path):
    return git("show", f"{changes.current_change(workspace).tree}:{path}")


def then(worktree, work):
    """Have the worker take another turn."""
    job_setup.reenter(worktree)
    shell(work, cwd=worktree.path)


def in_place():
    return starting_points.begin_in_place(InPlace("a1", os.getcwd()))


LITTER = "touch local.cfg; mkdir venv; touch venv/python"
IGNORE_IT = "printf 'local.cfg\\nvenv/\\n' > .gitignore"


def test_files_that_a_later_turn_ignores_leave_the_change():
    worktree = worktree_after(LITTER)
    assert changed(worktree) == ["local.cfg", "venv/python"]
    then(worktree, IGNORE_IT)
    assert changed(worktree) == [".gitignore"]


def test_they_leave_it_in_the_users_own_folder_too():
    workspace = in_place()
    shell(LITTER)
    workspace = workspace._replace(latest=changes.current_change(workspace).tree)
    workspace = starting_points.begin_in_place(workspace)
    shell(IGNORE_IT)
    assert changed(workspace) == [".gitignore"]


@pytest.mark.parametrize("tracking", ["git add -A", "git add -A; git commit -qm Litter"])
def test_an_ignored_file_is_in_the_change_only_while_the_worker_tracks_it(tracking):
    worktree = worktree_after(f"{LITTER}; {tracking}; {IGNORE_IT}")
    assert changed(worktree) == [".gitignore", "local.cfg", "venv/python"]
    then(worktree, "git rm -qr --cached local.cfg venv")
    assert changed(worktree) == [".gitignore"]


def test_a_tracked_file_that_was_gone_for_a_while_is_no_change_although_it_is_ignored():
    write(".gitignore", "old.txt\n")
    commit_all()
    worktree = worktree_after("rm old.txt")
    assert changed(worktree) == ["old.txt"]
    then(worktree, "echo old > old.txt")
    assert changed(worktree) == []


@pytest.mark.parametrize(
    ("then_instead", "paths"),
    [("mv e f; ln -s f e", ["e", "f/x"]), ("rm e/x; mkdir e/x; touch e/x/y", ["e/x/y"])],
)
@pytest.mark.parametrize("staging", ["true", "git add -A"])
def test_a_new_file_may_give_way_to_a_link_or_a_folder(staging, then_instead, paths):
    worktree = worktree_after(f"mkdir e; touch e/x; {staging}")
    assert changed(worktree) == ["e/x"]
    then(worktree, then_instead)
    assert changed(worktree) == paths


@pytest.mark.parametrize("setting", ["core.ignoreStat true", "core.trustCtime false"])
def test_no_setting_of_the_users_hides_an_edit(setting):
    shell(f"git config {setting}")
    worktree = worktree_after("touch -t 202001010000 old.txt")
    assert changed(worktree) == []
    wait_until_git_can_tell(Path(worktree.path, "old.txt"))
    then(worktree, "echo new > old.txt; touch -t 202001010000 old.txt")
    assert changed(worktree) == ["old.txt"]


# git gc


def test_gc_takes_nothing_that_the_job_or_its_workers_git_needs():
    worktree = worktree_after("echo first > new.txt")
    assert changed(worktree) == ["new.txt"]
    # Its git stores no copy of that file, since our snapshot has put one in the user's repository.
    then(worktree, "git add new.txt; git commit -qm First; echo second > new.txt")
    collect_garbage()
    assert content(worktree, "new.txt") == "second\n"
    assert git("show", "HEAD:new.txt", cwd=worktree.path) == "first\n"


def test_a_change_is_read_again_even_if_its_objects_and_our_ref_are_gone():
    worktree = worktree_after("echo work > new.txt")
    changed(worktree)
    shell("git update-ref -d refs/agy-foreman/a1-base")
    collect_garbage()
    then(worktree, "touch src/other")
    assert content(worktree, "new.txt") == "work\n"


def test_gc_during_a_turn_in_the_users_own_folder_does_not_lose_its_list_of_changes():
    write("notes.txt", "uncommitted")
    workspace = in_place()
    write("old.txt", "work")
    collect_garbage()
    assert changed(workspace) == ["old.txt"]


# Sparse checkouts


@pytest.mark.parametrize("kind", ["--cone", "--cone --sparse-index", "--no-cone"])
@pytest.mark.parametrize(
    "keeping", ["git commit -qam Work", "git add -A; git write-tree"], ids=["commit", "stage"]
)
def test_files_that_a_worker_hides_are_not_deleted_and_keep_its_edits(kind, keeping):
    worktree = worktree_after(
        f"echo edited > src/code.py; {keeping}; git sparse-checkout set {kind} other"
    )
    assert not os.path.exists(Path(worktree.path, "src/code.py"))
    assert changed(worktree) == ["src/code.py"]
    assert content(worktree, "src/code.py") == "edited\n"


def test_a_worker_may_widen_the_users_sparse_checkout_and_edit_or_delete_there():
    write("tests/other.py", "")
    commit_all()
    git("sparse-checkout", "set", "src")
    worktree = worktree_after()
    assert changed(worktree) == []
    then(worktree, "git sparse-checkout disable; echo new > tests/test.py; rm tests/other.py")
    git("sparse-checkout", "disable")
    assert changed(worktree) == ["tests/other.py", "tests/test.py"]


def test_hidden_files_stay_hidden_when_the_jobs_git_directory_is_lost():
    git("sparse-checkout", "set", "src")
    worktree = worktree_after()
    shutil.rmtree(job_repository.folder_of(worktree.id))
    assert changed(worktree) == []
    then(worktree, "rm old.txt")
    assert changed(worktree) == ["old.txt"]


def test_an_index_flag_alone_hides_no_deletion():
    worktree = worktree_after("git update-index --skip-worktree old.txt; rm old.txt")
    assert changed(worktree) == ["old.txt"]


# The user's later commits

WAYS_TO_TAKE_MAIN = [
    "git merge -q --no-edit main",
    "git merge -q --no-commit --no-ff main",
    "git rebase -q --onto main HEAD^",
    "git switch -q main; git cherry-pick agy/a",
    "git reset -q --hard main; git cherry-pick ORIG_HEAD",
]


def users_commit():
    write("tests/test.py", "stricter\n")
    write("long.txt", f"first\n{LINES}")
    git("commit", "-qm", "Mine", "tests", "long.txt")


@pytest.mark.parametrize("uncommitted", ["true", "touch notes.txt"])
@pytest.mark.parametrize("taking", WAYS_TO_TAKE_MAIN)
def test_commits_that_the_worker_takes_from_the_users_branch_are_not_its_change(
    taking, uncommitted
):
    shell(uncommitted)
    worktree = worktree_after("echo work > src/code.py; git commit -qam Work")
    users_commit()
    then(worktree, taking)
    change = changes.current_change(worktree)
    assert (change.paths, list(change.committed)) == (["src/code.py"], ["src/code.py"])
    assert content(worktree, "tests/test.py") == "stricter\n"


@pytest.mark.parametrize("rewriting", ["git reset -q --hard HEAD^", "git commit -q --amend -m New"])
def test_those_commits_stay_the_users_once_they_are_dropped_or_rewritten(rewriting):
    worktree = worktree_after("echo work > src/code.py; git commit -qam Work")
    users_commit()
    then(worktree, "git merge -q --no-edit main")
    shell(rewriting)
    assert changed(worktree) == ["src/code.py"]


@pytest.mark.parametrize("committing", ["true", "git commit -qam Work"])
def test_the_jobs_work_stays_its_own_after_the_user_has_tried_it_on_their_branch(committing):
    worktree = worktree_after(f"echo work > src/code.py; {committing}")
    publishing.publish(worktree, changes.current_change(worktree), "Work")
    git("merge", "-q", "--ff-only", worktree.branch)
    then(worktree, "git reset -q --hard main")
    git("reset", "-q", "--hard", "HEAD^")
    assert changed(worktree) == ["src/code.py"]


def test_what_the_worker_does_to_those_commits_is_its_change():
    worktree = worktree_after()
    users_commit()
    then(worktree, "git merge -q main; git checkout -q HEAD^ -- tests")
    assert changed(worktree) == ["tests/test.py"]


def test_another_branch_that_the_worker_merges_is_its_change_even_if_the_user_goes_there():
    worktree = worktree_after()
    git("switch", "-qc", "topic")
    users_commit()
    then(worktree, "git merge -q topic")
    assert changed(worktree) == ["long.txt", "tests/test.py"]


def test_a_soft_reset_to_the_users_branch_does_not_undo_their_commits():
    worktree = worktree_after("echo last >> long.txt; git commit -qam Work")
    users_commit()
    then(worktree, "git reset -q --soft main; git commit -qm Squashed")
    change = changes.current_change(worktree)
    assert (change.paths, list(change.committed)) == (["long.txt"], ["long.txt"])
    assert git("diff", "--numstat", change.base, change.tree).split() == ["1", "0", "long.txt"]
