"""`agy-trace` and `agy-doctor`."""

import os
import time
from pathlib import Path
from typing import get_args

from foreman import files
from foreman.admin.doctor import Finding
from foreman.admin.doctor import doctor as examine
from foreman.agy import transcripts
from foreman.agy.machine import Machine
from foreman.errors import ForemanError, usage_error
from foreman.history import trace as tracing
from foreman.hosts.shims import Signals, plugin_options
from foreman.hosts.shims.translator import Flag, Grammar, number
from foreman.jobs.planning.history import History
from foreman.jobs.planning.intent import intent_of
from foreman.model.assignment import AskTier, Assignment
from foreman.system.text import say, show
from foreman.turns.models import choose_model

_GRAMMAR = Grammar(
    "agy-trace <id|path> | --last | --audit <id|path|--last> | --raw <id|path> | --list [N]",
    {
        "--last": Flag("last"),
        "--audit": Flag("audit"),
        "--raw": Flag("raw"),
        "--list": Flag("list"),
    },
)


def _transcripts() -> dict[str, Path]:
    """By conversation id, newest first. This is for looking, so "the newest" is fine here."""
    brain = Path(os.environ.get("AGY_BRAIN_DIR") or transcripts.brain())
    found = brain.glob(str(transcripts.transcript_path("*").relative_to(transcripts.brain())))
    return {
        path.parents[2].name: path for path in sorted(found, key=os.path.getmtime, reverse=True)
    }


def trace(arguments: list[str], signals: Signals) -> int:
    options, words, _ = _GRAMMAR.translate(arguments)
    if "help" in options:
        return _GRAMMAR.show_help()
    known = _transcripts()
    if "list" in options:
        for id, path in list(known.items())[: number(words[0], "N") if words else 10]:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))
            show(f"{when}  {id}  {sum(1 for _ in transcripts.steps_in(path))} steps")
        return 0
    if len(words) != (0 if "last" in options else 1):
        raise usage_error(f"usage: {_GRAMMAR.usage}")
    wanted = words[0] if words else next(iter(known), "(no conversation)")
    if not (path := known.get(wanted, Path(wanted))).is_file():
        say(f"agy-trace: no transcript was found for {wanted}")
        return 2
    if "raw" in options:
        show(files.read_leniently(path))
    elif "audit" in options:
        show(tracing.describe_audit(tracing.audit(path)))
    else:
        show(tracing.describe_trace(tracing.trace(path)))
    return 0


def doctor(arguments: list[str], signals: Signals) -> int:
    """Headless use needs no profile or pane, so those findings give way to the three tiers."""
    if arguments:
        raise usage_error(f"This drop-in has no option {arguments[0]}.", "Run it without any.")
    findings = examine(cancel=signals(), panes=False)
    failed = any(finding.exit_status for finding in findings)
    if not failed:
        findings += map(_tier_finding, get_args(AskTier))
    show("\n".join(map(str, findings)))
    return 1 if failed else 0


def _tier_finding(tier: AskTier) -> Finding:
    asked = Assignment(task="-", **plugin_options.model_choice(None, tier))
    try:
        model = choose_model(intent_of("ask", asked, History()), Machine())
    except ForemanError as error:
        return Finding("warn", tier, error.detail, error.next_step)
    return Finding("ok", tier, model.label)
