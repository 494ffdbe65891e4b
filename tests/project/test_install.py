"""What a stranger installs works away from the checkout."""

import os
import sys

import pytest
from support.helpers import ROOT, SONNET, execute

from foreman.testing import Sandbox


def succeed(*argv, **options):
    ran = execute(argv, **options)
    assert ran.status == 0, ran.out + ran.err
    return ran


@pytest.mark.skipif(not os.environ.get("CI"), reason="set CI=1; it downloads packages")
@pytest.mark.parametrize(("source", "extra"), [("wheel", ""), ("git", "[mcp]")])
def test_an_installed_copy_runs(tmp_path, monkeypatch, source, extra):
    monkeypatch.setenv("PIP_COMPILE", "false")  # most of an install's time
    requirement = f"git+file://localhost{ROOT}"  # some versions of pip need a host
    if source == "wheel":
        succeed(sys.executable, "-m", "build", "--installer", "uv", "--outdir", tmp_path, ROOT)
        requirement = next(tmp_path.glob("*.whl")).as_uri()
    programs = tmp_path / "venv" / "bin"
    succeed(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    succeed(*pip, "install", f"agy-foreman{extra} @ {requirement}", cwd=tmp_path)

    agy = Sandbox(tmp_path / "scratch")
    there = {"env": agy.environment, "cwd": agy.workspace}
    command = programs / "agy-foreman"
    assert "honest is merged" in succeed(command, "demo", **there).err
    assert succeed(command, "run", "x", "--json", **there).json["status"] == "delivered"
    assert execute([command, "mcp"], **there).status == (0 if extra else 2)
    succeed(command, "package", "tessl", "--out", "out", **there)
    launcher = agy.workspace / "out/skills/herdr-foreman/agy-foreman.py"
    succeed(programs / "python", launcher, "run", "x", "--model", SONNET, **there)
