"""Tiles that were timed to suit a way of reading better than the general estimate does, the best first."""

from opspec.codegen.analysis import read_patterns
from opspec.codegen.analysis.access import Pixel
from opspec.codegen.memory import Memory
from opspec.ir.nodes import Op

_SHORTEST_LINE = 5
_COMPARISONS_OF_A_WIDE_SORT = 150  # in one channel


def preferred_tiles(pixel: Pixel, memory: Memory, written: list[str]) -> list[tuple[int, int]]:
    if not memory.is_aligned or memory.variant.per_sample or memory.variant.planar:  # those were not timed
        return []
    stored = max(map(memory.pixel_bytes, written))
    read = max((memory.pixel_bytes(load.name) for load in read_patterns.image_loads(pixel, memory)), default=0)
    if read_patterns.loops_along_scaled_row(pixel, memory):  # rows share weights, and columns share nothing
        return [(2 if stored < 4 else 1, 4)]
    rows, columns = read_patterns.window_extent(pixel, memory)
    if rows == 1 and columns >= _SHORTEST_LINE:
        widest = 16 if read <= 2 else 8 if read <= 6 else 4
        return [(width, 1) for width in (16, 8, 4) if width <= widest]
    if columns == 1 and rows >= _SHORTEST_LINE and read > 2:
        return [(width, 8) for width in (4, 2, 1) if width * stored <= 24]
    if rows > 1 and columns > 1 and read <= 4 and sorts_widely(pixel):
        return [(4 if read == 1 else 2, 4), (2, 2)]
    if (rows, columns, read, stored) == (1, 1, 3, 3) and _looks_up_pixels(pixel):
        return [(16, 1)]
    if rows > 1 and columns > 1 and read <= 4 and _weighs_taps_by_value(pixel, memory):
        return [(4, 1)]
    return []


def _weighs_taps_by_value(pixel: Pixel, memory: Memory) -> bool:
    """As a bilateral filter does. Its pixels share only their loads."""
    graph = pixel.graph
    places = [node.operands[0] for node in graph.find(pixel.values, Op.PICK)]
    places += [load.operands[1] for load in pixel.loads() if memory.buffers[load.name].is_table]
    return sum(bool(graph.reads[place]) for place in places) > len(pixel.values)


def sorts_widely(pixel: Pixel) -> bool:
    """Such a network shares its sorted rows with the pixels below."""
    return len(pixel.graph.find(pixel.values, Op.MIN, Op.MAX)) >= _COMPARISONS_OF_A_WIDE_SORT * len(pixel.values)


def _looks_up_pixels(pixel: Pixel) -> bool:
    graph = pixel.graph
    lookups = graph.find(pixel.values, Op.PICK, Op.PARAM)
    return any(node.operands and graph.nodes[node.operands[0]].op is Op.LOAD for node in lookups)
