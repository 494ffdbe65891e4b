"""The simulated agy's entry point."""

from __future__ import annotations

import io
import os
import sys
import time

from .options import Options
from .scenario import Scenario


def main(fields: dict[str, object], records: str) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    scenario = Scenario(fields, records)
    options = Options(scenario, sys.argv[1:])
    scenario.record(
        "start",
        argv=sys.argv[1:],
        pid=os.getpid(),
        cwd=os.getcwd(),
        settings=options.overrides,
        environment={
            k: v
            for k, v in os.environ.items()
            if k.startswith(("AGY", "CLOUD", "G", "HERDR", "TMUX"))
        },
    )
    given = options.given
    if options.interactive and not given.keys() & {"--version", "--help", "models"}:
        from .tui import Tui

        Tui(options).run()
    time.sleep(scenario.start_seconds)
    if "--version" in given:
        print(scenario.version)
    elif "--help" in given:
        print("Usage of agy:", *options.known, sep="\n  ", file=sys.stderr)
    elif "models" in given:
        _list_models(scenario)
    else:
        from .printing import Printer

        Printer(options).run()


def _list_models(scenario: Scenario) -> None:
    print("Fetching available models...", file=sys.stderr)
    if "stuck_splash" in scenario.faults:
        time.sleep(3600)
    if "signed_out" in scenario.faults:
        sys.exit("Error: Please sign in to view available models.")
    for slug, label in scenario.models.items():
        print(f"{slug}\t{label}")
