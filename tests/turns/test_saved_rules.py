"""The rules that a launch is given: the user's own, made acceptable, and our denials."""

import os

import pytest
from support.helpers import cli, launches, make_repository, refusal, write

import foreman
from foreman.system import paths


def rules_given(agy):
    return launches(agy)[-1]["settings"]["permissions"]


@pytest.mark.parametrize("kind", ["allow", "ask", "deny"])
@pytest.mark.parametrize(
    ("rule", "path"),
    [
        ("write_file(src/)", "project/src"),
        ("read_file(~/.keys/**)", "home/.keys"),
        ("read_file($HOME/.keys/*)", "home/.keys"),
        ("read_file($PWD/secret)", "project/secret"),
        ("read_file(${XDG_CONFIG_HOME}/gh)", "home/.config/gh"),
        ("write_file(./build/**/*)", "project/build"),
        (" read_file( link/x ) ", "elsewhere/x"),
    ],
)
def test_a_saved_path_rule_is_rewritten_so_that_the_sandbox_accepts_it(agy, kind, rule, path):
    os.symlink(agy.root / "elsewhere", "link")
    agy.set_settings(permissions={kind: [rule]})
    assert "failed_commands" not in foreman.run("Run `touch built`").details
    assert f"{rule.strip().partition('(')[0]}({agy.root / path})" in rules_given(agy)[kind]


@pytest.mark.parametrize("kind", ["ask", "deny"])
@pytest.mark.parametrize("start", [foreman.run, foreman.ask])
@pytest.mark.parametrize("target", ["**/*.pem", "regex:.+[.]pem", "$UNSET/keys"])
def test_a_limit_that_no_rule_can_express_stops_the_launch_by_name(agy, start, kind, target):
    agy.set_settings(permissions={kind: [f"read_file({target})"]})
    error = refusal(start, "x")
    assert f"read_file({target})" in error.detail
    assert "settings.json" in str(error)
    assert launches(agy) == []


def test_without_a_sandbox_such_a_limit_is_passed_on_as_written(agy, monkeypatch):
    monkeypatch.setenv("AGY_FOREMAN_SANDBOX", "off")
    agy.set_settings(permissions={"deny": ["read_file(**/*.pem)"]})
    assert foreman.run("x").delivered
    assert "read_file(**/*.pem)" in rules_given(agy)["deny"]


def test_a_grant_that_no_rule_can_express_is_left_out_by_name(agy):
    agy.set_settings(permissions={"allow": ["write_file(src/*.py)"]})
    ran = cli("run", "Run `touch built`")
    assert (ran.status, os.path.exists("built")) == (0, True)
    assert "write_file(src/*.py)" in ran.err
    assert "src/*.py" in refusal(foreman.run, "x", allow="write_file(src/*.py)").detail


def test_a_projects_stored_grant_with_a_pattern_still_opens(agy):
    foreman.project(allow="write_file(src/*.py)")
    assert "failed_commands" not in foreman.run("Run `touch built`").details


def test_a_denial_in_the_checkout_holds_there_and_in_its_worktree(agy):
    make_repository({"a.key": "first", "b.key": "second"})
    denials = ["read_file(a.key)", f"read_file({agy.workspace}/b.key)"]
    agy.set_settings(permissions={"deny": denials})
    foreman.run(f"Read `a.key`. Read `b.key`. Read `{agy.workspace}/a.key`.", worktree=True)
    reads = [call["verdict"] for call in agy.tool_calls if call["action"] == "read_file"]
    assert reads == ["deny"] * 3


def test_a_project_that_no_rule_can_name_is_worked_on_without_the_sandbox(agy):
    (starred := agy.root / "a*b").mkdir()
    result = foreman.run("Fix it", cwd=starred, trust=True)
    assert (result.status, result.details["level"]) == ("delivered", "rules")
    assert "failed_commands" not in result.details
    assert refusal(foreman.run, "x", report=starred / "r.md").exit_status == 2


def test_a_questions_shell_can_write_neither_the_project_nor_an_added_folder(agy):
    (other := agy.root / "other").mkdir()
    task = f"Run `touch built`. Run `touch {other}/built`."
    result = foreman.ask(task, dirs=[".", other])
    assert len(result.details["failed_commands"]) == 2
    assert os.listdir() == []
    assert f"write_file({other})" in rules_given(agy)["deny"]


def test_one_granted_file_opens_no_other_to_a_questions_shell(agy):
    kept = [write(path, "kept") for path in ("a.txt", "docs/b.txt", "src/c.txt")]
    task = "Write `x` to `docs/out.md`. " + " ".join(f"Run `echo x > {path}`." for path in kept)
    assert foreman.ask(task, allow="write_file(docs/out.md)").delivered
    assert [path.read_text() for path in kept] == ["kept"] * 3
    assert os.path.exists("docs/out.md")


def test_a_grant_among_too_many_files_is_refused_before_agy_starts(agy):
    for number in range(1001):
        write(f"many/{number}", "")
    error = refusal(foreman.ask, "x", allow="write_file(many/out.md)")
    assert "many" in error.detail
    assert launches(agy) == []


def test_no_tools_means_no_download(agy):
    foreman.ask("[sim:download]", no_tools=True)
    assert [call["verdict"] for call in agy.tool_calls if "example" in call["target"]] == ["deny"]


def test_a_seasonal_theme_is_turned_off_for_the_launch(agy):
    agy.set_settings(seasonalThemesOptIn="halloween-2026")
    assert foreman.run("x", timeout=20).delivered
    assert launches(agy)[-1]["settings"]["seasonalThemesOptIn"] == ""


def test_a_grant_inside_our_config_leaves_the_rest_of_it_closed(agy):
    stored = write(paths.config_dir() / "projects.toml", "format = 1")
    granted = paths.config_dir() / "note.txt"
    agy.set_settings(permissions={"allow": ["write_file(*)"]})
    foreman.run(
        f"Write `x` to `{granted}`. Write `x` to `{stored}`.", allow=f"write_file({granted})"
    )
    assert granted.exists()
    assert stored.read_text() == "format = 1"
