"""`init` writes a first config and changes an existing one only when asked."""

import shlex

from support.helpers import cli, write

from foreman import files
from foreman.system import paths

HOST = {
    "schema_version": 9,
    "note": "é",
    "worker_kinds": [{"name": "codex", "kind": "codex", "x": 1}],
}


def test_a_new_user_can_go_from_init_to_a_delivered_job(agy):
    agy.configure(catalog="new")
    agy.set_settings(trustedWorkspaces=[])
    assert cli("doctor").status == 15
    printed = cli("init").out.strip().split("\n")[-1]
    assert agy.received == b""
    assert agy.prompts == []
    delivered = cli(*shlex.split(printed)[1:], "--json").json
    assert (delivered["status"], delivered["model"]["transcript"]) == (
        "delivered",
        "Gemini 4 Argon (High)",
    )
    assert cli("doctor", "--trust").status == 0


def test_init_replaces_a_config_only_when_asked(agy):
    own = write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE) | {"name": "mine"})
    before = own.read_bytes()
    assert cli("init").status == 0
    assert own.read_bytes() == before
    assert cli("init", "--force").status == 0
    assert b"mine" not in own.read_bytes()
    assert [backup.read_bytes() for backup in own.parent.glob("*.bak")] == [before]


def test_init_adds_one_element_to_the_hosts_config_and_only_with_write(agy):
    host = write(paths.host_config(), HOST)
    before = host.read_bytes()
    proposal = cli("init", "--json").json
    assert host.read_bytes() == before
    assert not paths.own_config().exists()
    assert cli(*shlex.split(proposal["command"])[1:]).status == 0
    assert not any("effort" in row for row in proposal["element"]["tiers"].values())
    for _ in range(2):
        assert cli("init", "--write").status == 0
        assert files.read_object(host) == HOST | {
            "worker_kinds": [*HOST["worker_kinds"], proposal["element"]]
        }
    assert [backup.read_bytes() for backup in host.parent.glob("*.bak")] == [before]


def test_init_never_writes_a_profile_that_the_host_would_not_launch(agy):
    agy.configure(catalog="new")
    host = write(paths.host_config(), HOST)
    assert cli("init", "--write").status == 14
    assert files.read_object(host) == HOST


def test_init_leaves_an_old_host_config_alone(agy):
    host = write(paths.host_config(), {"schema_version": 5, "agents": []})
    before = host.read_bytes()
    assert cli("init", "--write").status == 2
    assert cli("init").status == 0
    assert paths.own_config().exists()
    assert host.read_bytes() == before
