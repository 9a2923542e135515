"""Which schedule a stage gets on a GPU."""

from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.gpu.reduction import single_position
from opspec.codegen.gpu.slides import sums_of
from opspec.codegen.gpu.strips import window_of
from opspec.codegen.gpu.tile_size import choose_tile
from opspec.codegen.gpu.tiles import tile_cases
from opspec.codegen.schedules import Pixels, Reduction, Scan, Schedule, Slides, Strips, Tiles, Walk
from opspec.ir.program import Kind

_MOST_KEPT_IN_STRIP, _MOST_KEPT_OF_WINDOW = 64, 108  # registers
_FEWEST_ROWS_OF_WINDOW = 9  # a tile shares the rows of a shorter one well enough
_MOST_SLID_SUMS = 32
_MOST_STRIP_NODES = 1500
_MOST_REDUCED_VALUES = 32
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
    return _slides(writer) or _strips(writer) or _tiles(writer)


def _reduction(writer: KernelWriter) -> Reduction:
    if writer.variant.addressing.is_tiled:
        (name,) = writer.stage.stores
        channels, nodes = writer.memory.buffers[name].channels, writer.size(writer.once(single_position))
        for width in (16, 8, 4, 2):
            if width * channels <= _MOST_REDUCED_VALUES and width * nodes <= _MOST_REDUCTION_NODES:
                return Reduction(width)
    return Reduction(1)


def _slides(writer: KernelWriter) -> Slides | None:
    if not (sliding := writer.once(sums_of)):
        return None
    widths = (8, 4, 2) if len(sliding.term.loads()) > len(sliding.loads) else (4, 2)
    light = (each for each in widths if each * (sliding.term.work + sliding.rest.work) <= _MOST_STRIP_NODES)
    return Slides(next((each for each in light if each * len(sliding.loads) <= _MOST_SLID_SUMS), 1))


def _strips(writer: KernelWriter) -> Strips | None:
    window = writer.once(window_of)
    if not window:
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


def _tiles(writer: KernelWriter) -> Tiles:
    cases = writer.once(tile_cases)
    largest = max(cases, key=lambda case: case.work)
    share = max(round(sum(case.work for case in cases) / max(largest.work, 1)), 1)
    pointwise = writer.is_pointwise
    return Tiles(*choose_tile(largest, writer.memory, list(writer.stage.stores), pointwise, share))
