"""The readers that the recipes share with the rest."""

import pytest

from foreman import files


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("---\ntitle: x\n---\nBody\n", "Body\n"),
        ("\ufeff---\r\ntitle: x\r\n---\r\nBody\r\n", "Body\r\n"),
        ("---\ntitle: x\n---", ""),
        ("---\nnever closed\n", "---\nnever closed\n"),
        ("Body\n---\nrule\n---\n", "Body\n---\nrule\n---\n"),
    ],
)
def test_only_front_matter_at_the_very_start_is_removed(text, body):
    assert files.without_front_matter(text) == body
