import gc
import os

import pytest
from hypothesis import settings
from support.bugs import no_internal_error  # noqa: F401
from support.caches import warm_go_cache, warm_uv_cache  # noqa: F401
from support.helpers import execute
from support.herdr_servers import herdr_server
from support.machines import mechanism, user  # noqa: F401

from foreman.hosts import install
from foreman.proof import patience

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
settings.register_profile("fuzz", deadline=None, max_examples=20_000, database=None)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# Hundreds of commands start in these tests; each would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Parts of the ids of tests that take seconds each.
SLOW_TESTS = (
    "test_a_long_batch",
    "test_accidents.py",
    "test_install.py",
    "test_ecosystems.py",
    "python_projects.py",
    "go_projects.py",
)


def pytest_collection_modifyitems(items):
    """Start the slow tests first, so that no worker is left alone with one at the end."""
    items.sort(key=_is_quick)


def _is_quick(item):
    return not any(name in item.nodeid for name in SLOW_TESTS)


def pytest_collection_finish():
    """Spare the garbage collector the thousands of test items, which live for the whole run."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def impatient(monkeypatch):
    """Shortens the waits that only a faulty agy runs into."""
    short = {
        "unclear": 0.6,
        "standing_still": 0.2,
        "label": 1,
        "auto": 1.5,
        "draft": 1.5,
        "receipt": 1.5,
        "silence": 0.4,
        "quota_retries": 0.3,
        "swallowed_enter": 0.4,
        "after_result": 0.3,
    }
    monkeypatch.setattr(patience, "PATIENCE", patience.PATIENCE._replace(**short))


@pytest.fixture
def herdr(agy, monkeypatch):
    with herdr_server(agy) as server:
        monkeypatch.setenv("HERDR_SOCKET_PATH", server.socket)
        monkeypatch.setenv("HERDR_WORKSPACE_ID", "w1")
        monkeypatch.setenv("HERDR_ENV", "1")
        yield server


@pytest.fixture(params=["pty", "herdr"])
def pane(request, agy):
    if request.param == "herdr":
        server = request.getfixturevalue("herdr")
        yield request.param
        assert server.worker_panes() == [], "a pane was left open"
    else:
        yield request.param


@pytest.fixture
def shim(agy):
    install.shims([], agy.root / "shim s")
    return lambda name, *arguments, **options: execute(
        [agy.root / "shim s" / name, *arguments], **options
    )
