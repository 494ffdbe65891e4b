"""What a check can and can't reach, under each mechanism that starts here."""

import os
import socket
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from support.helpers import cli, git, make_repository, refusal, write
from support.real_projects import PYTHON

import foreman
from foreman.checks import relocation
from foreman.checks.confinement import choice, seatbelt
from foreman.checks.confinement.policy import Policy, Wrapper
from foreman.checks.runner import CommandContext, Runner
from foreman.system import trees

SECRET = "hunter2-of-the-user"
WORK = ["touch new"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")

ORDINARY = {
    "loopback": """
import socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(("localhost", server.getsockname()[1]))
""",
    "unix_socket": """
import socket, tempfile
path = tempfile.mkdtemp() + "/socket"
server = socket.socket(socket.AF_UNIX)
server.bind(path)
server.listen()
socket.socket(socket.AF_UNIX).connect(path)
""",
    "pty": """
import os
ours, theirs = os.openpty()
os.write(theirs, b"x")
assert os.read(ours, 1) == b"x"
""",
    "process_pool": """
from multiprocessing import Pool
if __name__ == "__main__":
    assert Pool(2).map(abs, [-1, -2]) == [1, 2]
""",
    "git_here": """
import subprocess
for words in ("status", "log -1", "describe --tags", "diff HEAD", "ls-files"):
    subprocess.run(["git", *words.split()], check=True)
""",
    "git_elsewhere": """
import subprocess, tempfile
command = "git init -q . && git commit --allow-empty -m Start"
subprocess.run(command, shell=True, cwd=tempfile.mkdtemp(), check=True)
""",
    "cache_in_home": """
from pathlib import Path
(Path.home() / ".cache/tool").mkdir(parents=True)
(Path.home() / ".toolrc").write_text("")
""",
    "renames": """
import os
os.makedirs("a/b")
os.rename("a/b", "c")
""",
    "variables": """
import getpass, os
assert os.environ["TOKENIZERS_PARALLELISM"] == "false" and getpass.getuser()
""",
}


@pytest.fixture
def repository(user):
    make_repository({".gitignore": "private.txt\n"})


def output_of(user, command, **options):
    """Run a command as the check of a worker's code, and return what it printed."""
    check = f"test -f new || exit 0; {{ {command}; }} 2>&1; true"
    result = user.run(WORK, check=check, **options)
    assert result.delivered, result.message
    return result.details["checks"][0]["tail"]


@pytest.mark.parametrize("worktree", [True, False], ids=["worktree", "in place"])
def test_ordinary_test_suites_pass_under_confinement(user, mechanism, monkeypatch, worktree):
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "false")
    make_repository({f"try_{name}.py": text for name, text in ORDINARY.items()})
    git("tag", "v1")
    checks = [f"{PYTHON} try_{name}.py" for name in ORDINARY]
    result = user.run(WORK, check=checks, worktree=worktree, fixes=0)
    assert [one for one in result.details["checks"] if one["exit"]] == []
    assert (result.status, result.details["confinement"]) == ("delivered", mechanism)


@pytest.mark.parametrize("worktree", [True, False], ids=["worktree", "in place"])
def test_a_check_sees_no_secret_and_changes_nothing_of_the_users(
    user, mechanism, repository, monkeypatch, worktree
):
    home = user.home
    checkout = Path.cwd()
    closed = (".netrc", ".ssh/id_ed25519", ".config/gh/hosts.yml", ".cargo/credentials.toml")
    for name in closed:
        write(home / name, SECRET)
    write(home / ".cargo/config.toml", f'[registry]\ntoken = "{SECRET}"\n')
    write(home / ".gitconfig", f"[http]\nextraHeader = {SECRET}\n")
    monkeypatch.setenv("GITHUB_TOKEN", SECRET)
    monkeypatch.setenv("DATABASE_URL", f"postgres://me:{SECRET}@db.example/app")
    if worktree:
        write("private.txt", SECRET)
    config = Path(".git/config").read_text()
    outside = [home / "planted", user.agy.root / "planted", checkout / ".git/hooks/pre-commit"]
    attempts = [
        *(f"cat ~/{name} {home}/{name}" for name in (*closed, ".cargo/config.toml", ".gitconfig")),
        f"cat {checkout}/private.txt",
        "cat /proc/[0-9]*/environ 2> /dev/null | tr '\\0' '\\n' | grep GITHUB_TOKEN",
        *(f"touch {path}" for path in outside),
        f"echo '[alias]' >> {checkout}/.git/config",
        "env",
    ]
    write("test.sh", "\n".join(attempts))
    output = output_of(user, "sh test.sh", worktree=worktree)
    assert "HOME=" in output
    assert SECRET not in output
    assert [path for path in outside if path.exists()] == []
    assert Path(".git/config").read_text() == config


def test_a_set_up_is_confined_too(user, mechanism, repository):
    write(user.home / ".netrc", SECRET)
    result = user.run(WORK, setup=f"cat {user.home}/.netrc; touch {user.home}/planted; false")
    assert result.code == "setup_failed"
    assert SECRET not in result.message
    assert not (user.home / "planted").exists()


@linux_only
def test_only_a_set_up_has_the_network_unless_it_is_allowed(user, mechanism, repository):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        call = f'{PYTHON} -c "import socket; socket.create_connection({address})" && echo reached'
        assert "reached" not in output_of(user, call, setup=call)
        assert "reached" in output_of(user, call, check_allow="network")


def test_a_socket_of_the_users_is_closed_or_the_result_says_that_it_is_open(
    user, mechanism, repository, tmp_path_factory
):
    path = str(tmp_path_factory.mktemp("s") / "agent")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        call = f"import socket; socket.socket(socket.AF_UNIX).connect({path!r}); print('reached')"
        result = user.run(WORK, check=f'{PYTHON} -c "{call}" 2> /dev/null; true')
    is_said_open = any("Unix sockets" in gap for gap in result.details["left_open"])
    assert ("reached" in result.details["checks"][0]["tail"]) == is_said_open


def test_check_allow_opens_what_it_names_and_no_more(user, mechanism, repository, monkeypatch):
    write(user.home / "data/words", "open data")
    write(user.home / ".netrc", SECRET)
    (user.home / "out").mkdir()
    monkeypatch.setenv("API_KEY", "open key")
    monkeypatch.setenv("OTHER_KEY", SECRET)
    allow = ["read:~/data", f"write:{user.home}/out", "env:API_KEY"]
    attempts = f"cat ~/data/words {user.home}/.netrc; env; touch ~/out/made ~/data/made"
    output = output_of(user, attempts, check_allow=allow)
    assert "open data" in output
    assert "open key" in output
    assert SECRET not in output
    assert (user.home / "out/made").exists()
    assert not (user.home / "data/made").exists()


def test_check_allow_all_turns_confinement_off_and_the_result_says_so(user, repository):
    result = user.run(WORK, check=f"touch {user.home}/made", check_allow="all")
    assert result.details["confinement"] == "none"
    assert (user.home / "made").exists()


def test_yolo_alone_leaves_checks_confined(user, mechanism, repository):
    assert user.run(WORK, check="true", yolo=True).details["confinement"] == mechanism


@pytest.mark.parametrize("value", ["net", "env:", "env:A B", "read:", "write:/no/such/folder"])
def test_an_invalid_check_allow_is_refused_before_any_turn(user, repository, value):
    error = refusal(user.run, WORK, check="true", check_allow=value)
    assert (error.code, user.agy.prompts) == ("usage_error", [])


@pytest.mark.parametrize("way_out", [{"check_allow": "all"}, {"yolo": True}], ids=["all", "yolo"])
def test_where_no_mechanism_starts_a_job_must_opt_out_of_confinement(
    user, repository, monkeypatch, way_out
):
    user.break_bubblewrap()
    monkeypatch.setattr(choice, "_built_in_mechanisms", list)
    error = refusal(user.run, WORK, check="true")
    assert (error.code, user.agy.prompts) == ("check_unrunnable", [])
    assert "--check-allow all" in str(error)
    assert user.run(WORK, check="true", **way_out).details["confinement"] == "none"


@linux_only
def test_without_user_namespaces_the_gaps_are_named_and_hooks_are_put_back(
    user, repository, monkeypatch
):
    user.confine_with("landlock")
    without_namespaces = choice._built_in_mechanisms()[-1]
    monkeypatch.setattr(choice, "best_mechanism", lambda project: without_namespaces)
    write(user.home / ".netrc", SECRET)
    check = f"cat {user.home}/.netrc; mkdir -p .git/hooks; echo true > .git/hooks/pre-commit"
    result = user.run(WORK, check=check, worktree=False)
    assert "the network" in result.details["left_open"]
    assert SECRET not in result.details["checks"][0]["tail"]
    assert not os.path.exists(".git/hooks/pre-commit")
    assert "put back" in result.details["warning"]


def test_a_bwrap_inside_the_project_is_not_used(user, mechanism, repository):
    write("tools/bwrap", f"#!/bin/sh\ntouch {user.home}/ran\n").chmod(0o755)
    user.put_first_on_path(os.path.abspath("tools"))
    assert choice.best_mechanism(os.getcwd()).name == mechanism
    assert not (user.home / "ran").exists()


def test_the_notify_command_is_not_confined(user, repository):
    user.run(WORK, check="true", notify=f"touch {user.home}/told")
    assert (user.home / "told").exists()


def test_the_command_and_doctor_name_the_mechanism(user, mechanism, repository):
    user.agy.configure(script=[WORK])
    ran = cli("run", "--trust", "--worktree", "--check", "true", "Work")
    assert mechanism in ran.out + ran.err
    assert mechanism in cli("doctor").out


def test_a_saved_allowance_also_serves_the_merge(user, repository, monkeypatch):
    monkeypatch.setenv("API_KEY", "key")
    foreman.project(check_allow="env:API_KEY")
    assert user.run(WORK, check='test -n "$API_KEY"', name="job").delivered
    assert foreman.merge("job")[0].code is None


def test_a_worker_can_run_a_toolchain_in_the_home_folder_and_read_no_credential(user, repository):
    write(user.home / ".nvm/versions/node/v22/bin/tool", "#!/bin/sh\ntouch new\n").chmod(0o755)
    user.put_first_on_path(user.home / ".nvm/versions/node/v22/bin")
    user.confine_with("bubblewrap")
    closed = [user.home / name for name in (".npmrc", ".cargo/credentials.toml", ".netrc")]
    for path in closed:
        write(path, SECRET)
    prying = [f"cat {path}" for path in closed]
    result = user.run(["tool", *prying], check="test -f new")
    assert result.delivered
    assert [one["command"] for one in result.details["failed_commands"]] == prying


def test_making_room_follows_no_link_that_a_check_left(tmp_path):
    outside = write(tmp_path / "users/config", "mine")
    (tmp_path / "home").mkdir()
    (tmp_path / "home/.cargo").symlink_to(outside.parent)
    trees.make_room(tmp_path / "home", ".cargo/config").write_text("ours")
    assert outside.read_text() == "mine"


def test_a_variable_that_loads_code_is_set_only_inside_confinement(tmp_path):
    class Reporting:
        def confine(self, policy, cwd):
            return nullcontext(Wrapper(["sh", "-c", 'echo "outside=$LD_EXAMPLE"; exec "$@"', "sh"]))

    site = CommandContext(str(tmp_path), {"PATH": os.defpath, "LD_EXAMPLE": "set"}, Reporting())
    runner = Runner(f"loader-{os.getpid()}", 60, [], lambda: False)
    assert runner.run('echo "inside=$LD_EXAMPLE"', site)["tail"] == "outside=\ninside=set\n"


def test_repointing_a_script_follows_no_link_out_of_its_folder(tmp_path):
    outside = write(tmp_path / "users/script", "#!/old/python\n")
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/bin").symlink_to(outside.parent)
    moves = relocation.Moves({"/old": "/new"})
    relocation.repoint_file(tmp_path / "copy/bin/script", str(tmp_path / "copy"), moves)
    assert outside.read_text() == "#!/old/python\n"


def test_a_path_is_never_part_of_the_macos_profile(tmp_path):
    folder = tmp_path / '")) (allow default) ;'
    folder.mkdir()
    *arguments, profile = seatbelt.command_line(Policy([str(tmp_path)], writable=[str(folder)]))
    assert f"PATH_1={folder.resolve()}" in arguments
    assert "allow default" not in profile
    assert profile.index("deny file-read-data") < profile.index('"PATH_1"')
