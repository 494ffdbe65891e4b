"""Start-up speed comes from the layering: each command imports only what it needs."""

import ast
import sys

import click
import pytest
from support.helpers import COMMAND, ROOT, execute

from foreman.cli.app import SECTIONS, app

# These choose which command or front end to load.
LOADERS = {"asking.py", "cli/__init__.py", "cli/app.py", "testing/simulator/main.py"}
_LISTS_MODULES = (
    "import os, sys, foreman.cli\n"
    "def leave(status, leave=os._exit):\n"
    "    print('loaded:', *sys.modules, file=sys.stderr, flush=True)\n"
    "    leave(status)\n"
    "os._exit = leave\n"
    "foreman.cli.main()"
)


def modules_loaded_by(*arguments):
    ran = execute([sys.executable, "-c", _LISTS_MODULES, *arguments])
    assert ran.status == 0, ran.err
    return set(ran.err.rpartition("loaded:")[2].split())


def test_help_loads_no_command():
    loaded = modules_loaded_by("--help")
    assert "click" in loaded
    assert not loaded & {"foreman.cli.options", "pydantic", "rich", "pyte", "psutil", "sqlite3"}


def test_help_has_the_first_sentence_of_each_commands_own():
    context = click.Context(app)
    for section in SECTIONS.values():
        for name, entry in section.items():
            assert app.get_command(context, name).get_short_help_str(80) == entry.summary


def test_a_question_loads_nothing_of_jobs_checks_or_git(agy):
    loaded = modules_loaded_by("ask", "Why?")
    assert "foreman.turns" in loaded
    assert not loaded & {"foreman.jobs", "foreman.checks", "foreman.git", "pyte", "pydantic"}


@pytest.mark.parametrize("command", ["status", "wait", "cancel"])
def test_following_work_loads_no_driver(agy, command):
    execute([*COMMAND, "ask", "Why?", "--name", "question"])
    loaded = modules_loaded_by(command, "question")
    assert not loaded & {"foreman.turns.lifecycle", "foreman.checks", "foreman.git"}


def test_run_loads_pydantic_only_for_a_config_that_has_changed(agy):
    execute([*COMMAND, "init"])
    modules_loaded_by("run", "x")
    assert "pydantic" not in modules_loaded_by("run", "x")
    config = agy.home / ".config" / "agy-foreman" / "config.json"
    config.write_text(config.read_text().replace('"agy"', '"Antigravity"'))
    assert "Antigravity" in execute([*COMMAND, "run", "x"]).err
    assert len(agy.prompts) == 2


def own_imports_in_functions(source):
    for function in ast.walk(ast.parse(source)):
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        for node in ast.walk(function):
            if isinstance(node, ast.ImportFrom) and (node.level or "foreman" in node.module):
                yield source.split("\n")[node.lineno - 1].strip()


def test_no_function_imports_a_module_of_ours_except_to_put_off_pydantic():
    package = ROOT / "foreman"
    found = []
    for path in package.rglob("*.py"):
        if str(path.relative_to(package)) not in LOADERS:
            found += own_imports_in_functions(path.read_text())
    assert found
    assert [line for line in found if "# loads pydantic" not in line] == []
