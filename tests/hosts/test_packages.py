"""Generated packages run with their own runtime."""

import os
import shlex
import sys
import tomllib

import jsonschema
import pytest
import yaml
from support.helpers import CAPTURES, ROOT, execute, needs_recordings, write
from support.hosts import INJECTION, OWN_PYTHON, SKILL, enroll

import foreman
from foreman import files


def installed_by(host, folder):
    """Tessl keeps only some kinds of file, and no run bit. Every host moves the folder."""
    for path in [path for path in folder.rglob("*") if path.is_file() and host == "tessl"]:
        path.chmod(0o644)
        if path.suffix not in (".md", ".py", ".sh", ".txt", ".json"):
            path.unlink()
    return folder.rename(folder.with_name("installed here"))


@pytest.mark.parametrize("host", ["tessl", "acr", "claude-code", "pi"])
def test_an_installed_package_delivers_with_its_own_runtime(agy, package, host):
    folder = installed_by(host, package(host))
    (launcher,) = folder.rglob("agy-foreman.py")
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    assert any(folder.glob("LICENSE*"))
    write(agy.root / "host" / "foreman" / "__init__.py", "raise SystemExit('the host package')")
    write(launcher.parent / "foreman" / "version.py", "VERSION = '9.9.9'")
    # The bare Python finds its libraries where the launcher's own advice puts them.
    (venv := agy.root / "agy-foreman" / "venv").parent.mkdir()
    venv.symlink_to(sys.prefix)
    environment = {"PYTHONPATH": str(agy.root / "host"), "XDG_DATA_HOME": str(agy.root)}

    def launch(*arguments):
        argv = [os.path.realpath(sys.executable), "-S", launcher, *arguments]
        return execute(argv, env=environment)

    assert "9.9.9" in launch("--version").out
    assert foreman.wait(launch("run", "x", "--detach").out.strip())[0].delivered
    assert launch("cost", "--json").json["total"]["count"] == 1
    assert launch("package", "claude-code", "--out", agy.root / "again").status == 0


def test_drop_ins_outlive_the_package_that_installed_them(agy, package):
    folder = package("claude-code")
    assert execute([folder / "bin/agy-foreman", "install", "shims"], env=OWN_PYTHON).status == 0
    folder.rename(agy.root / "moved")
    assert str(folder) not in (agy.home / ".local/bin/gemini").read_text()
    assert execute([agy.home / ".local/bin/gemini", "hi"]).out == "Done.\n"


def test_a_launcher_without_its_libraries_prints_one_command(agy):
    ran = execute(
        [os.path.realpath(sys.executable), "-IS", SKILL / "agy-foreman.py"],
        env={"XDG_DATA_HOME": str(agy.root)},
    )
    _, command = ran.err.strip().split("\n")
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert ran.status == 1
    assert shlex.split(command)[-len(needed) - 1 :] == ["install", *needed]


@needs_recordings
@pytest.mark.parametrize("host", ["tessl", "agy", "acr"])
def test_a_packages_hook_answers_recorded_payloads_only_once_enrolled(agy, package, host):
    folder = package(host)
    if host == "tessl":
        manifest = files.read_object(folder / ".tessl-plugin" / "plugin.json")
        assert (
            manifest.keys()
            <= files.read_object(CAPTURES / "host" / "tessl-plugin.0.16.0.json").keys()
        )
        assert manifest["nativeHooks"]["antigravity"].keys() == {"SessionStart"}
        command = manifest["nativeHooks"]["antigravity"]["SessionStart"][0]["hooks"][0]["command"]
    elif host == "agy":
        command = files.read_object(folder / "hooks.json")["agy-foreman"]["SessionStart"][0][
            "command"
        ]
    else:
        schema = files.read_object(CAPTURES / "host" / "acr.agent-plugin.schema.json")
        for manifest in (
            folder / "agent-plugin.yaml",
            CAPTURES / "host" / "agent-plugin.0.16.0.yaml",
        ):
            jsonschema.validate(yaml.safe_load(manifest.read_text()), schema)
        command = "python3 skills/herdr-foreman/foreman/hosts/session_start.py"

    def answers(name):
        recorded = (CAPTURES / "hooks" / name).read_bytes()
        environment = OWN_PYTHON | {"TESSL_PLUGIN_DIR": str(folder)}
        ran = execute(["sh", "-c", command], recorded, cwd=folder, env=environment)
        assert ran.status == 0
        return ran.out and ran.json

    assert not any(map(answers, os.listdir(CAPTURES / "hooks")))
    enroll({"value": "fe7fb44c-6d36-4203-bb3a-b59e2164a7d6"})
    assert answers("1.5.14-session-start.json") == INJECTION
