"""prose drafts and edits text, and flags what an edit lost."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.helpers import cli, execute, write

from foreman.recipes.prose.losses import find_lost_literals
from foreman.recipes.prose.writing import Prose

WRITTEN = {"prose": "It cost 5.", "consulted_samples": ["b.md"], "warnings": [], "assumptions": []}
CAST = {"Write nothing yet": json.dumps({"reader": "A nurse", "reason": "It is about wards."})}


def test_prose_lists_the_samples_that_were_really_read(agy):
    assert len(cli("prose", "init", "local", "--json").json["created"]) == 2
    folder = agy.workspace / ".pi/pi-agy-suite/prose/writing-samples"
    read, _ = write(folder / "a.md", "A"), write(folder / "b.md", "B")
    (folder / "c.md").symlink_to(write(agy.root / "secret.md", "not a sample"))
    reading = "cat ../../launches/*/files/attached/sample-1-a.md"
    agy.configure(reply=json.dumps(WRITTEN), script=[[reading]])
    details = cli("prose", "draft", "A note", "--json").json["details"]
    assert details["consultedSamples"] == [str(read)]
    assert "b.md" in details["warnings"][0]
    assert len(details["profile"]["sampleFiles"]) == 2
    assert len(agy.prompts) == 1
    assert cli("prose", "init", "local", "--json").json["created"] == []


def test_an_edit_picks_a_reader_with_the_same_model_and_flags_its_losses(agy):
    agy.configure(reply=json.dumps(WRITTEN), replies=CAST)
    original = write("a.md", "It cost 5, up 12%.")
    written = cli("prose", "edit", original, "--tier", "pro", "--json").json
    assert (written["prose"], written["details"]["lost"]) == ("It cost 5.", ["12%"])
    assert written["details"]["reader"]["casting"]["model"] == written["details"]["model"]
    assert "A nurse" in agy.prompts[1]
    assert written["details"]["usage"]["output"] == 2 * 40
    assert os.listdir() == ["a.md"]
    assert original.read_text() == "It cost 5, up 12%."


@pytest.mark.parametrize(
    ("original", "edited", "lost"),
    [
        ("Up 20%, or 3-5.", "Up 20 per cent, or 3 to 5.", []),
        ("At -5, 20% said ‘it’s cold’.", "At 5, 20 spoke.", ['"it\'s cold"', "-5", "20%"]),
        ('He said "go now," to 1,000.', "To 1000, he said “go now”.", []),
        ("1. See https://a.example/x.", "- See <https://a.example/x>", []),
        (
            '"go now" at https://a.example/1, 3.5',
            '"go" https://a.example/2 35',
            ["https://a.example/1", '"go now"', "3.5"],
        ),
    ],
)
def test_what_an_edit_dropped_is_listed_and_rewording_is_not(original, edited, lost):
    assert find_lost_literals(original, edited) == lost


def test_long_prose_is_cut_for_a_model_and_says_so():
    text, details = Prose("line\n" * 3000, {"warnings": []}).fit_for_context()
    whole = Path(details["fullOutputPath"])
    assert str(whole) in text
    assert whole.read_text().count("\n") == 3000
    whole.unlink()


class CallsTheTool(BaseHTTPRequestHandler):
    """A model that calls the draft tool, and then repeats its result."""

    def do_POST(self):
        last = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][-1]
        function = {"name": "agy_prose_draft", "arguments": '{"brief": "--A note"}'}
        delta = {"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]}
        choice = {"delta": delta, "finish_reason": "tool_calls"}
        if last["role"] == "tool":
            choice = {"delta": {"content": last["content"]}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())


@pytest.mark.skipif(not os.environ.get("PI_BIN"), reason="set PI_BIN to Pi")
def test_the_package_drafts_prose_in_real_pi(agy):
    agy.configure(reply=json.dumps(WRITTEN))
    cli("package", "pi", "--out", agy.root / "package")
    with ThreadingHTTPServer(("127.0.0.1", 0), CallsTheTool) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        mock = {"baseUrl": f"http://127.0.0.1:{model.server_port}", "api": "openai-completions"}
        mock |= {"apiKey": "none", "models": [{"id": "m"}]}
        write(agy.home / ".pi/agent/models.json", {"providers": {"mock": mock}})
        pi = [os.environ["PI_BIN"], "-e", agy.root / "package", "--no-session", "--model", "mock/m"]
        drafted = execute([*pi, "-p", "/agy-prose-draft a note"], env={"PI_OFFLINE": "1"})
        doctor = execute(
            [*pi, "--mode", "json", "-p", "/agy-suite-doctor"], env={"PI_OFFLINE": "1"}
        )
        model.shutdown()
    assert drafted.out.startswith("It cost 5."), drafted
    assert "--A note" in agy.prompts[0], drafted
    assert '"ok":true' in doctor.out


def test_an_untouched_local_voice_does_not_hide_the_global_one(agy):
    from foreman.recipes.prose import profiles

    mine = write(profiles.profile_folder("global") / "voice.md", "Terse.")
    profiles.init("local")
    assert profiles.load().voice == mine
