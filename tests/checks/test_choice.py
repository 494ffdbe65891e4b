"""Choosing how a job's commands are confined."""

import os
import sys

import pytest
from support.helpers import write

from foreman.checks.confinement import choice, kernel
from foreman.model.check_spec import CheckSpec


@pytest.fixture
def bare_machine(agy, monkeypatch):
    """A Linux with no bwrap, and with a Landlock that is too old to use."""
    monkeypatch.setenv("PATH", str(agy.root / "tools"))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(kernel, "landlock_version", lambda: 1)
    choice._first_that_starts.cache_clear()
    yield
    choice._first_that_starts.cache_clear()


pytestmark = pytest.mark.usefixtures("bare_machine")


def put_bwrap_on_path(monkeypatch, folder, script="echo started"):
    write(os.path.join(folder, "bwrap"), f"#!/bin/sh\n{script}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@pytest.mark.parametrize(
    ("spec", "can_run"),
    [(CheckSpec(), False), (CheckSpec(allow=["all"]), True), (CheckSpec(yolo=True), True)],
)
def test_with_no_mechanism_only_a_job_that_opts_out_can_run(spec, can_run):
    assert choice.can_run(spec, os.getcwd()) == can_run


@pytest.mark.parametrize(("script", "can_run"), [("echo started", True), ("exit 0", False)])
def test_a_mechanism_counts_only_if_it_really_starts_a_command(agy, monkeypatch, script, can_run):
    put_bwrap_on_path(monkeypatch, agy.root / "tools", script)
    assert choice.can_run(CheckSpec(), os.getcwd()) == can_run


def test_a_bwrap_in_a_relative_folder_of_the_search_path_is_not_used(agy, monkeypatch):
    put_bwrap_on_path(monkeypatch, "tools")
    assert choice.best_mechanism(str(agy.root / "elsewhere")) is None


def test_a_bwrap_in_the_project_is_used_only_if_the_project_is_the_whole_home(agy, monkeypatch):
    put_bwrap_on_path(monkeypatch, agy.home / "project/bin")
    assert choice.best_mechanism(str(agy.home / "project")) is None
    assert choice.best_mechanism(str(agy.home)).name == "bubblewrap"


def test_macos_has_its_own_mechanism(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert [mechanism.name for mechanism in choice._built_in_mechanisms()] == ["seatbelt"]
