"""Which ended lines a later run of their batch follows up."""

import pytest

from foreman.batches.follow_ups import should_continue
from foreman.model.assignment import Assignment
from foreman.model.batch import BatchSettings
from foreman.model.turn import TurnRecord

RUNS = {
    "again": BatchSettings(),
    "waiting": BatchSettings(wait_for_quota=True),
    "resume": BatchSettings(resuming=True),
    "follow-up": BatchSettings(follow_up=True),
}
ON_REQUEST = ["resume", "follow-up"]


def runs_that_continue(code, before=(), now=(), state="failed", details=(), **fields):
    latest = TurnRecord(
        "id",
        "run",
        state,
        code=code,
        details={"resume": "a command", **dict(details)},
        options=Assignment(**dict(before)),
        **fields,
    )
    line = Assignment(**dict(now))
    return [name for name, settings in RUNS.items() if should_continue(latest, line, settings)]


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ({"check": ["old"]}, []),
        ({"check": ["auto"]}, []),
        ({"check": ["new"]}, ON_REQUEST),
        ({"check": ["old"], "check_allow": ["net"]}, ON_REQUEST),
    ],
)
def test_a_check_that_could_not_run_is_tried_again_only_once_it_has_changed(now, expected):
    assert runs_that_continue("check_unrunnable", {"check": ["old"]}, now) == expected


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ({}, {"allow": ["command(ls)"]}, ON_REQUEST),
        ({}, {"yolo": True}, ON_REQUEST),
        ({"yolo": True}, {"yolo": True}, []),
        ({"mode": "plan"}, {"mode": "accept-edits"}, ON_REQUEST),
        ({"mode": "plan"}, {"mode": "plan"}, []),
        ({"mode": "plan"}, {}, []),
    ],
)
def test_a_blocked_line_goes_on_only_with_a_new_grant(before, now, expected):
    assert runs_that_continue("permission_required", before, now) == expected


@pytest.mark.parametrize(
    ("code", "fields", "expected"),
    [
        ("quota_exhausted", {}, ["waiting", *ON_REQUEST]),
        ("timed_out", {}, ["follow-up"]),
        ("reply_missing", {"details": {"interrupted": True}}, ON_REQUEST),
        ("cancelled", {"state": "cancelled"}, ON_REQUEST),
        ("cancelled", {"state": "cancelled", "cancel_asked": True}, ["follow-up"]),
    ],
)
def test_resuming_continues_only_what_was_stopped_from_outside(code, fields, expected):
    assert runs_that_continue(code, **fields) == expected
