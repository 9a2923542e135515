"""Which schedule a stage gets on a GPU."""

from itertools import accumulate

from opspec.codegen.analysis.read_patterns import counters_along_row, image_loads, loops_down_bytes
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.gpu.reduction import single_position
from opspec.codegen.gpu.slides import sums_of
from opspec.codegen.gpu.strips import window_of
from opspec.codegen.gpu.tile_size import choose_tile
from opspec.codegen.gpu.tiles import tile_cases
from opspec.codegen.schedules import (
    ByLength,
    ByScale,
    Pixels,
    Reduction,
    Scan,
    Schedule,
    Slides,
    Stacks,
    Strips,
    Tiles,
    Walk,
)
from opspec.ir.program import Kind

_MOST_KEPT_IN_STRIP, _MOST_KEPT_OF_WINDOW = 64, 108  # registers
_FEWEST_ROWS_KEPT = 3  # two are read again more cheaply, unless the image grows
_FEWEST_ROWS_OF_WINDOW = 9  # a tile shares the rows of a shorter one well enough
_MOST_SLID_SUMS = 32
_MOST_UNROLLED_NODES = 3000  # past that, a stack takes too long to compile
_MOST_STRIP_NODES, _MOST_SLID_NODES = 1500, 2400
_MOST_BINNED_VALUES, _MOST_REDUCED_VALUES = 32, 96
_MOST_REDUCTION_NODES = 800


def choose_for_gpu(writer: KernelWriter) -> Schedule:
    if writer.stage.kind is Kind.SCAN:
        return Scan()
    if writer.stage.kind is Kind.RECURRENCE:
        return Walk()
    if writer.stage.kind is not Kind.MAP:
        return _reduction(writer)
    if not writer.variant.addressing.is_tiled:
        return Pixels()
    return _slides(writer) or _strips(writer) or _by_scale(writer) or _stacks(writer) or _tiles(writer)


def _reduction(writer: KernelWriter) -> Reduction:
    if writer.variant.addressing.is_tiled:
        (name,) = writer.stage.stores
        buffer, nodes = writer.memory.buffers[name], writer.size(writer.once(single_position))
        is_binned = writer.program.graph.constant(buffer.width) != 1
        for width in (16, 8, 4, 2):
            if (
                width * buffer.channels <= (_MOST_BINNED_VALUES if is_binned else _MOST_REDUCED_VALUES)
                and width * nodes <= _MOST_REDUCTION_NODES
            ):
                return Reduction(width)
    return Reduction(1)


def _slides(writer: KernelWriter) -> Slides | None:
    if not (sliding := writer.once(sums_of)):
        return None
    widths = (8, 4, 2) if sliding.has_wide_rows else (4, 2)
    light = (each for each in widths if each * (sliding.term.work + sliding.rest.work) <= _MOST_SLID_NODES)
    return Slides(next((each for each in light if each * len(sliding.loads) <= _MOST_SLID_SUMS), 1))


def _strips(writer: KernelWriter) -> Strips | None:
    window = writer.once(window_of)
    if not window or window.rows < _FEWEST_ROWS_KEPT:
        return None
    kept = window.rows * len(window.reduced.values)
    if not window.is_scaled:
        has_wide_rows = len(window.reduced.loads()) > len(window.reduced.values)
        is_worth_it = window.rows >= _FEWEST_ROWS_OF_WINDOW and has_wide_rows and 4 * kept <= _MOST_KEPT_OF_WINDOW
        return Strips(4, 1 + window.rows % 2) if is_worth_it else None
    for width in (4, 2, 1):
        if width * kept <= _MOST_KEPT_IN_STRIP and width * window.reduced.work <= _MOST_STRIP_NODES:
            return Strips(width)
    return None


def _by_scale(writer: KernelWriter) -> ByScale | None:
    """Only where arithmetic is the limit, since the kernel then takes longer to compile."""
    window, variant = writer.once(window_of), writer.variant
    if not window or not window.is_scaled or window.rows >= _FEWEST_ROWS_KEPT:
        return None
    is_light = 4 * window.reduced.work <= _MOST_STRIP_NODES and len(window.reduced.values) <= 4
    is_usual = writer.memory.is_aligned and not variant.per_sample and not variant.planar
    if not (writer.memory.holds_only_bytes and is_light and is_usual):
        return None
    tiles = _tiles(writer)
    return ByScale(Strips(4), tiles) if tiles != Tiles(1, 1) else None  # whose blocks are of another size


def _stacks(writer: KernelWriter) -> Stacks | ByLength | None:
    graph, grouped = writer.graph, [case for case in writer.once(tile_cases) if case.guarded]
    if not grouped:
        return None
    turn = sum(map(writer.pixel.work_of_turn, counters_along_row(writer.pixel, writer.memory)))

    def unrolling(width: int, height: int, turns: tuple[int, ...]) -> Stacks:
        costs = accumulate(each * turn * width * height for each in turns)
        return Stacks(width, height, turns[: sum(cost <= _MOST_UNROLLED_NODES for cost in costs)])

    if any(graph.open_loops[load.operands[0]] for case in grouped for load in image_loads(case, writer.memory)):
        return ByLength(unrolling(4, 1, (2, 3, 4, 6)), unrolling(2, 1, (8, 11)))
    return unrolling(1, 4, (4, 6) if writer.variant.per_sample else (3, 4, 6, 9, 12, 18))


def _tiles(writer: KernelWriter) -> Tiles:
    cases = writer.once(tile_cases)
    largest = max(cases, key=lambda case: case.work)
    usual = cases if not writer.variant.per_sample else [largest]  # among mixed sizes, the others are taken too
    if any(loops_down_bytes(case, writer.memory) for case in usual):
        return Tiles(8, 1)
    share = max(round(sum(case.work for case in cases) / max(largest.work, 1)), 1)
    pointwise = writer.is_pointwise
    return Tiles(*choose_tile(largest, writer.memory, list(writer.stage.stores), pointwise, share))
