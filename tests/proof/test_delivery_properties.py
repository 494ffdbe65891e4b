"""No altered transcript passes for a delivery."""

from hypothesis import assume, given
from hypothesis import strategies as st
from support.helpers import SONNET, SONNET_LABEL, as_lines, fold, reply_row, request_row, row
from support.strategies import json_values

from foreman.model.expectation import Expectation
from foreman.proof.delivery import DiskState, judge

EXPECTED = Expectation("Do it", SONNET, SONNET_LABEL, "/r")
GOOD = [
    request_row(0, "Do it", SONNET_LABEL),
    row(1, "MODEL", "GENERIC"),
    reply_row(2, "Ok.\n\nREPORT: /r"),
]


def is_delivered(rows):
    return (
        judge(EXPECTED, fold(as_lines(rows).encode()).turn, DiskState(report_written=True)).fault
        is None
    )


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
    assert judge(EXPECTED._replace(request="Other"), turn, DiskState(True)).fault
    judge(EXPECTED, turn, DiskState(True))
