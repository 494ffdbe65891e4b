"""`agy-trace`: what agy did in a conversation, read from its transcript."""

import os
import time
from pathlib import Path

from foreman import files
from foreman.agy import transcripts
from foreman.history import trace
from foreman.hosts.shims import Signals
from foreman.hosts.shims.grammar import Flag, Grammar, parse_whole_number
from foreman.system.text import say, show

_GRAMMAR = Grammar(
    "agy-trace <id|path> | --last | --audit <id|path|--last> | --raw <id|path> | --list [N]",
    {
        "--last": Flag("last"),
        "--audit": Flag("audit"),
        "--raw": Flag("raw"),
        "--list": Flag("list"),
    },
)
_DEFAULT_LIST_LENGTH = 10
_EXIT_NOT_FOUND = 2


def main(arguments: list[str], signals: Signals) -> int:
    """Print one conversation's steps, or list the newest conversations."""
    line = _GRAMMAR.parse_or_show_help(arguments)
    if line is None:
        return 0
    known = _find_transcripts()
    if "list" in line.options:
        count = _DEFAULT_LIST_LENGTH
        if line.words:
            count = parse_whole_number(line.words[0], "N")
        _list_transcripts(known, count)
        return 0

    if "last" in line.options:
        if line.words:
            raise _GRAMMAR.usage_error()
        # This is for looking and proves nothing, so "the newest" is fine here.
        id_or_path = next(iter(known), "(no conversation)")
    else:
        if len(line.words) != 1:
            raise _GRAMMAR.usage_error()
        id_or_path = line.words[0]
    path = known.get(id_or_path, Path(id_or_path))
    if not path.is_file():
        say(f"agy-trace: no transcript was found for {id_or_path}")
        return _EXIT_NOT_FOUND

    if "raw" in line.options:
        show(files.read_leniently(path))
    elif "audit" in line.options:
        show(trace.describe_audit(trace.audit(path)))
    else:
        show(trace.describe_trace(trace.trace(path)))
    return 0


def _find_transcripts() -> dict[str, Path]:
    """Return every transcript by its conversation's id, newest first."""
    brain = Path(os.environ.get("AGY_BRAIN_DIR") or transcripts.conversations_folder())
    pattern = transcripts.transcript_path("*").relative_to(transcripts.conversations_folder())
    newest_first = sorted(brain.glob(str(pattern)), key=os.path.getmtime, reverse=True)
    found = {}
    for path in newest_first:
        conversation_id = path.relative_to(brain).parts[0]
        found[conversation_id] = path
    return found


def _list_transcripts(known: dict[str, Path], count: int) -> None:
    for conversation_id, path in list(known.items())[:count]:
        modified = time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))
        step_count = sum(1 for _ in transcripts.steps_in(path))
        show(f"{modified}  {conversation_id}  {step_count} steps")
