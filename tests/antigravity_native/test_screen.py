"""Reading agy's state from its screen."""

import json
import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.helpers import CAPTURES, cli, needs_recordings, recordings
from support.strategies import FOOTER, SHORT_RULE

from foreman.antigravity_native.footer import read_footer
from foreman.antigravity_native.screen import Screen, read_screen, shows_draft
from foreman.cli.app import invoke
from foreman.panes import saved
from foreman.panes.terminal import Terminal

# The index has no name for onboarding.
INDEX_STATES = {"onboarding": "other"}
RULE = "─" * 80
IDLE = f"{RULE}\n>\n{RULE}\n" + "? for shortcuts".ljust(57) + "Gemini 3.8 Flash · high"


def reading_of(name):
    return read_screen(saved.from_rows((CAPTURES / "screens" / name).read_text("utf-8")))


def frames(entry):
    terminal = Terminal(entry["cols"], entry["rows"] or 60)
    for byte in (CAPTURES / entry["file"]).read_bytes():
        terminal.feed(bytes([byte]))
        yield terminal.screen()


@needs_recordings
@pytest.mark.parametrize("entry", recordings("screens"))
def test_each_recorded_screen_reads_as_its_index_says(entry, capsys):
    size = [
        "--cols",
        str(entry["cols"]),
        *(["--rows", str(entry["rows"])] if entry["rows"] else []),
    ]
    raw = ["--raw"] * (entry["format"] == "raw-pty")
    assert invoke(["peek", "--file", str(CAPTURES / entry["file"]), *size, *raw, "--json"]) == 0
    seen = json.loads(capsys.readouterr().out)
    seen["state"] = INDEX_STATES.get(seen["state"], seen["state"])
    for key in ("state", "footer_label", "footer_left", "composer_empty"):
        assert seen[key] == entry[key], key
    assert seen["ready"] == bool(entry["ready"])


@needs_recordings
@pytest.mark.parametrize("entry", recordings("screens"))
def test_one_byte_at_a_time_reads_the_same(entry):
    data = (CAPTURES / entry["file"]).read_bytes()
    if entry["format"] == "raw-pty":
        *_, last = frames(entry)
        assert last == saved.from_stream(data, entry["cols"], entry["rows"])
    else:  # saved rows, played as a terminal would show them
        terminal = Terminal(entry["cols"] + 1, 120)
        for byte in data.replace(b"\n", b"\r\n"):
            terminal.feed(bytes([byte]))
        assert terminal.screen().text == saved.from_rows(data.decode()).text


@needs_recordings
def test_a_recorded_turn_passes_through_draft_and_work_and_is_never_blocked():
    entry = {"file": "screens/1.1.13-turn-ended.raw", "cols": 110, "rows": 32}
    readings = [read_screen(screen) for screen in frames(entry)]
    assert {reading.state for reading in readings} == {"other", "idle", "working"}
    typed = 'Reply with ONLY these four markdown blockquote lines and nothing else: "> alpha" '
    typed += '"> beta" "> gamma" "> delta"'
    assert any(shows_draft(reading.draft or "", typed) for reading in readings if reading.finished)
    working = [at for at, reading in enumerate(readings) if reading.state == "working"]
    assert not any(reading.at_rest for reading in readings[working[0] : working[-1]])


@needs_recordings
def test_no_moment_of_a_launch_into_the_trust_dialog_is_ready():
    entry = {"file": "screens/1.1.13-trust-from-launch.raw", "cols": 110, "rows": 32}
    assert {read_screen(screen).state for screen in frames(entry)} == {"other", "starting", "trust"}


@needs_recordings
def test_warnings_notices_and_tasks_are_read_from_recorded_screens():
    assert "Gemini 3.8 Flash (High)" in reading_of("1.2.1-model-fallback-warning.txt").fallback
    assert "--effort is not" in reading_of("1.4.7-gemini-fallback-warning.tail.ansi").fallback
    assert reading_of("1.5.13-idle-auto-with-card.txt").fallback is None
    assert reading_of("1.5.18-custom-statusline-idle.txt").api_key
    assert not reading_of("1.4.7-sonnet-fresh.txt").api_key
    quota = reading_of("1.5.15-quota-exhausted-narrow.txt").notice
    assert quota.code == "quota_exhausted"
    assert "1h7m49s" in quota.detail
    assert len(reading_of("unknown-idle-tray-subagent-task.txt").background) == 2
    assert reading_of("unknown-subagent-approval-card.txt").drawn_call.command.startswith("sleep")
    draft = reading_of("1.2.0-pasted-placeholder.txt").draft
    assert shows_draft(draft, "\n".join("x" * 60))
    assert not shows_draft(draft, "\n".join("x" * 59))


@needs_recordings
@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("1.5-subagents-blocked-one-selected.txt", "permission"),
        ("1.5.14-auto-reviewer-dialog.txt", "permission"),
        ("1.5.18-auto-card.txt", "idle"),
    ],
)
def test_recorded_subagent_and_auto_mode_screens_read_as_their_state(name, state):
    reading = read_screen(saved.from_rows((CAPTURES / "november" / name).read_text("utf-8")))
    assert (reading.state, reading.ready) == (state, state == "idle")


BYPASS = (
    "🔓 Allow sandbox bypass for command execution?\n\n> 1. Yes, run command\n  2. No, cancel\n"
)


@pytest.mark.parametrize("screen", [BYPASS, BYPASS + IDLE])
def test_the_bypass_dialog_is_known_with_or_without_a_composer_under_it(screen):
    reading = read_screen(saved.from_rows(screen))
    assert (reading.state, reading.asks_bypass) == ("permission", True)


def test_a_command_that_quotes_the_bypass_dialog_is_no_such_dialog():
    screen = "Requesting permission for:\n   Allow sandbox bypass for\nRun this command?\n"
    reading = read_screen(saved.from_rows(screen + "> 1. Yes\n  2. No"))
    assert (reading.state, reading.asks_bypass) == ("permission", False)


def test_a_bare_footer_is_not_idle_while_agy_reports_work():
    screen = saved.from_rows(IDLE.replace("? for shortcuts", " " * 15).replace(">", ">\n\n"))
    assert read_screen(screen).ready
    assert not read_screen(screen._replace(reported="state=working:app=antigravity")).at_rest


@pytest.mark.parametrize(
    "above",
    [
        "Do you trust the contents of this project?\n> Yes, I trust this folder\n",
        "  ⚠ Individual quota reached.\n  Run this command?\n  ↑/↓ Navigate\n",
        "⚠ Individual quota reached. Resets in 1s.\n\n> again\n\n  Done.\n",
        BYPASS + "\n  Done.\n",
        "Run this command?\n\n  It is done. Next:\n  1. Yes, test it\n  2. Release it\n",
        "⚠ Conversation already open\n  ⎿  It is open elsewhere.\n",
    ],
)
def test_what_stays_above_a_live_composer_does_not_count(above):
    assert read_screen(saved.from_rows(above + IDLE)).ready


def test_hint_words_that_were_typed_are_a_draft():
    hinted = IDLE.replace("\n>\n", "\n> Plan mode: research & plan only (shift+tab to cycle)\n")
    assert read_screen(saved.from_rows(hinted)).composer_empty
    typed = hinted.replace("? for shortcuts", " " * 15)
    assert read_screen(saved.from_rows(typed)).composer_empty is False


def test_peek_prints_the_state_readiness_label_and_composer(tmp_path):
    (tmp_path / "screen").write_bytes(("\ufeff" + IDLE.replace("\n", "\r\n")).encode())
    assert cli("peek", "--file", tmp_path / "screen", "--cols", 80).out.split("\n")[:4] == [
        "state: idle",
        "ready: True",
        "footer_label: Gemini 3.8 Flash · high",
        "composer_empty: True",
    ]


def recent_screens():
    index = CAPTURES / "recent" / "index.json"
    entries = json.loads(index.read_bytes()) if index.exists() else []
    return [pytest.param(entry, id=entry["file"]) for entry in entries if "state" in entry]


@needs_recordings
@pytest.mark.parametrize("entry", recent_screens())
def test_each_recent_screen_reads_as_its_index_says(entry):
    data = (CAPTURES / "recent" / os.path.basename(entry["file"])).read_bytes()
    if entry["file"].endswith(".raw"):
        reading = read_screen(saved.from_stream(data, entry["cols"], entry["rows"] or 60))
    else:
        reading = read_screen(saved.from_rows(data.decode()))
    assert (reading.state, reading.ready) == (entry["state"], bool(entry["ready"]))
    assert reading.composer_empty == entry["composer_empty"]


@pytest.mark.parametrize(
    ("right", "shown"),
    [
        ("auto · Gemini 4 Neon · high · AI Credits: 2", True),
        ("Beta · Gemini 4 Neon · high · 12% context", True),
        ("Gemini 4 Neon · xhigh", False),
        ("Gemini 4 Neon Lite · high", False),
        ("Not Gemini 4 Neon · high", False),
    ],
)
def test_a_label_matches_only_whole_cells_of_the_footer(right, shown):
    assert read_footer(f"? for shortcuts   {right}", 80).shows("Gemini 4 Neon · high") is shown


@pytest.mark.parametrize(
    "screen",
    [
        Screen(("Let the agent do this?", "> 1. Allow once", "  2. Deny")),
        Screen(("Something quite new",), reported="state=blocked:kind=permission:app=antigravity"),
    ],
)
def test_an_unknown_dialog_is_recognised_by_its_shape_or_reported_state(screen):
    assert read_screen(screen).state == "permission"


@example([], [SHORT_RULE, ">", SHORT_RULE, FOOTER])
@given(
    st.lists(st.sampled_from(["", "  a reply", "Run this command?", "> earlier", SHORT_RULE])),
    st.tuples(
        *(
            st.sampled_from([row, row, row, "", "> draft", "⣷"])
            for row in (SHORT_RULE, ">", SHORT_RULE, FOOTER)
        )
    ),
)
def test_a_screen_is_ready_only_with_a_composer_over_a_footer(above, bottom):
    reading = read_screen(saved.from_rows("\n".join([*above, *bottom])))
    if list(bottom) == [SHORT_RULE, ">", SHORT_RULE, FOOTER]:
        assert reading.ready
    elif reading.ready:
        assert bottom[-1] == FOOTER
        assert [*above, *bottom].count(SHORT_RULE) >= 2
