"""`--check auto`: find a project's usual test command."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreman import files
from foreman.checks.ecosystems.node import packages as node
from foreman.checks.ecosystems.python import discovery as python
from foreman.errors import usage_error
from foreman.system import paths

AUTO = "auto"


class _Convention(NamedTuple):
    """The test command of a project that has this file, with this pattern in it."""

    file: str
    command: str
    pattern: str = ""


# The first that applies decides.
_CONVENTIONS = (
    _Convention("go.mod", "go test ./..."),
    _Convention("package.json", "npm test", pattern=r'"test"\s*:\s*"(?!echo \\"Error)'),
    _Convention("Cargo.toml", "cargo test"),
    _Convention("pytest.ini", "pytest"),
    _Convention("pyproject.toml", "pytest"),
    _Convention("setup.cfg", "pytest"),
    _Convention("tox.ini", "pytest", pattern=r"\[pytest\]"),
    _Convention("Makefile", "make test", pattern=r"(?m)^\ufeff?test\s*:"),
    _Convention("pom.xml", "mvn -q test"),
    _Convention("gradlew", "./gradlew test"),
    _Convention("conftest.py", "pytest"),
    _Convention("manage.py", "python3 manage.py test", pattern="django"),
    _Convention("go.work", "go test $(go list -m -f '{{.Path}}/...')"),
    _Convention("pnpm-workspace.yaml", "pnpm -r test"),
    _Convention("package.json", "npm test --workspaces --if-present", pattern=r'"workspaces"\s*:'),
)


def usual_command(folder: str) -> str:
    """Return the test command of the project in `folder`, or of the repository around it."""
    command = _detect_command(Path(folder))
    if command:
        return command
    top = paths.project_of(folder)
    if top != folder:
        command = _detect_command(Path(top))
        if command:
            return f"cd {os.path.relpath(top, folder)} && {command}"
    detail = f"No usual test command was found in {folder}."
    raise usage_error(detail, "Name the check, such as 'make test'.")


def _detect_command(folder: Path) -> str | None:
    for convention in _CONVENTIONS:
        with suppress(OSError):
            text = files.read_leniently(folder / convention.file)
            if re.search(convention.pattern, text):
                return _use_projects_tool(convention.command, folder)
    has_python_tests = any(folder.glob("test_*.py")) or any(folder.glob("test*/test_*.py"))
    if has_python_tests:
        return _use_projects_tool("pytest", folder)
    return None


def _use_projects_tool(command: str, folder: Path) -> str:
    """Adapt a generic command to the package manager or environment that the project uses."""
    if command == "npm test":
        return node.usual_check(str(folder))
    if command != "pytest":
        return command
    if (folder / "uv.lock").exists() and shutil.which("uv"):
        return "uv run pytest"
    return python.usual_check(str(folder))
