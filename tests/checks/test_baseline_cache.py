"""Which jobs share a stored baseline, and for how long."""

import os
import time

import pytest

from foreman.checks import checker
from foreman.checks.baseline_cache import BaselineCache
from foreman.checks.verdict import BaselineResult
from foreman.model.check_spec import CheckSpec
from foreman.model.details import CheckOutcome

OUTCOME = CheckOutcome(command="true", exit=0, seconds=1, tail="3 passed, 1 skipped")
RESULT = BaselineResult([OUTCOME], needs=[], diagnosed=["true"])
HOUR = 3600

pytestmark = pytest.mark.usefixtures("agy")


def new_cache(commit="a"):
    spec = CheckSpec(["true"], allow=["all"])
    return BaselineCache(checker.environment_outside_git("job", os.getcwd(), spec), commit)


@pytest.mark.parametrize(("hours", "loaded"), [(23, RESULT), (25, None), (-1, None)])
def test_a_baseline_is_kept_for_a_day_and_not_trusted_if_it_is_from_the_future(hours, loaded):
    cache = new_cache()
    cache.store(RESULT)
    stored_at = time.time() - hours * HOUR
    for path in cache.folder.iterdir():
        os.utime(path, (stored_at, stored_at))
    assert new_cache().load() == loaded


@pytest.mark.parametrize(
    ("name", "loaded"), [("TMUX_PANE", RESULT), ("API_KEY", RESULT), ("FEATURE", None)]
)
def test_another_terminal_or_a_new_secret_shares_the_baseline_but_another_setting_does_not(
    monkeypatch, name, loaded
):
    monkeypatch.setenv(name, "one")
    new_cache().store(RESULT)
    monkeypatch.setenv(name, "another")
    assert new_cache().load() == loaded


def test_explained_skips_hold_on_any_commit_but_only_for_that_many():
    cache = new_cache()
    cache.store(RESULT)
    assert not cache.has_explained_skips(OUTCOME)
    cache.note_explained_skips(OUTCOME)
    assert new_cache("b").has_explained_skips(OUTCOME)
    assert not cache.has_explained_skips(OUTCOME | {"tail": "2 passed, 2 skipped"})
