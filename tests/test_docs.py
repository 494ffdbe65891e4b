"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import json
import os
import re
import runpy
import shlex
from pathlib import Path

import pytest
from helpers import COMMAND, ROOT, execute, make_repository, write

from foreman import config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    having = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", having, ids=lambda page: page.name)


@pages_with("sh")
def test_shell_examples(agy, page, request):
    if page.name == "herdr.md":
        request.getfixturevalue("herdr")
    make_repository()
    command = write(agy.agy.with_name("agy-foreman"), f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"')
    command.chmod(0o755)
    search = {"PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}
    ran = execute(["sh", "-exc", "".join(blocks(page, "sh"))], env=search)
    assert ran.status == 0, ran.err


@pages_with("python")
def test_python_examples(agy, page):
    for block in blocks(page, "python"):
        exec(block, names := {})
        for name in (name for name in names if name.startswith("test_")):
            for record in (agy.root / "records").iterdir():
                record.unlink()
            names[name](agy)
    assert agy.starts


@pages_with("json")
def test_config_examples(page):
    for block in blocks(page, "json"):
        assert config.parse(json.loads(block), page).agy_kinds


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#:]+)#?([^)]*)\)", page.read_text("utf-8")):
        text = Path(page.parent, target).read_text("utf-8")
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in text.lower()


def test_generated_pages_are_current():
    for name, make in runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text("utf-8") == make(), "run scripts/docs"
