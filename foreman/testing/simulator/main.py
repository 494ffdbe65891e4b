"""The simulated agy's entry point."""

from __future__ import annotations

import io
import os
import sys
import time

from .options import Options
from .scenario import FOREVER, Scenario

_RECORDED_VARIABLES = ("AGY", "CLOUD", "G", "HERDR", "TMUX")  # prefixes of their names


def main(fields: dict[str, object], records: str) -> None:
    """Act as agy in the scenario that `fields` describe, recording into the folder `records`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    scenario = Scenario(fields, records)
    options = Options(scenario, sys.argv[1:])
    _record_start(options)

    # Each front end is imported only in its own mode, to keep start-up short.
    flags = options.flags
    only_prints_information = "--version" in flags or "--help" in flags or "models" in flags
    if options.interactive and not only_prints_information:
        from .tui import Tui

        Tui(options).run()

    time.sleep(scenario.start_seconds)
    if "--version" in flags:
        print(scenario.version)
    elif "--help" in flags:
        print("Usage of agy:", *options.known_flags, sep="\n  ", file=sys.stderr)
    elif "models" in flags:
        _list_models(scenario)
    else:
        from .printing import Printer

        Printer(options).run()


def _record_start(options: Options) -> None:
    environment = {}
    for name, value in os.environ.items():
        if name.startswith(_RECORDED_VARIABLES):
            environment[name] = value
    options.scenario.record(
        "start",
        argv=sys.argv[1:],
        pid=os.getpid(),
        cwd=os.getcwd(),
        settings=options.overrides,
        environment=environment,
    )


def _list_models(scenario: Scenario) -> None:
    print("Fetching available models...", file=sys.stderr)
    if "stuck_splash" in scenario.faults:
        time.sleep(FOREVER)
    if "signed_out" in scenario.faults:
        sys.exit("Error: Please sign in to view available models.")
    for model, label in scenario.models.items():
        print(f"{model}\t{label}")
