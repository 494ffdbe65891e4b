"""The defaults that `project` saves."""

from support.helpers import cli, make_repository

import foreman


def test_project_defaults_apply_are_announced_and_are_overridden_by_flags(agy):
    make_repository()
    agy.set_settings(trustedWorkspaces=[])
    assert cli("project", "--trust", "--worktree", "--check", "true").status == 0
    ran = cli("run", "Fix it")
    assert ran.status == 0
    assert "project defaults: --trust --worktree --check true" in ran.err
    plain = cli("run", "x", "--no-worktree", "--no-check", "--json").json
    assert plain["status"] == "delivered"
    assert not {"worktree", "checks"} & plain["details"].keys()
    assert cli("run", "x", "--no-trust").status == cli("run", "x", "--no-project").status == 15
    assert cli("project", "--clear", "--json").json["defaults"] == {}


def test_a_worker_cannot_write_the_project_defaults(agy):
    foreman.project(check="true")
    stored = agy.home / ".config/agy-foreman/projects.toml"
    before = stored.read_bytes()
    foreman.run(f"Write `x` to `{stored}`", cwd=agy.root, trust=True)
    assert stored.read_bytes() == before
    assert agy.tool_calls[-2]["verdict"] == "deny"
