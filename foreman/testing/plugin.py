"""Fixtures for pytest. Load them with `-p foreman.testing.plugin`."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from foreman.testing.sandbox import Sandbox


@pytest.fixture
def agy(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Sandbox]:
    """Provide a scratch home and a trusted working folder. Fail if agy is left running."""
    sandbox = Sandbox(tmp_path)
    for name, value in sandbox.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(sandbox.workspace)
    yield sandbox
    survivors = sandbox.survivors()
    for process in survivors:
        process.kill()
    assert not survivors, "processes of agy were left running"
