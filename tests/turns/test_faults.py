"""Each fault, on each kind of pane: the outcome, and the bytes that agy received."""

import pytest
from support.helpers import SONNET, SONNET_LABEL

import foreman
from foreman.jobs.dispatch import supervise
from foreman.model.events import Controls

NOTHING, PASTE, PASTE_AND_ENTER = "nothing", "paste", "paste and enter"
HARMLESS = """late_label torn card no_credits quiet_log retry out_of_order checkpoint long_reply
background early_marker subagent orphan survey_after
credits_cell plan_review two_subagents""".split()
# fault: status, code, exit status, what agy received
FAULTS = {
    **dict.fromkeys(["", *HARMLESS], ("delivered", None, 0, PASTE_AND_ENTER)),
    "fallback": ("refused", "model_substituted", 14, NOTHING),
    "fallback_warning": ("refused", "model_substituted", 14, NOTHING),
    "no_label": ("refused", "label_unreadable", 14, NOTHING),
    "clipped_label": ("refused", "label_unreadable", 14, NOTHING),
    "draft": ("refused", "composer_occupied", 15, NOTHING),
    "plan_mode": ("refused", "plan_mode", 15, NOTHING),
    "onboarding": ("refused", "dialog_open", 15, NOTHING),
    "survey": ("refused", "dialog_open", 15, NOTHING),
    "menu": ("refused", "dialog_open", 15, NOTHING),
    "signed_out": ("refused", "not_signed_in", 11, NOTHING),
    "api_key": ("refused", "not_subscription", 11, NOTHING),
    "old_error": ("refused", "quota_exhausted", 10, NOTHING),
    "exit_at_start": ("refused", "agy_exited", 1, NOTHING),
    "dialog_after_paste": ("refused", "trust_required", 15, PASTE),
    "swap_after_paste": ("refused", "model_substituted", 14, PASTE),
    "drops_paste": ("refused", "draft_not_drawn", 1, PASTE),
    "half_paste": ("refused", "draft_not_drawn", 1, PASTE),
    **{
        fault: ("unconfirmed", code, 16, PASTE_AND_ENTER)
        for code, faults in {
            "request_unrecorded": ["swallow"],
            "request_mismatch": ["altered_request", "second_request"],
            "model_substituted": ["transcript_model", "row_model"],
            "model_unproven": ["no_selection"],
            "reply_missing": ["silent", "narration"],
            "marker_missing": [
                "no_marker",
                "fenced_marker",
                "quoted_marker",
                "listed_marker",
                "bold_marker",
                "indented_marker",
                "other_marker",
                "text_after_marker",
                "forgets_marker",
            ],
            "report_missing": ["no_report", "empty_report", "linked_report"],
            "transcript_damaged": ["broken_row", "repeated_index", "long_reply no_twin"],
            "pane_lost": ["exit_after_reply"],
        }.items()
        for fault in faults
    },
    "quota": ("failed", "quota_exhausted", 10, PASTE_AND_ENTER),
    "silent_quota filler": ("failed", "quota_exhausted", 10, PASTE_AND_ENTER),
    "filtered": ("failed", "safety_filter", 1, PASTE_AND_ENTER),
    "other_folder": ("refused", "wrong_folder", 1, NOTHING),
    "silent_quota": ("failed", "quota_exhausted", 10, PASTE_AND_ENTER),
    "signed_out_midway": ("failed", "not_signed_in", 11, PASTE_AND_ENTER),
    "model_error": ("failed", "agy_failed", 1, PASTE_AND_ENTER),
    "crash orphan": ("failed", "agy_exited", 1, PASTE_AND_ENTER),
}


def supervised(pane, task="Fix it", **options):
    """In this process, where the shortened waits apply, whatever the kind of pane."""
    assignment = foreman.Assignment(task=task, model=SONNET, pane=pane, **{"timeout": 60} | options)
    return supervise("run", assignment.checked("run"), Controls())


def assert_received(agy, expected):
    received = agy.received
    if expected == NOTHING:
        assert received == b""
        return
    assert received.startswith(b"\x1b[200~Fix it\n")
    assert received.count(b"\x1b[200~") == 1
    assert received.endswith(b"\x1b[201~" + b"\r" * (expected == PASTE_AND_ENTER))
    assert expected == PASTE or agy.reads[-1] == b"\r"


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_has_its_outcome_and_agy_receives_only_the_expected_bytes(
    agy, pane, impatient, fault
):
    status, code, exit_status, received = FAULTS[fault]
    agy.configure(fault=fault)
    result = supervised(pane)
    assert (result.status, result.code, result.exit_status) == (status, code, exit_status), (
        result.message
    )
    assert result.sent is (received == PASTE_AND_ENTER)
    assert_received(agy, received)
    assert not agy.survivors()
    if result.delivered:
        assert result.model == (SONNET, None, SONNET_LABEL, SONNET_LABEL)
        assert result.response.endswith(f"\n\nREPORT: {result.report}")
        assert "Started it" not in result.response


def test_an_untrusted_folder_is_refused_without_a_key(agy, pane):
    agy.set_settings(trustedWorkspaces=[])
    result = supervised(pane)
    assert (result.code, agy.received) == ("trust_required", b"")
    assert "--trust" in result.message


def test_the_timeout_ends_an_agy_that_ignores_signals(agy, pane):
    agy.configure(fault="hang ignores_signals")
    result = supervised(pane, timeout=3)
    assert (result.status, result.exit_status) == ("failed", 12)
    assert_received(agy, PASTE_AND_ENTER)
    assert f"--resume {result.id}" in result.message
    assert not agy.survivors()


def test_a_marker_counts_after_the_grace_period_and_names_what_was_stopped(agy, pane):
    agy.configure(fault="endless_task")
    result = supervised(pane, grace=0.3)
    assert result.delivered
    assert "make serve" in result.details["stopped"][0] in result.message


def test_an_unconfirmed_reply_is_kept(agy, impatient):
    agy.configure(fault="no_marker", reply="Half of it")
    assert supervised("pty").response == "Half of it"
