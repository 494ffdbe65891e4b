"""What a job's checker prepares, grants to the worker, refuses early and deletes."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support.helpers import git, make_repository, sleeper, sleepers, until, write

from foreman.checks import checker
from foreman.checks.layout import Layout
from foreman.checks.runner import Runner
from foreman.git import workspaces
from foreman.model.check_spec import CheckSpec
from foreman.model.workspace import InPlace

CRATE = {"Cargo.toml": "", "Cargo.lock": "version = 4\n"}
in_either_folder = pytest.mark.parametrize("in_place", [False, True], ids=["worktree", "in place"])


def store_layout(job, **fields):
    """Leave a layout behind, as the job's first turn does."""
    layout = Layout()
    vars(layout).update(fields)
    layout.save(job.state / "layout.json")


def test_removing_a_workspace_leaves_no_install_and_no_checkout_of_an_older_release(open_job):
    make_repository()
    job = open_job()
    write(job.state / "installs/node/1/file", "")
    legacy = checker.state_folder_of("job-check")
    git("worktree", "add", "-q", "--detach", legacy)
    checker.remove_workspace(job.workspace)
    assert os.listdir(job.state.parent) == []
    assert not os.path.exists(job.workspace.path)
    assert str(legacy) not in git("worktree", "list")


def test_a_workspace_can_be_removed_after_its_repository(agy):
    state = write(checker.state_folder_of("job") / "file", "").parent
    checker.remove_workspace(InPlace("job", str(agy.root / "gone")))
    assert not state.exists()


def test_a_job_is_judged_although_git_lost_the_commit_that_the_users_install_fits(open_job):
    make_repository({"package.json": "{}"})
    job = open_job("true")
    job.workspace = job.workspace._replace(installed_for="1" * 40)
    job.next_turn()
    write(Path(job.workspace.path, "new"), "")
    assert job.judge().fault is None


def test_a_jobs_state_is_private_from_the_start(agy):
    checker.Checker(checker.environment_outside_git("job", os.getcwd(), CheckSpec(["true"])))
    assert checker.state_folder_of("job").stat().st_mode & 0o777 == 0o700


def test_outside_git_there_is_no_baseline_and_the_checks_still_judge(agy):
    spec = CheckSpec(["false"], allow=["all"])
    runner = Runner(f"checks-{os.getpid()}", 60, [], lambda: False)
    with checker.Checker(checker.environment_outside_git("job", os.getcwd(), spec)) as checks:
        checks.start_baseline("baseline")
        checks.prepare_in_place(runner)
        assert checks.before_turn(runner).fault is None
        assert checks.review(runner).in_place(None).fault.code == "check_failed"


def test_a_job_with_no_check_has_no_baseline_and_is_not_refused_for_a_route(agy, open_job):
    os.symlink(os.path.abspath("old.txt"), "link")
    make_repository()
    job = open_job(setup=f"touch {agy.root}/ran")
    job.start_baseline()
    job.prepare()
    assert job.refusal() is None
    assert not (agy.root / "ran").exists()


def test_closing_stops_the_baseline_however_often_it_was_started(agy, open_job):
    make_repository()
    job = open_job(sleeper(agy), seconds=30)
    with job.checker:
        job.start_baseline()
        until(lambda: sleepers(agy))
        job.start_baseline()
    assert not sleepers(agy)
    assert not (job.state / "baseline").exists()


def test_closing_keeps_only_what_the_worktree_uses(open_job):
    make_repository()
    job = open_job()
    used = write(job.state / "installs/node/used/file", "")
    unused = write(job.state / "installs/node/unused/file", "")
    workers = write(job.state / "worker/file", "")
    checked = write(job.state / "clean/tree/file", "")
    store_layout(job, readable=[str(used)])
    job.checker.close()
    assert [path for path in (used, unused, workers, checked) if path.exists()] == [used, workers]


def test_in_place_the_workers_aside_lasts_through_fix_rounds_and_no_longer(open_job):
    make_repository()
    job = open_job("true", in_place=True)
    job.prepare()
    built = write(job.state / "worker/built", "")
    job.prepare()
    assert built.exists()
    job.checker.close()
    assert not built.parent.exists()


def test_what_is_built_is_copied_to_a_worktree_and_recorded_as_ours(open_job):
    package = {"main": "dist/index.js", "scripts": {"prepare": "tsc"}}
    make_repository({".gitignore": "dist\n", "package.json": json.dumps(package)})
    write("dist/index.js", "")
    job = open_job("true")
    job.prepare()
    assert Path(job.workspace.path, "dist/index.js").exists()
    assert workspaces.built_in(job.workspace) == ["dist"]


@in_either_folder
def test_a_worker_may_write_where_its_variables_send_a_build(open_job, monkeypatch, in_place):
    monkeypatch.setenv("CARGO_TARGET_DIR", "/shared/target")
    make_repository(CRATE)
    job = open_job("true", in_place=in_place)
    job.prepare()
    access = job.access()
    aside = job.state / "worker"
    assert access.variables["CARGO_TARGET_DIR"] == str(aside / "cargo-target")
    assert access.writable == [str(aside)]
    assert aside.is_dir()


def test_a_follow_up_has_the_access_of_the_first_turn(open_job, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", "/shared/target")
    make_repository(CRATE)
    job = open_job("true")
    job.prepare()
    first = job.access()
    shutil.rmtree(job.state / "worker")
    job.next_turn()
    assert job.access() == first
    assert (job.state / "worker").is_dir()
    assert job.refusal() is None


@pytest.mark.parametrize(("setup", "names"), [(None, []), ("true", ["worker"])])
def test_otherwise_a_worker_may_write_aside_only_after_a_set_up(open_job, setup, names):
    make_repository()
    job = open_job("true", setup=setup)
    assert job.access().writable == [str(job.state / name) for name in names]


def test_a_worker_is_told_only_of_the_variables_that_differ(open_job, monkeypatch):
    make_repository()
    monkeypatch.setenv("SAME", "value")
    monkeypatch.setenv("DROPPED", "value")
    job = open_job("true")
    store_layout(job, variables={"ADDED": "value", "DROPPED": None})
    changes = job.access().variables
    assert (changes["ADDED"], changes["DROPPED"]) == ("value", None)
    assert "SAME" not in changes


def test_a_worker_may_read_a_checks_program_unless_it_is_in_the_users_checkout(agy, open_job):
    make_repository({"run": ""})
    tool = write(agy.home / "tools/run", "")
    job = open_job(str(tool), os.path.abspath("run"))
    assert job.access().readable == [str(tool)]


def test_a_route_in_the_worktree_refuses_the_turn_without_a_baseline(open_job):
    make_repository()
    job = open_job(f"cat {os.getcwd()}/old.txt")
    job.prepare()
    assert "the path of your checkout" in job.refusal().detail


def test_a_missing_program_refuses_the_turn_without_a_baseline(open_job):
    make_repository()
    job = open_job("true", "no-such-runner")
    job.prepare()
    assert "no-such-runner was not found" in job.refusal().detail


def test_a_program_that_the_set_up_may_install_refuses_no_turn(open_job):
    make_repository()
    job = open_job("no-such-runner", setup="true")
    job.prepare()
    assert job.refusal() is None


def start_job_that_needs_an_ignored_file(open_job, in_place):
    """Its check starts in the worker's folder, and not in a clean checkout."""
    make_repository({".gitignore": "local\n", "run.sh": "test -f local || no-such-runner\n"})
    job = open_job("sh run.sh", in_place=in_place)
    write(Path(job.workspace.top, "local"), "")
    job.start_baseline()
    return job


def test_in_place_a_check_need_only_start_in_the_users_own_folder(open_job):
    job = start_job_that_needs_an_ignored_file(open_job, in_place=True)
    assert job.refusal().code == "check_unrunnable"  # nothing is prepared to try it in
    job.prepare()
    assert job.refusal() is None
    os.remove("local")
    assert job.refusal().code == "check_unrunnable"


def test_for_a_worktree_a_check_must_start_in_a_clean_checkout(open_job):
    job = start_job_that_needs_an_ignored_file(open_job, in_place=False)
    job.prepare()
    assert job.refusal().code == "check_unrunnable"
