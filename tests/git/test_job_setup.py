"""Making, entering, rebasing and removing a worktree, and moving its branch. No agy runs."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from support.helpers import commit_all, git, make_repository, write
from support.job_repositories import subjects
from support.worktrees import collect_garbage, planned_worktree, shell, worktree_after

from foreman.git import (
    changes,
    conflicts,
    gc_protection,
    job_branch,
    job_repository,
    job_setup,
    publishing,
    rebasing,
    workspaces,
)
from foreman.system import paths


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository({".gitignore": "local*\n", ".worktreeinclude": "local.env\n"})


def linked_worktree_after(work):
    """Make a worktree as release 0.2.0 did, whose branch starts with the uncommitted files."""
    write("notes.txt", "private")
    worktree = planned_worktree()
    git("worktree", "add", "-q", "-b", "agy/a", worktree.path, worktree.base)
    shell(work, cwd=worktree.path)
    return worktree


def add_submodule():
    make_repository(folder="lib")
    git("submodule", "add", "-q", "./lib", "lib")
    commit_all()


def publish(worktree):
    return publishing.publish(worktree, changes.current_change(worktree), "Published")


def rebase(worktree):
    return rebasing.rebase(worktree, changes.current_change(worktree), [], save=lambda _: None)


def unresolved(worktree):
    return conflicts.unresolved(worktree, changes.current_change(worktree))


def commit_on_the_jobs_branch():
    shell("git branch -f agy/a $(git commit-tree -p agy/a -m Mine 'agy/a^{tree}')")


def refs():
    return git("for-each-ref", "--format=%(refname)").split()


# Making and entering


def test_gc_spares_the_uncommitted_files_that_a_job_started_from():
    write("notes.txt", "mine")
    worktree = worktree_after()
    collect_garbage()
    assert git("show", "HEAD:notes.txt", cwd=worktree.path) == "mine"


def test_gc_spares_a_deleted_branch_that_the_worker_built_on_even_once_it_has_left_it():
    shell("git switch -qc topic; git commit -q --allow-empty -m Topic; git switch -q main")
    worktree = worktree_after("git switch -qd topic; git commit -q --allow-empty -m Work")
    gc_protection.keep_workers_commits(worktree)
    git("switch", "-q", "agy/a", cwd=worktree.path)
    gc_protection.keep_workers_commits(worktree)
    git("branch", "-D", "topic")
    collect_garbage()
    assert git("log", "--format=%s", "@{-1}", cwd=worktree.path).split()[:2] == ["Work", "Topic"]


def test_a_git_directory_that_was_deleted_is_made_again_for_the_user_alone():
    worktree = worktree_after("echo work > old.txt")
    git_dir = job_repository.folder_of(worktree.id)
    shutil.rmtree(git_dir)
    job_setup.reenter(worktree)
    assert git("status", "--porcelain", cwd=worktree.path) == " M old.txt\n"
    assert stat.S_IMODE(git_dir.stat().st_mode) == 0o700


# Reading the work


@pytest.mark.parametrize("then", ["true", "git add .; git commit -qm Move"])
def test_a_link_may_take_the_place_of_a_folder(then):
    write("docs/page", "text")
    commit_all()
    worktree = worktree_after(f"mv docs manual; ln -s manual docs; {then}")
    assert changes.current_change(worktree).paths == ["docs", "docs/page", "manual/page"]


# The linked worktrees of 0.2.0


def test_a_linked_worktree_with_no_commit_and_no_index_starts_again_from_its_base():
    worktree = linked_worktree_after(
        "git checkout -q --orphan fresh; rm $(git rev-parse --git-path index)"
    )
    job_setup.reenter(worktree)
    assert git("rev-parse", "HEAD", cwd=worktree.path).strip() == worktree.base
    assert git("status", "--porcelain", cwd=worktree.path) == ""
    assert subjects() == ["Start"]
    assert (workspaces.folder_of(worktree) / "checkout").read_text() == worktree.repository


def test_gc_spares_the_commits_of_a_linked_worktree_that_was_converted():
    worktree = linked_worktree_after("git commit -q --allow-empty -m Work")
    job_setup.reenter(worktree)
    collect_garbage()
    assert git("log", "-1", "--format=%s", cwd=worktree.path) == "Work\n"


def test_converting_leaves_a_branch_that_the_user_has_checked_out(agy):
    worktree = linked_worktree_after("git switch -qd")
    git("worktree", "add", "-q", agy.root / "review", "agy/a")
    job_setup.reenter(worktree)
    assert git("rev-parse", "agy/a").strip() == worktree.base


def test_a_submodules_branch_of_the_same_name_gives_no_right_to_the_users():
    add_submodule()
    worktree = linked_worktree_after("git switch -qd")
    git("worktree", "add", "-q", "-b", "agy/a", Path(worktree.path, "lib"), cwd="lib")
    commit_on_the_jobs_branch()
    job_setup.reenter(worktree)
    assert subjects()[0] == "Mine"


# Removing


def our_folders(worktree):
    folders = [paths.state_path(kind, worktree.id) for kind in ("repositories", "workspaces")]
    return [folder for folder in [Path(worktree.path), *folders] if folder.exists()]


@pytest.mark.parametrize(
    ("users_step", "branches_left"),
    [
        ("true", []),
        ("git branch -D agy/a", []),
        ("git switch agy/a", ["refs/heads/agy/a"]),
        ("git switch agy/a; git commit --allow-empty -m Mine; git switch -", ["refs/heads/agy/a"]),
    ],
    ids=["untouched", "deleted", "checked out", "moved"],
)
def test_removing_a_job_leaves_nothing_but_a_branch_that_the_user_took(users_step, branches_left):
    worktree = worktree_after()
    shell(users_step)
    job_setup.remove(worktree)
    assert refs() == [*branches_left, "refs/heads/main"]
    assert our_folders(worktree) == []


def test_removing_a_linked_worktree_leaves_a_branch_that_the_user_has_moved():
    worktree = linked_worktree_after("git switch -qd")
    commit_on_the_jobs_branch()
    job_setup.remove(worktree)
    assert subjects()[0] == "Mine"


def test_a_job_can_be_removed_after_its_repository(agy):
    worktree = worktree_after()
    os.chdir(agy.root)
    shutil.rmtree(worktree.repository)
    job_setup.remove(worktree)
    assert our_folders(worktree) == []


# The branch


def test_a_branch_gets_a_name_that_git_takes_and_that_is_free():
    shell("git branch agy/Taken; git branch agy/folder/inside")
    names = ["free", "?!", "taken", "folder"]
    chosen = [job_branch.choose_name(".", name, "a1b2c3d4") for name in names]
    assert chosen == ["agy/free", "agy/a1b2c3d4", "agy/taken-a1b2c3", "agy/folder-a1b2c3"]


def test_a_branch_below_the_jobs_name_is_not_taken_for_the_jobs():
    worktree = worktree_after()
    shell("git branch -D agy/a; git commit --allow-empty -m Later; git branch agy/a/mine")
    branch = job_branch.read(worktree)
    assert (branch.tip, branch.marker) == (None, worktree.base)


def test_a_deleted_branch_comes_back_with_the_work_in_the_users_name():
    worktree = worktree_after("touch new.txt")
    git("branch", "-D", "agy/a")
    assert publish(worktree) is None
    assert git("log", "-1", "--format=%s by %an", "agy/a") == "Published by test\n"


def test_a_new_base_does_not_restart_a_branch_that_the_user_moved():
    worktree = worktree_after()
    commit_on_the_jobs_branch()
    publishing.restart(worktree)
    assert subjects() == ["Mine", "Start"]


def test_the_workers_commits_are_published_if_they_copy_no_included_file():
    write("local.env", "secret")
    worktree = worktree_after("echo work > old.txt; git commit -qam Work")
    workspaces.record_included(worktree, installed=[])
    publish(worktree)
    assert subjects() == ["Work", "Start"]


def test_a_commit_that_points_to_the_workers_own_submodule_commit_is_not_published():
    add_submodule()
    worktree = worktree_after(
        "echo work > lib/old.txt; git -C lib commit -qam Inside; git commit -qam Work"
    )
    assert "lacks the change to lib" in publish(worktree)
    assert "Work" not in subjects()


# Rebasing


def test_a_rebase_leaves_a_submodule_alone_if_the_user_has_not_moved_it():
    add_submodule()
    worktree = rebase(worktree_after("git -C lib switch -qc workers"))
    assert git("branch", "--show-current", cwd=Path(worktree.path, "lib")) == "workers\n"


def test_a_rebase_keeps_the_jobs_edits_in_a_submodule_that_the_user_has_moved():
    add_submodule()
    worktree = worktree_after("echo work > lib/old.txt")
    shell("echo mine > old.txt; git commit -qam Mine", cwd="lib")
    rebase(worktree)
    assert Path(worktree.path, "lib", "old.txt").read_text() == "work\n"


def test_the_note_of_a_conflict_is_not_written_through_a_link_of_its_name():
    worktree = worktree_after(f"rm old.txt; ln -s '{os.getcwd()}/old.txt' old.txt.CONFLICT")
    write("old.txt", "mine\n")
    assert unresolved(rebase(worktree)) == ["old.txt.CONFLICT"]
    assert Path("old.txt").read_text() == "mine\n"


@pytest.mark.parametrize(
    ("in_its_place", "note"),
    [
        ("true", "docs/page.CONFLICT"),
        ("touch docs", "docs-page.CONFLICT"),
        ('ln -s "$HOME" docs', "docs-page.CONFLICT"),
    ],
    ids=["nothing", "a file", "a link"],
)
def test_a_conflict_in_a_folder_that_is_gone_is_noted_inside_the_worktree(agy, in_its_place, note):
    write("docs/page", "A page that both sides rename.\n")
    commit_all()
    worktree = worktree_after(f"mv docs/page theirs; rmdir docs; {in_its_place}")
    git("mv", "docs/page", "mine")
    rebased = rebase(worktree)
    assert not (agy.home / "page.CONFLICT").exists()
    assert note in unresolved(rebased)
