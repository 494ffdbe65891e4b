"""The README's lines on real tools, under each way of confining a check."""

from pathlib import Path

import pytest
from support.helpers import git
from support.real_projects import SAMPLES, create

import foreman


def installed_files(home):
    """Describe all that the user has outside their sources, our own folders and agy's."""
    skipped = {".git", ".gemini", "agy-foreman", "src", "calc.go", "index.js"}
    skipped |= {"telemetry", "go-build"}  # the unconfined run of the user's own commit writes these
    found = {}
    for path in home.rglob("*"):
        if not path.is_dir() and not skipped.intersection(path.relative_to(home).parts):
            found[path] = path.lstat().st_mtime_ns
    return found


@pytest.mark.parametrize("name", SAMPLES)
def test_the_right_fix_lands_and_a_wrong_one_is_rejected(user, mechanism, name, request):
    if name == "go":
        request.getfixturevalue("warm_go_cache")
    sample = create(SAMPLES[name])
    user.hold_requests_for(0)  # the baseline overlaps the turn
    before = installed_files(user.home)

    fixed = user.run([sample.wrong], [sample.right, sample.check], check=sample.check, name="fix")
    assert (fixed.status, fixed.details["fix_round"]) == ("delivered", 1), fixed.message
    assert fixed.details["confinement"] == mechanism
    assert fixed.details["changed"] == [sample.source]
    assert "failed_commands" not in fixed.details, "the worker could not run the tests"
    assert user.installs == []

    (merged,) = foreman.merge("fix")
    assert merged.code is None, merged.message
    assert "a + b" in Path(sample.source).read_text()
    assert git("show", "--name-only", "--format=") == f"{sample.source}\n"

    # The user's checkout is right by now, so a check that reached it would pass.
    assert user.run([sample.wrong], check=sample.check, fixes=0).code == "check_failed"
    after = installed_files(user.home)
    assert {path for path in before if after.get(path) != before[path]} == set()
