"""What a Python project declares, and the command with which its own tool installs that."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from foreman.checks.ecosystems.base import listing, read_manifest

MARKERS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt"),
    *("requirements/base.txt", "requirements/common.txt", "requirements/dev.txt"),
)
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(?:py|cfg)|(?:uv|poetry)\.lock"
    r"|[\w-]*(?:requirements|constraints)[\w.-]*\.txt|requirements/[^/]+\.txt"
)
_FILE_FOR_TESTS = re.compile(
    r"(?:(?:dev|tests?)[-_])?requirements(?:[-_](?:dev|tests?|testing))?\.txt"
    r"|requirements/(?:base|common|dev|development|tests?|testing)\.txt"
)
_TEST_GROUPS = ("test", "tests", "testing")
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:$|[\[(<>=!~;@#\\])")
_SETUP_CFG_LIST = re.compile(r"(?m)^install_requires\s*=(.*(?:\n[ \t].*)*)")
_SETUP_PY_LIST = re.compile(r"(?s)install_requires\s*=\s*\[(.*?)\]\s*[,)]")
_OTHER_TOOLS = (
    *("ruff", "black", "isort", "mypy", "pyright", "pylint", "codespell"),
    *("pytest", "coverage", "tox", "towncrier"),
)


def read_for_install(text: str) -> object:
    """Return what an install may take from a pyproject.toml."""
    import tomllib

    try:
        tables = tomllib.loads(text.removeprefix("\ufeff"))
        tools = dict(tables.pop("tool", {}))
    except (ValueError, RecursionError, TypeError):
        return text
    return tables, {name: table for name, table in tools.items() if name not in _OTHER_TOOLS}


def is_manifest(name: str) -> bool:
    return _MANIFEST.fullmatch(name) is not None


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def names_of(requirements: Sequence[str]) -> set[str]:
    return {normalized(found[1]) for found in map(_NAME.match, requirements) if found}


class Manifests:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def _text(self, name: str) -> str:
        return read_manifest(self.folder, name)

    def _has(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.folder, name))

    @cached_property
    def _pyproject(self) -> dict[str, Any]:
        import tomllib

        with suppress(tomllib.TOMLDecodeError, RecursionError):
            return tomllib.loads(self._text("pyproject.toml"))
        return {}

    def _value(self, *keys: str) -> Any:
        value: Any = self._pyproject
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def _items(self, *keys: str) -> list[Any]:
        """Return a list's items, or a table's keys."""
        value = self._value(*keys)
        return list(value) if isinstance(value, list | dict) else []

    def _strings(self, *keys: str) -> list[str]:
        return [item for item in self._items(*keys) if isinstance(item, str)]

    @property
    def name(self) -> str | None:
        name = self._value("project", "name") or self._value("tool", "poetry", "name")
        if isinstance(name, str):
            return normalized(name)
        setup = self._text("setup.cfg") + self._text("setup.py")
        found = re.search(r"""\bname\s*=\s*["']?([\w.-]+)""", setup)
        return normalized(found[1]) if found else None

    @property
    def is_package(self) -> bool:
        is_declared = bool(self._value("project")) and self._has("src")
        return is_declared or self._has("setup.py") or bool(self._value("build-system"))

    @property
    def imports_only_when_installed(self) -> bool:
        """Whether its packages lie under src/, with nothing to put that folder on the path."""
        if not (self.is_package and self._has("src")) or self._has("src/__init__.py"):
            return False
        names = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
        is_configured = any(re.search(r"(?m)^pythonpath\b", self._text(name)) for name in names)
        return not (is_configured or os.environ.get("PYTHONPATH"))

    @property
    def requirement_files(self) -> list[str]:
        nested = [f"requirements/{name}" for name in listing(f"{self.folder}/requirements")]
        return [one for one in (*listing(self.folder), *nested) if _FILE_FOR_TESTS.fullmatch(one)]

    def _for_tests(self, *table: str) -> list[str]:
        """Choose the extras or groups that tests need."""
        names = self._strings(*table)
        chosen = [name for name in names if name in _TEST_GROUPS]
        return chosen or [name for name in names if name == "dev"]

    @property
    def _test_extras(self) -> list[str]:
        return self._for_tests("project", "optional-dependencies")

    def _in_groups(self, groups: Sequence[str]) -> list[str]:
        requirements = []
        pending = list(groups)
        for group in pending:
            for item in self._items("dependency-groups", group):
                if isinstance(item, str):
                    requirements.append(item)
                elif isinstance(item, dict) and str(item.get("include-group")) not in pending:
                    pending.append(str(item.get("include-group")))
        return requirements

    @property
    def _listed_for_tests(self) -> list[str]:
        """The requirements that pyproject.toml gives for running and testing it."""
        requirements = self._strings("project", "dependencies")
        for extra in self._test_extras:
            requirements += self._strings("project", "optional-dependencies", extra)
        requirements += self._in_groups(self._for_tests("dependency-groups"))
        return [one for one in requirements if names_of([one]) != {self.name}]

    @property
    def _listed_elsewhere(self) -> list[str]:
        requirements = []
        for name in self.requirement_files:
            requirements += self._text(name).splitlines()
        for block in _SETUP_CFG_LIST.findall(self._text("setup.cfg")):
            requirements += block.splitlines()
        for block in _SETUP_PY_LIST.findall(self._text("setup.py")):
            requirements += [text for _, text in re.findall(r"""(["'])(.*?)\1""", block)]
        return requirements

    @property
    def required(self) -> set[str]:
        """The distributions that its tests need on every platform."""
        requirements = [*self._listed_for_tests, *self._listed_elsewhere]
        return names_of([one for one in requirements if ";" not in one])

    @property
    def declared(self) -> set[str]:
        requirements = [*self._listed_for_tests, *self._listed_elsewhere]
        for extra in self._strings("project", "optional-dependencies"):
            requirements += self._strings("project", "optional-dependencies", extra)
        requirements += self._in_groups(self._strings("dependency-groups"))
        requirements += self._strings("tool", "uv", "dev-dependencies")
        for table in ("dependencies", "dev-dependencies"):
            requirements += self._strings("tool", "poetry", table)
        for group in self._strings("tool", "poetry", "group"):
            requirements += self._strings("tool", "poetry", "group", group, "dependencies")
        return names_of(requirements) - {"python", self.name}

    def dropped_since(self, earlier: "Manifests") -> set[str]:
        """The distributions that the project needed in order to run, and declares no more."""
        is_unreadable = self._has("pyproject.toml") and not self._pyproject
        if is_unreadable or "dependencies" in self._strings("project", "dynamic"):
            return set()
        needed = earlier._strings("project", "dependencies")
        needed += earlier._strings("tool", "poetry", "dependencies")
        if self._has("requirements.txt") and "-r " not in self._text("requirements.txt"):
            needed += earlier._text("requirements.txt").splitlines()
        return names_of(needed) - self.declared - {"python", "pytest"}

    def tool(self, commands: Sequence[str]) -> str:
        """Name the project's own tool, or pip if it has none or that is not installed."""
        runs_uv = any(re.search(r"\buv run\b", command) for command in commands)
        is_uvs = self._has("uv.lock") or (runs_uv and bool(self._value("project")))
        if is_uvs and shutil.which("uv"):
            return "uv"
        is_poetrys = self._has("poetry.lock") or bool(self._value("tool", "poetry"))
        return "poetry" if is_poetrys and shutil.which("poetry") else "pip"

    def uv_sync(self, named: Sequence[str], rebuilt: Sequence[str]) -> str:
        """It keeps what the user added, and takes the `named` options for extras and groups."""
        words = ["uv", "sync", "--inexact"]
        for name in dict.fromkeys(filter(None, [self.name, *rebuilt])):
            words += ["--reinstall-package", name]
        groups = [name for name in self._for_tests("dependency-groups") if name != "dev"]
        words += [f"--group={name}" for name in groups]
        words += [f"--extra={name}" for name in self._test_extras]
        if self._value("tool", "uv", "workspace"):
            words.append("--all-packages")
        if "--all-extras" in named:
            words = [word for word in words if not word.startswith("--extra=")]
        return " ".join([shlex.join(words), *(one for one in named if one not in words)])

    def poetry_install(self) -> str:
        # A worker has no network in its sandbox, so its lockfile may lag behind its manifest.
        extras = "".join(f" --extras {name}" for name in self._test_extras)
        return f"{{ poetry check --lock --quiet || poetry lock; }} && poetry install{extras}"

    def pip_calls(self, editable: Sequence[str], more: Sequence[str]) -> list[list[str]]:
        """`editable` names the packages of the repository to install, from this folder.

        Each file has a call of its own: one with hashes can't be mixed with anything else.
        """
        calls = [["-r", name] for name in self.requirement_files]
        arguments = [*self._listed_for_tests, *more]
        for folder in editable:
            extras = ""
            if folder == "." and not self._value("project"):
                extras = f"[{','.join(_TEST_GROUPS)}]"  # pip only warns of one that is unknown
            arguments += ["-e", f"./{folder}{extras}"]
        return [*calls, arguments] if arguments else calls
