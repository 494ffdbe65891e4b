"""Herdr's socket API: one JSON request a connection."""

import json
import os
import socket
from pathlib import Path
from typing import Any

from foreman import files
from foreman.errors import ForemanError
from foreman.system import paths

SESSION = {"source": "herdr:antigravity_cli", "agent": "agy", "kind": "id"}
_ANSWER_SECONDS = 10
_MAX_REPLY_BYTES = 16 * 1024 * 1024


class Refused(ForemanError):
    """Herdr answered with an error, so the request had no effect."""

    def __init__(self, method: str, error: dict[str, Any]) -> None:
        self.reason = str(error.get("code"))
        super().__init__(
            "herdr_failed", f"Herdr refused {method}: {error.get('message')} ({self.reason})."
        )


def socket_path() -> str:
    base, session = paths.config_home() / "herdr", os.environ.get("HERDR_SESSION")
    usual = base / "sessions" / session if session and session != "default" else base
    return os.environ.get("HERDR_SOCKET_PATH") or str(usual / "herdr.sock")


def call(path: str, method: str, **params: Any) -> dict[str, Any]:
    # Encoded first: if the server finds nothing to read on a new connection, it sleeps 100 ms.
    request = json.dumps({"id": "agy-foreman", "method": method, "params": params}).encode() + b"\n"
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_ANSWER_SECONDS)
            connection.connect(path)
            connection.sendall(request)
            with connection.makefile("rb") as stream:
                reply = json.loads(stream.readline(_MAX_REPLY_BYTES))
    except (OSError, ValueError) as error:
        reason = error if isinstance(error, OSError) else "no reply"
        raise ForemanError(
            "herdr_failed", f"Herdr at {path} did not answer {method}: {reason}."
        ) from None
    if "error" in reply:
        raise Refused(method, reply["error"])
    return dict(reply["result"])


def require_integration() -> None:
    """Without Herdr's hook in agy's hooks.json, a pane never learns its conversation."""
    folder = os.environ.get("ANTIGRAVITY_CLI_CONFIG_DIR")
    hooks = (Path(folder) if folder else paths.agy_config()) / "hooks.json"
    block = files.read_optional_object(hooks).get("herdr")
    if not isinstance(block, dict) or block.get("enabled") is False:
        raise ForemanError("integration_missing", f"{hooks} has no enabled `herdr` block.")
