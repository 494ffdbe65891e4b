"""However a Python project is installed, its checks run on the job's own code."""

import os
from pathlib import Path

import pytest
from helpers import commit_all, git, write
from real_projects import PIP, POETRY, PYTHON, UV, create, require, shell

import foreman
from foreman import paths

# uv makes the environment that pip would, in a tenth of the time.
NEW_ENVIRONMENT = f"uv venv -q --seed --python {PYTHON}"
EDITABLE = PIP.but(tool="uv", install=f"{NEW_ENVIRONMENT} && uv pip install -q -e '.[test]'")
WHERE_CALC_IS = ".venv/bin/python -c 'import calc; print(calc.__file__)'"
ADD_DEPENDENCY = (
    """perl -pi -e 's/"six"/"six", "mdurl"/' pyproject.toml"""
    "; echo 'import mdurl' >> src/calc/__init__.py"
)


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


def test_an_active_environment(user):
    create(EDITABLE)
    user.activate()
    assert_true_verdicts(user, EDITABLE)


@pytest.mark.parametrize(
    "check", [".venv/bin/pytest", ". .venv/bin/activate && pytest", "python -m pytest"]
)
def test_each_way_of_calling_the_environment(user, check):
    assert_true_verdicts(user, create(EDITABLE.but(check=check)))


def test_a_check_that_names_the_environment_by_its_absolute_path(user):
    create(EDITABLE)
    assert_true_verdicts(user, EDITABLE, check=os.path.abspath(".venv/bin/pytest"))


def test_an_environment_that_worktreeinclude_names(user):
    assert_true_verdicts(user, create(EDITABLE.but({".worktreeinclude": ".venv\n"})))


def test_an_environment_that_git_does_not_ignore(user):
    create(EDITABLE)
    Path(".venv/.gitignore").unlink()
    write(".gitignore", "__pycache__\n*.egg-info\n")
    shell(EDITABLE.right)
    git("commit", "-qam", "Mend")
    result = user.run([EDITABLE.wrong], [EDITABLE.right, "touch new"], check="pytest")
    assert (result.details["fix_round"], result.details["changed"]) == (1, ["new"])


def test_an_active_environment_outside_the_project(user):
    install = f"{NEW_ENVIRONMENT} ~/envs/calc && uv pip install -p ~/envs/calc -q -e '.[test]'"
    sample = create(EDITABLE.but(install=install))
    user.activate(user.home / "envs/calc")
    assert_true_verdicts(user, sample)


def test_a_conda_environment(user, monkeypatch):
    prefix = user.home / "conda/envs/calc"
    install = (
        f"micromamba create -qy -p {prefix} -c conda-forge python=3.12 pip"
        f" && {prefix}/bin/pip install -q -e '.[test]'"
    )
    sample = create(PIP.but(tool="micromamba", install=install))
    monkeypatch.setenv("CONDA_PREFIX", str(prefix))
    user.put_first_on_path(prefix / "bin")
    assert_true_verdicts(user, sample)
    assert user.installs == []


def test_a_project_installed_as_a_copy(user):
    sample = create(EDITABLE.but(install=f"{NEW_ENVIRONMENT} && uv pip install -q '.[test]'"))
    assert_true_verdicts(user, sample)


def test_pythonpath_is_pointed_at_the_jobs_folder(user, monkeypatch):
    sample = create(EDITABLE.but(install=f"{NEW_ENVIRONMENT} && uv pip install -q six pytest"))
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("src"))
    assert_true_verdicts(user, sample, check_allow="all")


def test_folders_with_spaces(user, monkeypatch):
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


@pytest.mark.parametrize("sample", [EDITABLE, UV, POETRY], ids=["pip", "uv", "poetry"])
def test_auto_uses_the_projects_environment(user, sample):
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


@pytest.mark.parametrize("sample", [EDITABLE, UV, POETRY], ids=["pip", "uv", "poetry"])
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


def test_a_set_up_that_installs_leaves_the_users_environment_alone(user):
    create(EDITABLE)
    user.activate()
    assert_true_verdicts(user, EDITABLE, setup="pip install -q -e .", name="job")
    assert foreman.merge("job")[0].code is None
    assert shell(WHERE_CALC_IS).strip() == os.path.abspath(EDITABLE.source)


def test_the_lines_of_a_batch_test_their_own_code(user):
    create(EDITABLE)
    user.activate()
    edit = f"if git branch --show-current | grep good; then {PIP.right}; else {PIP.wrong}; fi"
    user.agy.configure(script=[[edit]])
    lines = [foreman.Assignment(task="Mend add", name=name) for name in ("good", "bad")]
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
    create(EDITABLE)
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
    assert result.code == "check_unrunnable" and len(user.agy.prompts) <= 1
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
COMPILED = EDITABLE.but(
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


def test_a_compiled_extension_is_built_again_only_if_its_source_changed(user):
    require("cc")
    create(COMPILED.but({COMPILED.source: EXTENSION.replace("a - b", "a + b")}))
    assert user.run(["echo '# more' >> src/calc/__init__.py"], check="pytest").delivered
    assert user.installs == []
    assert user.run([COMPILED.wrong], check="pytest", fixes=0).code == "check_failed"


def test_in_place_a_stale_extension_does_not_pass(user):
    require("cc")
    create(COMPILED.but({COMPILED.source: EXTENSION.replace("a - b", "a + b")}))
    result = user.run([COMPILED.wrong], check="pytest", fixes=0, worktree=False)
    assert result.code == "check_failed"
