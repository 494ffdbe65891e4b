"""What a Python project declares in pyproject.toml, setup.py, setup.cfg and requirements files."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from foreman.checks.ecosystems.base import list_folder, read_manifest

# A folder with any of these is a Python project.
MARKERS = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements/base.txt",
    "requirements/common.txt",
    "requirements/dev.txt",
)
TEST_GROUPS = ("test", "tests", "testing")
_MANIFEST = (
    r"pyproject\.toml|setup\.(?:py|cfg)|(?:uv|poetry)\.lock"
    r"|[\w-]*(?:requirements|constraints)[\w.-]*\.txt|requirements/[^/]+\.txt"
)
_REQUIREMENTS_FOR_TESTS = (
    r"(?:(?:dev|tests?)[-_])?requirements(?:[-_](?:dev|tests?|testing))?\.txt"
    r"|requirements/(?:base|common|dev|development|tests?|testing)\.txt"
)
_REQUIREMENT_NAME = r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[(<>=!~;@#\\])"
_SETUP_NAME = r"""\bname\s*=\s*["']?([\w.-]+)"""
_SETUP_CFG_REQUIRES = r"(?m)^install_requires\s*=(.*(?:\n[ \t].*)*)"
_SETUP_PY_REQUIRES = r"(?s)install_requires\s*=\s*\[(.*?)\]\s*[,)]"
_STRING_LITERAL = r"""(["'])(.*?)\1"""
_PYTEST_CONFIG_FILES = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
# No install reads the tables of these tools.
_UNRELATED_TOOLS = "ruff black isort mypy pyright pylint codespell pytest coverage tox towncrier"


def read_for_install(text: str) -> object:
    """Return what an install may take from a pyproject.toml."""
    import tomllib  # slow to import, and only Python projects need it

    try:
        tables = tomllib.loads(text.removeprefix("\ufeff"))
        tools = dict(tables.pop("tool", {}))
    except (ValueError, RecursionError, TypeError):
        return text
    for name in _UNRELATED_TOOLS.split():
        tools.pop(name, None)
    return tables, tools


def is_manifest(path: str) -> bool:
    """Return whether an install reads this path, which starts at the project's folder."""
    return re.fullmatch(_MANIFEST, path) is not None


def normalize(name: str) -> str:
    """Return a distribution's name in the one spelling that we compare."""
    return re.sub(r"[-_.]+", "_", name).lower()


def names_of(requirements: Iterable[str]) -> set[str]:
    """Return the distributions that requirements name. Other lines, such as options, name none."""
    names = set()
    for requirement in requirements:
        match = re.match(_REQUIREMENT_NAME, requirement)
        if match:
            names.add(normalize(match[1]))
    return names


class Manifests:
    """The manifests of the project in one folder. One that is missing or broken is empty."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def _text(self, name: str) -> str:
        return read_manifest(self.folder, name)

    def _has(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.folder, name))

    @cached_property
    def _pyproject(self) -> dict[str, Any]:
        import tomllib  # slow to import, and only Python projects need it

        try:
            return tomllib.loads(self._text("pyproject.toml"))
        except (tomllib.TOMLDecodeError, RecursionError):
            return {}

    def _value(self, *keys: str) -> object:
        """Return the value under these nested keys of pyproject.toml, or None."""
        value: object = self._pyproject
        for key in keys:
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value

    def _items(self, *keys: str) -> list[object]:
        """Return a list's items, or a table's keys."""
        value = self._value(*keys)
        if not isinstance(value, list | dict):
            return []
        return list(value)

    def _strings(self, *keys: str) -> list[str]:
        return [item for item in self._items(*keys) if isinstance(item, str)]

    # What kind of project it is

    @property
    def name(self) -> str | None:
        name = self._value("project", "name")
        if not name:
            name = self._value("tool", "poetry", "name")
        if isinstance(name, str):
            return normalize(name)
        match = re.search(_SETUP_NAME, self._text("setup.cfg") + self._text("setup.py"))
        if not match:
            return None
        return normalize(match[1])

    @property
    def has_project_table(self) -> bool:
        return bool(self._value("project"))

    @property
    def is_uv_workspace(self) -> bool:
        return bool(self._value("tool", "uv", "workspace"))

    @property
    def is_package(self) -> bool:
        """Whether the project itself can be installed."""
        if self.has_project_table and self._has("src"):
            return True
        return self._has("setup.py") or bool(self._value("build-system"))

    @property
    def imports_only_when_installed(self) -> bool:
        """Whether its packages lie under src/, with nothing to put that folder on the path."""
        has_src_layout = self._has("src") and not self._has("src/__init__.py")
        if not self.is_package or not has_src_layout:
            return False
        for name in _PYTEST_CONFIG_FILES:
            if re.search(r"(?m)^pythonpath\b", self._text(name)):
                return False
        return not os.environ.get("PYTHONPATH")

    def choose_tool(self, commands: Sequence[str]) -> str:
        """Return the project's own tool, or pip if it has none or that is not installed."""
        uses_uv = self._has("uv.lock")
        if any(re.search(r"\buv run\b", command) for command in commands):
            uses_uv = uses_uv or self.has_project_table
        if uses_uv and shutil.which("uv"):
            return "uv"
        uses_poetry = self._has("poetry.lock") or bool(self._value("tool", "poetry"))
        if uses_poetry and shutil.which("poetry"):
            return "poetry"
        return "pip"

    # What it needs

    @property
    def requirement_files(self) -> list[str]:
        """The requirements files that its tests need."""
        candidates = list_folder(self.folder)
        for name in list_folder(f"{self.folder}/requirements"):
            candidates.append(f"requirements/{name}")
        return [path for path in candidates if re.fullmatch(_REQUIREMENTS_FOR_TESTS, path)]

    @property
    def test_extras(self) -> list[str]:
        return _choose_for_tests(self._strings("project", "optional-dependencies"))

    @property
    def test_groups(self) -> list[str]:
        return _choose_for_tests(self._strings("dependency-groups"))

    def _requirements_in_groups(self, groups: Sequence[str]) -> list[str]:
        requirements = []
        all_groups = list(groups)
        for group in all_groups:  # the list grows, since a group may include others
            for item in self._items("dependency-groups", group):
                if isinstance(item, str):
                    requirements.append(item)
                elif isinstance(item, dict):
                    included = str(item.get("include-group"))
                    if included not in all_groups:
                        all_groups.append(included)
        return requirements

    @property
    def pyproject_requirements(self) -> list[str]:
        """What pyproject.toml lists for running and testing it, except for the project itself."""
        requirements = self._strings("project", "dependencies")
        for extra in self.test_extras:
            requirements += self._strings("project", "optional-dependencies", extra)
        requirements += self._requirements_in_groups(self.test_groups)
        return [line for line in requirements if names_of([line]) != {self.name}]

    @property
    def _other_requirements(self) -> list[str]:
        """What its requirements files, setup.cfg and setup.py list."""
        requirements = []
        for name in self.requirement_files:
            requirements += self._text(name).splitlines()
        for block in re.findall(_SETUP_CFG_REQUIRES, self._text("setup.cfg")):
            requirements += block.splitlines()
        for block in re.findall(_SETUP_PY_REQUIRES, self._text("setup.py")):
            for _quote, requirement in re.findall(_STRING_LITERAL, block):
                requirements.append(requirement)
        return requirements

    @property
    def required(self) -> set[str]:
        """The distributions that its tests need on every platform."""
        requirements = self.pyproject_requirements + self._other_requirements
        unconditional = [line for line in requirements if ";" not in line]
        return names_of(unconditional)

    @property
    def declared(self) -> set[str]:
        """All the distributions that it names, optional ones too."""
        requirements = self.pyproject_requirements + self._other_requirements
        for extra in self._strings("project", "optional-dependencies"):
            requirements += self._strings("project", "optional-dependencies", extra)
        requirements += self._requirements_in_groups(self._strings("dependency-groups"))
        requirements += self._strings("tool", "uv", "dev-dependencies")
        requirements += self._strings("tool", "poetry", "dependencies")
        requirements += self._strings("tool", "poetry", "dev-dependencies")
        for group in self._strings("tool", "poetry", "group"):
            requirements += self._strings("tool", "poetry", "group", group, "dependencies")
        return names_of(requirements) - {"python", self.name}

    def dropped_since(self, earlier: "Manifests") -> set[str]:
        """Return the distributions that the project needed to run, and no longer declares."""
        is_unreadable = self._has("pyproject.toml") and not self._pyproject
        if is_unreadable:
            return set()
        if "dependencies" in self._strings("project", "dynamic"):
            return set()
        needed = earlier._strings("project", "dependencies")
        needed += earlier._strings("tool", "poetry", "dependencies")
        if self._has("requirements.txt") and "-r " not in self._text("requirements.txt"):
            needed += earlier._text("requirements.txt").splitlines()
        return names_of(needed) - self.declared - {"python", "pytest"}


def _choose_for_tests(names: Sequence[str]) -> list[str]:
    """Choose the extras or groups that tests need: those named for tests, or else `dev`."""
    chosen = [name for name in names if name in TEST_GROUPS]
    if chosen:
        return chosen
    return [name for name in names if name == "dev"]
