"""Recognising credentials in variables and settings files."""

import pytest

from foreman.system import credentials

SECRET = "hunter2-of-the-user"


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("GITHUB_TOKEN", "x", True),
        ("AWS_SECRET_ACCESS_KEY", "x", True),
        ("PGPASSWORD", "x", True),
        ("SSH_AUTH_SOCK", "/run/agent", True),
        ("npm_config__authToken", "x", True),
        ("REDIS_URL", "redis://:word@host", True),
        ("ANYTHING", "ghp_" + "a" * 36, True),
        ("REDIS_URL", "redis://localhost:6379", False),
        ("GIT_AUTHOR_NAME", "Someone", False),
        ("TOKENIZERS_PARALLELISM", "false", False),
        ("KEYBOARD_LAYOUT", "us", False),
        ("DJANGO_SETTINGS_MODULE", "site.settings", False),
    ],
)
def test_secret_variables_are_told_from_ordinary_ones(name, value, is_secret):
    assert credentials.is_secret(name, value) == is_secret


@pytest.mark.parametrize(
    "line",
    [
        f"//host.example/:_authToken={SECRET}",
        f"# _auth={SECRET}",
        f"index-url = https://me:{SECRET}@host.example/simple",
        f'npmAuthToken: "{SECRET}"',
        f'password = "{SECRET}"',
    ],
)
def test_a_settings_file_loses_its_credentials_and_keeps_the_rest(line):
    kept = credentials.without_credentials(f"timeout = 60\r\n{line}\r\n")
    assert SECRET not in kept
    assert "timeout = 60" in kept
