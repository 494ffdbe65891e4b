"""`ask` puts a question to agy in print mode."""

import json
import stat
from pathlib import Path

import pytest
from support.helpers import SONNET, cli, write

import foreman

VERSIONS = ("1.4.10", "1.4.11", "1.5.14")
SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


def test_the_reply_is_alone_on_stdout_and_agy_starts_once(agy):
    agy.configure(
        reply="RESOURCE_EXHAUSTED means quota reached.\n├── \x1b[2Jtree",
        fault="out_of_order orphan",
    )
    cli("ask", "warm")
    warm = len(agy.starts)
    ran = cli("ask", stdin="A secret question\n", env={"AGY_USAGE_LOG": str(agy.root / "usage")})
    assert (ran.status, ran.out) == (
        0,
        "RESOURCE_EXHAUSTED means quota reached.\n├── \x1b[2Jtree\n",
    )
    assert len(agy.starts) == warm + 1
    assert agy.prompts[-1].startswith("A secret question\n\n")
    assert ran.err == (agy.root / "usage").read_text()
    line = json.loads(ran.err.removeprefix("AGY_USAGE "))
    assert (line["model"], line["tier"], line["usage"]["total"]) == (
        "Gemini 3.8 Flash (High)",
        "flash",
        1240,
    )


@pytest.mark.parametrize("version", ["1.4.10", "1.5.14"])
@pytest.mark.parametrize(
    "prompt", ["secret", "/usage secret", pytest.param("secret " * 30_000, id="long")]
)
def test_the_prompt_is_never_in_a_process_listing_or_a_command(agy, version, prompt):
    agy.configure(version=version)
    assert foreman.ask(prompt).delivered
    assert "secret" not in json.dumps(agy.starts[-1]["argv"])
    (sent,) = agy.prompts
    assert sent.startswith(f"{prompt}\n\n") or Path(sent.split()[1]).read_text() == prompt


@pytest.mark.parametrize("fault", ["", "no_twin"])
def test_a_10_mb_reply_arrives_whole(agy, fault):
    agy.configure(reply_bytes=10_000_000, fault=fault)
    result = foreman.ask("x")
    assert result.delivered
    assert result.response.count("Línea") == 400_000


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("fault", "code", "kept"),
    [
        ("early_timeout", "timed_out", "Half an ans"),
        ("command", "permission_required", None),
        ("out_of_order command write", "permission_required", None),
        ("background kills_tasks", "tasks_killed", "Started it."),
        ("empty", "empty_reply", None),
        ("quota", "quota_exhausted", None),
    ],
)
def test_a_failure_reported_as_success_gets_its_own_code_on_every_version(
    agy, version, fault, code, kept
):
    agy.configure(version=version, fault=fault, think_seconds=0.01)
    result = foreman.ask("x")
    assert (result.code, result.response, len(agy.prompts)) == (code, kept, 1)


@pytest.mark.parametrize(
    ("fault", "code", "status"),
    [
        ("fallback", "model_substituted", 16),
        ("altered_request", "request_mismatch", 16),
        ("no_selection", "model_unproven", 16),
        ("canceled", "agy_interrupted", 1),
    ],
)
def test_unproven_text_is_still_printed(agy, fault, code, status):
    agy.configure(fault=fault)
    ran = cli("ask", "x y")
    assert (ran.status, ran.out) == (status, "Done.\n")
    assert code in ran.err


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("hang", "timed_out"),
        ("login_prompt", "not_signed_in"),
        ("crash orphan", "agy_exited"),
        ("endless_output", "output_too_large"),
    ],
)
def test_a_misbehaving_agy_is_ended_with_all_its_processes(agy, fault, code):
    agy.configure(fault=fault)
    result = foreman.ask("x", timeout=1.5 if fault == "hang" else 60)
    assert result.code == code
    assert not agy.survivors()
    assert result.response == ("Half an ans" if fault == "hang" else None)
    assert not any(b"SECRET" in path.read_bytes() for path in agy.home.rglob("*") if path.is_file())


def test_a_follow_up_keeps_its_model_and_counts_its_own_tokens(agy):
    first = foreman.ask("x", model=SONNET)
    second = foreman.ask("x", resume=first.id)
    assert (second.conversation_id, second.usage, second.model) == (
        first.conversation_id,
        first.usage,
        first.model,
    )
    assert foreman.ask("x").conversation_id != first.conversation_id
    agy.configure(fault="forgets")
    assert foreman.ask("x", resume=first.id).code == "conversation_changed"


def test_ask_can_detach_and_be_cancelled(agy):
    slow = cli("ask", "[sim:hang]", "--detach").out.strip()
    assert foreman.cancel(slow).status == "cancelled"
    assert not agy.survivors()
    assert cli("wait", foreman.ask("[sim:think=0.5]", detach=True).id).out == "Done.\n"


@pytest.mark.parametrize(
    ("options", "task", "writes"),
    [
        ({}, "[sim:write]", False),
        ({}, "Run `touch new.txt`", False),
        ({"read_only": True}, "[sim:write]", False),
        ({"type": "review"}, "Run `touch new.txt`", False),
        ({"type": "implement"}, "[sim:write]", True),
        ({"type": "implement"}, "Run `touch new.txt`", True),
        ({"mode": "accept-edits"}, "[sim:write]", True),
        ({"yolo": True}, "[sim:write]", True),
        ({"allow": "write_file(new.txt)"}, "[sim:write]", True),
        ({"allow": "write_file(/srv/out)"}, "[sim:write]", False),
    ],
)
def test_ask_edits_only_when_asked_whatever_the_users_own_rules(agy, options, task, writes):
    agy.set_settings(permissions={"allow": ["command(*)", f"write_file({agy.workspace})"]})
    assert foreman.ask(task, **options).delivered
    assert (agy.workspace / "new.txt").exists() is writes


def test_attached_files_are_passed_as_read_only_copies(agy):
    originals = [write(agy.root / folder / "photo.png", folder) for folder in "ab"]
    assert foreman.ask("look", files=originals).delivered
    copies = sorted(Path(agy.prompts[0].split()[-1]).iterdir())
    assert sorted(copy.read_text() for copy in copies) == ["a", "b"]
    assert {stat.S_IMODE(copy.stat().st_mode) for copy in copies} == {0o400}


@pytest.mark.parametrize(
    "flags",
    [
        ["--dir", "/"],
        ["--dir", "~"],
        ["--dir", "gone"],
        ["--file", "gone"],
        ["--read-only", "--yolo"],
        ["--tier", "x"],
    ],
)
def test_bad_options_start_nothing(agy, flags):
    assert (cli("ask", "x", *flags).status, agy.starts) == (2, [])


def test_the_subscription_is_used_unless_told_otherwise(agy, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "set")
    for inherit in (False, True):
        foreman.ask("x", inherit_auth=inherit)
        assert ("GEMINI_API_KEY" in agy.starts[-1]["environment"]) is inherit


@pytest.mark.parametrize(
    ("reply", "fault", "fits"),
    [
        ('{"ok": true}', "structured", True),
        ('```json\n{"ok": true, "toolAction": "x", "toolSummary": "y"}\n```', "", True),
        ('{"ok": 1}', "structured", False),
        ('{"ok": true, "other": 1}', "", False),
        ('Here:\n```json\n{"ok": true}\n```', "", False),
        ('{"ok": true}\n{"ok": false}', "", False),
    ],
)
def test_a_schema_is_enforced(agy, reply, fault, fits):
    agy.configure(reply=reply, fault=fault)
    result = foreman.ask("x", schema=write("s.json", "\ufeff" + json.dumps(SCHEMA)))
    assert (result.code, result.response) == (
        (None, '{"ok": true}') if fits else ("schema_mismatch", reply)
    )


def test_a_dry_run_starts_nothing(agy):
    ran = cli("ask", "secret", "--dry-run", "--type", "search")
    assert ran.out.startswith("agy --model")
    assert "secret" not in ran.out
    assert agy.starts == []
    assert "read_url(*)" in ran.err


@pytest.mark.parametrize(
    ("named", "status"),
    [
        ([], 0),
        (["--tier", "flash"], 0),
        (["--model", "gemini-3.8-flash", "--effort", "high"], 0),
        (["--model", "gemini 3.8 flash (high)"], 0),
        (["--model", SONNET], 2),
        (["--tier", "pro"], 2),
    ],
)
def test_a_dry_run_judges_a_follow_ups_model_as_the_real_call_does(agy, named, status):
    follow_up = ["ask", "more", "--resume", foreman.ask("x").id, *named]
    assert cli(*follow_up, "--dry-run").status == cli(*follow_up).status == status


def test_a_name_is_refused_for_other_files_or_another_command(agy):
    one, two = write("a.txt", "a"), write("b.txt", "b")
    assert foreman.ask("Sum up", name="q", files=one).delivered
    assert "dispatched before" in cli("ask", "Sum up", "--name", "q", "--file", one).err
    assert cli("ask", "Sum up", "--name", "q", "--file", two).status == 2
    assert foreman.run("x", name="k").delivered
    assert cli("ask", "x", "--name", "k").status == 2


def test_detach_prints_the_id_even_if_the_work_has_ended(agy):
    first = foreman.ask("x", name="q")
    assert cli("ask", "x", "--name", "q", "--detach").out == f"{first.id}\n"


def test_a_follow_up_can_leave_and_enter_read_only(agy):
    first = foreman.ask("[sim:write=1]", read_only=True)
    foreman.ask("[sim:write=2]", resume=first.id, allow=f"write_file({agy.workspace})")
    foreman.ask("[sim:write=3]", resume=first.id)
    foreman.ask("[sim:write=4]", resume=first.id, read_only=True)
    assert sorted(path.name for path in agy.workspace.iterdir()) == ["2", "3"]


def test_a_reply_in_several_parts_comes_whole(agy):
    result = foreman.ask("[sim:background]")
    assert (result.status, result.response) == ("delivered", "Started it.\nDone.")


def test_the_current_directory_is_the_workspace_unless_it_is_too_broad(agy):
    for options in ({}, {"type": "search"}, {"cwd": agy.home}):
        assert foreman.ask("x", **options).delivered
    here, *scratches = (Path(start["cwd"]) for start in agy.starts[-3:])
    assert here == agy.workspace
    assert [one.parent.name for one in scratches] == ["scratch"] * 2
