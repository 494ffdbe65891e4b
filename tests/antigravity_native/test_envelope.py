"""Reading the request out of the envelope that agy records it in."""

import pytest
from hypothesis import given
from support.strategies import woven

from foreman.antigravity_native import TRAILING_BLOCKS, user_request


@pytest.mark.parametrize(
    "content",
    [
        "x<USER_REQUEST>\na\n</USER_REQUEST>",
        "<USER_REQUEST>\na\n</USER_REQUEST>\n",
        "<USER_REQUEST>\na\n</USER_REQUEST>\nb\n</USER_REQUEST>",
        "<USER_REQUEST>\na <ADDITIONAL_METADATA>\n</USER_REQUEST>",
        "<USER_REQUEST>\na\n</USER_REQUEST>"
        + "".join(f"\n<{t}>\nb\n</{t}>" for t in TRAILING_BLOCKS[::-1]),
    ],
)
def test_an_invalid_envelope_holds_no_request(content):
    assert user_request(content) is None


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
