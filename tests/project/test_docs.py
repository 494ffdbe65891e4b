"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import json
import os
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from support.helpers import COMMAND, ROOT, execute, make_repository, write

from foreman import config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


ADDS = "echo 'echo $(($1 + $2))' > total.sh"
SCENARIOS = {
    "tutorial.md": {"script": [["echo exit > total.sh"], [ADDS], ["echo '# Adds.' >> total.sh"]]},
    "recipes.md": {
        "replies": {
            "Write nothing yet": '{"reader": "A user", "reason": "It is a note."}',
            "finished piece": '{"prose": "A", "consulted_samples": [], "warnings": [], '
            '"assumptions": []}',
        }
    },
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    having = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", having, ids=lambda page: page.name)


@pages_with("sh")
def test_the_shell_examples_run(agy, page, request):
    if page.name == "herdr.md":
        request.getfixturevalue("herdr")
    make_repository({"test_old.py": "def test_old():\n    pass\n", ".gitignore": ".*_cache\n"})
    agy.configure(**SCENARIOS.get(page.name, {}))
    command = write(agy.agy.with_name("agy-foreman"), f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"')
    command.chmod(0o755)
    folders = [command.parent, Path(sys.executable).parent, os.environ["PATH"]]
    search = {"PATH": os.pathsep.join(map(str, folders)), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    search["GIT_CONFIG_GLOBAL"] = str(agy.workspace / ".git" / "config")  # for its user's name
    ran = execute(["sh", "-exc", "".join(blocks(page, "sh"))], env=search)
    assert ran.status == 0, ran.err


@pages_with("python")
def test_the_python_examples_run(agy, page):
    make_repository()
    for block in blocks(page, "python"):
        exec(block, names := {})
        for name in (name for name in names if name.startswith("test_")):
            for record in (agy.root / "records").iterdir():
                record.unlink()
            names[name](agy)
    assert agy.starts


@pages_with("json")
def test_the_config_examples_are_valid(page):
    for block in blocks(page, "json"):
        parsed = config.parse(json.loads(block), page)
        assert parsed.agy_kinds
        assert not [
            *config.host_incompatibilities(parsed),
            *config.misspellings(parsed),
        ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_heading_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        text = Path(page.parent, target).read_text("utf-8")
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in text.lower()


def test_generated_pages_are_current():
    for name, make in runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text("utf-8") == make(), "run scripts/docs"
