"""`--check auto`: finding a project's usual test command."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from foreman import files
from foreman.checks.ecosystems.node import packages as node
from foreman.checks.ecosystems.python import discovery as python
from foreman.errors import usage_error
from foreman.system import paths

AUTO = "auto"
# The first marker that is present, and holds its pattern, names the test command.
_USUAL = (
    ("go.mod", "", "go test ./..."),
    ("package.json", r'"test"\s*:\s*"(?!echo \\"Error)', "npm test"),
    ("Cargo.toml", "", "cargo test"),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "", "pytest"),
    ("setup.cfg", "", "pytest"),
    ("tox.ini", r"\[pytest\]", "pytest"),
    ("Makefile", r"(?m)^\ufeff?test\s*:", "make test"),
    ("pom.xml", "", "mvn -q test"),
    ("gradlew", "", "./gradlew test"),
    ("conftest.py", "", "pytest"),
    ("manage.py", "django", "python3 manage.py test"),
    ("go.work", "", "go test $(go list -m -f '{{.Path}}/...')"),
    ("pnpm-workspace.yaml", "", "pnpm -r test"),
    ("package.json", r'"workspaces"\s*:', "npm test --workspaces --if-present"),
)


def usual_command(folder: str) -> str:
    """Detect the test command of the project in `folder`, or of the repository around it."""
    for place in dict.fromkeys([folder, paths.project_of(folder)]):
        command = _detect(Path(place))
        if command and place == folder:
            return command
        if command:
            return f"cd {os.path.relpath(place, folder)} && {command}"
    detail = f"No usual test command was found in {folder}."
    raise usage_error(detail, "Name the check, such as 'make test'.")


def _detect(folder: Path) -> str | None:
    for marker, pattern, command in _USUAL:
        with suppress(OSError):
            if re.search(pattern, files.read_leniently(folder / marker)):
                return _with_own_tool(command, folder)
    has_tests = any(folder.glob("test_*.py")) or any(folder.glob("test*/test_*.py"))
    return _with_own_tool("pytest", folder) if has_tests else None


def _with_own_tool(command: str, folder: Path) -> str:
    if command == "npm test":
        return node.usual_check(str(folder))
    if command != "pytest":
        return command
    if (folder / "uv.lock").exists() and shutil.which("uv"):
        return "uv run pytest"
    return python.usual_check(str(folder))
