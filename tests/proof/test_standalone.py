"""`prove` and `verify` on a worker that someone else launched."""

from support.helpers import SONNET, cli, logs_of, until, write


def test_prove_and_verify_work_on_a_worker_that_the_host_launched(agy, herdr):
    pane = herdr.call(
        "tab.create", cwd=str(agy.workspace), label="host", env={"GEMINI_API_KEY": ""}
    )["root_pane"]["pane_id"]
    herdr.type(pane, f"agy --dangerously-skip-permissions --model {SONNET}")
    until(lambda: "? for shortcuts" in herdr.text(pane))
    proof = cli("prove", "--pane", pane, "--model", SONNET, "--json").json
    assert proof["native_model"]["label"] == "Claude Sonnet 4.6 (Thinking)"
    assert cli("prove", "--pane", pane, "--model", "claude-opus-4-6-thinking").status == 14
    assert agy.received == b""

    report = agy.root / "r.md"
    request = write(agy.root / "request", f"REPORT: {report}")
    verify = [
        "verify",
        "--pane",
        pane,
        "--request-file",
        request,
        "--report",
        report,
        "--model",
        SONNET,
        "--probe",
    ]
    assert cli(*verify).json["reason"] == "native_source_unavailable"
    herdr.type(pane, request.read_text())
    found = until(lambda: (probe := cli(*verify).json)["found"] and probe)
    assert found["source"]["path"] == str(
        logs_of(agy, found["native_session"]["value"]) / "transcript.jsonl"
    )
    report.unlink()
    assert cli(*verify).json["reason"] == "native_marker_unconfirmed"
    herdr.call("pane.close", pane_id=pane)
    until(lambda: not agy.survivors())
