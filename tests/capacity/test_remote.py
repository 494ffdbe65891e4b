"""Measuring the quota of other machines over SSH."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess

import pytest
from support.capacity import usage
from support.helpers import COMMAND, cli, execute, until, write

import foreman
from foreman import files
from foreman.capacity import remote
from foreman.testing import Sandbox

SSHD = shutil.which("sshd", path="/usr/sbin")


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
    assert records["down"]["headroom_pct"] is None
    assert agy.starts == []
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
