"""A bug of ours ends as a result, which a test might take for the failure that it expects."""

import pytest


@pytest.fixture(autouse=True)
def no_internal_error(request):
    if "agy" not in request.fixturenames or request.node.get_closest_marker("has_bug"):
        yield
        return
    state = request.getfixturevalue("agy").home / ".local" / "state" / "agy-foreman"
    yield
    for log in [*state.glob("errors.log"), *state.glob("assignments/*/turn.log")]:
        text = log.read_text()
        assert "internal error" not in text, text
        assert "Traceback" not in text, text
