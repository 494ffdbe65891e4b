"""Fixtures for tests of real tools and real confinement."""

import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

import foreman
from foreman.checks import baseline
from foreman.checks.confinement import choice
from foreman.system import trees
from foreman.testing import Sandbox
from support.helpers import ROOT, write
from support.real_projects import serve_go_module

REAL_HOME = Path.home()
# A private /tmp would hide a home there by accident.
HOMES = ROOT / ".test-homes"
MECHANISMS = ["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]
_OF_THE_TESTER = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "CARGO_HOME", "CARGO_TARGET_DIR"),
    *("GOPATH", "GOMODCACHE", "GOCACHE", "XDG_DATA_HOME"),
)


class User:
    """Someone with a home folder of their own, who gives jobs to a simulated worker."""

    def __init__(self, agy, monkeypatch):
        self.agy = agy
        self.home = agy.home
        self.events = []
        self._monkeypatch = monkeypatch

    def run(self, *turns, **options):
        """Run a worktree job whose worker has a list of commands for each turn."""
        self.agy.configure(script=list(turns))
        options = {"worktree": True, "trust": True, "progress": self.events.append} | options
        return foreman.run("Fix add", **options)

    @property
    def installs(self):
        announced = [event.text for event in self.events if event.stage == "checking"]
        return [text for text in announced if re.search(r"install|sync|fetch|download", text)]

    def hold_requests_for(self, seconds):
        self._monkeypatch.setattr(baseline, "HOLD_SECONDS", seconds)
        self._monkeypatch.setattr(baseline, "_PREPARING_SECONDS", seconds)

    def put_first_on_path(self, folder):
        self._monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def activate(self, environment=".venv"):
        self._monkeypatch.setenv("VIRTUAL_ENV", os.path.abspath(environment))
        self.put_first_on_path(os.path.abspath(f"{environment}/bin"))

    def confine_with(self, mechanism):
        if mechanism == "landlock":
            self.break_bubblewrap()
        chosen = choice.best_mechanism(os.getcwd())
        if not os.environ.get("CI") and (not chosen or chosen.name != mechanism):
            pytest.skip(f"{mechanism} does not start here")

    def break_bubblewrap(self):
        """As on Ubuntu 24.04, where it is installed and AppArmor stops it."""
        script = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n"
        write(self.agy.root / "broken/bwrap", script).chmod(0o755)
        self.put_first_on_path(self.agy.root / "broken")


@pytest.fixture
def user(monkeypatch):
    HOMES.mkdir(exist_ok=True)
    root = Path(tempfile.mkdtemp(dir=HOMES))
    agy = Sandbox(root)
    agy.configure(hides=[str(REAL_HOME)])
    for name in _OF_THE_TESTER:
        monkeypatch.delenv(name, raising=False)
    # Our own environment has a pytest, which the user must not have.
    folders = [one for one in os.get_exec_path() if one != os.path.dirname(sys.executable)]
    variables = agy.environment | {
        "PATH": os.pathsep.join(folders),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(REAL_HOME / ".rustup")),
        "GOPROXY": serve_go_module(root / "go-modules"),
        "GONOSUMDB": "example.com",
        "PIP_COMPILE": "false",  # most of an install's time, for modules that are never imported
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    checkout = agy.home / "code" / "calc"
    checkout.mkdir(parents=True)
    monkeypatch.chdir(checkout)
    someone = User(agy, monkeypatch)
    someone.hold_requests_for(120)  # so that no outcome depends on how busy the machine is
    yield someone
    assert not agy.survivors(), "processes of agy were left running"
    trees.remove(root)


@pytest.fixture(params=MECHANISMS)
def mechanism(request, user):
    user.confine_with(request.param)
    return request.param
