"""Seeded and quick in CI. HYPOTHESIS_PROFILE=fuzz runs them at length, with fresh seeds."""

import json
import tempfile
from pathlib import Path

import pytest
from helpers import SONNET, SONNET_LABEL, as_lines, fold, refusal, reply_row, request_row, row
from hypothesis import assume, example, given
from hypothesis import strategies as st

from foreman.antigravity_native import user_request
from foreman.antigravity_native.printed import read_printed
from foreman.antigravity_native.screen import read_screen
from foreman.antigravity_native.usage import parse_usage
from foreman.model.expectation import Expectation
from foreman.panes import saved
from foreman.panes.terminal import Terminal
from foreman.proof.delivery import Files, judge
from foreman.proof.pane import Wanted
from foreman.proof.turn import Enter, Finish, Observation, Paste, Terms, Turn
from foreman.testing.simulator.conversation import sanitised
from foreman.turns import request


def woven(*pieces, size=12):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=4), max_size=size).map("".join)


def json_values(*keys):
    atoms = (
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats()
        | st.text(max_size=5)
        | st.sampled_from(keys)
    )
    return st.recursive(
        atoms,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner),
        max_leaves=15,
    )


RULE = "─" * 30
FOOTER = "? for shortcuts     Some Model"
STREAMS = woven(
    *("\x1b", "\x1b[", "\x1b]", "\x1b_", "\x1b\\"),
    *"? 25l 25h 1049h 1049l 2J 3K 9A 5;5H 2;4r 3L 2M 9@ 9P 9X 7b S T Z m".split(),
    *("\x1b[", "\r\n", "\x07", "\t", "\b", "日", "\ufe0f", f"{RULE}\r\n>\r\n{RULE}\r\n{FOOTER}"),
    size=30,
)
EXPECTED = Expectation("Do it", SONNET, SONNET_LABEL, "/r")
GOOD = [
    request_row(0, "Do it", SONNET_LABEL),
    row(1, "MODEL", "GENERIC"),
    reply_row(2, "Ok.\n\nREPORT: /r"),
]


def is_delivered(rows):
    return (
        judge(EXPECTED, fold(as_lines(rows).encode()).turn, Files(report_written=True)).fault
        is None
    )


@given(
    woven("/", "@a", " ", "\n", "\t", "\u200d", "</USER_REQUEST>", "\x1b[201~", "x" * 1500, "\\"),
    st.booleans(),
)
def test_any_task_round_trips_or_travels_as_a_brief(task, headless):
    assume(task.strip())
    with tempfile.TemporaryDirectory() as folder:
        sent = request.compose(
            task, "" if headless else request.protocol_for("/r", "/p"), Path(folder, "brief")
        )
        recorded = request_row(0, sanitised(sent.text).rstrip(), SONNET_LABEL)["content"]
        assert user_request(recorded) == sent.text and len(recorded.encode()) <= 4096
        assert sent.text[0] not in "/!?@:" and "\x1b" not in sent.text
        if sent.brief:
            request.freeze(task, sent.brief)
        assert (
            Path(sent.brief).read_bytes() == task.encode()
            if sent.brief
            else task.rstrip() in sent.text
        )


@example("?\x1b[2M", b"", [1])
@given(STREAMS, st.binary(max_size=4), st.lists(st.integers(1, 9), min_size=1))
def test_no_chunking_changes_a_reading(text, noise, sizes):
    data = noise + text.encode()
    terminal, rest = Terminal(30, 8), data
    while rest:
        sizes.append(size := sizes.pop(0))
        terminal.feed(rest[:size])
        terminal.screen()
        rest = rest[size:]
    assert terminal.screen() == saved.from_stream(data, 30, 8)
    read_screen(terminal.screen())


@example([], [RULE, ">", RULE, FOOTER])
@given(
    st.lists(st.sampled_from(["", "  a reply", "Run this command?", "> earlier", RULE])),
    st.tuples(
        *(st.sampled_from([row, row, row, "", "> draft", "⣷"]) for row in (RULE, ">", RULE, FOOTER))
    ),
)
def test_a_screen_is_ready_only_with_a_composer_over_a_footer(above, bottom):
    reading = read_screen(saved.from_rows("\n".join([*above, *bottom])))
    if list(bottom) == [RULE, ">", RULE, FOOTER]:
        assert reading.ready
    elif reading.ready:
        assert bottom[-1] == FOOTER and [*above, *bottom].count(RULE) >= 2


@given(st.permutations(GOOD))
def test_the_order_of_rows_changes_nothing(rows):
    assert is_delivered(rows)


@given(st.sampled_from([(0, "Do it"), (0, SONNET_LABEL), (2, "REPORT: /r")]), st.data())
def test_no_mutation_of_request_model_or_marker_stays_delivered(target, data):
    at, text = target
    start = data.draw(st.integers(0, len(text)))
    changed = (
        text[:start]
        + data.draw(st.text(max_size=3))
        + text[data.draw(st.integers(start, len(text))) :]
    )
    assume(changed != text and (at == 0 or text not in changed.splitlines()))
    rows = list(GOOD)
    rows[at] = rows[at] | {"content": rows[at]["content"].replace(text, changed)}
    assert not is_delivered(rows)


@given(
    st.sampled_from(["type", "source", "status", "tool_calls", "content"]),
    json_values("name", "RUNNING"),
)
def test_no_mutation_of_the_last_step_stays_delivered(field, value):
    assume(value or field != "tool_calls")
    assert not is_delivered([*GOOD[:2], GOOD[2] | {field: value}])


@given(st.sampled_from(["status", "tool_calls", "content", "error"]), st.text("ab", min_size=1))
def test_no_later_step_that_says_anything_else_stays_delivered(field, value):
    later = GOOD[2] | {"step_index": 3, "content": "", field: value}
    assert not is_delivered([*GOOD, later])


ROW_WORDS = """step_index type source status content tool_calls args name error model exit_code
truncated_fields input_tokens USER_INPUT USER_EXPLICIT PLANNER_RESPONSE MODEL DONE RUNNING
schedule""".split()


@given(
    st.lists(
        st.tuples(
            st.sampled_from(GOOD),
            st.integers(0, 5),
            st.dictionaries(st.sampled_from(ROW_WORDS), json_values(*ROW_WORDS), max_size=3),
        )
    )
)
def test_odd_rows_never_deliver_another_request(rows):
    turn = fold(as_lines(base | {"step_index": at} | odd for base, at, odd in rows).encode()).turn
    assert judge(EXPECTED._replace(request="Other"), turn, Files(True)).fault
    judge(EXPECTED, turn, Files(True))


@given(
    woven(
        "<USER_REQUEST>\n",
        "\n</USER_REQUEST>",
        "\n<ADDITIONAL_METADATA>\n",
        "\n</ADDITIONAL_METADATA>",
    )
)
def test_a_request_is_exactly_what_its_envelope_opens_with(content):
    found = user_request(content)
    assert found is None or content.startswith(f"<USER_REQUEST>\n{found}\n</USER_REQUEST>")


@example(9.99)
@given(st.floats(0, 1) | st.floats() | json_values("id"))
def test_a_quota_reading_is_its_fraction_or_unavailable(fraction):
    bucket = {"id": "a", "remaining_fraction": fraction}
    command = {"name": "usage", "data": {"groups": [{"name": "G", "buckets": [bucket]}]}}
    text = json.dumps({"status": "SUCCESS", "command": command})
    if type(fraction) in (int, float) and 0 <= fraction <= 1:
        assert parse_usage(text)[0].remaining_pct == pytest.approx(100 * fraction, abs=1e-6)
    else:
        assert refusal(parse_usage, text).code == "quota_unavailable"


PRINT_WORDS = "result status SUCCESS response error usage step_update text_delta denied_actions"


@given(
    st.lists(json_values(*PRINT_WORDS.split()), max_size=3),
    st.sampled_from(["SUCCESS", "ERROR", "CANCELED", None]),
    st.sampled_from(["Yes.", "Quota reached means this.", " \n"]),
    st.sampled_from([0, 0, 3]),
)
def test_print_output_is_clean_just_with_success_and_text(noise, status, text, exit_status):
    events = [*noise, {"event": "result", "result": {"status": status, "response": text}}]
    is_clean = read_printed(as_lines(events), "", exit_status).fault is None
    assert is_clean is (status == "SUCCESS" and bool(text.strip()) and not exit_status)


IDLE = f"{RULE}\n>\n{RULE}\n{FOOTER}"
SCREENS = [
    IDLE,
    IDLE.replace(">", "> Do it").replace("? for shortcuts", " " * 15),
    IDLE.replace("Some", "Else"),
    "Run this command?",
    "",
]


@example([(SCREENS[0], 0, True), (SCREENS[1], 0, True), (SCREENS[0], 0, True)])
@given(st.lists(st.tuples(st.sampled_from(SCREENS), st.floats(0, 0.3), st.booleans())))
def test_a_turn_pastes_once_enters_once_and_only_on_a_proven_screen(observations):
    now, actions = 0.0, []
    turn = Turn(Terms(Wanted(["Some Model"]), 60, 60, "Do it"), now)
    for text, passed, finished in observations:
        now += passed
        reading = read_screen(saved.from_rows(text)._replace(finished=finished))
        action = turn.step(Observation(now, reading, judge(EXPECTED, None, Files())))
        if isinstance(action, Finish):
            assert action.fault
            break
        if isinstance(action, Paste | Enter):
            if actions == [Paste, Enter]:  # once more, for a draft that has stood for 2 s
                assert (type(action), text) == (Enter, SCREENS[1]) and now >= 2
                break
            assert finished and text == SCREENS[len(actions)]
            actions.append(type(action))
            turn.pasted(now) if isinstance(action, Paste) else turn.entered(now)
    assert actions == [Paste, Enter][: len(actions)]
