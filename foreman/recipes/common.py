"""What the recipes share."""

import subprocess
from collections.abc import Sequence
from typing import IO, Any, TypedDict

from foreman import ForemanError, Result


class ModelOptions(TypedDict, total=False):
    """The options of `ask` that every recipe passes on."""

    tier: str | None
    model: str | None
    timeout: str | float | None
    inherit_auth: bool | None


def with_defaults(options: ModelOptions, **defaults: str) -> dict[str, Any]:
    return defaults | {name: value for name, value in options.items() if value is not None}


def refused(detail: str, next_step: str = "") -> ForemanError:
    return ForemanError("usage_error", detail, next_step)


def answer_of(result: Result) -> dict[str, Any]:
    """Give a proven, structured answer, or raise why there is none."""
    if not result.delivered:
        raise ForemanError(result.code or "agy_failed", result.message, "")
    return result.details["structured"]


def strict_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """Make the schema of an object that has all of these properties and no other."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def run_tool(argv: Sequence[str], seconds: float, stdout: IO[bytes] | None = None) -> str | None:
    """Run another program; gives what it complained of if it failed."""
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=stdout or subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=seconds,
        )
    except FileNotFoundError:
        raise ForemanError("tool_missing", f"{argv[0]} is not on PATH.") from None
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {seconds:g}s"
    return done.stderr.decode(errors="replace").strip()[-1000:] if done.returncode else None


TEXT = {"type": "string", "minLength": 1}
TEXTS = {"type": "array", "items": {"type": "string"}}
