"""Quota over time, and on other machines."""

import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import time
from datetime import UTC, datetime

import pytest
from helpers import COMMAND, cli, execute, until, write

import foreman
from foreman import files
from foreman.capacity import pace, remote
from foreman.ledger import quota
from foreman.ledger.store import Ledger
from foreman.system import paths
from foreman.testing import Sandbox

SSHD = shutil.which("sshd", path="/usr/sbin")


def usage(*buckets):
    """An answer to /usage, with a group for each (fraction, hours until its reset)."""
    groups = []
    for name, (fraction, hours) in zip(("Gemini Models", "Claude Models"), buckets, strict=False):
        reset = f"{datetime.fromtimestamp(time.time() + hours * 3600, UTC):%Y-%m-%dT%H:%M:%SZ}"
        bucket = {"id": "x-5h", "remaining_fraction": fraction, "reset_time": reset}
        groups.append({"name": name, "buckets": [bucket]})
    return json.dumps(
        {"status": "SUCCESS", "command": {"name": "usage", "data": {"groups": groups}}}
    )


def test_pace_compares_use_with_the_clock():
    assert pace.pace_of("g/x-5h", 50, 4 * 3600, 0) == (30, 3600)
    assert pace.pace_of("g/x-5h", 90, 3600, 0) == (-70, None)
    assert pace.pace_of("g/other", 50, 3600, 0) is None


def test_measure_says_when_it_would_run_out(agy):
    agy.configure(usage=usage((0.5, 4)))
    assert "30 points ahead of the clock; at this pace it runs out" in cli("measure").out


def test_readings_that_bracket_jobs_give_an_estimate_and_a_chart(agy):
    agy.configure(quota_turns=20)
    for _ in range(3):
        foreman.measure()
        foreman.run("x")
    assert "about 5% (an estimate from 3 jobs)" in cli("measure").out
    assert "▲" in cli("measure", "--history").out
    readings = cli("measure", "--history", "--json").json["readings"]
    assert [one["remaining_pct"] for one in readings if "gemini-5h" in one["window"]] == [
        100,
        95,
        90,
        85,
    ]


def test_stored_readings_are_bounded(agy, monkeypatch):
    monkeypatch.setattr(quota, "KEPT_READINGS", 3)
    with Ledger() as ledger:
        for taken in range(1, 6):
            ledger.quota.add([quota.Reading("", "w", taken, 50, None)])
        assert [one.taken for one in ledger.quota.readings()] == [3, 4, 5]


@pytest.mark.parametrize(
    ("least", "fault", "status"), [(64, "", 0), (65, "", 10), (1, "signed_out", 1)]
)
def test_min_remaining(agy, least, fault, status):
    agy.configure(fault=fault)
    assert cli("measure", "--min-remaining", least).status == status


def test_plan_measures_again_once_a_reset_has_passed(agy):
    write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE))
    agy.configure(usage=usage((0, -0.01)))
    foreman.measure()
    agy.configure(usage=usage((1, 5)))
    assert foreman.plan(["developer"])["unseated"] == []


def test_the_group_that_holds_a_profile_at_zero_is_named(agy):
    write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE))
    agy.configure(usage=usage((0.8, 1), (0, 1)))
    for command in (["measure"], ["plan", "--roles", "developer"]):
        assert "Claude Models holds it at zero, while Gemini Models has 80%" in cli(*command).out


def test_plan_reads_the_newest_snapshot_in_the_hosts_state(agy):
    other = {
        "name": "claude",
        "kind": "claude",
        "tiers": {"build": {"model": "m", "effort": "high"}},
    }
    kinds = [other, files.read_object(paths.EXAMPLE_PROFILE)]
    write(paths.host_config(), {"schema_version": 7, "worker_kinds": kinds})
    snapshots = [
        {"agents": {"claude": {"kind": "claude", "headroom_pct": left}}} for left in (1, 99)
    ]
    state = write(paths.host_state(), {"snapshots": snapshots})
    for given in (None, state):
        assert foreman.plan(["developer"], snapshot=given)["seats"][0]["worker_kind"] == "claude"
    assert cli("measure", "--snapshot", state).status == 2


@pytest.mark.parametrize("target", ["-oProxyCommand=touch owned", "a b", "x;y"])
def test_a_target_is_never_an_option_or_a_command(agy, target):
    assert cli("measure", f"--host={target}").status == 2


@pytest.fixture
def far(agy, monkeypatch):
    """Another account behind a real sshd on loopback, as `far`; nothing listens for `down`."""
    if not SSHD:
        pytest.skip("needs sshd")
    there = Sandbox(agy.root / "far")
    there.configure(usage=usage((0.25, 1)))
    for key in ("host", "user"):
        execute(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", agy.root / key])
    with socket.socket() as unused, socket.socket() as reserved:
        unused.bind(("127.0.0.1", 0))
        reserved.bind(("127.0.0.1", 0))
        port, closed = reserved.getsockname()[1], unused.getsockname()[1]
        reserved.close()
        variables = shlex.join(f"{name}={value}" for name, value in there.environment.items())
        login = f'exec env -i PATH=/usr/bin:/bin {variables} sh -c "$SSH_ORIGINAL_COMMAND"'
        settings = [f"ListenAddress 127.0.0.1:{port}", f"HostKey {agy.root}/host", "PidFile none"]
        settings += [f"AuthorizedKeysFile {agy.root}/user.pub", "StrictModes no", "UsePAM no"]
        settings.append(f"ForceCommand sh {write(agy.root / 'login', login)}")
        client = f"Host far\nPort {port}\nHost down\nPort {closed}\nHost *\nHostName 127.0.0.1\n"
        client += f"User {getpass.getuser()}\nIdentityFile {agy.root}/user\nIdentitiesOnly yes\n"
        client += "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"
        wrapper = f'#!/bin/sh\nexec {shutil.which("ssh")} -F {write(agy.root / "ssh", client)} "$@"'
        write(agy.root / "wrap" / "ssh", wrapper).chmod(0o755)
        monkeypatch.setenv("PATH", f"{agy.root / 'wrap'}:{os.environ['PATH']}")
        there.tool = write(
            there.home / ".local/bin/agy-foreman", f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"'
        )
        there.tool.chmod(0o755)
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        with subprocess.Popen(
            [SSHD, "-D", "-f", write(agy.root / "sshd", "\n".join(settings))]
        ) as server:
            try:
                until(lambda: execute(["ssh", "far", "true"]).status == 0, 10)
                yield there
            finally:
                server.terminate()


def test_another_machines_reading_is_its_own_and_a_host_that_is_down_has_none(agy, far):
    snapshot = agy.root / "snapshot.json"
    cli("measure", "--host", "laptop=far", "--host", "down", "--snapshot", snapshot)
    records = files.read_object(snapshot)["agents"]
    assert (records["laptop"]["machine"], records["laptop"]["headroom_pct"]) == ("far", 25)
    assert records["down"]["headroom_pct"] is None and agy.starts == []
    assert "refused" in records["down"]["error"]["message"]


@pytest.mark.parametrize(
    ("trouble", "said"),
    [("no tool", "has no agy-foreman"), ("signed out", "On far"), ("slow", "gave no answer")],
)
def test_a_host_that_cannot_measure_says_why(far, monkeypatch, trouble, said):
    if trouble == "no tool":
        far.tool.unlink()
    elif trouble == "slow":
        write(far.tool, "#!/bin/sh\nsleep 3")
        monkeypatch.setattr(remote, "SECONDS", 1)
    else:
        far.configure(fault="signed_out")
    assert said in foreman.measure(host="far")["agents"]["far"]["error"]["message"]
