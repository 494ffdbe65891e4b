import shlex

import pytest
from helpers import FLASH, cli, write

import foreman
from foreman import files
from foreman.admin import doctor
from foreman.system import paths

HOST = {
    "schema_version": 9,
    "note": "é",
    "worker_kinds": [{"name": "codex", "kind": "codex", "x": 1}],
}


def test_a_newcomer_gets_from_init_to_a_delivery(agy):
    agy.configure(catalog="new")
    agy.set_settings(trustedWorkspaces=[])
    assert cli("doctor").status == 15
    printed = cli("init").out.strip().split("\n")[-1]
    assert agy.received == b"" and agy.prompts == []
    delivered = cli(*shlex.split(printed)[1:], "--json").json
    assert (delivered["status"], delivered["model"]["transcript"]) == (
        "delivered",
        "Gemini 4 Argon (High)",
    )
    assert cli("doctor", "--trust").status == 0


def test_init_replaces_a_config_only_when_asked(agy):
    own = write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE) | {"name": "mine"})
    before = own.read_bytes()
    assert cli("init").status == 0 and own.read_bytes() == before
    assert cli("init", "--force").status == 0 and b"mine" not in own.read_bytes()
    assert [backup.read_bytes() for backup in own.parent.glob("*.bak")] == [before]


def test_init_adds_one_element_to_the_hosts_config_and_only_with_write(agy):
    host = write(paths.host_config(), HOST)
    before = host.read_bytes()
    proposal = cli("init", "--json").json
    assert host.read_bytes() == before and not paths.own_config().exists()
    assert cli(*shlex.split(proposal["command"])[1:]).status == 0
    assert not any("effort" in row for row in proposal["element"]["tiers"].values())
    for _ in range(2):
        assert cli("init", "--write").status == 0
        assert files.read_object(host) == HOST | {
            "worker_kinds": [*HOST["worker_kinds"], proposal["element"]]
        }
    assert [backup.read_bytes() for backup in host.parent.glob("*.bak")] == [before]


def test_init_never_gives_the_host_a_profile_that_it_would_not_launch(agy):
    agy.configure(catalog="new")
    host = write(paths.host_config(), HOST)
    assert cli("init", "--write").status == 14 and files.read_object(host) == HOST


def test_init_leaves_an_old_host_config_alone(agy):
    host = write(paths.host_config(), {"schema_version": 5, "agents": []})
    before = host.read_bytes()
    assert cli("init", "--write").status == 2
    assert cli("init").status == 0 and paths.own_config().exists() and host.read_bytes() == before


def test_doctor_gives_each_finding_a_fix_and_prints_no_setting(agy):
    foreman.capture(FLASH)
    agy.configure(version="1.4.10")
    rules = [
        "command(git)",
        "write_file(<dir>)",
        "command(*)",
        "command(time)",
        "read_file(/secret/**)",
    ]
    agy.set_settings(
        statusLine={"command": "secret"},
        permissions={"allow": rules},
        trustedWorkspaces=["/secret"],
    )
    ran = cli(
        "doctor",
        "--json",
        env={
            "GEMINI_API_KEY": "secret",
            "HERDR_ENV": "1",
            "HERDR_SOCKET_PATH": str(agy.root / "none"),
        },
    )
    troubles = [one for one in ran.json["findings"] if one["level"] != "ok"]
    topics = ["auth", *["permissions"] * 4, "captures", "herdr"]
    assert [one["topic"] for one in troubles] == topics
    assert all(one["fix"] for one in troubles) and "secret" not in ran.out and agy.prompts == []


@pytest.mark.parametrize(
    ("fault", "said"), [("signed_out", "Not signed in"), ("stuck_splash", "A hang")]
)
def test_doctor_tells_a_sign_out_from_a_hang(agy, monkeypatch, fault, said):
    agy.configure(fault=fault)
    monkeypatch.setattr("foreman.agy.machine._PROBE_SECONDS", 2)
    assert said in next(one for one in doctor.doctor() if one.topic == "sign-in").text


def test_doctor_runs_its_probes_side_by_side(agy, monkeypatch):
    import threading

    from foreman.agy import calls

    together, wait = threading.Barrier(3, timeout=20), calls.AgyProcess.wait
    monkeypatch.setattr(calls.AgyProcess, "wait", lambda *given: (together.wait(), wait(*given))[1])
    assert not any(finding.exit_status for finding in doctor.doctor())


def test_doctor_without_agy(agy):
    ran = cli("doctor", env={"AGY_BIN": "/nowhere"})
    assert ran.status == 13 and ran.out.count("✗") == 1
