"""Which paths a snapshot leaves out."""

import pytest

from foreman.git.snapshots import Scanner


@pytest.mark.parametrize(
    ("path", "excluded"), [(".venv/bin/x", True), ("src/x", False), ("/x", False), ("//x", False)]
)
def test_a_path_is_excluded_by_a_folder_above_it_even_if_it_is_absolute(tmp_path, path, excluded):
    scanner = Scanner("top", "repository", tmp_path, {}, excluded={".venv"})
    assert scanner.is_excluded(path) is excluded
