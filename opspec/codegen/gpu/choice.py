"""Which schedule a stage gets on a GPU."""

from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.gpu.reduction import single_position
from opspec.codegen.gpu.strips import window_of
from opspec.codegen.gpu.tile_size import choose_tile
from opspec.codegen.gpu.tiles import tile_cases
from opspec.codegen.schedules import Pixels, Reduction, Scan, Schedule, Strips, Tiles
from opspec.ir.program import Kind

_MOST_KEPT_IN_STRIP = 64  # registers
_MOST_STRIP_NODES = 1500
_MOST_REDUCED_VALUES = 32
_MOST_REDUCTION_NODES = 800


def choose_for_gpu(writer: KernelWriter) -> Schedule:
    if writer.stage.kind is Kind.SCAN:
        return Scan()
    if writer.stage.kind is not Kind.MAP:
        return _reduction(writer)
    if not writer.variant.addressing.is_tiled:
        return Pixels()
    return _strips(writer) or _tiles(writer)


def _reduction(writer: KernelWriter) -> Reduction:
    if writer.variant.addressing.is_tiled:
        (name,) = writer.stage.stores
        channels, nodes = writer.memory.buffers[name].channels, writer.size(writer.once(single_position))
        for width in (16, 8, 4, 2):
            if width * channels <= _MOST_REDUCED_VALUES and width * nodes <= _MOST_REDUCTION_NODES:
                return Reduction(width)
    return Reduction(1)


def _strips(writer: KernelWriter) -> Strips | None:
    if window := writer.once(window_of):
        kept = window.rows * len(window.reduced.values)
        for width in (4, 2, 1):
            if width * kept <= _MOST_KEPT_IN_STRIP and width * window.reduced.work <= _MOST_STRIP_NODES:
                return Strips(width)
    return None


def _tiles(writer: KernelWriter) -> Tiles:
    cases = writer.once(tile_cases)
    largest = max(cases, key=lambda case: case.work)
    share = max(round(sum(case.work for case in cases) / max(largest.work, 1)), 1)
    pointwise = writer.program.is_pointwise(writer.stage)
    return Tiles(*choose_tile(largest, writer.memory, list(writer.stage.stores), pointwise, share))
