"""Fixtures for the tests of a job's repository and branch."""

import pytest
from support.helpers import make_repository

import foreman


@pytest.fixture
def job(agy):
    """Runs a job, or follows it up. As in real agy, its sandbox hides the user's checkout."""
    make_repository({".gitignore": "local*\n", "long.txt": "".join(f"{n}\n" for n in range(20))})
    turns = []

    def run(*commands, **options):
        turns.append(commands)
        agy.configure(script=turns, hides=[str(agy.workspace)])
        if len(turns) > 1:
            return foreman.run("Go on", resume="a", **options)
        return foreman.run("Do a\nin detail", name="a", worktree=True, **options)

    return run
