"""Times each feature on the simulated agy, beside the rivals that are on PATH."""

import argparse
import os
import platform
import sys

from benchmarks import asking, backlog, folders, following, landing, load, recipes, running, serving

GROUPS = {
    "run": running.assignments,
    "batch": running.batches,
    "herdr": running.herdr,
    "ask": asking.questions,
    "fixes": landing.fix_rounds,
    "folders": folders.dependencies,
    "confinement": folders.confinement,
    "start": folders.start_up,
    "git": landing.repositories,
    "chains": landing.chains,
    "saving": landing.large_changes,
    "backlog": backlog.queues,
    "history": backlog.histories,
    "mcp": serving.servers,
    "recipes": recipes.recipes,
    "load": load.supervision,
    "records": following.records,
    "transcripts": following.transcripts,
    "small": following.small_commands,
}

parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
parser.add_argument("--repeats", type=int, default=9, help="runs behind each median")
asked = parser.parse_args()
if unknown := set(asked.groups) - GROUPS.keys():
    parser.error(f"no such group: {', '.join(unknown)}")

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
print(
    f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
    f"Python {platform.python_version()}. agy is simulated. Medians of {asked.repeats}.\n"
)
print("| Measure | Result | Target |\n|---|---|---|")
missed = 0
for name in asked.groups or GROUPS:
    for figure in GROUPS[name](asked.repeats):
        print(figure, flush=True)
        missed += figure.missed
sys.exit(bool(missed))
