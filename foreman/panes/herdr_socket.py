"""Herdr's socket API: one JSON request for each connection."""

import json
import os
from pathlib import Path
from typing import Any

from foreman import files
from foreman.errors import ForemanError
from foreman.system import paths

# How Herdr describes a conversation id that its agy hook reported.
SESSION = {"source": "herdr:antigravity_cli", "agent": "agy", "kind": "id"}
_ANSWER_SECONDS = 10
_MAX_REPLY_BYTES = 16 * 1024 * 1024


class RefusedError(ForemanError):
    """Herdr answered with an error, so the request had no effect."""

    def __init__(self, method: str, error: dict[str, Any]) -> None:
        self.reason = str(error.get("code"))
        super().__init__(
            "herdr_failed", f"Herdr refused {method}: {error.get('message')} ({self.reason})."
        )


def socket_path() -> str:
    """Return the path of the Herdr server's socket, as Herdr's own client finds it."""
    explicit = os.environ.get("HERDR_SOCKET_PATH")
    if explicit:
        return explicit
    folder = paths.config_home() / "herdr"
    session = os.environ.get("HERDR_SESSION")
    if session and session != "default":
        folder = folder / "sessions" / session
    return str(folder / "herdr.sock")


def call(path: str, method: str, **params: Any) -> dict[str, Any]:
    """Send one request and return its result.

    Raise RefusedError if Herdr answers with an error, and a plain ForemanError if it does not
    answer, in which case the request may have had its effect.
    """
    # Encoded first: if the server finds nothing to read on a new connection, it sleeps 100 ms.
    request = json.dumps({"id": "agy-foreman", "method": method, "params": params}).encode() + b"\n"
    try:
        reply = json.loads(_exchange(path, request))
    except OSError as error:
        raise _no_answer(path, method, reason=str(error)) from None
    except ValueError:
        raise _no_answer(path, method, reason="no reply") from None
    if "error" in reply:
        raise RefusedError(method, reply["error"])
    return dict(reply["result"])


def _exchange(path: str, request: bytes) -> bytes:
    import socket  # slow to import, and a run on a pty has no use for it

    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_ANSWER_SECONDS)
        connection.connect(path)
        connection.sendall(request)
        with connection.makefile("rb") as stream:
            return stream.readline(_MAX_REPLY_BYTES)


def _no_answer(path: str, method: str, reason: str) -> ForemanError:
    return ForemanError("herdr_failed", f"Herdr at {path} did not answer {method}: {reason}.")


def require_integration() -> None:
    """Raise unless agy has Herdr's hook, without which a pane never learns its conversation."""
    folder = os.environ.get("ANTIGRAVITY_CLI_CONFIG_DIR") or paths.agy_config()
    hooks = Path(folder, "hooks.json")
    block = files.read_optional_object(hooks).get("herdr")
    if not isinstance(block, dict) or block.get("enabled") is False:
        raise ForemanError("integration_missing", f"{hooks} has no enabled `herdr` block.")
