"""A function's signature as the inputs, params and options of a spec."""

import inspect
import keyword
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from types import UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin

import numpy as np

from opspec.api.tracing.places import Line
from opspec.dtypes import IMAGE_DTYPES
from opspec.errors import SpecError
from opspec.spec.fields import ANY
from opspec.spec.model import snake_case

_TYPES: dict[object, str] = {bool: "bool", int: "int", float: "double"}


@dataclass(frozen=True)
class Param:
    """More about a pipeline's param, as in `Annotated[float, opspec.Param(shape=3, min=0)]`.

    An entry of `shape` may also be `"channels"`, or first `"any"`.
    """

    shape: int | str | tuple[int | str, ...] | None = None
    min: float | None = None
    max: float | None = None
    doc: str | None = None
    type: str | None = None


Seed: TypeAlias = Annotated[int, Param(type="seed")]
"""Any integer of up to 64 bits; or an array with one for each sample, which may be on the device."""


class _Unreadable(Exception):
    """A message and a hint."""


def header_of(function: Callable[..., Any], line: Line) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(function) or "A pipeline.").partition("\n\n")
    header: dict[str, Any] = {
        "opspec": 1,
        "name": operator_name(getattr(function, "__name__", "")),
        "summary": " ".join(summary.split()),
        **({"description": description} if description else {}),
        "support": {"dtypes": list(IMAGE_DTYPES), "channels": ANY},
        "inputs": {},
    }
    try:
        for parameter in inspect.signature(function).parameters.values():
            section, declared = _declaration(function, parameter, is_first=not header["inputs"])
            header.setdefault(section, {})[parameter.name] = declared
        if not header["inputs"]:
            raise _Unreadable("the pipeline takes no image", "images are its positional arguments")
    except _Unreadable as error:
        raise SpecError([line.diagnostic("E231", *error.args)]) from None
    return header


def operator_name(words: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", words))[:64]
    return name if name[:1].isalpha() and not keyword.iskeyword(snake_case(name)) else "Pipeline"


def _declaration(function: Callable[..., Any], parameter: inspect.Parameter, is_first: bool) -> tuple[str, Any]:
    name, default = parameter.name, parameter.default
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise _Unreadable(f"`*{name}` leaves the arguments open", "name each one")
    annotation = _resolved(function, parameter)
    if parameter.kind is not parameter.KEYWORD_ONLY:
        if (
            default is not parameter.empty
            or annotation in (bool, int, float, Seed)
            or get_origin(annotation) is Literal
        ):
            raise _Unreadable(f"`{name}` is positional, so it would be an image", f"put a `*` before `{name}`")
        return "inputs", {} if is_first else {"dtype": ANY, "channels": ANY, "size": ANY}
    if default is None:
        raise _Unreadable(f"the default of `{name}` is None", "give it a number, or no default")
    stated = {} if default is parameter.empty else {"default": np.asarray(default, object).tolist()}
    stated = {key: _plain(value) for key, value in stated.items()}
    if get_origin(annotation) is Literal:
        return "options", {"values": list(get_args(annotation)), **stated}
    if annotation is parameter.empty and stated and np.asarray(stated["default"]).dtype.kind in "bif":
        values = np.asarray(stated["default"])
        annotation = Seed if name == "seed" else Annotated[type(values.flat[0].item()), Param(values.shape or None)]
    declared = _described(annotation)
    if "type" not in declared:
        hint = "annotate it as `int`, `float`, `bool`, `opspec.Seed`, a tuple of those, or a `Literal`"
        raise _Unreadable(f"`{name}` has no type that a pipeline can take", hint)
    if "shape" not in declared and np.ndim(stated.get("default", 0)):
        declared["shape"] = list(np.shape(stated["default"]))
    return "params", declared | stated


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def _resolved(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Under `from __future__ import annotations` it is text. An image's may name what is not imported."""
    if not isinstance(parameter.annotation, str):
        return parameter.annotation
    try:
        return eval(parameter.annotation, getattr(inspect.unwrap(function), "__globals__", {}))
    except NameError:
        return None


def _described(annotation: Any) -> dict[str, Any]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        declared = _described(parts[0])
        for extra in parts[1:]:
            declared |= _metadata(extra)
        return declared
    if origin in (Union, UnionType):
        return next(filter(None, map(_described, parts)), {})
    if origin is tuple and parts and Ellipsis not in parts:
        inner = _described(float if float in parts else parts[0])
        return inner | {"shape": [len(parts), *inner.get("shape", ())]}
    if parts:  # a list or a sequence, whose length is stated elsewhere
        return _described(parts[0])
    return {"type": _TYPES[annotation]} if annotation in _TYPES else {}


def _metadata(extra: Any) -> dict[str, Any]:
    """`Ge`, `Le` and `Interval` of the annotated-types package are read too."""
    given = asdict(extra) if isinstance(extra, Param) else extra if isinstance(extra, dict) else {}
    given = {"min": getattr(extra, "ge", None), "max": getattr(extra, "le", None), **given}
    if getattr(extra, "gt", None) is not None or getattr(extra, "lt", None) is not None:
        raise _Unreadable("a param's bounds include their ends", "use `opspec.Param(min=..., max=...)`")
    if given.get("shape") is not None:
        given["shape"] = list(given["shape"]) if isinstance(given["shape"], list | tuple) else [given["shape"]]
    return {key: value for key, value in given.items() if value is not None}
