"""pydantic's validation errors, reworded for a spec's author."""

import re
from collections.abc import Iterator
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from opspec.errors import Diagnostic, suggest
from opspec.spec.model import Definition
from opspec.spec.source import KeyPath, Source

QUOTE_HINT = "YAML splits `[...]` and `{...}` at each comma: quote the expression"

_EXPECTED = {
    "bool_type": "`true` or `false`",
    "dict_type": "`key: value` lines",
    "int_type": "a whole number",
    "model_type": "`key: value` lines",
    "string_pattern_mismatch": "some text",
    "string_type": "text",
    "too_short": "at least one item",
}


def reword(error: ValidationError, source: Source) -> Iterator[Diagnostic]:
    details = error.errors()
    unknown = {tuple(detail["loc"]) for detail in details if detail["type"] == "extra_forbidden"}
    meant = {(path[:-1], suggest(path[-1], _keys_at(path[:-1]))) for path in unknown}
    failed_parents = {tuple(detail["loc"][:-1]) for detail in details}
    for detail in details:
        path: KeyPath = tuple(detail["loc"])
        # One mistake, one message: a misspelt key is also a missing one, and a bad item also shortens its list.
        if detail["type"] == "missing" and (path[:-1], f"did you mean `{path[-1]}`?") in meant:
            continue
        if detail["type"] == "too_short" and path in failed_parents:
            continue
        yield _reword(detail, path, source)


def _reword(detail: ErrorDetails, path: KeyPath, source: Source) -> Diagnostic:
    kind = detail["type"]
    written = _written_path(path, source)
    if kind == "extra_forbidden":
        return _unknown_key(path, written, source)
    if kind == "missing":
        message = f"`{path[-1]}` is missing from {_describe(path[:-1])}"
        return source.at_key(_written_path(path[:-1], source), "E111", message, f"add `{path[-1]}:`")
    found = _show(detail["input"])
    if path == ("opspec",):
        return source.at_value(path, "E112", f"format {found} is unknown to this release", "write `opspec: 1`")
    context = detail.get("ctx", {})
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        message = f"{found} is not a choice for {_describe(path)}"
        return source.at_value(written, "E113", message, suggest(detail["input"], choices))
    if kind == "value_error":
        wanted = str(context["error"]).removeprefix("expected ")
    elif "ge" in context:
        wanted = f"{context['ge']} or more"
    elif "le" in context:
        wanted = f"{context['le']} or less"
    else:
        wanted = _EXPECTED.get(kind, "another kind of value")
    return source.at_value(written, "E114", f"{_describe(path)} cannot be {found}", f"write {wanted}")


def _unknown_key(path: KeyPath, written: KeyPath, source: Source) -> Diagnostic:
    key = str(path[-1])
    value_is_empty = not source.place(written).text
    is_fragment = value_is_empty and len(path) > 1 and not key.isidentifier()
    hint = QUOTE_HINT if is_fragment else suggest(key, _keys_at(path[:-1]))
    return source.at_key(written, "E110", f"unknown key `{key}` in {_describe(path[:-1])}", hint)


def _written_path(path: KeyPath, source: Source) -> KeyPath:
    """Drop the list index where the author wrote one item without a list."""
    written: KeyPath = ()
    for part in path:
        if isinstance(part, str) or (*written, part) in source.places:
            written = (*written, part)
    return written


def _describe(path: KeyPath) -> str:
    names = [part for part in path if isinstance(part, str)]
    return f"`{'.'.join(names)}`" if names else "the spec"


def _show(value: object) -> str:
    if value is None or value in ([], (), {}, ""):
        return "empty"
    if isinstance(value, list | tuple | dict):
        return "a mapping" if isinstance(value, dict) else "a list"
    return f"`{str(value)[:60]}`"


def _keys_at(path: KeyPath) -> list[str]:
    model: type[BaseModel] = Definition
    for part in path:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return list(model.model_fields)


def _model_in(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
