"""A piped diff always applies with `git apply`."""

import os
import subprocess
from pathlib import Path

import pytest
from support.helpers import COMMAND, commit_all, git, make_repository, refusal, write
from support.job_repositories import worktree_of
from support.worktrees import collect_garbage, shell

import foreman

SETTINGS = """
    git config diff.noprefix true; git config diff.context 0; git config color.ui always
    git config diff.external false; git config diff.upper.textconv 'tr a-z A-Z <'
    git config diff.srcPrefix x/y/; git config diff.ignoreSubmodules all
"""
WORK = r"""
    printf '\0\1\2' > new.bin; printf 'caf\351\r\n' > latin.txt; printf 'no end' > old.txt
    sed -i.bak s/^5/five/ long.up; rm long.up.bak; mv moved.txt 'with space é.txt'
    chmod +x .gitignore; ln -s old.txt link; touch empty
    printf '\0new' > lib/old.txt
"""


def contents(folder):
    found = {}
    for path in Path(folder).rglob("*"):
        name = path.relative_to(folder)
        if ".git" not in name.parts and path.is_file():
            found[name] = (path.read_bytes(), path.is_symlink(), os.access(path, os.X_OK))
    return found


@pytest.mark.parametrize("is_discarded", [False, True])
def test_the_patch_makes_the_users_checkout_what_the_worktree_is(
    agy, jobs, monkeypatch, is_discarded
):
    make_repository(folder=agy.root / "lib")
    git("submodule", "add", "-q", agy.root / "lib", "lib")
    write("long.up", "".join(f"{number} line\n" for number in range(20)))
    write("moved.txt", "moved\n")
    write(".gitattributes", "*.up diff=upper\n")
    commit_all()
    shell(SETTINGS)
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    wanted = contents(worktree_of(jobs.run("a", WORK)))
    if is_discarded:
        foreman.discard("a")
        collect_garbage()
    patch = subprocess.check_output([*COMMAND, "diff", "a"])
    assert patch == os.fsencode(foreman.diff("a"))
    subprocess.run(["git", "apply"], input=patch, check=True)
    assert contents(".") == wanted


def test_the_patch_holds_what_the_set_up_did_to_a_file_that_the_job_changed_too(jobs):
    jobs.run("a", "echo job >> old.txt", setup="echo locked > old.txt; touch made")
    subprocess.run(["git", "apply"], input=foreman.diff("a").encode(), check=True)
    assert (Path("old.txt").read_text(), os.path.exists("made")) == ("locked\njob\n", False)


def test_binary_files_can_be_named_only(jobs):
    jobs.run("a", r"printf '\0\1\2' > new.bin")
    assert foreman.diff("a", binary=False).endswith("b/new.bin differ\n")


def test_a_change_in_the_users_folder_whose_record_gc_has_deleted_is_explained(jobs):
    jobs.run("a", "echo work > new.txt", worktree=False)
    collect_garbage()
    assert "`git gc` has deleted the record" in refusal(foreman.diff, "a").detail
    assert "more" in jobs.follow_up("a", "touch more").details["changed"]
