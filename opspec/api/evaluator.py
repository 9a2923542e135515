"""What the core has worked out for a call, in NumPy's terms: for the `numpy` back end, and for reports."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from opspec.dtypes import Array, dtype_named
from opspec.ir.arithmetic import NUMPY_TYPES
from opspec.ir.evaluate import Environment, Evaluator, run_program, symbols_of
from opspec.ir.expr import Builder, value_type
from opspec.ir.nodes import Op
from opspec.ir.program import BATCH, PLACE, ParamSlot, symbol_name
from opspec.ir.ranges import dtype_range
from opspec.plan.plan import Plan

Column = int | bytes
"""One 64-bit word for all samples, or one for each. A float is the bits of a double."""


def run(
    plan: Plan,
    samples: int,
    buffers: Sequence[tuple[Any, ...] | None],
    params: Sequence[Column],
    places: Sequence[Column],
) -> None:
    """A buffer has a name, a param's rows, an address, a step, a count, channels, and columns as for `_view`."""
    program, given = plan.program, {name: rest for name, _, *rest in filter(None, buffers)}
    rows = {name: count for name, count, *_ in filter(None, buffers)}
    on_host = {}
    for slot, column in zip(program.params.values(), params, strict=True):
        if isinstance(column, bytes) and not slot.has_any_rows:
            on_host[slot.name] = _values(column, dtype_named(slot.dtype).is_float).reshape(math.prod(slot.shape), -1)

    def view(name: str, number: int) -> Array:
        address, step, count, *rest = given[name]
        return _view(program.buffers[name].dtype, min(number, count - 1), address, step, *rest)

    sources = {take.source for take in program.takes.values()} & given.keys()
    batches = {name: [view(name, number) for number in range(given[name][2])] for name in sources}

    def environment(sample: int) -> Environment:
        views = {name: view(name, sample) for name in given}
        symbols = symbols_of({name: views[name].shape for name in plan.inputs})
        symbols |= {symbol_name(name, "count"): np.asarray(given[name][2]) for name in plan.inputs}
        symbols |= {symbol_name(PLACE, str(n)): np.asarray(_at(each, sample)) for n, each in enumerate(places)}
        symbols |= {symbol_name(name, "rows"): np.asarray(count) for name, count in rows.items()}
        symbols[symbol_name(BATCH, "count")] = np.asarray(samples)
        elements = {name: values[:, sample % values.shape[1]] for name, values in on_host.items()}
        elements |= {name: _settled(program.params[name], views[name]) for name in program.settled}
        return Environment(symbols, elements, views, batches)

    # One sample at a time, unless they read each other's images.
    for group in [range(samples)] if program.takes else ([sample] for sample in range(samples)):
        environments = list(map(environment, group))
        if environments[0].images[program.outputs[0]].size:
            run_program(program, environments)


def _settled(slot: ParamSlot, given: Array) -> Array:
    graph, type = Builder(), value_type(given.dtype.name)
    value = graph.node(Op.VARIABLE, type, name="given", declared=dtype_range(given.dtype.name))
    known = {value.id: given.reshape(-1).astype(NUMPY_TYPES[type])}
    (converted,) = Evaluator(graph, Environment({}, {})).values([slot.converted(value).id], known)
    return np.broadcast_to(converted, given.size)


def reports(plan: Plan, columns: Sequence[Column]) -> dict[str, Any]:
    """`columns` has one entry for each reported value, in order."""
    found: dict[str, Any] = {}
    remaining = iter(columns)
    for name, nodes in plan.reports.items():
        types = [plan.program.graph.nodes[node].type for node in nodes]
        values = [_values(next(remaining), type.is_float).astype(NUMPY_TYPES[type]) for type in types]
        items = np.stack(np.broadcast_arrays(*values), axis=-1)
        value = items if isinstance(plan.program.reports[name], tuple) else items[..., 0]
        found[name] = value if items.ndim == 2 else value.tolist()
    return found


def _values(column: Column, is_float: bool = False) -> Array:
    words = np.frombuffer(column, np.int64) if isinstance(column, bytes) else np.array(column, np.int64)
    return words.view(np.float64) if is_float else words


def _at(column: Column, sample: int) -> int:
    return int(_values(column)[sample]) if isinstance(column, bytes) else column


def _view(dtype_name: str, sample: int, address: int, step: int, channels: int, *columns: Column) -> Array:
    """One sample as an HWC array, which does not own the memory."""
    offset, height, width, *strides = (_at(each, sample) for each in columns)
    dtype = dtype_named(dtype_name)
    interface = {
        "version": 3,
        "data": (address + sample * step + offset or 1, False),
        "shape": (height, width, channels),
        "strides": tuple(strides),
        "typestr": f"|V{dtype.size}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface)).view(dtype.numpy)
