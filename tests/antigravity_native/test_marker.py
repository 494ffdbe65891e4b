"""Reading REPORT lines and BLOCKED sections out of Markdown."""

import pytest

from foreman.antigravity_native import marker
from foreman.antigravity_native.marker import ends_with_marker


@pytest.mark.parametrize(
    ("reply", "bare"),
    [
        ("REPORT: /r", True),
        ("Done.\nREPORT: /r\n", True),
        ("- a\n- b\n\nREPORT: /r", True),
        ("```\ncode\n```\nREPORT: /r", True),
        ("<details>\nx\n\nREPORT: /r", True),
        ("````\n```\n\nREPORT: /r", False),
        ("~~~\n\nREPORT: /r", False),
        ("1. a\nREPORT: /r", False),
        ("> a\nREPORT: /r", False),
        ("Done.\n\nREPORT: /r ", False),
        ("Done.\n\n`REPORT: /r`", False),
    ],
)
def test_the_marker_must_be_bare(reply, bare):
    assert ends_with_marker(reply, "/r") is bare


@pytest.mark.parametrize("form", ["```\n{}\n```", "> {}", "    {}", "- a\n  {}", "> a\n{}"])
def test_a_quoted_report_line_names_nothing(form):
    assert marker.reports_named_in(form.format("REPORT: /x/y.md")) == []


@pytest.mark.parametrize("text", ["> a\nREPORT: /r.md", "- a\nREPORT: /r.md"])
def test_a_report_line_in_a_quote_or_list_names_nothing(text):
    assert marker.reports_named_in(text) == []


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        ("# Report\n## BLOCKED\nNo network access.\n## Notes\nx", "No network access."),
        ("## Blocked: the key is missing", "the key is missing"),
        ("## BLOCKED\n\n## Next\nMore", None),
        ("## BLOCKED\n- None.", None),
        ("```\n## BLOCKED\nwhy\n```", None),
        ("> ## BLOCKED\n> why", None),
        ("Blocked\n\nusers are listed", None),
        ("## Blocked requests are now logged\nYes", None),
    ],
)
def test_only_a_real_blocked_section_yields_a_reason(report, reason):
    assert marker.blocked_reason(report) == reason
