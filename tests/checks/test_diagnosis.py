"""Which of the paths in a check's output are suggested for --check-allow."""

import os

import pytest

from foreman.checks import diagnosis


@pytest.mark.parametrize(
    ("path", "suggested"), [("/library/data", True), ("/lib/x", False), ("/lib64/x", False)]
)
def test_only_the_systems_own_folders_are_never_suggested(agy, monkeypatch, path, suggested):
    monkeypatch.setattr(os.path, "exists", lambda path: True)
    assert diagnosis._is_worth_opening(path) is suggested
