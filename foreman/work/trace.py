"""What a conversation did, step by step."""

from collections import Counter
from pathlib import Path
from typing import Any

from foreman.agy import transcripts
from foreman.antigravity_native.envelope import user_request
from foreman.antigravity_native.log import is_uuid
from foreman.antigravity_native.steps import Call, Step
from foreman.antigravity_native.transcript import ended_tasks
from foreman.errors import ForemanError
from foreman.ledger import Ledger
from foreman.text import one_line


def locate(reference: str | None) -> Path:
    """The transcript of an assignment, a conversation, a file, or (None) the latest work sent."""
    if reference and "/" in reference:
        return Path(reference)
    if reference and is_uuid(reference.lower()):
        return transcripts.transcript_path(reference.lower())
    with Ledger() as ledger:
        record = ledger.find(reference) if reference else ledger.latest_sent()
    if not record or not record.conversation:
        raise ForemanError("not_found", f"{reference or 'No work so far'} has no conversation.")
    return transcripts.transcript_path(record.conversation)


def _summary(step: Step, width: int) -> str:
    text = (user_request(step.content) if step.is_request else None) or step.error or step.content
    return one_line(" ".join([text[:2000], *map(str, step.calls)]), width)


def steps(path: Path, width: int = 160) -> list[dict[str, Any]]:
    listed = [
        {
            "index": step.index,
            "type": step.type,
            "status": step.status,
            "text": _summary(step, width),
        }
        for step in transcripts.steps_in(path)
    ]
    return sorted(listed, key=lambda step: step["index"])


def audit(path: Path) -> dict[str, Any]:
    """Step counts, and each command that failed. k calls at step N give results N+1 to N+k."""
    counts: Counter[str] = Counter()
    calls: dict[int, Call] = {}
    failures = []
    for step in transcripts.steps_in(path):
        counts[step.type] += 1
        calls |= {
            step.index + n: call for n, call in enumerate(step.calls, start=1) if call.command
        }
        if not (step.is_request or step.is_from_model) and (
            step.exit_code or step.status == "ERROR"
        ):
            # A background command's failure comes in a message that names the step it began at.
            began = next((task.rpartition("-")[2] for task in ended_tasks(step)), "")
            at = int(began) if began.isdecimal() and len(began) < 10 else step.index
            output = one_line(step.error or step.content.partition("utput:")[2] or step.content)
            failures.append((at, step.index, step.exit_code, output))
    failed = [
        {
            "index": index,
            "exit_code": code,
            "command": calls[at].command if at in calls else None,
            "output": output,
        }
        for at, index, code, output in sorted(failures, key=lambda failure: failure[1])
        if code or at in calls
    ]
    return {"steps": counts.total(), "types": dict(counts.most_common()), "failed_commands": failed}


def describe(path: Path, found: dict[str, Any]) -> str:
    """`{"steps": steps(...)}` or an audit, for people."""
    if "types" not in found:
        lines = ["[{index}] {type} {status} {text}".format(**step) for step in found["steps"]]
    else:
        failed = found["failed_commands"]
        lines = [
            f"steps: {found['steps']}",
            *(f"  {n:5}  {kind}" for kind, n in found["types"].items()),
        ]
        lines.append(f"FAILED COMMANDS ({len(failed)}):")
        for one in failed:
            lines.append(
                f"  [step {one['index']}] exit={one['exit_code'] or 'none'} {one['output']}"
            )
            lines += [f"    $ {one_line(one['command'], 500)}"] if one["command"] else []
    return "\n".join([f"# {path}", *lines])
