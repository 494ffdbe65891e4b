"""What one command gets: its variables, its private home and its rights."""

import os
from pathlib import Path

import pytest
from support.helpers import write

from foreman.checks import grants
from foreman.checks.confinement.policy import UNCONFINED
from foreman.checks.grants import Purpose
from foreman.checks.layout import Layout
from foreman.checks.project import Folder, Project
from foreman.checks.ready_folder import GitAccess, ReadyFolder
from foreman.model.check_spec import Allowances

SECRET = "hunter2"
GO_BUILDS = ".cache/go-build"
MOVING_VARIABLES = ("CARGO_HOME", "GOPATH", "GOMODCACHE", "GOENV", "NPM_CONFIG_USERCONFIG")


@pytest.fixture
def ready(agy, monkeypatch):
    """A clean checkout of a worker's code."""
    for name in (*MOVING_VARIABLES, "GOPROXY", "PIP_CONFIG_FILE", "UV_CONFIG_FILE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    folder = Folder(str(agy.root / "clean/tree"), agy.root / "clean/aside")
    folder.aside.mkdir(parents=True)
    return ReadyFolder(Project(os.getcwd()), folder, Layout(), GitAccess(), is_users_code=False)


@pytest.fixture
def command(lenient):
    def open_context(ready, purpose=Purpose.CHECK, allow=(), mechanism=lenient):
        return grants.open_command_context(ready, purpose, Allowances.parse(allow), mechanism)

    return open_context


@pytest.mark.parametrize(
    ("purpose", "allow", "names", "has_network"),
    [
        (Purpose.CHECK, [], {"NO_INSTALL", "OFFLINE"}, False),
        (Purpose.CHECK, ["network"], {"NO_INSTALL"}, True),
        (Purpose.SETUP, [], {"STORE"}, True),
    ],
)
def test_a_commands_purpose_decides_its_variables_and_its_network(
    ready, command, purpose, allow, names, has_network
):
    ready.layout.no_install_variables["NO_INSTALL"] = "1"
    ready.layout.offline_variables["OFFLINE"] = "1"
    ready.layout.setup_variables["STORE"] = "~/store"
    with command(ready, purpose, allow) as context:
        assert context.variables.keys() & {"NO_INSTALL", "OFFLINE", "STORE"} == names
        assert context.policy.network == has_network
        assert (os.path.realpath("/etc/resolv.conf") in context.policy.readable) == has_network


@pytest.mark.parametrize("purpose", Purpose)
def test_unconfined_only_a_check_is_pointed_at_our_downloads(agy, ready, command, purpose):
    store = write(agy.root / "ours/.cargo/registry/crate", "").parent
    ready.layout.stores[".cargo/registry"] = str(store)
    expected = {Purpose.CHECK: str(store.parent), Purpose.SETUP: None}
    with command(ready, purpose, mechanism=UNCONFINED) as context:
        assert context.variables.get("CARGO_HOME") == expected[purpose]
        assert context.variables["HOME"] == str(agy.home)


def test_a_check_finds_our_downloads_or_else_the_users(agy, ready, command):
    write(agy.home / "go/pkg/mod/module", "the user's")
    write(agy.home / ".cargo/registry/crate", "the user's")
    ours = write(agy.root / "ours/crate", "ours")
    ready.layout.stores[".cargo/registry"] = str(ours.parent)
    with command(ready):
        assert (ready.home / "go/pkg/mod/module").read_text() == "the user's"
        assert (ready.home / ".cargo/registry/crate").read_text() == "ours"


def test_a_check_gets_build_settings_without_tokens_even_on_the_users_code(agy, ready, command):
    write(agy.home / ".cargo/config.toml", f'jobs = 2\ntoken = "{SECRET}"\n')
    write(agy.home / ".npmrc", "fund=false\n")
    with command(ready._replace(is_users_code=True)):
        assert (ready.home / ".cargo/config.toml").read_text() == "jobs = 2\n"
        assert not (ready.home / ".npmrc").exists()


@pytest.mark.parametrize("is_users_code", [True, False])
def test_only_a_set_up_of_the_users_own_code_gets_registry_tokens(
    agy, ready, command, monkeypatch, is_users_code
):
    monkeypatch.setenv("NPM_TOKEN", SECRET)
    settings = write(agy.home / ".npmrc", f"fund=false\n_authToken={SECRET}\n")
    with command(ready._replace(is_users_code=is_users_code), Purpose.SETUP) as context:
        text = (ready.home / ".npmrc").read_text()
        assert "fund=false" in text
        assert (SECRET in text) == is_users_code
        assert ("NPM_TOKEN" in context.variables) == is_users_code
        assert (str(settings) in context.policy.readable) == is_users_code


def test_settings_open_the_certificates_that_they_name_and_nothing_else(agy, ready, command):
    lines = [
        "cafile=/srv/company.pem",
        "prefix=/srv/private",
        f"directory={agy.home}",
    ]
    with command(ready, Purpose.SETUP) as context:
        before = set(context.policy.readable)
    write(agy.home / ".npmrc", "\n".join(lines))
    with command(ready, Purpose.SETUP) as context:
        assert set(context.policy.readable) - before == {"/srv/company.pem"}


def test_a_relative_name_in_settings_opens_nothing(agy, ready, command):
    write(agy.home / ".npmrc", "cafile=/.\n")
    with command(ready, Purpose.SETUP) as context:
        assert [path for path in context.policy.readable if not os.path.isabs(path)] == []


@pytest.mark.parametrize(("purpose", "name"), [(Purpose.CHECK, GO_BUILDS), (Purpose.SETUP, ".npm")])
def test_the_users_code_fills_a_shared_cache_and_a_workers_code_gets_a_copy(
    ready, command, purpose, name
):
    shared = ready.project.shared_state / "caches" / name
    entry = ready.home / name / "entry"
    with command(ready._replace(is_users_code=True), purpose) as context:
        assert str(shared) in context.policy.writable
        entry.write_text("the user's")
    with command(ready, purpose) as context:
        assert context.policy.writable == [ready.folder.top, str(ready.folder.aside)]
        assert entry.read_text() == "the user's"
        entry.write_text("the worker's")
    with command(ready, purpose):
        assert entry.read_text() == "the worker's"
    assert (shared / "entry").read_text() == "the user's"


def test_a_workers_code_gets_an_empty_cache_if_none_is_shared(ready, command):
    with command(ready):
        assert os.listdir(ready.home / GO_BUILDS) == []


def test_opened_paths_in_the_users_home_are_found_in_the_private_one(agy, ready, command):
    inside = write(agy.home / "data/words", "words").parent
    outside = write(agy.root / "out/file", "").parent
    gone = agy.home / "gone"
    with command(ready, allow=[f"read:{inside}", f"write:{outside}", f"read:{gone}"]) as context:
        assert (ready.home / "data/words").read_text() == "words"
        assert not (ready.home / "gone").is_symlink()
        assert str(inside) in context.policy.readable
        assert str(inside) not in context.policy.writable
        assert str(outside) in context.policy.writable


@pytest.mark.parametrize(("access", "reaches_user"), [("read", False), ("write", True)])
def test_our_caches_give_way_only_inside_a_folder_that_is_opened_for_writing(
    agy, ready, command, access, reaches_user
):
    users_cache = agy.home / GO_BUILDS
    users_cache.mkdir(parents=True)
    with command(ready, Purpose.SETUP, allow=[f"{access}:{users_cache.parent}"]):
        (ready.home / GO_BUILDS / "entry").touch()
        assert (ready.home / ".npm").is_dir()
    assert (users_cache / "entry").exists() == reaches_user


def test_a_commands_program_is_opened_but_nothing_in_the_users_checkout(agy, ready, command):
    tool = write(agy.home / "tools/run", "")
    own = write(Path.cwd() / "run", "")
    project = ready.project._replace(commands=(str(tool), str(own)))
    with command(ready._replace(project=project)) as context:
        assert str(tool) in context.policy.readable
        assert str(own) not in context.policy.readable


def test_a_link_in_the_checkouts_part_of_the_search_path_opens_nothing(
    agy, ready, command, monkeypatch
):
    key = write(agy.home / ".ssh/id_ed25519", SECRET)
    Path("bin").mkdir()
    Path("bin/tool").symlink_to(key)
    monkeypatch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)
    with command(ready) as context:
        assert str(key) not in context.policy.readable
