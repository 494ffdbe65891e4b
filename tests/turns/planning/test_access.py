"""The settings that a launch is given: its mode, and what is granted and denied."""

import pytest
from support.helpers import write

from foreman.agy.machine import Modes
from foreman.antigravity_native.settings import Permissions, SavedSettings
from foreman.system import paths
from foreman.turns.planning import denials
from foreman.turns.planning.access import Access, editing_level, own_settings_paths

pytestmark = pytest.mark.usefixtures("agy")

LISTING = ["cd", "pwd", "ls", "cat", "head", "tail", "wc", "grep"]


def access(level="sandbox", saved_grants=(), settings=(), **fields):
    return Access(
        level=level,
        project="/project",
        edits=level in ("auto", "sandbox", "rules", "yolo"),
        saved=SavedSettings(dict(settings)),
        own_rules=Permissions(list(saved_grants), [], []),
        **fields,
    )


@pytest.mark.parametrize(
    ("modes", "mode", "level"),
    [
        (Modes(auto=True, sandbox=True), None, "auto"),
        (Modes(auto=True, sandbox=True), "accept-edits", "sandbox"),
        (Modes(auto=False, sandbox=True), "auto", "auto"),
        (Modes(auto=False, sandbox=True), None, "sandbox"),
        (Modes(auto=False, sandbox=False), None, "rules"),
    ],
)
def test_the_level_is_the_best_that_the_host_and_the_asked_mode_allow(modes, mode, level):
    assert editing_level(modes, mode) == level


@pytest.mark.parametrize(
    ("level", "asked", "started_in", "required"),
    [
        ("auto", None, "auto", "auto"),
        ("sandbox", None, "accept-edits", None),
        ("sandbox", "accept-edits", "accept-edits", "accept-edits"),
        ("yolo", "auto", "auto", "auto"),
        ("read-only", None, None, None),
    ],
)
def test_the_footer_must_show_auto_or_a_mode_that_was_asked_for(level, asked, started_in, required):
    launch = access(level, asked_mode=asked)
    assert (launch.mode, launch.required_mode) == (started_in, required)


def test_a_saved_api_key_is_switched_off_for_the_launch():
    assert access(settings={"modelProvider": "gemini"}).to_settings()["modelProvider"] == ""


@pytest.mark.parametrize(("trusted", "folders"), [(True, ["/mine", "/project"]), (False, None)])
def test_the_project_joins_the_trusted_folders_only_if_it_is_trusted(trusted, folders):
    launch = access(settings={"trustedWorkspaces": ["/mine"]}, trusted=trusted)
    assert launch.to_settings().get("trustedWorkspaces") == folders


@pytest.mark.parametrize(
    ("level", "allow", "allowed"),
    [
        ("sandbox", [], []),
        ("sandbox", ["write_file(/a/*.py)", "read_url(a.test)"], ["read_url(a.test)"]),
        ("sandbox", ["command(make)"], ["command(make)", "command(cd)"]),
        ("sandbox", ["unsandboxed(make)"], ["unsandboxed(make)", "unsandboxed(cd)"]),
        ("rules", [], [f"command({name})" for name in LISTING]),
        ("no-commands", [], []),
    ],
)
def test_a_launch_gets_its_own_grants_and_only_what_they_need(level, allow, allowed):
    assert access(level, allow=allow).allowed == allowed


def test_a_question_with_no_sandbox_may_run_a_granted_command_and_list_files():
    launch = access("no-commands", allow=["command(pytest)"])
    assert launch.commands == ["pytest", *LISTING]
    assert launch.denied == ["write_file(*)"]


@pytest.mark.parametrize(
    ("level", "allow", "denied"),
    [
        ("sandbox", [], []),
        ("read-only", [], ["write_file(*)"]),
        ("read-only", ["write_file(/out.md)"], []),
        ("no-commands", [], ["command(*)", "write_file(*)"]),
    ],
)
def test_a_question_is_denied_writes_and_unsandboxed_commands(level, allow, denied):
    assert access(level, allow=allow).denied == denied


def test_with_no_tools_everything_is_denied_but_reading_its_brief():
    tools = ["command", "write_file", "read_url", "execute_url", "download_url", "mcp"]
    denied = {f"{tool}(*)" for tool in tools}
    assert set(access("no-tools", readable=["/brief"]).denied) == denied
    assert set(access("no-tools").denied) == {*denied, "read_file(*)"}


@pytest.mark.parametrize(("level", "count"), [("sandbox", 3), ("read-only", 1), ("no-tools", 0)])
def test_a_question_gets_no_saved_grant_that_could_write(level, count):
    saved = ["read_url(a.test)", "write_file(/notes)", "command(make)"]
    assert access(level, saved).allowed == saved[:count]


@pytest.mark.parametrize(
    ("target", "is_kept"), [("/user/repo/src", False), ("/user", False), ("/notes", True)]
)
def test_a_saved_grant_does_not_reach_a_checkout_that_cannot_be_denied_whole(target, is_kept):
    rule = f"write_file({target})"
    launch = access("sandbox", [rule], users_repository=["/user/repo"])
    assert (launch.allowed, launch.denied) == ([rule], ["write_file(/user/repo)"])
    with_report = launch.with_paths(writable=["/user/repo/report.md"])
    assert (rule in with_report.allowed) == is_kept


@pytest.mark.parametrize(
    ("level", "denied"), [("sandbox", ["/repo", "/config"]), ("yolo", ["/repo"])]
)
def test_yolo_opens_what_is_closed_but_not_the_users_checkout(level, denied):
    launch = access(level, users_repository=["/repo"], closed=["/config"])
    assert launch.denied == [f"write_file({path})" for path in denied]


def test_a_grant_above_a_questions_folder_opens_that_folder_and_no_other():
    launch = access("read-only", allow=["write_file(/a)"], read_only=["/a/project", "/b"])
    assert launch.denied == ["write_file(/b)"]


def test_a_credential_is_denied_unless_its_name_would_fail_the_sandbox():
    assert access(credentials=["/keys/a", "/keys/b*"]).denied == ["read_file(/keys/a)"]


def test_with_no_sandbox_a_credential_cannot_be_printed_either():
    reading, printing = access("rules", credentials=["/keys/a"]).denied
    assert reading == "read_file(/keys/a)"
    assert printing.startswith("command(regex:(cat|head|tail|grep) .*(/keys/a)")
    assert access("rules").denied == []


def test_agys_settings_are_closed_only_where_they_exist(agy):
    closed = [str(paths.config_dir()), str(agy.data / "settings.json")]
    assert own_settings_paths() == closed
    paths.agy_config().mkdir()
    assert own_settings_paths() == [*closed, str(paths.agy_config())]


def test_beside_a_granted_path_all_is_denied_that_a_rule_can_name(agy):
    top = agy.workspace
    for name in ("docs/out.md", "docs/kept.md", "main.py", "star*.py"):
        write(top / name, "")
    (top / "link").symlink_to(top / "docs")
    denied = denials.all_but([f"{top}/docs/out.md", "/elsewhere"], str(top))
    assert denied == [f"{top}/docs/kept.md", f"{top}/main.py"]
