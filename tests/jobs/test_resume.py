"""A follow-up continues an earlier conversation."""

import os
import shlex
from pathlib import Path

import pytest
from support.helpers import FLASH, SONNET, UUID, cli, detach, write

import foreman


def test_a_follow_up_keeps_its_schema_though_the_file_is_gone(agy):
    agy.configure(reply='{"a": 1}')
    first = foreman.ask("x", schema=write("s.json", {"type": "object"}))
    os.unlink("s.json")
    agy.configure(reply="Prose.")
    assert foreman.ask("more", resume=first.id).code == "schema_mismatch"


def test_a_folder_whose_name_is_not_utf_8_can_be_resumed(agy):
    os.mkdir(folder := os.fsdecode(b"caf\xe9"))
    first = foreman.run("x", cwd=folder, trust=True)
    assert first.delivered
    assert foreman.run("more", resume=first.id).delivered


def test_a_blocked_result_prints_the_command_that_continues_it(agy):
    agy.configure(fault="command")
    blocked = foreman.run("/a brief", model=SONNET, allow=["command(git)"])
    command = blocked.details["resume"]
    assert command in blocked.message
    os.chdir(agy.root)
    resumed = cli(*shlex.split(command)[1:], "--json").json
    assert (resumed["status"], resumed["conversation_id"]) == ("delivered", blocked.conversation_id)
    last = agy.starts[-1]
    assert last["cwd"] == str(agy.workspace)
    assert blocked.conversation_id in last["argv"]
    brief_folder = Path(agy.prompts[0].split()[1]).parent
    granted = {"command(git)", "command(deploy staging)", f"read_file({brief_folder})"}
    assert granted <= set(last["settings"]["permissions"]["allow"])
    assert resumed["usage"]["output"] == 120  # this turn's three model steps alone


def test_an_earlier_turn_is_never_taken_as_proof_of_a_later_one(agy, impatient):
    report = agy.workspace / "r.md"
    first = foreman.run("same", model=SONNET, report=report)
    report.unlink()
    agy.configure(fault="swallow old_error")
    again = foreman.run("same", resume=first.conversation_id, report=report)
    assert (again.code, again.response, again.usage) == ("request_unrecorded", None, None)
    agy.configure(fault="old_error")
    assert foreman.run("more", resume=first.id).delivered


def test_resume_refuses_before_sending(agy):
    first, busy = foreman.run("x", model=SONNET), detach("[sim:hang]")
    foreman.capture(FLASH)
    for code, options in [
        ("not_found", {"resume": UUID}),
        ("usage_error", {"resume": first.id, "model": FLASH}),
        ("tier_refused", {"resume": first.id, "fix_round": 4}),
        ("conversation_busy", {"resume": busy}),
    ]:
        with pytest.raises(foreman.ForemanError) as refusal:
            foreman.run("more", **options)
        assert refusal.value.code == code
    foreman.cancel(busy)
    agy.configure(fault="forgets")
    assert foreman.run("more", resume=first.id).code == "not_found"
    assert len(agy.prompts) == 2
