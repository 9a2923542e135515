"""From a checked call and its outputs to launches: which variant of each kernel, its record and its grid."""

from dataclasses import dataclass, field, replace

import numpy as np

from opspec.api.call import Call
from opspec.api.images import Images, workspace
from opspec.codegen.kernel import MAX_TILED_AREA, MAX_TILED_SIDE, STAGE, Kernel, Schedule, Target, Variant
from opspec.dtypes import Array
from opspec.ir.evaluate import Environment, Evaluator
from opspec.ir.nodes import MAX_SIZE
from opspec.ir.program import Kind, Role, symbol_name
from opspec.plan.plan import StagePlan
from opspec.toolchain import warm_start

_BUFFER_ALIGNMENT = 256
_BLOCKS_TO_FILL_GPU = 16_384
_MOST_TURNS = 4


@dataclass
class Launch:
    kernel: Kernel
    records: Array
    samples: int
    blocks: int  # for each sample
    positions: int  # in all
    slots: list[int]  # each buffer's place among the call's addresses
    cleared_bytes: int  # how much of the last buffer must be zero beforehand


@dataclass
class Launches:
    """The addresses of a call are its arrays', then the workspace's plus each of `workspace_offsets`."""

    items: list[Launch] = field(default_factory=list)
    workspace_offsets: list[int] = field(default_factory=list)
    workspace_bytes: int = 0


@dataclass(frozen=True)
class _Extent:
    """The rectangle that a launch covers, and the buffers as that launch sees them."""

    height: Array
    width: Array
    samples: int
    images: dict[str, Images]


def plan_launches(call: Call, arrays: dict[str, Images], target: Target) -> Launches:
    """`arrays` holds the call's inputs and outputs, in the order of their addresses."""
    program, launches = call.program, Launches()
    images, places = dict(arrays), {name: place for place, name in enumerate(arrays)}
    for number, planned in enumerate(call.plan.stages):
        stage = planned.stage
        height, width = map(np.asarray, call.evaluator.values([stage.height, stage.width]))
        if not call.samples or not (height * width).any():
            continue
        known = [images[name] for name in planned.buffers if name in images]
        is_irregular = not call.irregular.isdisjoint(planned.arguments)
        # A stage that is the same for every sample, such as a blur before N crops of one frame, runs once.
        writes_output = any(program.buffers[name].role is Role.OUTPUT for name in stage.stores)
        is_repeated = is_irregular or writes_output or any(each.count is not None for each in known)
        size = 0
        for name in (name for name in stage.stores if name not in images):
            buffer = program.buffers[name]
            images[name], size = workspace(
                buffer.dtype, buffer.channels, *call.size_of(buffer), call.samples if is_repeated else None
            )
            places[name] = len(places)
            launches.workspace_offsets.append(launches.workspace_bytes)
            launches.workspace_bytes += -(-size // _BUFFER_ALIGNMENT) * _BUFFER_ALIGNMENT
        own = {name: images[name] for name in planned.buffers}
        per_sample = is_irregular or any(each.offsets is not None for each in own.values())
        extent = _flattened(call, planned, _Extent(height, width, call.samples if is_repeated else 1, own), per_sample)
        kernel = _choose_kernel(call, number, extent, Variant(target, Schedule.GENERAL, per_sample=per_sample))
        records, blocks = _prologue(call, kernel, extent, per_sample)
        slots = [places[name] for name in kernel.buffers]
        positions = int(np.mean(extent.height * extent.width) * extent.samples)
        cleared = size if stage.kind in (Kind.SUM, Kind.MAXIMUM) else 0
        launches.items.append(Launch(kernel, records, extent.samples, blocks, positions, slots, cleared))
    return launches


def _pixel_bytes(images: Images) -> int:
    """From one column to the next if the rows are packed, and otherwise 0."""
    return images.element_size * (images.channels if images.is_interleaved else images.is_planar)


def _flattened(call: Call, planned: StagePlan, extent: _Extent, per_sample: bool) -> _Extent:
    """A pointwise job on contiguous images is one long row, so that an odd width costs nothing."""
    area = extent.height * extent.width
    pictures = {name: each for name, each in extent.images.items() if name not in call.program.params}
    sizes = {name: _pixel_bytes(each) for name, each in pictures.items()}
    rows_join = (
        sizes[name] and ((each.row_stride == extent.width * sizes[name]) | (extent.height == 1)).all()
        for name, each in pictures.items()
    )
    if not planned.can_flatten or area.max() > MAX_TILED_SIDE or not all(rows_join):
        return extent
    samples = extent.samples
    steps = {name: area * sizes.get(name, 0) for name in extent.images}
    if (
        not per_sample
        and area * samples <= MAX_TILED_SIDE
        and all(each.step == steps[name] for name, each in extent.images.items())
    ):
        area, samples = np.asarray(area * samples), 1
    images = dict(extent.images)
    for name, each in pictures.items():
        step = each.step if samples > 1 else 0
        images[name] = replace(
            each, width=np.asarray(area), row_stride=np.asarray(0), pixel_stride=np.asarray(sizes[name]), step=step
        )
    return _Extent(np.asarray(1), np.asarray(area), samples, images)


def _choose_kernel(call: Call, number: int, extent: _Extent, general: Variant) -> Kernel:
    plan, images = call.plan, extent.images
    for each in images.values():
        if not each.is_aligned(each.element_size, each.row_stride, each.pixel_stride, each.channel_stride):
            return warm_start.kernel(plan, number, replace(general, schedule=Schedule.BYTEWISE))
    pictures = {name: each for name, each in images.items() if name not in call.program.params}
    is_packed = all(_pixel_bytes(each) and np.abs(each.row_stride).max() <= MAX_SIZE for each in pictures.values())
    fits = (
        np.maximum(extent.height, extent.width).max() <= MAX_TILED_SIDE
        and (extent.height * extent.width).max() <= MAX_TILED_AREA
    )
    if not (is_packed and fits and plan.stages[number].is_worth_tiling):
        return warm_start.kernel(plan, number, general)
    planar = frozenset(name for name, each in pictures.items() if each.is_planar)
    aligned = warm_start.kernel(plan, number, replace(general, schedule=Schedule.ALIGNED, planar=planar))
    for name, needed in aligned.alignments.items():
        each = images[name]
        strides = [each.row_stride, each.channel_stride] if each.is_planar else [each.row_stride]
        if needed.whole_rows and call.program.buffers[name].role is not Role.WORKSPACE:  # whose rows are padded
            strides.append(each.width * _pixel_bytes(each))
        if not each.is_aligned(needed.bytes, *strides):
            return warm_start.kernel(plan, number, replace(general, schedule=Schedule.UNALIGNED, planar=planar))
    return aligned


def _prologue(call: Call, kernel: Kernel, extent: _Extent, per_sample: bool) -> tuple[Array, int]:
    symbols = {**call.symbols, symbol_name(STAGE, "height"): extent.height, symbol_name(STAGE, "width"): extent.width}
    symbols[symbol_name(STAGE, "samples")] = np.asarray(extent.samples)
    for name, each in extent.images.items():
        symbols.update((key, value) for key, value in each.symbols(name).items() if key.endswith("stride"))
        symbols[symbol_name(name, "step")] = np.asarray(each.step)
        if per_sample:
            symbols[symbol_name(name, "offset")] = each.starts(extent.samples)
    roots = [kernel.blocks, *(value for member in kernel.fields for value in member.values)]
    computed = dict(zip(roots, Evaluator(kernel.graph, Environment(symbols, call.params)).values(roots), strict=True))
    records = np.zeros(extent.samples if per_sample else 1, kernel.record_dtype)
    for member in kernel.fields:
        if member.param:
            records[member.name] = call.params[member.param]
        elif member.length:
            records[member.name] = np.stack(np.broadcast_arrays(*(computed[value] for value in member.values)), axis=-1)
        else:
            records[member.name] = computed[member.values[0]]
    blocks = np.broadcast_to(computed[kernel.blocks], len(records))
    # Samples of many sizes share one grid: a large one loops over its blocks, so that small ones do not wait idle.
    # While blocks are plenty, each takes several turns, so that it reads its record less often.
    turns = np.clip(blocks.sum() // _BLOCKS_TO_FILL_GPU, 1, _MOST_TURNS) if per_sample else 1
    return records, int(np.ceil(min(blocks.max(), 2 * np.ceil(blocks.mean())) / turns))
