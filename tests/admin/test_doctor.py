"""`doctor` finds what would stop a run, and names the fix."""

import pytest
from support.helpers import FLASH, cli, launches, write

import foreman
from foreman import files
from foreman.admin import doctor
from foreman.system import paths


def test_doctor_suggests_a_fix_for_each_finding_and_prints_no_setting(agy):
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
    assert all(one["fix"] for one in troubles)
    assert "secret" not in ran.out
    assert agy.prompts == []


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


def test_doctor_reports_a_missing_agy_as_its_only_failure(agy):
    ran = cli("doctor", env={"AGY_BIN": "/nowhere"})
    assert ran.status == 13
    assert ran.out.count("✗") == 1


def test_doctor_launches_once_and_types_nothing(agy):
    assert (cli("doctor").status, len(launches(agy)), agy.received) == (0, 1, b"")


@pytest.mark.parametrize("fault", ["fallback", "onboarding", "other_folder", "api_key", "draft"])
def test_doctor_fails_whenever_run_would_be_refused(agy, fault):
    agy.configure(fault=fault)
    assert cli("doctor").status == cli("run", "x").status != 0


def test_after_a_renamed_label_doctor_names_capture(agy):
    foreman.capture(FLASH)
    profile = {"tiers": {"build": {"model": FLASH, "effort": "high"}}}
    write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE) | profile)
    agy.configure(catalog={FLASH: "Gemini Flash 3.8 (High)"})
    ran = cli("doctor")
    assert ran.status == 14
    assert f"capture --model {FLASH}" in ran.out


def test_after_a_new_glyph_doctor_names_the_setting(agy):
    write(paths.own_config(), files.read_object(paths.EXAMPLE_PROFILE) | {"composer_glyph": "❯ "})
    assert '"composer_glyph": "> "' in cli("doctor").out
