"""Which tool calls a blocked turn is about, and the grant that is offered for them."""

import pytest
from support.helpers import UUID, as_lines, logs_of, reply_row, request_row, row, write

from foreman.antigravity_native.screen import ScreenReading
from foreman.antigravity_native.steps import ToolCall
from foreman.errors import ForemanError
from foreman.proof.evidence import Evidence
from foreman.turns import blocked
from foreman.turns.interactive.dialogs import calls_in_dialog

OWN = ToolCall("run_command", {"CommandLine": "make deploy"})
TESTS = ToolCall("run_command", {"CommandLine": "pytest", "Cwd": "/project"})
LINT = ToolCall("run_command", {"CommandLine": "ruff check"})
DRAWN_TESTS = ToolCall("run_command", {"CommandLine": "pytest"})


def write_turn(agy, conversation, unanswered, subagents=()):
    rows = [request_row(0, "Work")]
    if subagents:
        named = "".join(f'\n{{"conversationId": "{id}"}}' for id in subagents)
        rows.append(row(1, "MODEL", "GENERIC", content=f"Created the following subagents:{named}"))
    if unanswered:
        rows.append(reply_row(2, "", tool_calls=[unanswered._asdict()]))
    write(logs_of(agy, conversation) / "transcript.jsonl", as_lines(rows))


def evidence_of(agy, own, of_subagents):
    """Record a turn, given the call that the worker and each of its subagents is waiting for."""
    subagents = {f"{UUID[:-2]}f{number}": call for number, call in enumerate(of_subagents)}
    for conversation, call in subagents.items():
        write_turn(agy, conversation, call)
    write_turn(agy, UUID, own, subagents)
    return Evidence(agy.root / "agy.log", UUID)


def screen(**shown):
    return ScreenReading("permission", finished=False, **shown)


def test_only_a_missing_permission_is_offered_a_grant():
    denied = ForemanError("permission_required", "It asks.")
    assert blocked.with_grant(denied, [TESTS, TESTS], [], bypass=False).grant == (
        "command(pytest)",
    )
    timed_out = ForemanError("timed_out", "It is slow.")
    assert blocked.with_grant(timed_out, [TESTS], [], bypass=False).grant == ()


def test_with_no_call_to_go_by_the_error_keeps_its_own_grant_and_advice():
    denied = ForemanError("permission_required", "It asks.", "Allow it.", grant=["mcp(a/b)"])
    kept = blocked.with_grant(denied, [], [], bypass=False)
    assert (kept.grant, kept.next_step) == (("mcp(a/b)",), "Allow it.")


@pytest.mark.parametrize("conversation", [None, UUID])
def test_no_call_is_blocked_before_the_transcript_shows_a_turn(agy, conversation):
    evidence = Evidence(agy.root / "agy.log", conversation)
    assert blocked.blocked_calls(evidence) == []
    assert calls_in_dialog(evidence, screen(draft="")) == []


@pytest.mark.parametrize(
    ("own", "of_subagents", "calls"),
    [(OWN, [TESTS], [OWN]), (None, [None, TESTS], [TESTS]), (None, [LINT, TESTS], [])],
)
def test_with_no_screen_a_call_is_blocked_only_if_no_other_can_be(agy, own, of_subagents, calls):
    assert blocked.blocked_calls(evidence_of(agy, own, of_subagents)) == calls


@pytest.mark.parametrize(
    ("own", "of_subagents", "shown", "calls"),
    [
        pytest.param(OWN, [TESTS], {}, [OWN], id="in place of the composer"),
        pytest.param(OWN, [], {"draft": ""}, [OWN], id="there is no subagent"),
        pytest.param(OWN, [TESTS], {"draft": ""}, [TESTS], id="beside the composer"),
        pytest.param(None, [TESTS], {}, [TESTS], id="the worker has no call"),
        pytest.param(OWN, [LINT, TESTS], {"drawn_call": DRAWN_TESTS}, [TESTS], id="drawn"),
        pytest.param(OWN, [LINT], {"drawn_call": DRAWN_TESTS}, [DRAWN_TESTS], id="only drawn"),
        pytest.param(None, [LINT, TESTS], {"blocked_subagents": 1}, [], id="one is running"),
        pytest.param(None, [LINT, TESTS], {"blocked_subagents": 2}, [LINT, TESTS], id="both"),
    ],
)
def test_a_dialog_is_about_the_call_of_whoever_asks(agy, own, of_subagents, shown, calls):
    assert calls_in_dialog(evidence_of(agy, own, of_subagents), screen(**shown)) == calls
