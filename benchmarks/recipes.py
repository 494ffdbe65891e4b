"""The recipes at a usual size and at ten times that. The stand-in's time is included."""

import json
import os
import random
from pathlib import Path

from benchmarks.timing import (
    COMMAND,
    Figure,
    Figures,
    command,
    medians,
    peak_megabytes,
    prose,
    scratch_agy,
)

_HEARD = {"digest": "A", "one_sentence": "B", "transcript": "[00:00] C"}
_WRITTEN = {"consulted_samples": [], "warnings": [], "assumptions": []}


def _write_logs(path: Path, megabytes: int) -> None:
    kinds = [prose(60).replace("\n", " ") for _ in range(200)]
    with path.open("w") as stream:
        while stream.tell() < megabytes * 2**20:
            text = f"{random.choice(kinds)} {os.urandom(8).hex()}\n{random.choice(kinds) * 2}"
            moment = f"2026-06-28T{random.randrange(24):02}:{random.randrange(60):02}:00.5Z"
            entry = {"severity": "ERROR", "timestamp": moment, "textPayload": text}
            stream.write(json.dumps(entry) + "\n")


def _write_skills(folder: Path, count: int) -> None:
    for number in range(count):
        (path := folder / "commands" / f"c{number}.md").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(prose(2000))


def recipes(repeats: int) -> Figures:
    for scale in (1, 10):
        text = prose(50_000 * scale)
        replies = {"Study": json.dumps(_HEARD), "Edit": json.dumps(_WRITTEN | {"prose": text})}
        with scratch_agy(replies=replies) as agy:
            _write_logs(Path("logs"), 10 * scale)
            _write_skills(agy.home / ".claude", 200 * scale)
            Path("talk.wav").write_bytes(os.urandom(20 * scale * 2**20))
            Path("essay.md").write_text(text)
            calls = {
                f"`cloud-debug`, {10 * scale} MB of logs": command("cloud-debug", "--file", "logs"),
                f"`media`, {20 * scale} MB": command("media", "talk.wav"),
                f"`prose edit`, {50 * scale} KB": command(
                    "prose", "edit", "essay.md", "--reader", "Me"
                ),
                f"`migrate`, {200 * scale:,} commands": command("migrate"),
            }
            yield from (Figure(*timed) for timed in medians(calls, min(repeats, 3)).items())
            peak = peak_megabytes(COMMAND, "cloud-debug", "--file", "logs")
            yield Figure(f"`cloud-debug`, {10 * scale} MB of logs, peak memory", peak, "MB")
