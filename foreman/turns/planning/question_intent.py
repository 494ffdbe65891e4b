"""Checking a question's options, and choosing the folder in which it runs."""

import os
from dataclasses import replace
from pathlib import Path

from foreman.errors import usage_error
from foreman.model.assignment import Assignment
from foreman.model.values import Location
from foreman.proof.structured import read_schema
from foreman.system import paths
from foreman.turns.planning import questions
from foreman.turns.planning.intent import Intent, new_intent, validate_grants

MAX_FILE_BYTES = 2**30


def new_question(requested: Assignment) -> Intent:
    """Make the intent of a question that continues nothing."""
    return complete_question(new_intent("ask", requested))


def complete_question(intent: Intent) -> Intent:
    """Check a question's options, read its schema, and choose its folder."""
    validate_grants(intent)
    options = intent.options
    if (options.read_only or options.no_tools) and questions.edits(options):
        detail = "--read-only and --no-tools contradict --yolo, --mode and --type implement."
        raise usage_error(detail, "Keep one.")
    folders = [os.path.realpath(folder) for folder in options.dirs]
    for folder in folders:
        _validate_folder(folder, options)
    for file in options.files:
        _validate_attachment(file)
    intent = intent._replace(options=replace(options, dirs=folders))
    if options.schema:
        intent = intent._replace(schema=read_schema(Path(options.schema)))
    if intent.earlier:
        return intent
    return intent._replace(cwd=_choose_folder(intent))


def _choose_folder(intent: Intent) -> str:
    """Choose where a question runs: here, in the first --dir, or in an empty folder."""
    options = intent.options
    here = intent.cwd
    if options.dirs:
        if options.cwd or any(paths.is_within(here, folder) for folder in options.dirs):
            return here
        return str(options.dirs[0])
    if options.type == "implement" or options.mode:
        _validate_folder(here, options)
        return here
    needs_no_project = options.no_tools or options.isolated or options.type == "search"
    if needs_no_project or paths.contains_home(here):
        return str(paths.state_path("scratch", intent.id))
    return here


def _validate_folder(folder: str, options: Assignment) -> None:
    if not os.path.isdir(folder):
        raise usage_error(f"{folder} is not a directory.", "Check --dir.")
    if paths.contains_home(folder) and not options.force:
        detail = f"{folder} would open all your files to agy."
        raise usage_error(detail, "Narrow it, or add --force.")


def _validate_attachment(file: Location) -> None:
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        raise usage_error(f"{file} is not a readable file.", "Check --file.")
    if os.path.getsize(file) > MAX_FILE_BYTES:
        raise usage_error(f"{file} is over the 1 GB limit.", "Give its folder with --dir.")
