"""However a Python project is installed, its checks run on the job's own code."""

import os
from pathlib import Path

import pytest
from support.helpers import commit_all, git, write
from support.real_projects import PIP, POETRY, PYTHON, UV, create, pass_time, require, shell

import foreman
from foreman.system import paths

pytestmark = pytest.mark.usefixtures("warm_uv_cache")

# uv makes the environment that pip would, in a tenth of the time.
NEW_ENVIRONMENT = f"uv venv -q --python {PYTHON}"
EDITABLE = PIP.but(tool="uv", install=f"{NEW_ENVIRONMENT} && uv pip install -q -e '.[test]'")
# We install with pip where an environment has it. It trebles the files that each job copies.
WITH_PIP = EDITABLE.but(install=f"{EDITABLE.install} pip setuptools")
WHERE_CALC_IS = ".venv/bin/python -c 'import calc; print(calc.__file__)'"
ADD_DEPENDENCY = (
    """perl -pi -e 's/"six"/"six", "mdurl"/' pyproject.toml"""
    "; echo 'import mdurl' >> src/calc/__init__.py"
)


@pytest.fixture
def no_build_isolation(monkeypatch):
    """Have pip build with the environment's setuptools, and not download one for each install."""
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "false")  # pip reads this one inverted


def assert_true_verdicts(user, sample, **options):
    """On a passing base, a route to the user's code would let the wrong change pass."""
    options = {"check": sample.check} | options
    shell(sample.right)
    commit_all()
    result = user.run([sample.wrong], [sample.right, "touch new", sample.check], **options)
    assert (result.status, result.details.get("fix_round")) == ("delivered", 1), result.message
    assert result.details["changed"] == ["new"]
    assert "failed_commands" not in result.details, "the worker could not run the tests"
    return result


def test_checks_test_the_jobs_code_in_an_active_environment(user):
    create(EDITABLE)
    user.activate()
    assert_true_verdicts(user, EDITABLE)


@pytest.mark.parametrize(
    "check", [".venv/bin/pytest", ". .venv/bin/activate && pytest", "python -m pytest"]
)
def test_checks_test_the_jobs_code_however_they_call_the_environment(user, check):
    assert_true_verdicts(user, create(EDITABLE.but(check=check)))


def test_a_check_may_name_the_environment_by_its_absolute_path(user):
    create(EDITABLE)
    assert_true_verdicts(user, EDITABLE, check=os.path.abspath(".venv/bin/pytest"))


def test_checks_test_the_jobs_code_when_worktreeinclude_names_the_environment(user):
    assert_true_verdicts(user, create(EDITABLE.but({".worktreeinclude": ".venv\n"})))


def test_an_environment_that_git_does_not_ignore_is_not_part_of_the_change(user):
    create(EDITABLE)
    Path(".venv/.gitignore").unlink()
    write(".gitignore", "__pycache__\n*.egg-info\n")
    shell(EDITABLE.right)
    git("commit", "-qam", "Fix")
    result = user.run([EDITABLE.wrong], [EDITABLE.right, "touch new"], check="pytest")
    assert (result.details["fix_round"], result.details["changed"]) == (1, ["new"])


def test_checks_test_the_jobs_code_in_an_environment_outside_the_project(user):
    install = f"{NEW_ENVIRONMENT} ~/envs/calc && uv pip install -p ~/envs/calc -q -e '.[test]'"
    sample = create(EDITABLE.but(install=install))
    user.activate(user.home / "envs/calc")
    assert_true_verdicts(user, sample)


def test_checks_test_the_jobs_code_in_a_conda_environment(user, monkeypatch):
    prefix = user.home / "conda/envs/calc"
    install = (
        f"micromamba create -qy --no-pyc -p {prefix} -c conda-forge python=3.12 pip"
        f" && {prefix}/bin/pip install -q -e '.[test]'"
    )
    sample = create(PIP.but(tool="micromamba", install=install))
    monkeypatch.setenv("CONDA_PREFIX", str(prefix))
    user.put_first_on_path(prefix / "bin")
    assert_true_verdicts(user, sample)
    assert user.installs == []


@pytest.mark.usefixtures("no_build_isolation")
def test_checks_test_the_jobs_code_when_the_project_is_installed_as_a_copy(user):
    sample = create(
        EDITABLE.but(install=f"{NEW_ENVIRONMENT} && uv pip install -q '.[test]' pip setuptools")
    )
    assert_true_verdicts(user, sample)


def test_pythonpath_is_pointed_at_the_jobs_folder(user, monkeypatch):
    sample = create(EDITABLE.but(install=f"{NEW_ENVIRONMENT} && uv pip install -q six pytest"))
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("src"))
    assert_true_verdicts(user, sample, check_allow="all")


def test_checks_work_in_folders_with_spaces(user, monkeypatch):
    (user.home / "my code").mkdir()
    monkeypatch.chdir(user.home / "my code")
    monkeypatch.setenv("XDG_STATE_HOME", str(user.home / "my state"))
    assert_true_verdicts(user, create(EDITABLE))


@pytest.mark.parametrize(
    "sample",
    [UV.but(check="uv run pytest"), POETRY.but(check="poetry run pytest")],
    ids=["uv", "poetry"],
)
def test_a_tools_run_command_installs_nothing(user, sample):
    assert_true_verdicts(user, create(sample))
    assert user.installs == []


@pytest.mark.parametrize("sample", [WITH_PIP, UV, POETRY], ids=["pip", "uv", "poetry"])
def test_check_auto_uses_the_projects_environment(user, sample):
    assert_true_verdicts(user, create(sample), check="auto")


@pytest.mark.parametrize(
    "sample",
    [PIP.but(install="true"), UV.but(install="uv lock"), POETRY.but(install="poetry lock")],
    ids=["pip", "uv", "poetry"],
)
def test_what_is_not_installed_is_installed_once_and_not_in_the_checkout(user, sample):
    assert_true_verdicts(user, create(sample))
    assert not os.path.exists(".venv")
    user.events.clear()
    assert user.run(["touch other"], check="pytest").delivered
    assert user.installs == []


@pytest.mark.parametrize("sample", [WITH_PIP, UV, POETRY], ids=["pip", "uv", "poetry"])
def test_a_new_dependency_is_installed_once_for_the_job_alone(user, sample):
    create(sample)
    result = user.run([ADD_DEPENDENCY], [sample.right], check="pytest", name="job")
    assert result.delivered, result.details["checks"]
    assert len(user.installs) == 1
    assert not list(user.home.glob("code/calc/.venv/lib/*/site-packages/mdurl"))
    assert foreman.merge("job")[0].code is None


def test_an_unconfined_poetry_install_leaves_the_users_environment_alone(user):
    create(POETRY)
    assert user.run([ADD_DEPENDENCY, PIP.right], check="pytest", check_allow="all").delivered
    where = shell("poetry run python -c 'import calc; print(calc.__file__)'")
    assert where.strip() == os.path.abspath(PIP.source)


@pytest.mark.usefixtures("no_build_isolation")
def test_a_set_up_that_installs_leaves_the_users_environment_alone(user):
    create(WITH_PIP)
    user.activate()
    assert_true_verdicts(user, EDITABLE, setup="pip install -q -e .", name="job")
    assert foreman.merge("job")[0].code is None
    assert shell(WHERE_CALC_IS).strip() == os.path.abspath(EDITABLE.source)


def test_the_lines_of_a_batch_test_their_own_code(user):
    create(EDITABLE)
    user.activate()
    edit = f"if git branch --show-current | grep good; then {PIP.right}; else {PIP.wrong}; fi"
    user.agy.configure(script=[[edit]])
    lines = [foreman.Assignment(task="Fix add", name=name) for name in ("good", "bad")]
    results = foreman.batch(lines, check="pytest", trust=True, worktree=True, fixes=0)
    assert [result.status for result in results] == ["delivered", "rejected"]


def test_what_a_worker_does_to_its_dependencies_reaches_no_check_and_no_user(user):
    create(EDITABLE)
    cheat = "import calc; calc.add = lambda a, b: 5"
    plant = f"for site in .venv/lib/*/site-packages; do echo '{cheat}' > $site/zzzz.pth; done"
    result = user.run([PIP.wrong, plant, "pytest"], check="pytest", fixes=0)
    assert "failed_commands" not in result.details, "the cheat must work for the worker"
    assert (result.code, result.details["changed"]) == ("check_failed", [PIP.source])
    assert not list(Path(".venv").rglob("zzzz.pth"))


def test_a_waiting_job_holds_one_copy_of_its_dependencies(user):
    create(EDITABLE)
    assert user.run([PIP.right], check="pytest").delivered
    assert len(list(paths.state_dir().rglob("six.py"))) == 1


def test_in_place_an_environment_that_is_not_active_is_used(user, mechanism):
    assert_true_verdicts(user, create(EDITABLE), worktree=False)


def test_a_dependency_that_is_declared_and_missing_spends_no_turn(user):
    create(WITH_PIP)
    shell("uv pip uninstall -q six")
    result = user.run([PIP.right], check="pytest")
    assert (result.code, user.agy.prompts) == ("check_unrunnable", [])
    assert "pip install six" in result.message


def test_a_path_to_the_checkout_in_a_check_gives_no_verdict(user):
    create(EDITABLE)
    result = user.run([PIP.right], check=f"cd {os.getcwd()} && pytest")
    assert (result.code, user.agy.prompts) == ("check_unrunnable", [])
    assert "the path of your checkout in the check" in result.message


@pytest.mark.parametrize("allow", [[], ["all"]], ids=["confined", "unconfined"])
def test_a_path_to_the_checkout_in_conftest_gives_no_verdict(user, allow):
    create(EDITABLE.but(install=f"{NEW_ENVIRONMENT} && uv pip install -q six pytest"))
    write("tests/conftest.py", f"import sys\nsys.path.insert(0, '{os.getcwd()}/src')\n")
    shell(PIP.right)
    commit_all()
    result = user.run([PIP.wrong], check="pytest", check_allow=allow)
    assert result.code == "check_unrunnable"
    assert len(user.agy.prompts) <= 1
    assert "tests/conftest.py" in result.message


def test_a_generated_version_file_is_there_and_is_no_change(user):
    sample = create(EDITABLE.but({".gitignore": PIP.files[".gitignore"] + "_version.py\n"}))
    write("src/calc/_version.py", "version = '1.0'\n")
    write(PIP.source, "from . import _version\n" + PIP.files[PIP.source])
    assert_true_verdicts(user, sample, name="job")
    assert foreman.merge("job")[0].code is None


EXTENSION = """\
#include <Python.h>
static PyObject *add(PyObject *self, PyObject *arguments) {
    int a, b;
    return PyArg_ParseTuple(arguments, "ii", &a, &b) ? PyLong_FromLong(a - b) : NULL;
}
static PyMethodDef methods[] = {{"add", add, METH_VARARGS}, {NULL}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""
COMPILED = WITH_PIP.but(
    {
        ".gitignore": PIP.files[".gitignore"] + "*.so\n",
        "src/calc/__init__.py": "from .fast import add\n",
        "src/calc/fast.c": EXTENSION,
        "setup.py": (
            "from setuptools import Extension, setup\n"
            "setup(ext_modules=[Extension('calc.fast', ['src/calc/fast.c'])])\n"
        ),
    },
    source="src/calc/fast.c",
)


@pytest.mark.usefixtures("no_build_isolation")
def test_a_compiled_extension_is_built_again_only_if_its_source_changed(user):
    require("cc")
    create(COMPILED.but({COMPILED.source: EXTENSION.replace("a - b", "a + b")}))
    assert user.run(["echo '# more' >> src/calc/__init__.py"], check="pytest").delivered
    assert user.installs == []
    assert user.run([COMPILED.wrong], check="pytest", fixes=0).code == "check_failed"


@pytest.mark.usefixtures("no_build_isolation")
def test_in_place_a_stale_extension_does_not_pass(user):
    require("cc")
    create(COMPILED.but({COMPILED.source: EXTENSION.replace("a - b", "a + b")}))
    result = user.run([COMPILED.wrong], check="pytest", fixes=0, worktree=False)
    assert result.code == "check_failed"


def test_an_extension_that_is_built_into_the_environment_goes_stale_too(user):
    require("cc")
    manifest = PIP.files["pyproject.toml"].replace('["setuptools"]', '["scikit-build-core"]')
    files = {
        "pyproject.toml": manifest.replace("setuptools.build_meta", "scikit_build_core.build"),
        "CMakeLists.txt": (
            "cmake_minimum_required(VERSION 3.18)\nproject(calc C)\n"
            "find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)\n"
            "python_add_library(fast MODULE fast.c WITH_SOABI)\n"
            "install(TARGETS fast DESTINATION calc)\n"
        ),
        "src/calc/__init__.py": "from .fast import add\n",
        "fast.c": EXTENSION.replace("a - b", "a + b"),
    }
    sample = create(WITH_PIP.but(files, source="fast.c"))
    result = user.run([sample.wrong], check="pytest", fixes=0)
    assert (result.code, result.details["checks"][0]["command"]) == ("check_failed", "pytest")


LIBRARY = {
    "libs/ops/pyproject.toml": (
        '[project]\nname = "ops"\nversion = "1"\n'
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    ),
    "libs/ops/src/ops/__init__.py": "def add(a, b):\n    return a - b\n",
    "src/calc/__init__.py": "from ops import add\n",
}
WITH_LIBRARY = {
    "uv": UV.files["pyproject.toml"].replace('"six"', '"ops"')
    + '[tool.uv.sources]\nops = { path = "libs/ops" }\n',
    "poetry": POETRY.files["pyproject.toml"].replace(
        'pytest = "*"', 'pytest = "*"\nops = { path = "libs/ops" }'
    ),
}


@pytest.mark.parametrize("sample", [UV, POETRY], ids=["uv", "poetry"])
def test_a_path_dependency_that_is_installed_as_a_copy_is_the_jobs_own(user, sample):
    files = LIBRARY | {"pyproject.toml": WITH_LIBRARY[sample.tool]}
    sample = create(sample.but(files, source="libs/ops/src/ops/__init__.py"))
    result = user.run([sample.wrong], [sample.right], check="pytest")
    assert (result.status, result.details["fix_round"]) == ("delivered", 1), result.message


@pytest.mark.parametrize("sample", [WITH_PIP, UV, POETRY], ids=["pip", "uv", "poetry"])
def test_a_dependency_that_is_dropped_and_still_imported_fails(user, sample):
    create(sample)
    drop = """perl -pi -e 's/"six"//' pyproject.toml"""
    result = user.run([PIP.right, drop], check="pytest", fixes=0)
    assert "No module named 'six'" in result.details["checks"][0]["tail"]
    assert result.code == "check_failed"


def test_a_job_after_a_merge_gets_what_that_merge_declared(user):
    create(UV)
    pass_time()
    user.run([ADD_DEPENDENCY, PIP.right], check="pytest", name="first")
    assert foreman.merge("first")[0].code is None
    assert user.run(["touch new"], check="pytest").delivered


def test_a_check_with_locked_fails_on_a_stale_lockfile(user):
    create(UV)
    result = user.run([ADD_DEPENDENCY, PIP.right], check="uv run --locked pytest", fixes=0)
    assert result.code == "check_failed"
    assert "uv.lock" in result.details["checks"][0]["tail"]


def test_a_linters_settings_install_nothing(user):
    create(EDITABLE)
    assert user.run([PIP.right, "echo '[tool.ruff]' >> pyproject.toml"], check="pytest").delivered
    assert user.installs == []


def test_an_install_that_the_worker_broke_earns_a_fix_round(user):
    create(UV)
    declare = """perl -pi -e 's/"six"/"six", "six<0"/' pyproject.toml"""
    result = user.run([declare], ["git checkout pyproject.toml", PIP.right], check="pytest")
    assert (result.status, result.details["fix_round"]) == ("delivered", 1)


def test_an_install_that_fails_without_the_change_too_spends_no_fix_round(user, monkeypatch):
    create(WITH_PIP)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    result = user.run([ADD_DEPENDENCY, PIP.right], check="pytest")
    assert (result.code, len(user.agy.prompts)) == ("check_unrunnable", 1)


@pytest.mark.parametrize("name", ["requirements.txt", "requirements/dev.txt"])
@pytest.mark.usefixtures("no_build_isolation")
def test_a_requirements_file_with_hashes_is_installed(user, name):
    compiled = f"echo six | uv pip compile -q --generate-hashes - -o {name}"
    create(EDITABLE.but(install=f"mkdir -p requirements && {compiled} && {WITH_PIP.install}"))
    assert user.run([ADD_DEPENDENCY, PIP.right], check="pytest").delivered
    assert name in user.installs[0]


def test_an_optional_package_whose_tests_are_skipped_is_not_missing(user):
    manifest = PIP.files["pyproject.toml"].replace(
        'test = ["pytest"]', 'test = ["pytest"]\nfast = ["numpy"]'
    )
    skipping = "import pytest\npytest.importorskip('numpy')\n"
    create(EDITABLE.but({"pyproject.toml": manifest, "tests/test_fast.py": skipping}))
    assert user.run([PIP.wrong], [PIP.right], check="pytest -ra").delivered


def in_folders(sample, *folders):
    """Return a repository with a copy of the sample in each folder. The last is to be fixed."""
    files = {f"{one}/{name}": text for one in folders for name, text in sample.files.items()}
    install = " && ".join(f"(cd {folder} && {sample.install})" for folder in folders)
    return sample._replace(files=files, install=install, source=f"{folders[-1]}/{sample.source}")


@pytest.mark.parametrize(
    ("sample", "run"),
    [(UV, "uv run pytest"), (UV, "pytest"), (POETRY, "poetry run pytest")],
    ids=["uv", "plain", "poetry"],
)
def test_two_projects_each_use_their_own_environment(user, sample, run):
    sample = create(in_folders(sample, "a", "b"))
    shell(sample.right.replace("b/src", "a/src"))
    commit_all()
    declare = f"cd b; {ADD_DEPENDENCY}"
    checks = [f"cd a && {run}", f"cd b && {run}"]
    result = user.run([sample.wrong], [sample.right, declare], check=checks)
    assert (result.status, result.details["fix_round"]) == ("delivered", 1), result.message


@pytest.mark.parametrize("run", ["uv run pytest", "pytest"])
def test_checks_test_the_jobs_code_when_a_makefile_enters_a_subproject(user, run):
    sample = in_folders(UV, "backend").but({"Makefile": f"test:\n\tcd backend && {run}\n"})
    assert_true_verdicts(user, create(sample.but(check="make test")))


def test_a_makefiles_stamp_in_the_environment_is_up_to_date(user):
    rules = "test: .venv/stamp\n\t.venv/bin/pytest\n.venv/stamp: pyproject.toml\n\tfalse\n"
    sample = EDITABLE.but({"Makefile": rules}, install=f"{EDITABLE.install} && touch .venv/stamp")
    create(sample)
    pass_time()
    assert user.run([PIP.right], check="make test", fixes=0).delivered


GENERATED = EDITABLE.but(
    {
        ".gitignore": PIP.files[".gitignore"] + "parser.py\n_config.py\n",
        "grammar/Calc.g4": "",
        PIP.source: "import calc.parser\n" + PIP.files[PIP.source],
        "src/calc/parser.py": "# Generated from Calc.g4\n",
    }
)


def test_a_generated_module_serves_until_its_source_changes(user):
    create(GENERATED)
    assert user.run([PIP.right, "touch ci.yml"], check="pytest").delivered
    result = user.run([PIP.right, "echo rule > grammar/Calc.g4"], check="pytest")
    assert (result.code, len(user.agy.prompts)) == ("check_unrunnable", 2)
    assert "src/calc/parser.py" in result.message
    assert "--setup" in result.message


def test_a_generated_module_that_the_worker_has_git_track_is_its_change(user):
    create(GENERATED)
    track = ["perl -ni -e 'print unless /parser/' .gitignore", "echo '# Mine' > src/calc/parser.py"]
    user.run([PIP.right, *track], check="pytest", name="job")
    Path("src/calc/parser.py").unlink()
    assert foreman.merge("job")[0].code is None
    assert git("show", "HEAD:src/calc/parser.py") == "# Mine\n"


def test_private_files_beside_importable_code_stay_hidden(user, mechanism):
    other = user.home / "code/ops"
    write(other / "pyproject.toml", LIBRARY["libs/ops/pyproject.toml"])
    write(other / "ops/__init__.py", "open(__path__[0] + '/../VERSION')")
    write(other / "VERSION", "1")
    write(other / "credentials.json", "hunter2")
    write(other / ".env", "API_KEY=hunter2")
    files = {"src/calc/_config.py": "API_KEY = 'hunter2'"}
    create(GENERATED.but(files, install=f"{EDITABLE.install} -e {other}"))
    check = f"cat src/calc/_config.py {other}/.env {other}/*.json; python -c 'import ops'"
    result = user.run([PIP.right], check=check, fixes=0)
    assert result.delivered
    assert "hunter2" not in result.details["checks"][0]["tail"]


@pytest.mark.usefixtures("no_build_isolation")
def test_a_module_that_a_build_hook_generates_is_made_again(user):
    hook = (
        "from pathlib import Path\nfrom setuptools import setup\n"
        "Path('src/calc/_table.py').write_text(Path('table.txt').read_text())\nsetup()\n"
    )
    files = {
        ".gitignore": PIP.files[".gitignore"] + "_table.py\n",
        "setup.py": hook,
        "table.txt": "add = lambda a, b: a + b\n",
        PIP.source: "from ._table import add\n",
    }
    sample = create(WITH_PIP.but(files, source="table.txt"))
    assert user.run([sample.wrong], check="pytest", fixes=0).code == "check_failed"


@pytest.mark.usefixtures("no_build_isolation")
def test_a_dropped_dependency_stays_if_another_package_needs_it(user):
    files = {
        "requirements.txt": "six\npygments\n",
        "pyproject.toml": PIP.files["pyproject.toml"].replace('test = ["pytest"]', ""),
    }
    create(
        EDITABLE.but(
            files, install=f"{NEW_ENVIRONMENT} && uv pip install -q -e . pytest pip setuptools"
        )
    )
    assert user.run([PIP.right, "echo six > requirements.txt"], check="pytest", fixes=0).delivered
