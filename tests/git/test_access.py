"""Which of git's paths a worker's sandbox opens, and which it closes."""

import pytest
from support.helpers import git, make_repository

from foreman.git import access, job_repository
from foreman.model.workspace import InPlace, Worktree


@pytest.fixture
def top(agy):
    make_repository()
    return str(agy.workspace)


@pytest.fixture
def linked(agy, top):
    """A second checkout of the user's."""
    git("worktree", "add", "-q", agy.root / "linked")
    return str(agy.root / "linked")


def test_a_worktree_job_writes_only_its_own_and_nothing_that_makes_git_run_a_program(agy, top):
    path = str(agy.root / "job")
    git_dir = job_repository.folder_of("a1")
    needed = access.paths_needed_in(path, Worktree("a1", top, path))
    assert needed.readable == [f"{top}/.git/objects"]
    assert needed.writable == [path, str(git_dir)]
    assert needed.closed == [f"{git_dir}/hooks", f"{git_dir}/config", f"{path}/.git"]
    assert needed.off_limits == [top, f"{top}/.git"]


def test_a_job_of_a_linked_checkout_reads_lfs_files_and_is_kept_from_both(agy, top, linked):
    (agy.workspace / ".git" / "lfs" / "objects").mkdir(parents=True)
    path = str(agy.root / "job")
    needed = access.paths_needed_in(path, Worktree("a1", linked, path, main=top))
    assert needed.readable == [f"{top}/.git/objects", f"{top}/.git/lfs/objects"]
    assert needed.off_limits == [linked, top, f"{top}/.git"]


def test_in_place_the_git_folder_is_opened_only_if_it_lies_elsewhere_and_never_whole(top, linked):
    closed = [f"{top}/.git/hooks", f"{top}/.git/config"]
    in_main = access.paths_needed_in(top, InPlace("a1", top))
    assert (in_main.writable, in_main.closed) == ([], closed)
    in_linked = access.paths_needed_in(linked, InPlace("a1", linked))
    assert (in_linked.writable, in_linked.closed) == ([f"{top}/.git"], closed)
