"""The kinds of question that `ask` takes, and what the model is told about each."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foreman.model.assignment import AskTier, AskType, Assignment
from foreman.system import paths
from foreman.turns.planning.access import Access
from foreman.turns.planning.request import where_to_work

ATTACHMENTS = "attached"
FILE_LIST = "files.txt"
_DIGEST = (
    "Answer as a digest: a few short bullets, with no file contents or logs. "
    "Make the last line one sentence that starts with DIGEST:"
)


class QuestionType(NamedTuple):
    """What one value of --type stands for."""

    tier: AskTier
    instruction: str
    allow: Sequence[str] = ()


TYPES: dict[AskType, QuestionType] = {
    "search": QuestionType("flash", "Search the web, and cite each source's URL.", ["read_url(*)"]),
    "code": QuestionType("pro", "Give any code in your reply."),
    "review": QuestionType("pro", "List your findings, the gravest first, with file and line."),
    "analysis": QuestionType("pro", ""),
    "implement": QuestionType("pro", "Make the change by editing files."),
}


def edits(options: Assignment) -> bool:
    """Whether a question with these options may change files."""
    return bool(options.type == "implement" or options.mode or options.yolo)


def has_project(access: Access) -> bool:
    """Whether it runs in a folder of the user's, and not in an empty one of ours."""
    return not paths.is_within(access.project, paths.state_path("scratch"))


def needs_file_list(access: Access) -> bool:
    """Whether the model can run no command, and so has no way to list the project itself."""
    return access.level == "no-commands" and not access.lists_by_rule and has_project(access)


def instructions(options: Assignment, access: Access, files: Path, advice: Sequence[str]) -> str:
    """Write what follows the prompt."""
    lines = []
    if options.type:
        lines.append(TYPES[options.type].instruction)
    lines.append(" ".join([*_limits(options, access, files), *advice]))
    if options.files:
        count = len(options.files)
        lines.append(f"First read the {count} attached file(s) in {files / ATTACHMENTS}")
    if options.digest:
        lines.append(_DIGEST)
    return "".join(f"\n\n{line}" for line in lines if line)


def _limits(options: Assignment, access: Access, files: Path) -> list[str]:
    if access.level == "no-tools":
        return ["Use no tool, except to read this request."]
    limits = []
    if has_project(access):
        limits.append(where_to_work(access.project))
    others = [str(folder) for folder in options.dirs if folder != access.project]
    if others:
        limits.append(f"You may also use {', '.join(others)}.")
    if not access.edits and not access.has_rule_for("write_file"):
        limits.append("Change no file.")
    if needs_file_list(access):
        limits.append(f"No command can run; {files / FILE_LIST} lists the files.")
    return limits
