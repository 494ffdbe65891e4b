"""Caches that are filled once in a run, for the tests that are not about a cold one."""

import fcntl
import os
import shutil

import pytest

from foreman.checks.project import Project
from support import real_projects
from support.helpers import execute, write
from support.real_projects import PYTHON, require

# What the Python samples install, and what builds them.
_PYTHON_PACKAGES = ("pip", "setuptools", "hatchling", "editables", "pytest")
# Nothing imports these, and each compiled file is one more to copy into every job.
_UNUSED_MODULES = r"/(lexers|styles|tests)/[^_]"
_GO_TEST = 'package warm\n\nimport "testing"\n\nfunc TestWarm(t *testing.T) {}\n'
# Go then compiles its standard library in half the time.
GO_FLAGS = "'-gcflags=all=-N -l -dwarf=false'"


def _succeed(*argv, **options):
    ran = execute(argv, **options)
    assert ran.status == 0, ran.out + ran.err


def _fill_uv_cache(cache):
    """Download the packages and compile them, which uv leaves to each run of each copy."""
    target = cache.with_name("uv-target")
    install = ["uv", "pip", "install", "--python", PYTHON, "--cache-dir", cache, "--target", target]
    _succeed(*install, *_PYTHON_PACKAGES, cwd=cache.parent)
    # A hash stays valid in a copy, and a time stamp doesn't.
    options = ["-qq", "--invalidation-mode", "checked-hash", "-x", _UNUSED_MODULES]
    _succeed(PYTHON, "-m", "compileall", *options, "-r", 20, cache)


def _fill_go_cache(cache):
    """Compile the part of the standard library that every Go test needs."""
    module = cache.with_name("go-module")
    write(module / "go.mod", "module warm\n\ngo 1.19\n")
    write(module / "warm_test.go", _GO_TEST)
    _succeed("go", "test", cwd=module, env={"GOCACHE": str(cache), "GOFLAGS": GO_FLAGS})


def _filled_once(tmp_path_factory, name, fill):
    """Return a folder that all of xdist's workers share. The first to ask for it fills it."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    cache = shared / f"{name}-cache"
    filled = shared / f"{name}-cache.filled"
    with open(shared / f"{name}-cache.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not filled.exists():
            fill(cache)
            filled.touch()
    return cache


@pytest.fixture
def warm_uv_cache(user, tmp_path_factory, monkeypatch):
    """Have the user's own uv commands install from the shared cache. Ours start cold."""
    if shutil.which("uv"):
        cache = _filled_once(tmp_path_factory, "uv", _fill_uv_cache)
        # Through a hard link, one test could change another's files.
        variables = {"UV_CACHE_DIR": str(cache), "UV_LINK_MODE": "copy"}
        monkeypatch.setattr(real_projects, "INSTALL_VARIABLES", variables)


@pytest.fixture
def warm_go_cache(user, tmp_path, tmp_path_factory, monkeypatch):
    """Copy a compiled standard library into the user's build cache and the project's."""
    require("go")
    cache = _filled_once(tmp_path_factory, "go", _fill_go_cache)
    monkeypatch.setenv("GOFLAGS", GO_FLAGS)
    # Outside the home folder, which the worker's sandbox hides.
    monkeypatch.setenv("GOCACHE", str(tmp_path / "go-build"))
    shutil.copytree(cache, tmp_path / "go-build")
    shutil.copytree(cache, Project(os.getcwd()).shared_state / "caches/.cache/go-build")
