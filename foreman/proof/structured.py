"""Results that must fit a JSON Schema."""

import re
from pathlib import Path
from typing import Any

from foreman import files
from foreman.antigravity_native.printed import DISPLAY_FIELDS
from foreman.antigravity_native.steps import load_json
from foreman.errors import ForemanError, usage_error
from foreman.system.text import one_line


def _validator(schema: dict[str, Any]) -> Any:
    from jsonschema.validators import validator_for
    from referencing import Registry

    # An empty registry: a $ref never makes us fetch anything.
    return validator_for(schema)(schema, registry=Registry())


def read_schema(path: Path) -> dict[str, Any]:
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
    """agy's structured output, or else a reply that is one JSON object, bare or in one fence."""
    from referencing.exceptions import Unresolvable

    if structured is None:
        fenced = re.fullmatch(r"```json\r?\n(.*)\n```", reply.strip(), re.DOTALL)
        structured = load_json(fenced[1] if fenced else reply)
    if not isinstance(structured, dict):
        raise ForemanError("schema_mismatch", "The reply is not exactly one JSON object.")
    dropped = set(DISPLAY_FIELDS) - set(schema.get("properties", ()))
    result = {key: value for key, value in structured.items() if key not in dropped}
    try:
        error = next(_validator(schema).iter_errors(result), None)
    except (Unresolvable, RecursionError) as trouble:
        raise ForemanError(
            "schema_mismatch", f"The schema can't be applied: {trouble}.", "Fix it."
        ) from None
    if error:
        raise ForemanError("schema_mismatch", f"At {error.json_path}: {one_line(error.message)}.")
    return result
