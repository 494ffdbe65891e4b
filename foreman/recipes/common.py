"""What the recipes share: model options, answer schemas, and running other programs."""

import subprocess
from collections.abc import Sequence
from typing import IO, Any, TypedDict

from foreman import ForemanError, Result

TEXT_SCHEMA = {"type": "string", "minLength": 1}
TEXT_LIST_SCHEMA = {"type": "array", "items": {"type": "string"}}

_STDERR_TAIL_CHARACTERS = 1000


class ModelOptions(TypedDict, total=False):
    """The options of `ask` that every recipe passes on."""

    tier: str | None
    model: str | None
    timeout: str | float | None
    inherit_auth: bool | None


def with_defaults(options: ModelOptions, **defaults: str) -> dict[str, Any]:
    """Return keyword arguments for `ask`: the options that are set, over the defaults."""
    chosen = {name: value for name, value in options.items() if value is not None}
    return defaults | chosen


def usage_error(detail: str, next_step: str = "") -> ForemanError:
    """Return the error for a wrong option or input file."""
    return ForemanError("usage_error", detail, next_step)


def structured_answer(result: Result) -> dict[str, Any]:
    """Return a proven, structured answer, or raise why there is none."""
    if not result.delivered:
        raise ForemanError(result.code or "agy_failed", result.message, "")
    return result.details["structured"]


def strict_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """Return the schema of an object that has all of these properties and no other."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def run_tool(argv: Sequence[str], timeout: float, stdout: IO[bytes] | None = None) -> str | None:
    """Run another program. Return None if it succeeds, or its error text, which may be empty."""
    try:
        process = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=stdout or subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=timeout,
        )
    except FileNotFoundError:
        raise ForemanError("tool_missing", f"{argv[0]} is not on PATH.") from None
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {timeout:g}s"
    if process.returncode == 0:
        return None
    stderr = process.stderr.decode(errors="replace").strip()
    return stderr[-_STDERR_TAIL_CHARACTERS:]
