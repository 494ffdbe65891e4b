"""`agy-trace` and `agy-doctor`."""

import os
import time
from pathlib import Path

from foreman.agy import transcripts
from foreman.errors import ForemanError, usage_error
from foreman.hosts.shims import Signals
from foreman.hosts.shims.translator import Flag, Grammar, number
from foreman.text import say, show
from foreman.work import trace as tracing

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
    options, words = _GRAMMAR.translate(arguments)
    if "help" in options:
        return _GRAMMAR.show_help()
    known = _transcripts()
    if "list" in options:
        for id, path in list(known.items())[: int(number(words[0], "N")) if words else 10]:
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))
            show(f"{when}  {id}  {sum(1 for _ in transcripts.steps_in(path))} steps")
        return 0
    if len(words) + ("last" in options) != 1:
        raise usage_error(f"usage: {_GRAMMAR.usage}")
    wanted = words[0] if words else next(iter(known), "(no conversation)")
    path = known.get(wanted, Path(wanted))
    try:
        found = tracing.audit(path) if "audit" in options else {"steps": tracing.steps(path)}
    except ForemanError as error:
        say(f"agy-trace: not found. {error.detail}")
        return 2
    show(
        path.read_bytes().decode(errors="replace")
        if "raw" in options
        else tracing.describe(path, found)
    )
    return 0


def doctor(arguments: list[str], signals: Signals) -> int:
    """Headless use needs no profile or trust, so those findings give way to the three tiers."""
    from foreman.admin.doctor import Finding
    from foreman.admin.doctor import doctor as examine
    from foreman.agy.binary import Agy
    from foreman.hosts.shims.delegate import apply_plugin_options
    from foreman.work import question
    from foreman.work.assignment import Assignment

    apply_plugin_options()
    findings = [
        one for one in examine() if one.topic not in ("profile", "trust", "herdr", "settings")
    ]
    failed = any(finding.exit_status for finding in findings)
    for tier in () if failed else question.TIERS:
        try:
            findings.append(
                Finding("ok", tier, question.choose_model(Assignment(tier=tier), Agy.find())[1])
            )
        except ForemanError as error:
            findings.append(
                Finding("warn", tier, "the account does not list its model", error.next_step)
            )
    show("\n".join(map(str, findings)))
    return int(failed)
