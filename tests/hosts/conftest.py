"""Fixtures for the tests of generated packages."""

import pytest
from support.helpers import cli


@pytest.fixture
def package(agy):
    def build(host):
        assert cli("package", host, "--out", agy.root / "a package").status == 0
        return agy.root / "a package"

    return build
