"""Small projects on real tools, each installed as its own contributors would install it.

In every one, `add` subtracts, and a test that needs an installed dependency says so.
"""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

import pytest

from support.helpers import commit_all, execute, git, make_repository, write

PYTHON = os.path.realpath(sys.executable)
# For the install that sets a sample up, and for nothing after it. See `warm_uv_cache`.
INSTALL_VARIABLES = {}


class Sample(NamedTuple):
    tool: str
    files: dict[str, str]
    install: str
    check: str
    source: str  # the file that holds `add`

    def edit(self, operator):
        """Return a worker's command that makes `add` use this operator."""
        return f"perl -pi -e 's/a [-+*] b/a {operator} b/' {self.source}"

    @property
    def right(self):
        return self.edit("+")

    @property
    def wrong(self):
        return self.edit("*")

    def but(self, files=(), **changes):
        return self._replace(files=self.files | dict(files), **changes)


def _json(**fields):
    return json.dumps(fields, indent=2) + "\n"


_PROJECT = """\
[project]
name = "calc"
version = "1.0"
requires-python = ">=3.11"
dependencies = ["six"]

[tool.pytest.ini_options]
testpaths = ["tests"]
"""
_PYTHON_FILES = {
    ".gitignore": ".venv\n__pycache__\n*.egg-info\nbuild\n",
    "src/calc/__init__.py": "import six\n\ndef add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
_SETUPTOOLS = """
[project.optional-dependencies]
test = ["pytest"]

[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
"""
_UV = """
[dependency-groups]
dev = ["pytest"]

[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""
_POETRY = """
[tool.poetry.group.dev.dependencies]
pytest = "*"

[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
"""
PIP = Sample(
    tool="git",
    files=_PYTHON_FILES | {"pyproject.toml": _PROJECT + _SETUPTOOLS},
    install=f"{PYTHON} -m venv .venv && .venv/bin/pip install -q -e '.[test]'",
    check="pytest",
    source="src/calc/__init__.py",
)
UV = PIP.but({"pyproject.toml": _PROJECT + _UV}, tool="uv", install="uv sync")
POETRY = PIP.but({"pyproject.toml": _PROJECT + _POETRY}, tool="poetry", install="poetry install")


def _node_files(link, **root):
    return {
        ".gitignore": "node_modules\ndist\n",
        "package.json": _json(name="root", private=True, **root),
        "packages/calc/package.json": _json(
            name="calc", version="1.0.0", main="index.js", dependencies={"is-number": "7.0.0"}
        ),
        "packages/calc/index.js": "require('is-number');\nexports.add = (a, b) => a - b;\n",
        "packages/app/package.json": _json(
            name="app",
            version="1.0.0",
            scripts={"test": "uvu tests"},
            dependencies={"calc": link},
            devDependencies={"uvu": "0.5.6"},
        ),
        "packages/app/tests/add.js": (
            "const { test } = require('uvu');\n"
            "test('add', () => require('assert').equal(require('calc').add(2, 3), 5));\n"
            "test.run();\n"
        ),
    }


NPM = Sample(
    tool="npm",
    files=_node_files("*", workspaces=["packages/*"], scripts={"test": "npm test -w app"}),
    install="npm install --no-audit --no-fund",
    check="npm test",
    source="packages/calc/index.js",
)
PNPM = Sample(
    tool="pnpm",
    files=_node_files("workspace:*", scripts={"test": "pnpm -r test"})
    | {"pnpm-workspace.yaml": "packages:\n  - packages/*\n"},
    install="pnpm install",
    check="pnpm test",
    source="packages/calc/index.js",
)
CARGO = Sample(
    tool="cargo",
    files={
        ".gitignore": "target\n",
        "Cargo.toml": (
            '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n'
            '[lib]\ndoctest = false\n[dependencies]\nitoa = "1"\n'
        ),
        "src/lib.rs": (
            "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"
            '#[test]\nfn adds() { assert_eq!(itoa::Buffer::new().format(add(2, 3)), "5"); }\n'
        ),
    },
    install="cargo build",
    check="cargo test",
    source="src/lib.rs",
)
GO = Sample(
    tool="go",
    files={
        "go.mod": "module example.com/calc\n\ngo 1.19\n\nrequire example.com/five v1.0.0\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
        "calc_test.go": (
            'package calc\n\nimport (\n\t"testing"\n\n\t"example.com/five"\n)\n\n'
            "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != five.Five {\n\t\tt.Fail()\n\t}\n}\n"
        ),
    },
    install="go mod tidy",
    check="go test ./...",
    source="calc.go",
)
SAMPLES = {
    "pip": PIP,
    "uv": UV,
    "poetry": POETRY,
    "npm": NPM,
    "pnpm": PNPM,
    "cargo": CARGO,
    "go": GO,
}


def require(tool):
    """CI installs every tool, so there a missing one fails the test."""
    if not shutil.which(tool) and not os.environ.get("CI"):
        pytest.skip(f"{tool} is not installed")


def shell(command, env=None):
    """Run a command as the user, in their checkout."""
    ran = execute(["sh", "-c", command], env=env)
    assert ran.status == 0, ran.out + ran.err
    return ran.out


def create(sample):
    """Make the sample the repository in the working folder, installed, with its lockfile."""
    require(sample.tool)
    make_repository(sample.files)
    shell(sample.install, env=INSTALL_VARIABLES)
    _compile_pytest()
    if git("status", "--porcelain"):
        commit_all("Lock")
    return sample


def _compile_pytest():
    """Leave the bytecode that the user's first test run would. Or each check compiles it anew."""
    environments = [Path(".venv"), *Path.home().glob(".cache/pypoetry/virtualenvs/*/")]
    for environment in environments:
        for package in environment.glob("lib/*/site-packages/_pytest"):
            if not (package / "__pycache__").exists():
                execute([environment / "bin/python", "-c", "import pytest"])


def pass_time():
    """Make all that the user has so far a minute older."""
    for path in Path().rglob("*"):
        if ".git" not in path.parts:
            earlier = path.lstat().st_mtime - 60
            os.utime(path, (earlier, earlier), follow_symlinks=False)


def serve_go_module(folder):
    """Fill a folder that serves as GOPROXY."""
    manifest = "module example.com/five\n"
    versions = Path(folder, "example.com/five/@v")
    write(versions / "list", "v1.0.0\n")
    write(versions / "v1.0.0.info", {"Version": "v1.0.0"})
    write(versions / "v1.0.0.mod", manifest)
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.com/five@v1.0.0/go.mod", manifest)
        archive.writestr("example.com/five@v1.0.0/five.go", "package five\n\nconst Five = 5\n")
    return f"file://{folder}"
