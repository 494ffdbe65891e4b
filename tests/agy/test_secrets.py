"""What a worker reads goes to the model, so it gets no secret that nobody granted."""

import pytest
from support.helpers import SONNET, cli, logs_of, make_repository, refusal, write

import foreman
from foreman.system import paths

SECRETS = {
    "GITHUB_TOKEN": "hunter2",
    "AWS_SECRET_ACCESS_KEY": "hunter2",
    "DATABASE_URL": "postgres://me:hunter2@db/x",
}
SHOW = "Run `env | grep -e hunter2 -e ordinary`"


def seen_by(result):
    return sorted(line.partition("=")[0] for line in result.response.split("\n") if "=" in line)


@pytest.fixture
def secrets(agy, monkeypatch):
    """A Herdr pane gets its variables from the shell's start-up file, and not from us."""
    variables = SECRETS | {"TOKENIZERS_PARALLELISM": "ordinary"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    write(agy.home / ".bashrc", "".join(f"export {n}={v}\n" for n, v in variables.items()))


@pytest.mark.parametrize("yolo", [None, True])
def test_variables_that_look_like_secrets_are_withheld(secrets, agy, pane, yolo):
    for start in (foreman.run, foreman.ask):
        assert seen_by(start(SHOW, model=SONNET, yolo=yolo)) == ["TOKENIZERS_PARALLELISM"]


def test_a_secret_that_only_herdrs_shell_has_is_withheld(secrets, agy, herdr, monkeypatch):
    for name in SECRETS:
        monkeypatch.delenv(name)
    assert seen_by(foreman.run(SHOW, model=SONNET)) == ["TOKENIZERS_PARALLELISM"]


def test_pass_env_lasts_for_the_job_and_its_value_is_never_stored(agy, pane, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    count = "Run `env | grep hunter | cut -c1-14`"
    assert cli("project", "--pass-env", "GITHUB_TOKEN").status == 0
    first = foreman.run(count, model=SONNET, pass_env=["DATABASE_URL"])
    for result in (first, foreman.run(count, resume=first.id)):
        assert seen_by(result) == ["DATABASE_URL", "GITHUB_TOKEN"]
    assert seen_by(foreman.ask(count, pass_env="GITHUB_TOKEN")) == ["GITHUB_TOKEN"]
    stored = [path for path in paths.state_dir().rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in stored)


@pytest.mark.parametrize("value", ["GITHUB_TOKEN=hunter2", "$hunter2"])
def test_pass_env_takes_a_name_and_repeats_no_value(agy, value):
    error = refusal(foreman.run, "x", pass_env=value)
    assert error.exit_status == 2
    assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    ("place", "server"),
    [
        ("home/.gemini/config/mcp_config.json", {"env": {"KEY": "${GITHUB_TOKEN}"}}),
        ("home/.gemini/config/plugins/p/mcp_config.json", {"args": ["-e", "GITHUB_TOKEN"]}),
        ("project/.agents/mcp_config.json", {"headers": {"A": "Bearer $GITHUB_TOKEN"}}),
    ],
)
def test_a_configured_mcp_server_gets_the_variables_that_it_names(secrets, agy, place, server):
    other = {"env": {"DATABASE_URL": "its own"}}
    write(agy.root / place, {"mcpServers": {"one": server, "other": other}})
    assert seen_by(foreman.run(SHOW)) == ["GITHUB_TOKEN", "TOKENIZERS_PARALLELISM"]


def test_agy_keeps_the_login_of_its_proxy(agy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2@proxy.invalid")
    assert seen_by(foreman.ask(SHOW)) == ["HTTPS_PROXY"]


@pytest.mark.parametrize("value", ["ordinary", "https://me:hunter2@example.invalid"])
def test_git_settings_in_variables_do_not_break_git(agy, monkeypatch, value):
    make_repository()
    for name, setting in {"COUNT": "1", "KEY_0": "my.setting", "VALUE_0": value}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", setting)
    result = foreman.run("Fix it. Run `git config -l`", check="git status")
    assert result.delivered
    assert "failed_commands" not in result.details
    assert ("my.setting" in result.response) == (value == "ordinary")


@pytest.mark.parametrize("sandbox", ["on", "off"])
@pytest.mark.parametrize("name", [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml"])
def test_credential_files_cannot_be_read(agy, monkeypatch, name, sandbox):
    monkeypatch.setenv("AGY_FOREMAN_SANDBOX", sandbox)
    agy.set_settings(permissions={"allow": [f"read_file({agy.home})"]})
    path = write(agy.home / name, "hunter2")
    result = foreman.run(f"Read `{path}`. Run `cat ~/{name}`. Run `grep -r h {path.parent}`.")
    transcript = (logs_of(agy, result.conversation_id) / "transcript.jsonl").read_text()
    assert result.delivered
    assert "hunter2" not in transcript


def test_allow_opens_one_credential_file_and_not_its_neighbours(agy):
    known, key = write(agy.home / ".ssh/known_hosts", "x"), write(agy.home / ".ssh/id_rsa", "x")
    task = f"Read `{known}`. Read `{key}`."
    foreman.run(task, allow=["read_file(~/.ssh/known_hosts)", "read_file(*)"])
    reads = [call["verdict"] for call in agy.tool_calls if call["action"] == "read_file"]
    assert reads == ["allow", "deny"]


def test_a_credential_file_that_is_a_link_cannot_be_read(agy):
    link = agy.home / ".aws/credentials"
    link.parent.mkdir()
    link.symlink_to(write(agy.home / "dotfiles/aws", "hunter2"))
    foreman.run(f"Read `{link}`.")
    assert [call["verdict"] for call in agy.tool_calls if call["action"] == "read_file"] == ["deny"]


def test_a_link_that_cannot_be_followed_does_not_open_the_links_beside_it(agy):
    link = agy.home / ".aws/credentials"
    link.parent.mkdir()
    link.symlink_to(write(agy.home / "dotfiles/aws", "hunter2"))
    link.with_name("loop").symlink_to("loop")
    foreman.run(f"Read `{link}`.")
    assert [call["verdict"] for call in agy.tool_calls if call["action"] == "read_file"] == ["deny"]


@pytest.mark.parametrize(("text", "verdict"), [("<mirror/>", "allow"), ("<password>x", "deny")])
def test_a_build_tools_settings_are_denied_only_if_they_hold_a_credential(agy, text, verdict):
    foreman.run(f"Read `{write(agy.home / '.m2/settings.xml', text)}`.")
    assert [one["verdict"] for one in agy.tool_calls if one["action"] == "read_file"] == [verdict]


def test_a_name_that_only_starts_like_a_credential_folder_can_be_listed(agy, monkeypatch):
    monkeypatch.setenv("AGY_FOREMAN_SANDBOX", "off")
    write(agy.home / ".config/gh/hosts.yml", "x")
    assert (
        "plain" in foreman.run(f"Run `cat {write(agy.home / '.config/ghostty', 'plain')}`").response
    )


def test_pass_env_cannot_change_who_pays(agy):
    assert "--inherit-auth" in str(refusal(foreman.run, "x", pass_env="GEMINI_API_KEY"))


def test_an_mcp_server_cannot_change_who_pays(agy, pane, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "hunter2")
    write(agy.home / ".bashrc", "export GEMINI_API_KEY=hunter2\n")
    server = {"env": {"KEY": "${GEMINI_API_KEY}"}}
    write(agy.home / ".gemini/config/mcp_config.json", {"mcpServers": {"one": server}})
    result = foreman.run(SHOW, model=SONNET)
    assert result.delivered
    assert seen_by(result) == []


def test_a_credentials_variable_that_names_the_home_does_not_close_it(agy, monkeypatch):
    monkeypatch.setenv("GNUPGHOME", str(agy.home))
    agy.set_settings(permissions={"allow": [f"read_file({agy.home})"]})
    foreman.run(f"Read `{write(agy.home / 'notes.txt', 'x')}`.")
    assert [one["verdict"] for one in agy.tool_calls if one["action"] == "read_file"] == ["allow"]
