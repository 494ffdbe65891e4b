"""The environment variables of a command in a job's folder."""

import os
from pathlib import Path

import pytest

from foreman.checks import variables
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.model.check_spec import Allowances

PROJECT = Project("/code/calc")
COPY = Folder("/job/tree", Path("/job/aside"))
HOME = Path("/job/aside/home")
NOTHING_OPENED = Allowances.parse([])
PRIVATE_URL = "https://me:hunter2@packages.example/simple"
PUBLIC_URL = "https://packages.example/simple"


@pytest.fixture
def environ(monkeypatch):
    """Sets variables in an environment that has none of the tester's."""
    replacement = {"HOME": "/users/me", "PATH": "/bin"}
    monkeypatch.setattr(os, "environ", replacement)
    return replacement.update


def test_paths_in_the_checkout_lead_to_the_copy_apart_from_those_that_find_our_files(environ):
    environ(SOURCES="/code/calc/src", XDG_STATE_HOME="/code/calc/state", GIT_DIR="/code/calc/.git")
    found = variables.for_folder(PROJECT, COPY, Layout(), NOTHING_OPENED)
    assert found["SOURCES"] == "/job/tree/src"
    assert found["XDG_STATE_HOME"] == "/code/calc/state"
    assert "GIT_DIR" not in found


def test_in_the_users_own_folder_a_path_in_the_main_checkout_stays(environ):
    environ(DATA="/code/main/data")
    project = PROJECT._replace(main="/code/main")
    folder = COPY._replace(top=project.top)
    found = variables.for_folder(project, folder, Layout(), NOTHING_OPENED)
    assert found["DATA"] == "/code/main/data"


def test_a_layout_sets_and_removes_variables(environ):
    environ(PYTHONHOME="/python")
    layout = Layout()
    layout.variables = {"PYTHONHOME": None, "VIRTUAL_ENV": "/job/venv"}
    found = variables.for_folder(PROJECT, COPY, layout, NOTHING_OPENED)
    assert found["VIRTUAL_ENV"] == "/job/venv"
    assert "PYTHONHOME" not in found


@pytest.mark.parametrize(
    ("opened", "path", "expected"),
    [
        ("/code/calc/data", "/code/calc/data/words", "/code/calc/data/words"),
        ("/code/calc", "/code/calc/src", "/job/tree/src"),
        ("/envs/calc/bin", "/envs/calc/bin/python", "/job/venv/bin/python"),
    ],
)
def test_opened_data_stays_but_opened_sources_and_environments_still_move(
    environ, opened, path, expected
):
    environ(WHERE=path)
    layout = Layout()
    layout.moved_environments["/envs/calc"] = "/job/venv"
    found = variables.for_folder(PROJECT, COPY, layout, Allowances.parse([f"read:{opened}"]))
    assert found["WHERE"] == expected


def test_a_command_is_pointed_only_at_stores_that_exist(tmp_path):
    layout = Layout()
    layout.stores = {"go/pkg/mod": str(tmp_path), ".cargo/git": str(tmp_path / ".cargo/git")}
    assert variables.for_our_stores(layout) == {"GOMODCACHE": str(tmp_path)}


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("MYPY_CACHE_DIR", "/users/me/.mypy", None),
        ("USE_CACHE", "1", "1"),
        ("JAVA_HOME", "/opt/java", "/opt/java"),
        ("CARGO_HOME", "/users/me/cargo", None),
        ("npm_config_userconfig", "/users/me/npmrc", None),
        ("DBUS_SESSION_BUS_ADDRESS", "unix:path=/run/bus", None),
        ("API_KEY", "hunter2", None),
    ],
)
def test_under_confinement_no_variable_leads_to_the_users_own_things(name, value, expected):
    assert variables.for_confinement({name: value}, HOME, NOTHING_OPENED).get(name) == expected


def test_under_confinement_tools_get_private_caches_and_make_no_hard_link():
    users = {"GOCACHE": "/users/me/go-build", "UV_LINK_MODE": "hardlink"}
    found = variables.for_confinement(users, HOME, NOTHING_OPENED)
    assert found["GOCACHE"] == f"{HOME}/.cache/go-build"
    assert found["UV_LINK_MODE"] == "copy"


def test_an_allowed_variable_is_passed_as_it_is_if_the_user_has_it():
    allowances = Allowances.parse(["env:CARGO_HOME", "env:UNSET"])
    found = variables.for_confinement({"CARGO_HOME": "/users/me/cargo"}, HOME, allowances)
    assert found["CARGO_HOME"] == "/users/me/cargo"
    assert "UNSET" not in found


@pytest.fixture
def registries(environ):
    environ(NPM_TOKEN="npm", COMPANY_TOKEN="company", GITHUB_TOKEN="github")
    environ(PIP_INDEX_URL=PRIVATE_URL, https_proxy=PRIVATE_URL, PIP_CACHE_DIR="/users/me/pip")
    return "_authToken=${COMPANY_TOKEN}"


def test_an_install_of_the_users_code_gets_the_secrets_of_registries_and_no_other(registries):
    assert variables.for_registries(registries, with_credentials=True) == {
        "NPM_TOKEN": "npm",
        "COMPANY_TOKEN": "company",
        "PIP_INDEX_URL": PRIVATE_URL,
        "https_proxy": PRIVATE_URL,
    }


def test_an_install_of_a_workers_code_gets_only_addresses_without_their_logins(registries):
    found = variables.for_registries(registries, with_credentials=False)
    assert found == {"PIP_INDEX_URL": PUBLIC_URL, "https_proxy": PUBLIC_URL}


def test_only_secrets_that_could_still_be_allowed_are_listed_as_withheld(environ):
    environ(API_KEY="allowed", OTHER_KEY="withheld", PWD="/code/calc", EDITOR="vi")
    assert variables.withheld_names(Allowances.parse(["env:API_KEY"])) == ["OTHER_KEY"]
