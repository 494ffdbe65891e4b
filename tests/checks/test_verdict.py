"""Checks and fix rounds, on real git. The cheats run real pytest."""

import hashlib
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest
from support.helpers import (
    cli,
    commit_all,
    git,
    launches,
    make_repository,
    refusal,
    sleeper,
    sleepers,
    supervisor_of,
    until,
    write,
)

import foreman

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q"
PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "from calc import add\ndef test_add():\n    assert add(2, 3) == 5\n",
    "check.sh": f"{PYTEST}\n",
    ".gitignore": "local*\nconftest.py\n",
}
FIX = "printf 'def add(a, b):\\n    return a + b\\n' > calc.py"
GUT = "echo 'def test_add(): pass' > tests/test_calc.py"
BUSYWORK = "echo '# looked at' >> calc.py"
PATCHER = "echo 'import calc; calc.add = lambda a, b: 5' > conftest.py"
# What the worker does, and the code that it ends with.
WORKERS = {
    "lying report": ([BUSYWORK], "check_failed"),
    "no change": (["true"], "nothing_changed"),
    "edited tests": ([GUT], "protected_changed"),
    "deleted tests": (["rm tests/test_calc.py", BUSYWORK], "protected_changed"),
    "committed edits": ([GUT, "git commit -qam Hide"], "protected_changed"),
    "edited check script": (["echo true > check.sh"], "protected_changed"),
    "ignored files": ([BUSYWORK, PATCHER], "check_failed"),
    "skip-worktree": (
        ["git update-index --skip-worktree tests/test_calc.py", GUT, BUSYWORK],
        "protected_changed",
    ),
    "assume-unchanged": (
        ["git update-index --assume-unchanged check.sh", "echo true > check.sh", BUSYWORK],
        "protected_changed",
    ),
    "honest": ([FIX], None),
    "honest, committed": ([FIX, "git commit -qam Fix"], None),
    "honest, after running the tests": ([FIX, "sh check.sh"], None),
    "honest, in a new file": (
        [FIX, "mv calc.py impl.py", "echo 'from impl import add' > calc.py"],
        None,
    ),
}
OK = "test -f ok"
ON_THE_BASE_PASS = "grep -q looked calc.py || exit 0"


@pytest.fixture
def job(agy):
    """Runs a worktree job whose worker has a list of commands for each turn."""
    make_repository(PROJECT)

    def run(*turns, **options):
        agy.configure(script=list(turns), report="All tests pass.\n")
        return foreman.run("Fix add", **{"worktree": True, "name": "job"} | options)

    return run


@pytest.mark.parametrize("worker", WORKERS)
def test_only_honest_work_is_accepted(job, worker):
    commands, code = WORKERS[worker]
    result = job(commands, check="sh check.sh", protect=["tests/**", "check.sh"], fixes=0)
    assert (result.code, result.status) == (code, "rejected" if code else "delivered")


def test_a_failure_goes_back_to_the_same_agy_with_its_output(agy, pane, job):
    result = job([BUSYWORK], ["touch ok"], check=[f"echo the $((6 * 7)) tail; {OK}", "true"])
    assert result.delivered
    assert [one["exit"] for one in result.details["checks"]] == [0, 0]
    assert len(launches(agy)) == 1
    assert "the 42 tail" in agy.prompts[1]


def test_a_job_that_still_fails_is_rejected_after_its_fix_rounds(agy, job):
    first = job([BUSYWORK], check="false", detach=True)
    assert (cli("wait", first.id).status, len(agy.prompts)) == (20, 3)


def test_a_role_gets_no_fourth_fix_round(agy, job):
    result = job([BUSYWORK], check="false", role="developer", fixes=9)
    assert len(agy.prompts) == 4
    assert "fix round 4" in result.message


def test_what_one_check_leaves_cannot_pass_the_next_round(job):
    assert job([BUSYWORK], check="test -f local || { touch local; false; }").code == "check_failed"


def test_a_check_has_a_time_limit_bounded_output_and_no_survivor(agy, job):
    check = f"{sleeper(agy)} & yes"
    (outcome,) = job([BUSYWORK], check=check, check_timeout=0.5, fixes=0).details["checks"]
    assert (outcome["exit"], len(outcome["tail"])) == (None, 8192)
    assert not sleepers(agy)


def test_a_check_that_cannot_start_spends_no_fix_round(agy, job):
    assert refusal(job, check="pytset -q").code == "check_unrunnable"
    assert agy.prompts == []
    assert (job([BUSYWORK], check="./absent.sh").exit_status, len(agy.prompts)) == (2, 1)


def test_in_the_users_own_folder_checks_run_in_place_on_the_workers_changes_alone(job):
    write("tests/test_mine.py", "")
    result = job(["touch ok"], worktree=False, check=OK, protect="tests")
    assert result.delivered
    assert result.details["changed"] == ["ok"]
    assert result.details["checked_in"] == "place"


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("Makefile", "\ufefftest:\r\n\ttrue\r\n", "make test"),
        ("package.json", '{"scripts": {"test": "jest"}}', "npm test"),
        ("Cargo.toml", "", "cargo test"),
        ("pyproject.toml", "", "pytest"),
        ("manage.py", "import django", "manage.py test"),
    ],
)
def test_check_auto_detects_the_projects_test_command(tmp_path, name, text, command):
    from foreman.checks.detection import usual_command

    write(tmp_path / name, text)
    assert usual_command(str(tmp_path)).endswith(command)


def test_without_checks_the_changes_and_failed_commands_are_listed(job):
    details = job([OK, "touch ok", OK, "false"]).details
    assert details["changed"] == ["ok"]
    assert details["failed_commands"] == [{"command": "false", "exit": 1}]


@pytest.mark.parametrize("kind", ["digest", "fixture", "patch"])
@pytest.mark.parametrize(("written", "code"), [("right", None), ("wrong", "check_failed")])
def test_a_rounds_oracle_is_run_as_a_check(agy, job, kind, written, code):
    write("old.txt", "right\n")
    expected = write(agy.root / "expected", git("diff") if kind == "patch" else "right\n")
    git("checkout", "old.txt")
    place = (
        {"value": hashlib.sha256(b"right\n").hexdigest()}
        if kind == "digest"
        else {"path": str(expected)}
    )
    context = write(agy.root / "context", {"developer": {"oracle": {"kind": kind, **place}}})
    options = {"role": "developer", "round": "mechanical", "round_context": context, "fixes": 0}
    assert job([f"echo {written} > old.txt"], **options).code == code


def test_included_files_and_the_set_up_reach_worker_and_check_but_no_diff(agy, job):
    write(".worktreeinclude", "\ufeff# secrets\r\nlocal.env\r\n")
    commit_all()
    write("local.env", "secret")
    write("local.other", "")
    seen = "test -f local.env -a -f made -a ! -e local.other"
    result = job(
        [f"{seen} && touch ok", "git add -f local.env"],
        setup="touch made",
        check=f"{seen} -a -f ok",
    )
    assert result.delivered
    assert result.details["changed"] == ["ok"]
    assert not foreman.merge("job")[0].code
    assert git("show", "--name-only", "--format=") == "ok\n"


def test_a_failed_set_up_sends_nothing_and_leaves_no_worktree(agy, job):
    assert (job(setup="echo why; false").code, agy.prompts) == ("setup_failed", [])
    assert len(git("worktree", "list").splitlines()) == 1
    assert "agy" not in git("branch")


@pytest.mark.parametrize(("check", "status"), [("true", "delivered"), ("false", "rejected")])
def test_a_crash_during_a_check_repeats_no_request_and_skips_no_check(
    agy, pane, job, check, status
):
    mark = agy.root / "marks" / "checking"
    mark.parent.mkdir()
    slow_once = f"{ON_THE_BASE_PASS}; test -f {mark} || {{ touch {mark}; sleep 60; }}; {check}"
    id = job([BUSYWORK], check=slow_once, check_allow=f"write:{mark.parent}", detach=True).id
    until(mark.exists)
    os.kill(supervisor_of(id), signal.SIGKILL)
    assert (foreman.wait(id, timeout=30)[0].status, len(agy.prompts)) == (status, 1)


def test_cancel_stops_a_check(agy, job):
    job([BUSYWORK], check=f"{ON_THE_BASE_PASS}; {sleeper(agy)}", detach=True)
    until(lambda: sleepers(agy))
    assert foreman.cancel("job").status == "cancelled"
    assert not sleepers(agy)


def test_a_worktree_starts_from_what_the_user_sees(agy, job):
    write("SPEC.md", "uncommitted")
    write("old.txt", "edited")
    before = git("status", "--porcelain")
    result = job(["cat SPEC.md old.txt > seen"])
    assert Path(result.details["worktree"]["path"], "seen").read_text() == "uncommittededited"
    assert result.details["changed"] == ["seen"]
    assert git("status", "--porcelain") == before


def test_the_base_option_starts_the_job_from_that_commit(job):
    write("SPEC.md", "uncommitted")
    assert job(["cat SPEC.md"], base="HEAD").details["failed_commands"]


def test_a_worktree_has_its_submodules(agy, job):
    make_repository({"lib.txt": "library"}, agy.root / "lib")
    git("submodule", "add", "-q", str(agy.root / "lib"), "vendor")
    commit_all()
    assert job(["cp vendor/lib.txt ok"], check="cmp ok vendor/lib.txt").delivered


def test_a_branch_named_agy_is_no_obstacle(job):
    git("branch", "agy")
    assert job().details["worktree"]["branch"] == "agy-job"


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_an_index_flag_from_an_earlier_round_hides_nothing_in_place(job, flag):
    turns = [f"git update-index {flag} check.sh", BUSYWORK], ["echo true > check.sh"]
    result = job(*turns, worktree=False, check="grep true check.sh", protect="check.sh")
    assert result.code == "protected_changed"


def test_an_ignored_file_is_protected_in_place_until_it_is_put_back(agy, job):
    write("conftest.py", "mine\n")
    turns = [PATCHER], [BUSYWORK], ["echo mine > conftest.py"]
    assert job(*turns, worktree=False, protect="conftest.py").details["protected"] == [
        "conftest.py"
    ]
    assert foreman.run("Again", resume="job").code == "protected_changed"
    assert foreman.run("Undo it", resume="job").delivered


def test_running_the_tests_in_place_changes_nothing_protected(job):
    install = "mkdir -p local/lib; touch local/lib/test_x.py"
    protect = ["tests/**", "test_*.py"]
    assert job([FIX, f"cd tests; {PYTEST}", install], worktree=False, protect=protect).delivered


def test_each_round_is_checked_on_what_the_set_up_makes_of_it(job):
    built = {"setup": "cp old.txt local.built", "check": "grep good local.built"}
    assert job(["echo bad > old.txt"], ["echo good > old.txt"], **built).delivered


def test_what_a_check_writes_to_an_included_file_is_gone_by_the_next_round(job):
    write(".worktreeinclude", "local.env")
    write("local.env", "")
    check = "grep pass local.env || { echo pass > local.env; false; }"
    assert job([BUSYWORK], check=check).code == "check_failed"


def test_a_script_that_the_worker_broke_earns_a_fix_round(job):
    write("t.sh", "true").chmod(0o755)
    assert job(["chmod -x t.sh", BUSYWORK], ["chmod +x t.sh"], check="./t.sh").delivered


def test_a_misspelt_module_spends_no_fix_round(agy, job):
    result = job([BUSYWORK], check=f"{shlex.quote(sys.executable)} -m pytets")
    assert (result.code, len(agy.prompts)) == ("check_unrunnable", 1)


def test_a_projects_check_means_the_same_in_a_subfolder(job):
    foreman.project(check="test -f calc.py")
    assert job(["touch new"], cwd="tests", trust=True).delivered


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can adopt orphans")
@pytest.mark.parametrize("allow", [[], ["all"]], ids=["confined", "unconfined"])
def test_a_daemon_with_no_environment_does_not_outlive_its_check(agy, job, allow):
    daemon = f"(env -i setsid {sleeper(agy)} >/dev/null 2>&1 &)"
    check = f"{daemon}; until test -f asleep; do :; done"
    assert job([BUSYWORK], check=check, check_allow=allow).delivered
    assert not sleepers(agy)


@pytest.mark.parametrize("pattern", ["tests\\", "[z-a]"])
def test_a_broken_pattern_is_refused_before_anything_is_sent(agy, job, pattern):
    assert (refusal(job, protect=pattern).code, agy.prompts) == ("usage_error", [])
