"""Params as IR: those that the caller gives, and those that a pipeline computes for a step."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from opspec.dtypes import dtype_named, saturate
from opspec.errors import Code
from opspec.ir.expr import Expr, Operand, value_type
from opspec.ir.nodes import INT32, INT64, NodeId, Op, Range, Type
from opspec.ir.program import Buffer, Check, ParamSlot, Program, Role
from opspec.ir.ranges import dtype_range, to_f32
from opspec.lang.operators import Operators
from opspec.lang.values import LangError, Rows, Value, describe, integer, number, plain
from opspec.spec.fields import ANY
from opspec.spec.model import Param

MAX_ELEMENTS = 16_384
_EXAMPLE_ROWS = 70  # more than a word has bits
_DTYPES = {"bool": "bool", "int": "int64", "seed": "int64", "float": "float32", "double": "float64"}


def make_slot(name: str, param: Param, shape: tuple[int, ...], sample_dtype: str) -> ParamSlot:
    has_any_rows = param.shape[:1] == (ANY,)
    if min(shape, default=1) < 1 or math.prod(shape) > MAX_ELEMENTS:
        raise LangError(f"a param has 1 to {MAX_ELEMENTS:,} elements, not {list(shape)}", "pass it as an input")
    dtype = _DTYPES.get(param.type, sample_dtype)
    if param.default is not None and not (has_any_rows and param.default == []):
        _flatten(as_value(param.default), shape[has_any_rows:], f"the default of `{name}`")
    shape = (_EXAMPLE_ROWS, *shape[1:]) if has_any_rows else shape
    return ParamSlot(name, param.type, dtype, shape, _bounds(param), param.default, has_any_rows)


def _bounds(param: Param) -> Range:
    """The stated bounds, with the type's own where none is stated."""
    if param.type in ("int", "seed"):
        return _integer_bounds(param) if param.type == "int" else Range(*INT64)
    limits = dtype_named(_DTYPES.get(param.type, "float64"))
    low = limits.lowest if param.min is None else max(float(param.min), limits.lowest)
    high = limits.highest if param.max is None else min(float(param.max), limits.highest)
    return Range(low, high)


def _integer_bounds(param: Param) -> Range:
    """An unstated end is int32's, unless the stated one lies beyond it."""
    low = INT32[0] if param.min is None else int(param.min)
    high = INT32[1] if param.max is None else int(param.max)
    if low <= high:
        return Range(low, high)
    return Range(INT64[0], high) if param.min is None else Range(low, INT64[1])


def given_by_caller(program: Program, slot: ParamSlot) -> Value:
    graph = program.graph
    program.params[slot.name] = slot
    if slot.has_any_rows:
        return _rows_in_memory(program, slot)
    held = _converted_bounds(slot)
    elements = [
        graph.node(Op.PARAM, value_type(slot.dtype), graph.convert(index), name=slot.name, declared=held)
        for index in range(math.prod(slot.shape))
    ]
    return _nest([element.named(slot.name) for element in elements], slot.shape)


def _rows_in_memory(program: Program, slot: ParamSlot) -> Rows:
    graph, count, row_shape = program.graph, program.row_count(slot.name), slot.shape[1:]
    dtype = program.dtypes_on_device.get(slot.name, slot.dtype)
    length, columns = math.prod(row_shape), graph.convert(row_shape[-1]) if row_shape else count.maximum(1)
    lines = count.maximum(1) * (length // row_shape[-1]) if row_shape else graph.convert(1)
    buffer = program.buffers[slot.name] = Buffer(
        slot.name, Role.INPUT, dtype, 1, lines.id, columns.id, dtype_range(dtype)
    )

    def row(index: Expr) -> Value:
        first, width = index.minimum(count - 1).maximum(0), math.prod(row_shape[-1:])
        places = [(first * (length // width) + each // width, graph.convert(each % width)) for each in range(length)]
        loads = (program.load(buffer, *(place if row_shape else place[::-1]))[0] for place in places)
        return _nest(list(map(slot.converted, loads)), row_shape)

    return Rows(count, row, row_shape)


def _computed_rows(program: Program, slot: ParamSlot, value: Value, owner: str) -> Value:
    """A list keeps its length. Rows that the caller gives are clamped, as those on a device are."""
    row_shape = slot.shape[1:]
    if isinstance(value, Rows) and value.shape == row_shape:
        rows = value

        def row(index: Expr) -> Value:
            elements = _flatten(rows.row(index), row_shape, f"`{slot.name}`")
            return _nest([slot.converted(program.graph.convert(each)) for each in elements], row_shape)

        return Rows(rows.count, row, row_shape)
    depth, first = 0, value
    while isinstance(first, tuple) and first:
        depth, first = depth + 1, first[0]
    listed = value if isinstance(value, tuple) and (depth > len(row_shape) or not value) else (value,)
    one_row = replace(slot, shape=row_shape, has_any_rows=False)
    fixed = tuple(computed(program, one_row, each, owner) for each in listed)
    operators, graph = Operators(program), program.graph
    items = fixed or (_nest([slot.converted(graph.convert(0))] * math.prod(row_shape), row_shape),)
    return Rows(graph.convert(len(fixed)), partial(operators.item, items), row_shape)


def computed(program: Program, slot: ParamSlot, value: Value, owner: str) -> Value:
    """A step's argument, checked and converted as a caller's would be."""
    if slot.has_any_rows:
        return _computed_rows(program, slot, value, owner)
    graph = program.graph
    is_whole = slot.is_whole
    low, high, _ = slot.bounds
    message = f"{owner}: `{slot.name}` must lie between {low:g} and {high:g}"
    if slot.kind == "float":  # so that float32(0.1) meets a bound of 0.1
        low, high = min(low, to_f32(low)), max(high, to_f32(high))
    elements = []
    for item in _flatten(value, slot.shape, f"`{slot.name}`"):
        if is_whole:
            item = integer(int(item) if isinstance(item, float) and item.is_integer() else item, f"`{slot.name}`")
        if slot.kind == "seed" and isinstance(item, int) and INT64[1] < item < 2**64:
            item -= 2**64
        given = graph.convert(item, Type.INT if is_whole else Type.F64)
        if not graph.is_uniform(given.id):
            raise LangError(f"`{slot.name}` depends on pixels", "compute it from sizes, params and options")
        fits = (given >= low) & (given <= high)
        if fits.range.high == 0:
            raise LangError(message, "pass another value")
        if fits.range.low == 0:
            program.checks.append(Check(fits.id, Code.PARAM_RANGE, message))
        if isinstance(item, Expr) and item.type is value_type(slot.dtype):
            given = item
        elements.append(slot.converted(given))
    return _nest(elements, slot.shape)


def element_nodes(value: Value) -> tuple[NodeId, ...]:
    """Of a param, in row-major order."""
    if isinstance(value, Rows):
        count = value.count.builder.constant(value.count.id)
        return element_nodes(tuple(value.row(value.count.builder.convert(each)) for each in range(int(count or 0))))
    if isinstance(value, tuple):
        return tuple(node for item in value for node in element_nodes(item))
    assert isinstance(value, Expr)
    return (value.id,)


def as_value(data: object) -> Value:
    if isinstance(data, list):
        return tuple(map(as_value, data))
    assert isinstance(data, int | float)
    return data


def _converted_bounds(slot: ParamSlot) -> Range:
    if slot.kind == "sample" and slot.dtype == "bool":  # the one conversion that does not keep order
        return dtype_range("bool")
    if slot.kind == "sample":
        ends = saturate(np.array(slot.bounds[:2]), dtype_named(slot.dtype))
        return Range(*ends.astype(np.float64 if dtype_named(slot.dtype).is_float else np.int64).tolist())
    return Range(to_f32(slot.bounds.low), to_f32(slot.bounds.high)) if slot.kind == "float" else slot.bounds


def _flatten(value: Value, shape: tuple[int, ...], purpose: str, top: bool = True) -> list[Operand]:
    value = plain(value)
    if not isinstance(value, tuple) and (top or not shape):
        return [number(value)] * math.prod(shape)
    if not isinstance(value, tuple) or not shape or len(value) != shape[0]:
        wanted = f"a vector of {shape[0]}" if shape else "one number"
        raise LangError(f"{purpose} has {describe(value)} where it needs {wanted}", "match the param's `shape`")
    return [scalar for item in value for scalar in _flatten(item, shape[1:], purpose, top=False)]


def _nest(elements: Sequence[Expr], shape: tuple[int, ...]) -> Value:
    if not shape:
        return elements[0]
    stride = len(elements) // shape[0]
    return tuple(_nest(elements[start : start + stride], shape[1:]) for start in range(0, len(elements), stride))
