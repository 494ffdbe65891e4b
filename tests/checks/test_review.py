"""One run of a job's checks on its change: what stops it, what it cleans up and what it advises."""

import json
import os
from pathlib import Path

import pytest
from support.helpers import make_repository, write

from foreman.errors import CAUSES
from foreman.git import setup_files

USUAL_ADVICE = CAUSES["check_failed"].next_step
NO_NETWORK = "echo Network is unreachable"
NO_DATA = "echo \"1 failed: No such file or directory: 'data/words'\""
PLANT_HOOK = "mkdir -p .git/hooks; touch .git/hooks/pre-commit"


def edit(job, name="new", text=""):
    return write(Path(job.workspace.top, name), text)


def exits(decision):
    return [(outcome["command"], outcome["exit"]) for outcome in decision.outcomes]


def test_a_job_with_no_check_may_change_nothing_and_runs_no_command(open_job):
    make_repository()
    decision = open_job(protected=["tests"], setup="false").judge()
    assert (decision.fault, decision.confinement) == (None, None)


def test_conflict_markers_reject_a_change_whose_checks_would_pass(open_job):
    make_repository()
    job = open_job("true")
    job.workspace = job.workspace._replace(conflicts=("old.txt",))
    edit(job, "old.txt", f"<<<<<<< {job.workspace.base}\na\n=======\nb\n>>>>>>> theirs\n")
    decision = job.judge()
    assert (decision.fault.code, exits(decision)) == ("check_failed", [("conflict check", 1)])


def test_a_check_that_runs_out_of_time_rejects_the_change(open_job):
    make_repository()
    check = "trap 'exit 0' TERM; echo 3 passed; sleep 300"
    job = open_job(check, seconds=0.05)
    edit(job)
    decision = job.judge()
    assert exits(decision) == [(check, None)]
    assert decision.fault.code == "check_failed"


@pytest.mark.parametrize(
    ("setup", "seconds", "status"),
    [("test ! -f new", 60, 1), ("sleep 300", 0.05, None)],
    ids=["fails", "runs out of time"],
)
def test_a_set_up_that_fails_on_the_change_rejects_it_and_no_check_runs(
    open_job, setup, seconds, status
):
    make_repository()
    job = open_job("true", setup=setup, seconds=seconds)
    edit(job)
    decision = job.judge()
    assert exits(decision) == [(setup, status)]
    assert decision.fault.code == "check_failed"


def test_an_install_that_the_registry_refuses_is_not_blamed_on_the_change(
    agy, open_job, monkeypatch
):
    write(agy.root / "tools/npm", "#!/bin/sh\necho npm error code E401\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(agy.root / "tools"), prepend=os.pathsep)
    make_repository({"package.json": "{}"})
    job = open_job("true")
    edit(job, "package.json", {"dependencies": {"private": "1"}})
    decision = job.judge()
    assert (decision.fault.code, exits(decision)) == ("check_unrunnable", [])
    assert "E401" in decision.fault.detail


def test_a_link_that_the_change_makes_to_the_users_checkout_gives_no_verdict(open_job):
    make_repository()
    job = open_job("grep old link")
    Path(job.workspace.top, "link").symlink_to(os.path.abspath("old.txt"))
    decision = job.judge()
    assert (decision.fault.code, exits(decision)) == ("check_unrunnable", [])


def test_each_review_starts_without_what_the_set_up_or_a_check_left(open_job, lenient):
    make_repository()
    job = open_job("mkdir ~/left", setup="mkdir made && touch made/file", mechanism=lenient)
    job.checker.set_up(job.workspace, job.runner)
    job.workspace = setup_files.after_first_run(job.workspace, save=lambda _: None)
    edit(job)
    assert job.judge().fault is None
    assert job.judge().fault is None


def test_in_place_a_changed_module_has_no_bytecode_before_or_after_the_checks(open_job):
    make_repository({".gitignore": "__pycache__\n"})
    bytecode = write("__pycache__/calc.cpython-311.pyc", "")
    job = open_job(f"test ! -e {bytecode} && touch {bytecode}", in_place=True)
    edit(job, "calc.py")
    assert job.judge().fault is None
    assert not bytecode.exists()


@pytest.mark.parametrize(
    ("check", "code", "outcomes"),
    [
        ("true", "check_failed", [("true", 0), ("build check", 1)]),
        ("./absent.sh", "check_unrunnable", [("./absent.sh", 127)]),
    ],
)
def test_in_place_a_stale_build_turns_a_pass_into_a_failure_and_hides_no_other_fault(
    open_job, check, code, outcomes
):
    package = {"main": "dist/index.js", "scripts": {"prepare": "tsc"}}
    make_repository({".gitignore": "dist\n", "package.json": json.dumps(package)})
    write("dist/index.js", "")
    job = open_job(check, in_place=True)
    source = edit(job, "src/index.ts")
    later = source.stat().st_mtime + 60
    os.utime(source, (later, later))
    decision = job.judge()
    assert (decision.fault.code, exits(decision)) == (code, outcomes)


@pytest.mark.parametrize("reason", ["unconfined", "opened", "only the user could have made it"])
def test_a_new_hook_stays_where_no_check_is_suspected_of_it(open_job, lenient, reason):
    make_repository()
    options = {"mechanism": lenient}
    if reason == "unconfined":
        options = {}
    elif reason == "opened":
        options["allow"] = [f"write:{os.path.abspath('.git')}"]
    else:
        lenient.enforces_protected = True
    job = open_job(PLANT_HOOK, in_place=True, **options)
    edit(job)
    assert job.judge().warning is None
    assert os.path.exists(".git/hooks/pre-commit")


def advice_for(job):
    edit(job)
    return job.judge().fault.next_step


@pytest.mark.parametrize(
    ("ignored", "output", "hint"),
    [
        (["data/words", ".env"], f"{NO_DATA}; {NO_NETWORK}", "lacks your data,"),
        ([".env"], "true", "lacks your .env,"),
        ([], NO_NETWORK, "if yours need network,"),
    ],
)
def test_a_failed_check_gets_the_likeliest_hint(open_job, lenient, ignored, output, hint):
    make_repository({".gitignore": "data\n.env\n"})
    for name in ignored:
        write(name, "")
    advice = advice_for(open_job(f"{output}; false", mechanism=lenient))
    assert hint in advice
    assert advice.endswith(USUAL_ADVICE)


def test_no_hint_comes_from_the_output_of_a_check_that_passed(open_job, lenient):
    make_repository({".gitignore": "data\n"})
    write("data/words", "")
    job = open_job(f"{NO_DATA}; {NO_NETWORK}", "false", mechanism=lenient)
    assert advice_for(job) == USUAL_ADVICE


def test_an_unconfined_check_gets_no_hint_at_an_allowance(open_job):
    make_repository()
    assert advice_for(open_job(f"{NO_NETWORK}; false")) == USUAL_ADVICE


def test_a_check_that_fails_unconfined_too_gets_no_hint_at_an_allowance(open_job, lenient):
    make_repository()
    job = open_job(f"{NO_NETWORK}; false", mechanism=lenient)
    job.start_baseline()
    assert advice_for(job) == USUAL_ADVICE


def test_a_check_that_cannot_start_gets_no_hint(open_job):
    make_repository({".gitignore": ".env\n"})
    write(".env", "")
    assert advice_for(open_job("./absent.sh")) == "Fix the command."
