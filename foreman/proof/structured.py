"""Results that must fit a JSON Schema.

jsonschema and referencing are slow to import, so each function imports what it needs.
"""

import re
from pathlib import Path
from typing import Any

from foreman import files
from foreman.antigravity_native.printed import DISPLAY_FIELDS
from foreman.antigravity_native.steps import load_json
from foreman.errors import ForemanError, usage_error
from foreman.system.text import one_line


def read_schema(path: Path) -> dict[str, Any]:
    """Read a schema, or raise a usage error if it is invalid or agy can't use it."""
    from jsonschema import SchemaError

    schema = files.read_object(path)
    if schema.get("type") != "object":
        raise usage_error(f'{path}: agy needs "type": "object" at the root.', "Wrap the value.")
    try:
        _validator(schema).check_schema(schema)
    except SchemaError as error:
        raise usage_error(f"{path}, at {error.json_path}: {one_line(error.message)}.") from None
    return schema


def checked_result(structured: Any, reply: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Return a turn's JSON object, or raise `schema_mismatch` if it does not fit the schema.

    The object is agy's structured output. Without that, it is the reply, bare or in one fence.
    """
    if structured is None:
        structured = load_json(_without_fence(reply))
    if not isinstance(structured, dict):
        raise ForemanError("schema_mismatch", "The reply is not exactly one JSON object.")
    # agy adds fields for its own display, which stay only if the schema asks for them.
    dropped = set(DISPLAY_FIELDS) - set(schema.get("properties", ()))
    result = {key: value for key, value in structured.items() if key not in dropped}
    _validate(result, schema)
    return result


def _without_fence(reply: str) -> str:
    fenced = re.fullmatch(r"```json\r?\n(.*)\n```", reply.strip(), re.DOTALL)
    if fenced:
        return fenced[1]
    return reply


def _validate(result: dict[str, Any], schema: dict[str, Any]) -> None:
    from referencing.exceptions import Unresolvable

    try:
        mismatch = next(_validator(schema).iter_errors(result), None)
    except (Unresolvable, RecursionError) as error:
        detail = f"The schema can't be applied: {error}."
        raise ForemanError("schema_mismatch", detail, "Fix it.") from None
    if mismatch:
        detail = f"At {mismatch.json_path}: {one_line(mismatch.message)}."
        raise ForemanError("schema_mismatch", detail)


def _validator(schema: dict[str, Any]) -> Any:
    from jsonschema.validators import validator_for
    from referencing import Registry

    validator_class = validator_for(schema)
    # With an empty registry, a $ref never makes us fetch anything.
    return validator_class(schema, registry=Registry())
