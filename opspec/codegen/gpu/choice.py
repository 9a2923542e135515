"""Which schedule a stage gets on a GPU."""

from dataclasses import replace
from itertools import accumulate

from opspec.codegen.analysis.read_patterns import counters_along_row, image_loads, loops_down_bytes
from opspec.codegen.emit.bands import BandParts
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.gpu.reduction import single_position
from opspec.codegen.gpu.slides import sums_of
from opspec.codegen.gpu.strips import window_of
from opspec.codegen.gpu.tile_size import choose_tile
from opspec.codegen.gpu.tiles import largest_case, tile_cases
from opspec.codegen.schedules import (
    Bands,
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

_MOST_KEPT_IN_STRIP = 64  # registers
_FEWEST_ROWS_KEPT = 3  # two are read again more cheaply, unless the image grows
_TALLEST_FOR_WIDE_SLIDES = 40  # rows: narrower strips can be longer, which repays adding up the first window
_MOST_SLID_SUMS = 32
_MOST_UNROLLED_NODES = 3000  # past that, a stack takes too long to compile
_MOST_STRIP_NODES, _MOST_SLID_NODES = 1500, 2400
_MOST_BINNED_VALUES, _MOST_REDUCED_VALUES = 32, 96
_MOST_REDUCTION_NODES = 800
_BAND_BYTES, _LONGEST_BAND_ROW = 32 * 1024, 512
_FEWEST_BAND_ROWS, _USUAL_BAND_ROWS = 32, 64
_TALLEST_IN_A_BAND = 4  # reading shared memory again costs less than the registers of a taller tile


def choose_for_gpu(writer: KernelWriter) -> Schedule:
    if writer.stage.kind is Kind.SCAN:
        return Scan()
    if writer.stage.kind is Kind.RECURRENCE:
        return Walk()
    if writer.stage.kind is not Kind.MAP:
        return _reduction(writer)
    if not writer.variant.addressing.is_tiled:
        return Pixels()
    if writer.stage.band:
        tiles = _tiles(writer)
        return replace(tiles, height=min(tiles.height, _TALLEST_IN_A_BAND))
    return _slides(writer) or _strips(writer) or _by_scale(writer) or _stacks(writer) or _tiles(writer)


def band_of_tiles(parts: BandParts, filler: Schedule, reader: Schedule) -> Bands:
    """The widest that leaves room for a step of some rows, or of a whole window if that is slid."""
    extra = int(parts.extra.range.high)
    fewest = extra + 1 if parts.extreme else _FEWEST_BAND_ROWS
    longest_row = min(_LONGEST_BAND_ROW, _BAND_BYTES // (extra + fewest))
    columns = next((each for each in (512, 256, 128, 64, 32) if each * parts.pixel_bytes <= longest_row), 16)
    rows = min(_BAND_BYTES // (columns * parts.pixel_bytes) - extra, max(_USUAL_BAND_ROWS, fewest))
    return Bands(filler, reader, columns, rows if parts.extreme else rows // 16 * 16)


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
    is_short = sliding.rows.range.high <= _TALLEST_FOR_WIDE_SLIDES
    widths = (8, 4, 2) if sliding.has_wide_rows and is_short else (4, 2)
    light = (each for each in widths if each * (sliding.term.work + sliding.rest.work) <= _MOST_SLID_NODES)
    return Slides(next((each for each in light if each * len(sliding.loads) <= _MOST_SLID_SUMS), 1))


def _strips(writer: KernelWriter) -> Strips | None:
    window = writer.once(window_of)
    if not window or window.rows < _FEWEST_ROWS_KEPT:
        return None
    kept = window.rows * len(window.reduced.values)
    for width in (4, 2, 1):
        if width * kept <= _MOST_KEPT_IN_STRIP and width * window.reduced.work <= _MOST_STRIP_NODES:
            return Strips(width)
    return None


def _by_scale(writer: KernelWriter) -> ByScale | None:
    """Only where arithmetic is the limit, since the kernel then takes longer to compile."""
    window, variant = writer.once(window_of), writer.variant
    if not window or window.rows >= _FEWEST_ROWS_KEPT:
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
    largest = writer.once(largest_case)
    usual = cases if not writer.variant.per_sample else [largest]  # among mixed sizes, the others are taken too
    if any(loops_down_bytes(case, writer.memory) for case in usual):
        return Tiles(8, 1)
    share = max(round(sum(case.work for case in cases) / max(largest.work, 1)), 1)
    pointwise = writer.is_pointwise
    return Tiles(*choose_tile(largest, writer.memory, list(writer.stage.stores), pointwise, share))
