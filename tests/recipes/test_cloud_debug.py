"""cloud-debug summarises error logs for a model."""

import json
import os
from pathlib import Path

import pytest
from support.helpers import as_lines, cli, launches, write

from foreman.recipes.cloud_debug.clusters import LogTally


def last_request(agy):
    prompt = agy.prompts[-1]
    return Path(prompt.split()[1]).read_text() if prompt.startswith("Read /") else prompt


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
    assert "2. 1,000 × no postgres" in printed
    assert printed.endswith("## Likely causes\n\nDone.\n")
    assert len(last_request(agy)) < 2500
    assert "hunter2" not in printed + last_request(agy)
    assert "command(*)" in launches(agy)[-1]["settings"]["permissions"]["deny"]


@pytest.mark.parametrize(
    "text", ['[{"textPayload": "a"},', "severity,text\nERROR,a", '{"a": 1}\n{"b"']
)
def test_a_broken_export_is_never_counted_in_part(agy, text):
    assert (cli("cloud-debug", "--file", write("logs", text)).status, agy.prompts) == (2, [])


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
def test_cloud_debug_queries_gcloud_and_exits_by_the_outcome(agy, shim, gcloud, fault, status):
    agy.configure(fault=fault)
    script = f'#!/bin/sh\n[ $1 = config ] && exec echo proj\nprintf "%s\\n" "$@" > argv\n{gcloud}'
    write(agy.root / "wrap" / "gcloud", script).chmod(0o755)
    search = {"PATH": f"{agy.root / 'wrap'}:{os.environ['PATH']}"}
    assert shim("cloud-debug", "-s", 'a" OR "b', env=search).status == status
    argv = Path("argv").read_text()
    assert r'service_name="a\" OR \"b" AND severity>=ERROR' in argv
    assert "--project=proj" in argv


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
    clusters = LogTally(map(entry, causes)).clusters
    assert [one.count for one in clusters] == [2, 1, 1]
    assert "exit(137)" in clusters[2].label


def test_an_entry_with_no_severity_is_no_error_beside_those_that_have_one(agy):
    entries = [{"textPayload": "fine"}, {"textPayload": "bad", "severity": "ERROR"}]
    assert "Entries: 1." in cli("cloud-debug", "--file", write("logs", entries)).out
