"""Backing a job up, telling whether it holds work, and moving the user's branch. No agy runs."""

import os
import shutil
from pathlib import Path

import pytest
from support.helpers import commit_all, git, make_repository, refusal, write
from support.worktrees import planned_worktree, shell, wait_until_git_can_tell, worktree_after

from foreman.git import (
    backups,
    changes,
    ignored_work,
    job_setup,
    landing,
    publishing,
    unsaved_work,
    workspaces,
)

BACKUP = "refs/agy-foreman/a1"
SIGNING_PROGRAM = """#!/bin/sh
cat > /dev/null
printf '\\n[GNUPG:] SIG_CREATED D\\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\nby the user\\n-----END PGP SIGNATURE-----\\n'
"""


@pytest.fixture(autouse=True)
def repository(agy):
    make_repository({".gitignore": "local*\n"})


def linked_worktree_after(work):
    """Make a worktree as release 0.2.0 did, with its HEAD on no branch."""
    worktree = planned_worktree()
    git("worktree", "add", "-q", "--detach", worktree.path)
    shell(work, cwd=worktree.path)
    return worktree


def add_submodule():
    make_repository(folder="lib")
    git("submodule", "add", "-q", "./lib", "lib")
    commit_all()


def add_unused_submodule():
    """Commit a submodule that the user has not checked out."""
    write(".gitmodules", '[submodule "lib"]\npath = lib\nurl = ./lib\n')
    git("add", ".gitmodules")
    add_gitlink()


def add_gitlink():
    os.mkdir("lib")
    git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    git("commit", "-qm", "Add lib")


def publish(worktree):
    change = changes.current_change(worktree)
    assert publishing.publish(worktree, change, "Published") is None
    return worktree._replace(latest=change.tree)


def commit_on_the_jobs_branch():
    shell("git switch -q agy/a; echo mine > old.txt; git commit -qam Mine; git switch -q main")


def subjects(revision, cwd="."):
    return git("log", "--format=%s", revision, cwd=cwd).splitlines()


def back_up(worktree, ref=None):
    backups.back_up(worktree, changes.current_change(worktree), ref)


def merge_commit(worktree):
    change = changes.current_change(worktree)
    return landing.commit_on(landing.tip_of(worktree), worktree, change, "Landed")


def merge(worktree):
    move_branch(worktree, merge_commit(worktree))


def move_branch(worktree, commit):
    landing.move_branch(landing.tip_of(worktree), worktree, commit, run_hooks=True)


# Backing up

COMMITS_BRANCH_AND_STASH = """
    git switch -qc side; git commit -q --allow-empty -m Aside; git switch -q agy/a
    git commit -q --allow-empty -m Committed
    echo stashed > old.txt; git stash -qm Stashed
    echo work > new.txt
"""


def test_a_backup_keeps_the_files_and_the_commits_of_the_worker_and_the_user():
    worktree = worktree_after(COMMITS_BRANCH_AND_STASH)
    commit_on_the_jobs_branch()
    back_up(worktree)
    job_setup.remove(worktree)
    assert git("show", f"{BACKUP}:new.txt") == "work\n"
    assert set(subjects(BACKUP)) >= {"Aside", "Committed", "On agy/a: Stashed", "Mine"}


def test_a_backup_keeps_the_commits_of_a_linked_worktree_that_is_on_no_branch():
    back_up(linked_worktree_after("git commit -q --allow-empty -m Detached"))
    assert "Detached" in subjects(BACKUP)


def test_a_backup_under_another_ref_leaves_the_jobs_own_alone():
    back_up(worktree_after("echo work > new.txt"), f"{BACKUP}-early")
    assert git("show", f"{BACKUP}-early:new.txt") == "work\n"
    assert git("for-each-ref", BACKUP) == ""


@pytest.mark.parametrize("is_gone", [False, True])
@pytest.mark.parametrize("folder", [".", "lib"])
def test_a_backup_keeps_the_one_whose_ref_it_takes(folder, is_gone):
    add_submodule()
    commit = f"git -C {folder} commit -q --allow-empty"
    worktree = worktree_after(f"{commit} -m First")
    back_up(worktree)
    shell(f"{commit} --amend -m Second", cwd=worktree.path)
    if is_gone:
        shutil.rmtree(worktree.path)
        backups.back_up_branch(worktree)
    else:
        back_up(worktree)
    assert set(subjects(BACKUP, cwd=folder)) >= {"First", "Second"}


@pytest.mark.parametrize("folder", [".", "lib"])
def test_a_stash_that_came_after_the_backup_is_unsaved_work(folder):
    add_submodule()
    worktree = worktree_after(COMMITS_BRANCH_AND_STASH)
    back_up(worktree)
    assert not unsaved_work.holds_more_than_backup(worktree)
    shell(f"cd {folder}; echo later > later.txt; git stash -qu -- later.txt", cwd=worktree.path)
    assert unsaved_work.holds_more_than_backup(worktree)


def test_a_late_stash_is_unsaved_work_in_a_submodule_that_needed_no_backup():
    add_submodule()
    worktree = worktree_after("echo work > old.txt")
    back_up(worktree)
    shell("echo later > lib/later.txt; git -C lib stash -qu", cwd=worktree.path)
    assert unsaved_work.holds_more_than_backup(worktree)


def test_a_submodule_is_backed_up_only_once_it_has_work_even_if_the_worktree_is_gone():
    add_submodule()
    worktree = worktree_after()
    back_up(worktree)
    assert git("for-each-ref", BACKUP, cwd="lib") == ""
    shell("git -C lib commit -q --allow-empty -m Inside", cwd=worktree.path)
    shutil.rmtree(worktree.path)
    backups.back_up_branch(worktree)
    assert "Inside" in subjects(BACKUP, cwd="lib")


def test_the_workers_commits_are_backed_up_when_its_worktree_and_branch_are_gone():
    worktree = worktree_after(COMMITS_BRANCH_AND_STASH)
    shutil.rmtree(worktree.path)
    git("branch", "-D", "agy/a")
    backups.back_up_branch(worktree)
    assert set(subjects(BACKUP)) >= {"Aside", "Committed", "On agy/a: Stashed"}
    assert git("diff", "main", BACKUP) == ""


def test_the_backup_of_a_deleted_worktree_has_its_last_files_and_no_conflict_markers():
    worktree = worktree_after("echo work > old.txt")
    worktree = worktree._replace(latest=changes.current_change(worktree).tree)
    shutil.rmtree(worktree.path)
    commit_on_the_jobs_branch()
    backups.back_up_branch(worktree)
    assert git("show", f"{BACKUP}:old.txt") == "work\n"
    assert "Mine" in subjects(BACKUP)


# What removing a worktree would lose


def test_a_commit_of_the_users_on_the_branch_is_work_until_they_take_it_back():
    worktree = worktree_after()
    commit_on_the_jobs_branch()
    assert unsaved_work.holds_work(worktree)
    git("branch", "-f", "agy/a", "main")
    assert not unsaved_work.holds_work(worktree)


def test_work_that_the_worker_undid_counts_only_while_the_branch_alone_can_speak():
    worktree = publish(worktree_after("echo work > new.txt"))
    Path(worktree.path, "new.txt").unlink()
    assert not unsaved_work.holds_work(worktree)
    shutil.rmtree(worktree.path)
    assert unsaved_work.holds_work(worktree)
    git("branch", "-f", "agy/a", "main")
    assert not unsaved_work.holds_work(worktree)


def test_an_idle_job_whose_worktree_is_gone_holds_no_work_with_or_without_its_branch():
    write("uncommitted.txt", "mine")
    worktree = worktree_after()
    shutil.rmtree(worktree.path)
    assert not unsaved_work.holds_work(worktree)
    git("branch", "-D", "agy/a")
    assert not unsaved_work.holds_work(worktree)


def test_a_commit_that_changes_no_file_is_work_in_a_linked_worktree_too():
    assert unsaved_work.holds_work(linked_worktree_after("git commit -q --allow-empty -m Detached"))


def test_what_we_put_in_a_worktree_is_no_work_until_it_is_made_a_repository():
    worktree = worktree_after("mkdir local.deps; touch local.deps/module local.built")
    workspaces.record_environment(worktree, ["local.deps"], built=["local.built", "out"])
    ignored_work.record_provided(worktree, ["local.built"])
    assert not unsaved_work.holds_work(worktree)
    git("init", "-q", "out", cwd=worktree.path)
    assert unsaved_work.holds_work(worktree)


def test_an_unused_submodule_is_work_only_if_it_holds_files():
    write("docs/page.md", "text")
    os.symlink("docs", "manual")
    commit_all()
    add_unused_submodule()
    worktree = worktree_after()
    assert not unsaved_work.holds_work(worktree)
    Path(worktree.path, "lib").rmdir()
    assert not unsaved_work.holds_work(worktree)
    write(Path(worktree.path, "lib", "work.txt"), "work")
    assert unsaved_work.holds_work(worktree)


def test_files_in_a_submodule_that_no_gitmodules_names_are_neither_dropped_nor_merged():
    add_gitlink()
    worktree = worktree_after("echo work > lib/work.txt; touch new.txt")
    assert "lib, which is a repository of its own" in refusal(merge, worktree).detail
    Path(worktree.path, "new.txt").unlink()
    assert unsaved_work.holds_work(worktree)


def test_ignored_files_keep_a_worktree_from_deletion_but_caches_do_not():
    worktree = worktree_after("mkdir __pycache__; touch __pycache__/a.pyc")
    landing.refuse_ignored_work(worktree, changes.current_change(worktree))
    write(Path(worktree.path, "local.csv"), "work")
    error = refusal(landing.refuse_ignored_work, worktree, changes.current_change(worktree))
    assert error.detail == "The job made only files that git ignores: local.csv."


# Merging


def test_a_merge_never_overwrites_a_file_that_the_user_ignores():
    worktree = worktree_after("echo theirs > local.env; git add -f local.env")
    write("local.env", "mine")
    assert refusal(merge, worktree).code == "merge_refused"
    assert Path("local.env").read_text() == "mine"
    assert subjects("main") == ["Start"]


def test_an_edit_made_during_the_checks_is_not_stashed_whatever_the_users_settings():
    worktree = worktree_after("echo theirs > old.txt")
    commit = merge_commit(worktree)
    git("config", "merge.autoStash", "true")
    write("old.txt", "mine")
    error = refusal(move_branch, worktree, commit)
    assert error.code == "merge_refused"
    assert Path("old.txt").read_text() == "mine"


def test_a_file_that_git_assumes_unchanged_is_merged_unless_the_user_has_edited_it():
    shell("touch -t 202001010000 old.txt; git status; git config core.ignoreStat true")
    git("update-index", "--assume-unchanged", "old.txt")
    worktree = worktree_after("echo theirs > old.txt")
    wait_until_git_can_tell("old.txt")
    merge(worktree)
    assert Path("old.txt").read_text() == "theirs\n"
    shell("git reset -q --hard HEAD^; echo mine > old.txt")
    assert refusal(merge, worktree).code == "merge_refused"
    assert Path("old.txt").read_text() == "mine\n"


@pytest.mark.parametrize("option", ["--no-ff", "--squash"])
def test_the_branch_moves_to_the_checked_commit_whatever_its_merge_options(option):
    worktree = worktree_after("touch new.txt")
    git("config", "branch.main.mergeOptions", option)
    commit = merge_commit(worktree)
    move_branch(worktree, commit)
    assert git("rev-parse", "main").strip() == commit


def test_a_change_that_the_user_has_already_makes_no_commit():
    worktree = worktree_after("echo same > new.txt")
    write("new.txt", "same\n")
    commit_all()
    assert merge_commit(worktree) is None


def test_the_commit_is_signed_if_the_user_signs_theirs(agy):
    worktree = worktree_after("touch new.txt")
    program = write(agy.root / "sign", SIGNING_PROGRAM)
    program.chmod(0o755)
    git("config", "gpg.program", program)
    git("config", "commit.gpgSign", "true")
    assert "by the user" in git("cat-file", "commit", merge_commit(worktree))


def test_a_job_that_made_a_repository_is_not_merged_without_it():
    error = refusal(merge, worktree_after("touch new.txt; git init -q tool; touch tool/work"))
    assert error.code == "merge_refused"
    assert "tool, which is a repository of its own" in error.detail


def test_uncommitted_edits_in_the_jobs_files_are_named_and_the_users_index_is_not_written():
    worktree = worktree_after("echo theirs > old.txt")
    write("old.txt", "mine")
    os.utime(".gitignore", (1, 1))  # a plain `git status` would note that in the index
    index = Path(".git/index").read_bytes()
    assert "uncommitted edits in old.txt" in refusal(merge_commit, worktree).detail
    assert Path(".git/index").read_bytes() == index
