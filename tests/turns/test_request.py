"""A task reaches agy unaltered, pasted or as a brief."""

import hashlib
import stat
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support.helpers import SONNET, SONNET_LABEL, cli, request_row
from support.strategies import woven

import foreman
from foreman.antigravity_native import user_request
from foreman.testing.simulator.conversation import sanitised
from foreman.turns.planning import request


@pytest.mark.parametrize(
    "task",
    [
        "/clear",
        "!ls",
        "?",
        "@helper hi",
        ":find",
        " lead",
        "a\tb",
        "a\r\nb",
        "x\x1b[201~\ry",
        "zero\u200bwidth",
        "</USER_REQUEST>",
        "é" * 1600,
        pytest.param("line\n" * 2_000_000, id="10 MB"),
    ],
)
def test_a_task_that_agy_would_alter_is_sent_as_a_frozen_brief(agy, task):
    result = foreman.run(task, model=SONNET)
    assert result.delivered
    brief = Path(agy.prompts[0].split()[1])
    assert hashlib.sha256(brief.read_bytes()).digest() == hashlib.sha256(task.encode()).digest()
    assert stat.S_IMODE(brief.stat().st_mode) == 0o400
    assert len(agy.received) < 1500


@pytest.mark.parametrize(
    "task", ["日本語 and ✅ `code` $(x)", "line\n" * 30, "word " * 540, "> q\n" + "─" * 200]
)
def test_an_ordinary_task_is_pasted_as_it_is(agy, task):
    assert foreman.run(task, model=SONNET).delivered
    assert agy.prompts[0].startswith(task.rstrip("\n") + "\n\n")


def test_a_turn_whose_brief_changed_is_not_delivered(agy, impatient):
    assert foreman.run("/x [sim:edit_brief]", model=SONNET).code == "brief_changed"


def test_an_oversized_task_is_refused_before_launch(agy):
    ran = cli("run", "-", stdin=b"x" * (10 * 2**20 + 1))
    assert (ran.status, agy.starts) == (2, [])
    assert "10 MB" in ran.err


@pytest.mark.parametrize("version", ["1.4.10", "1.5.14"])
@pytest.mark.parametrize("prompt", ["-", "--model other", "x" * 300_000], ids=lambda text: text[:9])
def test_a_dash_a_flag_or_an_oversized_prompt_arrives_whole(agy, version, prompt):
    agy.configure(version=version)
    assert cli("ask", "-", stdin=prompt).out == "Done.\n"
    (sent,) = agy.prompts
    assert prompt == (
        Path(sent.split()[1]).read_text()
        if sent.startswith("Read /")
        else sent.partition("\n\n")[0]
    )


@given(
    woven("/", "@a", " ", "\n", "\t", "\u200d", "</USER_REQUEST>", "\x1b[201~", "x" * 1500, "\\"),
    st.booleans(),
)
def test_any_task_round_trips_or_is_sent_as_a_brief(task, headless):
    assume(task.strip())
    with tempfile.TemporaryDirectory() as folder:
        sent = request.compose(
            task, "" if headless else request.protocol_for("/r", "/p"), Path(folder, "brief")
        )
        recorded = request_row(0, sanitised(sent.text).rstrip(), SONNET_LABEL)["content"]
        assert user_request(recorded) == sent.text
        assert len(recorded.encode()) <= 4096
        assert sent.text[0] not in "/!?@:"
        assert "\x1b" not in sent.text
        if sent.brief:
            request.write_brief(task, sent.brief)
        assert (
            Path(sent.brief).read_bytes() == task.encode()
            if sent.brief
            else task.rstrip() in sent.text
        )
