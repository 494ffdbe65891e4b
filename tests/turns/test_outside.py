"""Writes beyond the job's folder, as the transcript shows them."""

import os
import tempfile

import pytest
from support.helpers import cli, git, make_repository, write

import foreman
from foreman.system import paths


@pytest.fixture
def other(agy):
    """Another repository. Auto writes there without asking, and so does an allowed command."""
    make_repository()
    make_repository({}, agy.root / "other")
    agy.set_settings(permissions={"allow": ["command(*)"]})
    return agy.root / "other"


@pytest.mark.parametrize("worktree", [False, True])
@pytest.mark.parametrize(
    "task",
    [
        "Write `x` to `{0}/old.txt`.",
        "Run `echo x > {0}/old.txt; false`.",
        "Run `cd {0} && sed -i s/old/new/ old.txt`.",
        "Run `rm {0}/old.txt`.",
        "Run `sed -i s/old/new/ {0}/*.txt`.",
        "[sim:subagent_writes={0}/old.txt]",
    ],
)
def test_a_write_in_another_repository_rejects_the_job(agy, other, task, worktree):
    result = foreman.run(task.format(other), worktree=worktree)
    assert (result.status, result.code, result.exit_status) == ("rejected", "wrote_outside", 22)
    assert result.details["outside"] == [f"{other}/old.txt"]
    assert str(other) in result.message
    assert len(agy.prompts) == 1
    assert "resume" not in result.details


def test_removing_another_repositorys_git_folder_rejects_the_job(other):
    assert foreman.run(f"Run `rm -rf {other}/.git`").code == "wrote_outside"


def test_a_read_only_question_may_write_only_what_was_granted(agy):
    make_repository({"docs/kept.md": ""})
    result = foreman.ask(
        "Write `x` to `docs/out.md`. Run `touch new.py`.", allow="write_file(docs/out.md)"
    )
    assert (result.code, result.details["outside"]) == (
        "wrote_outside",
        [f"{agy.workspace}/new.py"],
    )


def test_a_question_that_edits_is_checked_for_outside_writes_too(other):
    result = foreman.ask(f"Write `x` to `{other}/old.txt`.", type="implement")
    assert (result.code, result.response) == ("wrote_outside", "Done.")


@pytest.mark.parametrize("options", [{}, {"yolo": True}, {"allow": "write_file(*)"}], ids=str)
@pytest.mark.parametrize(
    "command", ["echo x > {}/old.txt", "git -C {} commit --allow-empty -m x && false"]
)
def test_only_a_grant_by_name_excuses_a_write_to_the_users_checkout(agy, other, options, command):
    task = f"Run `{command.format(agy.workspace)}`"
    assert foreman.run(task, name="a", worktree=True, **options).code == "wrote_outside"
    assert foreman.merge("a")[0].code == "merge_refused"


@pytest.mark.parametrize("how", ["allow", "saved", "yolo", "dir"])
def test_a_granted_write_is_listed_and_rejects_nothing(agy, other, how):
    task, rule = f"Write `x` to `{other}/old.txt`.", f"write_file({other})"
    if how == "saved":
        agy.set_settings(permissions={"allow": ["write_file(../other/**)"]})
    if how == "dir":
        result = foreman.ask(task, type="implement", dirs=[".", other])
    else:
        result = foreman.run(task, allow=[rule] * (how == "allow"), yolo=how == "yolo")
    listed = None if how == "dir" else [f"{other}/old.txt"]
    assert (result.status, result.details.get("outside")) == ("delivered", listed)


def test_a_write_in_no_repository_is_listed_and_shown(agy, other):
    ran = cli("run", "Run `echo x >> ~/.profile`")
    assert ran.status == 0
    assert f"wrote outside its folder: {agy.home}/.profile" in ran.err


def test_temporary_files_and_a_repository_of_the_workers_own_reject_nothing(agy, other):
    with tempfile.TemporaryDirectory() as temporary:
        scratch = f"git init -q {temporary}/r; echo x > {temporary}/r/f; echo x > {temporary}/log"
        scratch += f"; rm -rf {temporary}/r/.git"
        own = "git init -q ~/r && echo x > ~/r/f"
        result = foreman.run(f"Run `{scratch} 2>/dev/null`. Run `{own}`.")
    assert (result.status, result.details["outside"]) == ("delivered", [f"{agy.home}/r/f"])


def test_a_repository_of_the_users_counts_in_the_temporary_folder_too(other):
    with tempfile.TemporaryDirectory() as temporary:
        make_repository({}, temporary)
        assert foreman.run(f"Write `x` to `{temporary}/old.txt`.").code == "wrote_outside"


def test_our_state_and_agys_never_count_even_in_a_versioned_home(agy, other):
    make_repository({".gitignore": ".gemini\n"}, agy.home)
    notes = [agy.data / "brain" / "task.md", paths.state_folder() / "note"]
    result = foreman.run(" ".join(f"Write `x` to `{path}`." for path in notes), worktree=True)
    assert all(map(os.path.exists, notes))
    assert result.delivered
    assert "outside" not in result.details


def test_a_cache_is_temporary_even_in_a_versioned_home(agy, other):
    make_repository({".gitignore": ".gemini\n"}, agy.home)
    result = foreman.run("Run `mkdir -p ~/.cache/tool && echo x > ~/.cache/tool/index`")
    assert result.delivered
    assert "outside" not in result.details


def test_a_write_that_never_happened_is_not_listed(other):
    result = foreman.run(f"Run `false && echo x > {other}/old.txt; grep '>' {other}/old.txt`")
    assert result.delivered
    assert "outside" not in result.details


@pytest.mark.parametrize("is_hidden", [False, True])
def test_a_refused_write_is_not_blamed_for_the_users_own_work(agy, is_hidden):
    make_repository()
    agy.configure(hides=[str(agy.workspace.parent)] * is_hidden)
    (agy.workspace / "src").mkdir()
    commands = [
        f"cd {agy.workspace}/src; echo x > new.txt; true",
        f"git -C {agy.workspace}/src add ..;:",
    ]
    task = "".join(f"Run `{command}`. " for command in commands) + "[sim:think=0.5]"
    running = foreman.run(task, worktree=True, detach=True)
    write("src/new.txt", "the user's")
    git("add", ".")
    assert foreman.wait(running.id)[0].delivered


def test_a_write_in_a_turn_that_was_blocked_rejects_the_next_and_only_that(agy, other):
    agy.set_settings(permissions={})
    task = f"Write `x` to `{other}/old.txt`. Run `deploy now`."
    assert foreman.run(task, name="a").details["outside"] == [f"{other}/old.txt"]
    assert foreman.run("Go on", resume="a").code == "wrote_outside"
    last = foreman.run("I have undone it", resume="a")
    assert (last.status, last.details["outside"]) == ("delivered", [f"{other}/old.txt"])
