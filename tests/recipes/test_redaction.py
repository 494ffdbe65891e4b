"""Removing credentials from logs."""

import pytest

from foreman.recipes.redaction import redacted


@pytest.mark.parametrize(
    "line",
    [
        "Authorization: Basic {}",
        'sent {{\\"api_key\\": \\"{}\\"}}',
        "DB_PASSWORD={} next",
        "AWS_SECRET_ACCESS_KEY: {}",
        "GET /x?a=1&key={}",
        "redis://:p@{}@host",
        "run --token {}",
        "AIza{}{}",
        "postgres://app:ab/{}+x@db",
        "app:{}@tcp(10.0.0.3:3306)/db",
        "password=b'{}'",
        "password  = {}",
        "password=ab&{}",
        "<password>{}</password>",
        "secretKey: '{}' 'STRIPE_KEY': '{}'",
        "AccountName=a;AccountKey={}==;",
        "[('x-api-key','{}'), ('authorization', 'Token {}')]",
        "authorization: token {}",
        "https://hooks.slack.com/services/T0/B0/{}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}",
    ],
)
def test_credentials_are_redacted(line):
    assert "s3cr3tvalue" not in redacted(line.format("s3cr3tvalue", "s3cr3tvalue"))


@pytest.mark.parametrize(
    "line",
    [
        "Unexpected token: } in JSON",
        "Basic authentication failed",
        "Missing authorization: user alice lacks a role",
        "GET http://host:8080/users/a@example.com",
    ],
)
def test_a_line_with_no_credential_is_left_unchanged(line):
    assert redacted(line) == line
