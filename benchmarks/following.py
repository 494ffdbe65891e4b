"""Commands that read what is there: the ledger, transcripts, the quota and the hook's input."""

import json
import os
import sys
from functools import partial

import foreman
from benchmarks.timing import (
    COMMAND,
    MODEL,
    Figure,
    Figures,
    added,
    command,
    execute,
    medians,
    peak_megabytes,
    prose,
    scratch_agy,
)
from foreman.agy.transcripts import transcript_path
from foreman.hosts import session_start
from foreman.ledger.store import Ledger
from foreman.model.assignment import new_id


def records(repeats: int) -> Figures:
    for count in (10_000, 100_000):
        with scratch_agy(reply_bytes=500):
            id = foreman.run(prose(300), model=MODEL).id or ""
            with Ledger() as ledger, ledger.transaction():
                record, job = ledger.find_turn(id), ledger.find_job(id)
                for copy in (new_id() for _ in range(count - 1)):
                    ledger.reserve(
                        record._replace(id=copy, job=copy), job._replace(id=copy, name=copy)
                    )
            yield Figure(
                f"`status`, {count:,} turns",
                medians({"": command("status")}, repeats)[""],
                target=60,
            )
            calls = {
                "`status --json`": command("status", "--json"),
                "`foreman.status()`": foreman.status,
                "`cost`": command("cost"),
            }
            for name, taken in medians(calls, repeats if count == 10_000 else 1).items():
                yield Figure(f"{name}, {count:,} turns", taken)


def transcripts(repeats: int) -> Figures:
    for megabytes in (10, 100):
        with scratch_agy() as agy:
            result = foreman.run(prose(300), model=MODEL)
            path, request = transcript_path(result.conversation_id or ""), agy.prompts[0]
            first, *_, last = map(json.loads, path.read_bytes().splitlines())
            step = {"source": "MODEL", "type": "GENERIC", "status": "DONE", "content": prose(900)}
            count = megabytes * 2**20 // len(json.dumps(step))
            with path.open("w") as stream:
                for index, row in enumerate([first, *[step] * count, last]):
                    stream.write(json.dumps(row | {"step_index": index}) + "\n")
            (agy.root / "request").write_text(request)
            facts = {"conversation": result.conversation_id, "report": result.report}
            verify = [COMMAND, "verify", "--request-file", agy.root / "request", "--model", MODEL]
            verify += [f"--{name}={value}" for name, value in facts.items()]
            calls = {
                "`verify`": partial(execute, *verify),
                "`foreman.verify()`": partial(
                    foreman.verify, request=request, model=MODEL, **facts
                ),
                "`trace --audit`": command("trace", result.id, "--audit"),
            }
            for name, taken in medians(calls, min(repeats, 3)).items():
                yield Figure(f"{name}, {megabytes} MB transcript", taken)
            peak_mb = peak_megabytes(*verify)
            yield Figure(f"`verify`, {megabytes} MB transcript, peak memory", peak_mb, "MB", 150)


def small_commands(repeats: int) -> Figures:
    with scratch_agy(start_seconds=0.1) as agy:
        calls = {
            "agy": partial(execute, agy.agy, "-p", "/usage", "--output-format", "json"),
            "`measure`": command("measure"),
            "`foreman.measure()`": foreman.measure,
            "`doctor`": command("doctor"),
        }
        for name, taken in list(added(calls, repeats).items())[1:]:
            target = 300 if "measure" in name else None
            yield Figure(f"{name} adds to one call of agy", taken, target=target)
        working = foreman.run("[sim:think=600]", model=MODEL, detach=True)
        conversation = working.conversation_id or ""
        payload = {"conversationId": conversation, "transcriptPath": transcript_path(conversation)}
        hook = [os.path.realpath(sys.executable), "-IS", session_start.__file__]
        timed = {
            "The SessionStart hook": (
                lambda: json.loads(execute(*hook, stdin=json.dumps(payload, default=str))),
                40,
            ),
            "`--help`": (command("--help"), 100),
            "`--version`": (command("--version"), 100),
            "`plan`, quota fresh": (command("plan", "--roles", "developer"), None),
            "`capture`, with agy's two starts": (command("capture", "--model", MODEL), None),
            "`recover`, nothing to do": (command("recover"), None),
            "`peek`": (command("peek", working.id), None),
        }
        try:
            taken_by = medians({name: call for name, (call, _) in timed.items()}, repeats)
        finally:
            foreman.cancel(working.id or "")
        yield from (Figure(name, taken_by[name], target=timed[name][1]) for name in timed)
