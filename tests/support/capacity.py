"""Configs, snapshots and usage answers for the tests of capacity."""

import json
import time
from datetime import UTC, datetime

from foreman import files
from foreman.system import paths
from support.helpers import CAPTURES, write

HOST = CAPTURES / "host"
EXAMPLE = files.read_object(paths.EXAMPLE_PROFILE)
ROWS = {name: {"model": "big", "effort": "high"} for name in ("build", "review", "hostile_verify")}
OTHER = {"name": "claude", "kind": "claude", "window_group": "max", "tiers": ROWS, "new_key": 1}


def configure(*kinds, path=None, **more):
    return write(path or paths.own_config(), {"schema_version": 7, "worker_kinds": kinds, **more})


def snapshot_file(**headrooms):
    agents = {
        name: {"kind": "agy" if name == "antigravity" else name, "headroom_pct": left, "mine": [1]}
        for name, left in headrooms.items()
    }
    return write(
        "../snapshot.json",
        {"schema_version": 6, "measured_at": "2026-01-01T00:00:00+00:00", "agents": agents},
    )


def usage(*buckets):
    """An answer to /usage, with a group for each (fraction, hours until its reset)."""
    groups = []
    for name, (fraction, hours) in zip(("Gemini Models", "Claude Models"), buckets, strict=False):
        reset = f"{datetime.fromtimestamp(time.time() + hours * 3600, UTC):%Y-%m-%dT%H:%M:%SZ}"
        bucket = {"id": "x-5h", "remaining_fraction": fraction, "reset_time": reset}
        groups.append({"name": name, "buckets": [bucket]})
    return json.dumps(
        {"status": "SUCCESS", "command": {"name": "usage", "data": {"groups": groups}}}
    )
