"""What the core has worked out for a call, in NumPy's terms: for the `numpy` back end, and for reports."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from opspec.dtypes import Array, dtype_named
from opspec.ir.arithmetic import NUMPY_TYPES
from opspec.ir.evaluate import Environment, run_program
from opspec.ir.program import Buffer, symbol_name
from opspec.plan.plan import Plan

Column = int | bytes
"""One 64-bit word for all samples, or one for each. A float is the bits of a double."""


def run(plan: Plan, samples: int, buffers: Sequence[tuple[Any, ...] | None], params: Sequence[Column]) -> None:
    """Each of the caller's buffers has a name, an address, a step, and columns of offsets, sizes and strides."""
    program = plan.program
    on_host = {}
    for slot, column in zip(program.params.values(), params, strict=True):
        if isinstance(column, bytes):
            rows, columns = slot.rows_and_columns
            on_host[slot.name] = _values(column, dtype_named(slot.dtype).is_float).reshape(rows * columns, -1)
    for sample in range(samples):
        views = {name: _view(program.buffers[name], sample, *rest) for name, *rest in filter(None, buffers)}
        if not views[program.outputs[0]].size:
            continue
        sizes = {
            symbol_name(name, key): np.asarray(views[name].shape[axis])
            for name in plan.inputs
            for axis, key in enumerate(("height", "width"))
        }
        elements = {name: values[:, sample % values.shape[1]] for name, values in on_host.items()}
        run_program(program, Environment(sizes, elements, views))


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


def _view(buffer: Buffer, sample: int, address: int, step: int, *columns: Column) -> Array:
    """One sample as an HWC array, which does not own the memory."""
    offset, height, width, *strides = (
        int(_values(each)[sample]) if isinstance(each, bytes) else each for each in columns
    )
    dtype = dtype_named(buffer.dtype)
    interface = {
        "version": 3,
        "data": (address + sample * step + offset or 1, False),
        "shape": (height, width, buffer.channels),
        "strides": tuple(strides),
        "typestr": f"|V{dtype.size}",
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface)).view(dtype.numpy)
