"""An operator's options and params as members of a C struct."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from opspec.cases.configuration import Configuration
from opspec.export import c_text
from opspec.ir.nodes import INT32
from opspec.spec.fields import OptionValue
from opspec.spec.model import Option, Param, Spec, snake_case

NO_SUCH_OPTION = 2**62


def is_enumerated(option: Option) -> bool:
    """An option of whole numbers or truths is given as itself."""
    return not all(isinstance(value, int) for value in option.values)


def option_text(spec: Spec, name: str, value: OptionValue) -> str:
    option = spec.definition.options[name]
    if not is_enumerated(option):
        return c_text.whole(int(value))
    return _enumerators(spec)[name, option.values.index(value)]


@lru_cache(maxsize=1)
def _enumerators(spec: Spec) -> dict[tuple[str, int], str]:
    """By option and place. One that would repeat an earlier one gets trailing underscores."""
    names: dict[tuple[str, int], str] = {}
    for name, option in spec.definition.options.items():
        for place, value in enumerate(option.values):
            word = c_text.constant("OP", f"{snake_case(spec.name)}_{name}_{re.sub('^-', 'minus_', str(value))}")
            while word in names.values():
                word += "_"
            names[name, place] = word
    return names


def c_type(declared: Param | Option) -> str:
    if isinstance(declared, Param) and declared.shape:
        return "OpspecValues"
    return "int64_t" if isinstance(declared, Option) or declared.type in ("int", "bool", "seed") else "double"


def device_dtypes(configuration: Configuration) -> dict[str, str]:
    """The params that may be on a GPU, each with the dtype that it must have there."""
    program, declared = configuration.program, configuration.spec.definition.params
    on_host = program.needed_on_host()
    return {name: device_dtype(declared[name]) for name in program.params if name not in on_host}


def device_dtype(param: Param) -> str:
    if param.type == "seed":
        return "int64"
    if param.type in ("int", "bool"):
        return "int32" if all(INT32[0] <= (end or 0) <= INT32[1] for end in (param.min, param.max)) else "int64"
    return "float32" if param.type == "float" else "float64"


def default_text(spec: Spec, name: str) -> str:
    declared = spec.definition.arguments[name]
    if c_type(declared) == "OpspecValues":
        return "{nullptr, 0}"
    if declared.default is None:
        return "OPSPEC_UNSET" if c_type(declared) == "int64_t" else "OPSPEC_UNSET_REAL"
    return _scalar_text(spec, name, declared.default)


def setter(spec: Spec, arguments: Mapping[str, Any]) -> str:
    """A lambda that puts a Python call's keywords in the struct."""
    statements = " ".join(_assignments(spec, arguments))
    return f"[](Params& params) {{ {statements} }}" if statements else "[](Params&) {}"


def _assignments(spec: Spec, arguments: Mapping[str, Any]) -> Iterator[str]:
    for number, (name, declared) in enumerate(spec.definition.arguments.items()):
        if name not in arguments:
            continue
        target = f"params.{c_text.member(name)}"
        if c_type(declared) == "OpspecValues":
            values = np.ravel(np.array(arguments[name], np.float64)).tolist()
            yield f"static const double values_{number}[] = {c_text.braces(map(c_text.real, values))};"
            yield f"{target} = {{values_{number}, {len(values)}}};"
        else:
            yield f"{target} = {_scalar_text(spec, name, arguments[name])};"


def _scalar_text(spec: Spec, name: str, value: Any) -> str:
    declared = spec.definition.arguments[name]
    if isinstance(declared, Option):
        return option_text(spec, name, value) if value in declared.values else str(NO_SUCH_OPTION)
    return c_text.whole(value) if c_type(declared) == "int64_t" else c_text.real(float(value))
