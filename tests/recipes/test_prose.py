"""handoff, the cost views, media, cloud-debug and prose, with their drop-ins."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import as_lines, cli, execute, launches, make_repository, until, write

import foreman
from foreman.recipes.cloud_debug.clusters import Tally
from foreman.recipes.prose.losses import lost_in
from foreman.recipes.prose.writing import Prose
from foreman.recipes.redaction import redacted

HEARD = {"digest": "- A point", "one_sentence": "Short.", "transcript": "[00:01] Speaker 1: Hi"}
WRITTEN = {"prose": "It cost 5.", "consulted_samples": ["b.md"], "warnings": [], "assumptions": []}
CAST = {"Write nothing yet": json.dumps({"reader": "A nurse", "reason": "It is about wards."})}


def last_request(agy):
    prompt = agy.prompts[-1]
    return Path(prompt.split()[1]).read_text() if prompt.startswith("Read /") else prompt


@pytest.mark.parametrize(
    ("turns", "status", "exit_status", "fixups"),
    [
        ([["touch ok"]], "pass", 0, 0),
        ([["touch other"], ["touch ok"]], "pass", 0, 1),
        ([["touch other"]], "fail", 4, 1),
        ([["true"]], "fail", 4, 0),
        ([["echo > old.txt", "touch ok", "git commit -qam Hide"]], "tests_modified", 6, 0),
    ],
)
def test_handoff(agy, shim, turns, status, exit_status, fixups):
    make_repository()
    agy.set_settings(trustedWorkspaces=[], permissions={"allow": ["command(git)"]})
    agy.configure(script=turns)
    ran = shim("agy-handoff", "--json", "--verify", "[[ -f ok ]]", "--tests", "old.txt", "Do it")
    summary = ran.json
    assert (summary["status"], summary["fixups"]) == (status, fixups)
    assert ran.status == summary["exit"] == exit_status
    assert summary["tests_modified"] == (["old.txt"] if exit_status == 6 else [])
    assert summary["executor_usage"]["calls"] == fixups + 1 and summary["executor_usage"]["input"]


def test_handoff_honours_the_projects_check_allow(agy, shim, monkeypatch):
    make_repository()
    monkeypatch.setenv("API_KEY", "key")
    agy.configure(script=[["date > ok"]])
    handoff = ("agy-handoff", "--allow-dirty", "--verify", '[[ -n "$API_KEY" ]]', "Do it")
    assert shim(*handoff).status != 0
    foreman.project(check_allow="env:API_KEY")
    agy.configure(script=[["date > other"]])
    assert shim(*handoff).status == 0


def test_handoff_prints_json_when_agy_fails_though_the_tree_is_green(agy, shim):
    make_repository()
    ran = shim("agy-handoff", "--json", "--verify", "true", "[sim:quota]")
    assert (ran.status, ran.json["status"]) == (10, "agy_failed")


def test_handoff_refuses_no_check_and_a_dirty_tree_and_can_go_to_the_background(agy, shim):
    make_repository()
    assert shim("agy-handoff", "x").status == 1
    write("dirty", "")
    assert (shim("agy-handoff", "--no-verify", "x").status, agy.prompts) == (1, [])
    id = shim("agy-handoff", "--no-verify", "--allow-dirty", "--background", "Fix it").out.strip()
    until(lambda: "status: unverified" in shim("agy-job", "result", id).out)


def test_cost_compare_prices_real_tokens(agy, shim):
    rates = {"CLAUDE_IN_PER_M": "10", "CLAUDE_OUT_PER_M": "100"}
    printed = shim("agy-cost-compare", "-t", "pro", "x", env=rates).out
    assert "input  1200 tokens" in printed and "Claude: $0.016000" in printed
    assert "on Gemini 3.1 Pro (High)" in printed and printed.endswith("Done.\n")


def test_measure_session_counts_a_message_once(agy, shim):
    usage = {"input_tokens": 10, "output_tokens": 2, "cache_read_input_tokens": 100}
    call = {"type": "tool_use", "id": "t", "name": "Bash"}
    row = {"message": {"id": "m", "model": "claude-sonnet-4-5", "usage": usage, "content": [call]}}
    write(agy.home / ".claude/projects/p/abc-1.jsonl", as_lines([row] * 3))
    printed = shim("measure-session", "abc", "mine").out
    assert (
        printed.startswith("=== mine ===\n  turns          1\n") and "tool calls     1" in printed
    )
    assert "TOTAL tokens   112" in printed and "COST-WEIGHTED  30" in printed
    assert shim("measure-session", "other").status == 1


def test_media_writes_a_new_transcript_from_a_read_only_copy(agy):
    agy.configure(reply=json.dumps(HEARD))
    write("talk.MP4", "film")
    older = write("talk.transcript.md", "mine")
    assert cli("media", "talk.MP4", "the", "budget").out == "- A point\n\nDIGEST: Short.\n"
    assert Path("talk.transcript-2.md").read_text().startswith("[00:01]")
    assert older.read_text() == "mine" and "the visuals" in agy.prompts[0]
    start = launches(agy)[-1]
    assert "write_file(*)" in start["settings"]["permissions"]["deny"] and "scratch" in start["cwd"]


@pytest.mark.parametrize(
    ("arguments", "transcript", "status"),
    [
        ("a.wav", "", 2),
        ("a.wav", "No times here", 2),
        ("absent.wav", "", 4),
        ("a.m4a", "", 5),
        ("a.txt", "", 5),
        ("a.wav -o a.txt", "", 1),
    ],
)
def test_media_that_fails_writes_nothing(agy, shim, arguments, transcript, status):
    agy.configure(reply=json.dumps(HEARD | {"transcript": transcript}))
    names = sorted(write(f"a.{extension}", "x").name for extension in ("wav", "m4a", "txt"))
    assert shim("agy-media", *arguments.split()).status == status and sorted(os.listdir()) == names


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_media_converts_in_a_scratch_folder(agy, shim):
    agy.configure(reply=json.dumps(HEARD))
    execute(["ffmpeg", "-f", "lavfi", "-i", "sine=duration=0.2", "file:a: b.m4a"])
    assert shim("agy-media", "a: b.m4a", "--convert").status == 0
    assert sorted(os.listdir()) == ["a: b.m4a", "a: b.transcript.md"]
    assert next(agy.home.rglob("*.wav")).read_bytes().startswith(b"RIFF")
    assert shim("agy-media", write("bad.m4a", "x"), "--convert").status == 1


def log_entries(count):
    for number in range(count):
        trace = f"Traceback (most recent call last):\n  File x\nKeyError: 'user {number}'"
        payloads = [
            {"textPayload": trace},
            {"textPayload": trace},
            {"jsonPayload": {"message": f"no postgres://app:hunter2@db after {number} ms"}},
            {"severity": "INFO", "textPayload": "fine"},
        ]
        moment = f"2026-06-28T10:{number % 60:02}:00.123456789Z"
        yield {"severity": "ERROR", "timestamp": moment} | payloads[number % 4]


@pytest.mark.parametrize(
    "form",
    [
        lambda entries: "\ufeff" + json.dumps(entries, indent=1).replace("\n", "\r\n"),
        lambda entries: json.dumps({"entries": entries}),
        as_lines,
    ],
    ids=["array", "API reply", "lines"],
)
def test_cloud_debug_counts_exactly_and_sends_one_short_prompt_with_no_secret(agy, form):
    printed = cli("cloud-debug", "--file", write("logs", form(list(log_entries(4000))))).out
    assert (
        "1. 2,000 × KeyError: 'user 0' (first 2026-06-28 10:00:00, last 2026-06-28 10:57" in printed
    )
    assert "2. 1,000 × no postgres" in printed and printed.endswith("## Likely causes\n\nDone.\n")
    assert len(last_request(agy)) < 2500 and "hunter2" not in printed + last_request(agy)
    assert "command(*)" in launches(agy)[-1]["settings"]["permissions"]["deny"]


@pytest.mark.parametrize(
    "text", ['[{"textPayload": "a"},', "severity,text\nERROR,a", '{"a": 1}\n{"b"']
)
def test_a_broken_export_is_never_counted_in_part(agy, text):
    assert (cli("cloud-debug", "--file", write("logs", text)).status, agy.prompts) == (2, [])


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Basic {}",
        'sent {{\\"api_key\\": \\"{}\\"}}',
        "DB_PASSWORD={} next",
        "AWS_SECRET_ACCESS_KEY: {}",
        "GET /x?a=1&key={}",
        "redis://:p@{}@host",
        "run --token {}",
        "AIza{}{}",
        "postgres://app:ab/{}+x@db",
        "app:{}@tcp(10.0.0.3:3306)/db",
        "password=b'{}'",
        "password  = {}",
        "password=ab&{}",
        "<password>{}</password>",
        "secretKey: '{}' 'STRIPE_KEY': '{}'",
        "AccountName=a;AccountKey={}==;",
        "[('x-api-key','{}'), ('authorization', 'Token {}')]",
        "authorization: token {}",
        "https://hooks.slack.com/services/T0/B0/{}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}",
    ],
)
def test_credentials_are_redacted(line):
    assert "s3cr3tvalue" not in redacted(line.format("s3cr3tvalue", "s3cr3tvalue"))


@pytest.mark.parametrize(
    ("gcloud", "fault", "status"),
    [
        ("""echo '[{"httpRequest": {"status": 503}}]'""", "", 0),
        ("""echo '[{"textPayload": "a"}]'""", "quota", 5),
        ("echo []", "quota", 0),
        ("echo PERMISSION_DENIED >&2; exit 1", "", 3),
        ("echo broke at 14031 >&2; exit 1", "", 2),
    ],
)
def test_cloud_debug_through_gcloud(agy, shim, gcloud, fault, status):
    agy.configure(fault=fault)
    script = f'#!/bin/sh\n[ $1 = config ] && exec echo proj\nprintf "%s\\n" "$@" > argv\n{gcloud}'
    write(agy.root / "wrap" / "gcloud", script).chmod(0o755)
    search = {"PATH": f"{agy.root / 'wrap'}:{os.environ['PATH']}"}
    assert shim("cloud-debug", "-s", 'a" OR "b', env=search).status == status
    argv = Path("argv").read_text()
    assert r'service_name="a\" OR \"b" AND severity>=ERROR' in argv and "--project=proj" in argv


def test_prose_lists_the_samples_that_were_really_read(agy):
    assert len(cli("prose", "init", "local", "--json").json["created"]) == 2
    folder = agy.workspace / ".pi/pi-agy-suite/prose/writing-samples"
    read, _ = write(folder / "a.md", "A"), write(folder / "b.md", "B")
    (folder / "c.md").symlink_to(write(agy.root / "secret.md", "not a sample"))
    reading = "cat ../../launches/*/files/attached/sample-1-a.md"
    agy.configure(reply=json.dumps(WRITTEN), script=[[reading]])
    details = cli("prose", "draft", "A note", "--json").json["details"]
    assert details["consultedSamples"] == [str(read)] and "b.md" in details["warnings"][0]
    assert len(details["profile"]["sampleFiles"]) == 2 and len(agy.prompts) == 1
    assert cli("prose", "init", "local", "--json").json["created"] == []


def test_an_edit_casts_a_reader_on_the_same_model_and_flags_its_losses(agy):
    agy.configure(reply=json.dumps(WRITTEN), replies=CAST)
    original = write("a.md", "It cost 5, up 12%.")
    written = cli("prose", "edit", original, "--tier", "pro", "--json").json
    assert (written["prose"], written["details"]["lost"]) == ("It cost 5.", ["12%"])
    assert written["details"]["reader"]["casting"]["model"] == written["details"]["model"]
    assert "A nurse" in agy.prompts[1] and written["details"]["usage"]["output"] == 2 * 40
    assert os.listdir() == ["a.md"] and original.read_text() == "It cost 5, up 12%."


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
def test_losses(original, edited, lost):
    assert lost_in(original, edited) == lost


def test_long_prose_is_cut_for_a_model_and_says_so():
    text, details = Prose("line\n" * 3000, {"warnings": []}).for_a_model()
    whole = Path(details["fullOutputPath"])
    assert str(whole) in text and whole.read_text().count("\n") == 3000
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
def test_the_package_in_real_pi(agy):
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
    assert drafted.out.startswith("It cost 5.") and "--A note" in agy.prompts[0], drafted
    assert '"ok":true' in doctor.out


@pytest.mark.parametrize(
    "line",
    [
        "Unexpected token: } in JSON",
        "Basic authentication failed",
        "Missing authorization: user alice lacks a role",
        "GET http://host:8080/users/a@example.com",
    ],
)
def test_redaction_leaves_the_diagnosis(line):
    assert redacted(line) == line


TRACEBACK = "Traceback (most recent call last):\n  File x\n"


@pytest.mark.parametrize(
    "entry",
    [
        lambda cause: {"textPayload": f"{TRACEBACK}DbError: {cause}\n(See https://a.example)"},
        lambda cause: {"textPayload": f"Exception on /x\n{TRACEBACK}{cause}"},
        lambda cause: {"jsonPayload": {"msg": "failed", "err": {"message": cause}}},
        lambda cause: {"jsonPayload": {"msg": "failed", "error": cause, "stacktrace": "main"}},
        lambda cause: {"jsonPayload": {"message": "failed", "exc_info": TRACEBACK + cause}},
    ],
)
def test_errors_are_told_apart_by_their_cause(entry):
    causes = ["no ann@a.example", "no bob@b.example", "exit(1)", "exit(137)"]
    clusters = Tally(map(entry, causes)).clusters
    assert [one.count for one in clusters] == [2, 1, 1] and "exit(137)" in clusters[2].label


def test_an_entry_with_no_severity_is_no_error_beside_those_that_have_one(agy):
    entries = [{"textPayload": "fine"}, {"textPayload": "bad", "severity": "ERROR"}]
    assert "Entries: 1." in cli("cloud-debug", "--file", write("logs", entries)).out


def test_handoff_refuses_tests_that_are_not_there(agy, shim):
    make_repository()
    assert "Check --tests" in shim("agy-handoff", "--verify", "true", "--tests", "tset", "x").err


def test_an_untouched_local_voice_does_not_hide_the_global_one(agy):
    from foreman.recipes.prose import profiles

    mine = write(profiles.folder_of("global") / "voice.md", "Terse.")
    profiles.init("local")
    assert profiles.load().voice == mine
