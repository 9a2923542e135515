"""The jobs to time: each of a spec's `bench` entries, over the dtypes and layouts that it covers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from opspec.api.operators import Operator
from opspec.cases.arguments import Draw, Sampler
from opspec.cases.configuration import Configuration
from opspec.dtypes import dtype_named
from opspec.errors import InvalidArgument
from opspec.ir.program import ParamSlot
from opspec.layouts import arrange, is_batched, is_planar, with_batch_axis
from opspec.spec.matrix import Cell, cells, default_options, restriction
from opspec.spec.model import Bench, Spec

MAX_BATCH = 4096

# Round figures for an H100, to size a batch by.
_SECONDS = 1.5e-3
_BYTES_PER_SECOND = 2.8e12
_NODES_PER_SECOND = 3e13


@dataclass(frozen=True)
class BenchCase:
    """`varshape` passes the batch as a list of slightly different sizes."""

    name: str
    dtype: str
    channels: int
    layout: str
    varshape: bool
    batch: int
    sizes: list[tuple[int, int]]
    arguments: dict[str, Any]


def bench_cases(spec: Spec) -> list[BenchCase]:
    """A job whose arguments the operator refuses gives no case, which the gate then finds missing."""
    found = []
    for number, job in enumerate(spec.definition.bench or (Bench(),), start=1):
        for cell, varshape in _cells(spec, job):
            if case := _case(spec, number, job, cell, varshape):
                found.append(case)
    return found


def _cells(spec: Spec, job: Bench) -> Iterator[tuple[Cell, bool]]:
    support = spec.definition.support
    chosen: dict[tuple[str, bool], Cell] = {}
    # A batch of one layout times the same kernels as single images of it, so each pixel order is timed once.
    for cell in sorted(cells(support), key=lambda cell: (cell.channels != 3, -len(cell.layout))):
        is_covered = cell.dtype in (job.dtypes or support.dtypes) and cell.layout in (job.layouts or support.layouts)
        if is_covered and job.channels in (None, cell.channels):
            chosen.setdefault((cell.dtype, is_planar(cell.layout)), cell)
    ordered = sorted(chosen.values(), key=cells(support).index)
    yield from ((cell, False) for cell in ordered)
    if ordered and job.varshape and support.varshape:
        yield ordered[0], True


def _case(spec: Spec, number: int, job: Bench, cell: Cell, varshape: bool) -> BenchCase | None:
    definition = spec.definition
    options = {
        name: job.args.get(name, value)
        for name, value in default_options(definition, (cell.dtype, cell.channels)).items()
    }
    if any(value not in definition.options[name].values for name, value in options.items()):
        return None
    if restriction(definition.support, (cell.dtype, cell.channels), options):
        return None
    configuration = Configuration(spec, options, cell.dtype, cell.channels)
    defaults = {name: param.default for name, param in definition.params.items() if param.default is not None}
    pinned = defaults | {name: value for name, value in job.args.items() if name in definition.params}
    if not all(_is_one_value(configuration.program.params[name], value) for name, value in pinned.items()):
        return None
    draw = Sampler(configuration, np.random.default_rng(0)).valid((job.height, job.width), pinned, typical=True)
    if draw is None or not _is_accepted(configuration, draw, cell.layout, {**options, **draw.params, **pinned}):
        return None
    layout = with_batch_axis(cell.layout, False) if varshape else cell.layout
    arguments = {**options, **draw.params, **pinned, "layout": layout}
    if job.out_layout:
        arguments["out_layout"] = job.out_layout
    batch = 1
    if varshape or is_batched(layout):
        batch = job.batch or _batch(configuration, draw)
    form = f"list of {layout}" if varshape else layout
    name = f"{number}: {cell.dtype}x{cell.channels} {form}"
    return BenchCase(name, cell.dtype, cell.channels, layout, varshape, batch, draw.sizes, arguments)


def _is_one_value(slot: ParamSlot, value: object) -> bool:
    try:
        array = np.asarray(value)
    except ValueError:
        return False
    return array.dtype.kind in "biuf" and array.shape in ((), slot.shape_of(array), slot.shape[slot.has_any_rows :])


def _is_accepted(configuration: Configuration, draw: Draw, layout: str, arguments: dict[str, Any]) -> bool:
    images = []
    for buffer, size in zip(configuration.inputs, draw.sizes, strict=True):
        shape = (*[1] * is_batched(layout), *size, buffer.channels)
        images.append(
            arrange(np.broadcast_to(np.zeros((), dtype_named(buffer.dtype).numpy), shape), buffer.axes(layout))
        )
    try:
        Operator.of(configuration.spec).check(*images, **arguments, layout=layout, backend="numpy")
    except InvalidArgument:
        return False
    return True


def _batch(configuration: Configuration, draw: Draw) -> int:
    graph = configuration.program.graph
    images = zip([*configuration.inputs, configuration.output], [*draw.sizes, draw.output], strict=True)
    moved = sum(math.prod(size) * image.channels * dtype_named(image.dtype).size for image, size in images)
    work = math.prod(draw.output) * sum(graph.varies[index] for index in graph.cone(configuration.values))
    return min(max(round(_SECONDS / max(moved / _BYTES_PER_SECOND, work / _NODES_PER_SECOND)), 1), MAX_BATCH)
