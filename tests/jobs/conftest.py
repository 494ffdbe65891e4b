"""Fixtures for the tests of what happens to a job's work."""

import pytest
from support.helpers import make_repository

import foreman


class Jobs:
    """Runs worktree jobs in a new repository, with a worker that runs the given commands."""

    def __init__(self, agy):
        self._agy = agy

    def run(self, name, *commands, **options):
        self._agy.configure(script=[commands])
        return foreman.run(f"Do {name}", name=name, **{"worktree": True} | options)

    def follow_up(self, name, *commands, **options):
        self._agy.configure(script=[commands] * 10)
        return foreman.run("Go on", resume=name, fixes=0, **options)


@pytest.fixture
def jobs(agy):
    make_repository({".gitignore": "local*\nout/\n"})
    return Jobs(agy)
