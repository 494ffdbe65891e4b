"""Parsing agy's answer to /usage."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.helpers import refusal
from support.strategies import json_values

from foreman.antigravity_native.usage import parse_usage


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
