"""Telling agy's own notices from a model's answer."""

import pytest

from foreman.antigravity_native import notices
from foreman.testing.simulator.model import FILTERED


@pytest.mark.parametrize("reply", [f'It says "{FILTERED}"', f"{FILTERED}\n\nThat is the notice."])
def test_an_answer_that_mentions_the_filter_is_an_answer(reply):
    assert notices.find_filter_notice(reply) is None
