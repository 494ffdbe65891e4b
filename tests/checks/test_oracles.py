"""Comparing a mechanical round's change with the result that it must produce."""

import hashlib
import os

import pytest
from support.helpers import git, make_repository, refusal, write

from foreman.checks import oracles
from foreman.git.command import Git
from foreman.model.check_spec import Oracle


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.fixture
def compare(agy):
    """Compares an oracle with a staged change, in which old.txt has become "right"."""
    make_repository()
    write("old.txt", "right\n")
    git("add", ".")
    tree = git("write-tree").strip()
    scratch = Git(os.getcwd()).with_index(agy.root / "scratch")
    return lambda oracle: oracles.compare(oracle, scratch, "HEAD", tree, ["old.txt"])


def pin(agy, kind, text):
    return Oracle(kind, sha256(text), str(write(agy.root / "expected", text)))


def test_a_digest_may_be_that_of_a_changed_file_or_of_the_whole_diff(compare):
    assert compare(Oracle("digest", sha256("right\n")))["exit"] == 0
    whole_diff = git("diff-tree", "-p", "HEAD", git("write-tree").strip())
    assert compare(Oracle("digest", sha256(whole_diff)))["exit"] == 0
    assert compare(Oracle("digest", sha256("wrong\n")))["exit"] == 1


def test_an_oracle_that_changed_after_dispatch_gives_no_verdict(agy, compare):
    oracle = pin(agy, "patch", git("diff", "--cached").replace("+right", "+other"))
    assert compare(oracle)["exit"] == 1
    write(oracle.path, git("diff", "--cached"))
    error = refusal(compare, oracle)
    assert error.code == "check_unrunnable"
    assert "has changed" in error.detail


def test_a_patch_that_does_not_apply_to_the_base_gives_no_verdict(agy, compare):
    oracle = pin(agy, "patch", git("diff", "--cached").replace("-old", "-other"))
    error = refusal(compare, oracle)
    assert error.code == "check_unrunnable"
    assert "does not apply" in error.detail
