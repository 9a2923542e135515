"""The spec format's JSON Schema, for editors."""

import json
from typing import Any

from opspec.spec.model import Definition

SCHEMA_NAME = "opspec.schema.json"


def schema_file() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Definition.model_json_schema()}
    return json.dumps(_with_single_items(schema), indent=2, sort_keys=True) + "\n"


def _with_single_items(schema: Any) -> Any:
    """Wherever the format takes a list it also takes one item."""
    if isinstance(schema, list):
        return [_with_single_items(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    rewritten = {key: _with_single_items(value) for key, value in schema.items() if not _is_idle(key, schema)}
    return {"anyOf": [rewritten, rewritten["items"]]} if rewritten.get("type") == "array" else rewritten


def _is_idle(key: str, schema: dict[str, Any]) -> bool:
    """Releases of pydantic differ in what they write that says nothing, and the file must not."""
    if key == "title":
        return isinstance(schema[key], str)
    return (key, schema[key]) == ("additionalProperties", True) or (key in ("enum", "type") and "const" in schema)
