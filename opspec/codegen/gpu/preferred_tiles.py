"""Tiles that were timed to suit a way of reading better than the general estimate does, the best first."""

from opspec.codegen.analysis import read_patterns
from opspec.codegen.analysis.access import Pixel
from opspec.codegen.memory import Memory
from opspec.ir.nodes import FOLDS, Op
from opspec.ir.passes.costs import lookups_by_value

_SHORTEST_LINE, _FEWEST_EXTREMES = 5, 20
_COMPARISONS_OF_A_SORT, _COMPARISONS_OF_A_WIDE_SORT = 20, 150  # in one channel
_LONG_ARITHMETIC = range(80, 128)  # instructions


def preferred_tiles(pixel: Pixel, memory: Memory, written: list[str]) -> list[tuple[int, int]]:
    if not _is_usual(memory):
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
    if rows > 1 and columns > 1 and sorts_widely(pixel):
        return [(2 if read <= 8 else 1, height) for height in (8, 4, 2) if height < 8 or read <= 2]
    is_light = (rows, columns) == (3, 3) and _comparisons(pixel) < _COMPARISONS_OF_A_SORT * len(pixel.values)
    if is_light and read <= 4 and stored >= 12:
        return [(1, 4)]  # memory is the limit, and it takes wide pixels fastest one at a time
    if (rows, columns, read, stored) == (1, 1, 3, 3) and (_looks_up_pixels(pixel) or _is_long_arithmetic(pixel)):
        return [(16, 1)]
    if rows > 1 and columns > 1 and read <= 4 and _weighs_taps_by_value(pixel, memory):
        return [(4, 1)]
    return []


def takes_extremes(pixel: Pixel, memory: Memory, written: list[str]) -> bool:
    """Each load of a small pixel goes straight into a minimum or a maximum of integers, or into both."""
    graph, loads = pixel.graph, read_patterns.image_loads(pixel, memory)
    widest = max(map(memory.pixel_bytes, [*written, *(load.name for load in loads)]))
    if not _is_usual(memory) or widest > 4 or any(load.type.is_float for load in loads):
        return False
    is_window = all(graph.split_position(load.operands[1])[0] == pixel.x for load in loads)
    return is_window and _FEWEST_EXTREMES <= len(loads) <= _comparisons(pixel) + len(pixel.values) <= 2 * len(loads)


def _is_usual(memory: Memory) -> bool:
    """No other layout was timed."""
    return memory.is_aligned and not memory.variant.per_sample and not memory.variant.planar


def _weighs_taps_by_value(pixel: Pixel, memory: Memory) -> bool:
    """As a bilateral filter does. Its pixels share only their loads."""
    nodes = pixel.graph.find(pixel.values, Op.PICK, Op.LOAD)
    return lookups_by_value(pixel.graph, nodes, memory.buffers) > len(pixel.values)


def sorts_widely(pixel: Pixel) -> bool:
    """Such a network shares its sorted rows with the pixels below."""
    ranks = pixel.graph.find(pixel.values, Op.RANK)
    has_long_rank = any(pixel.graph.reads[item] for rank in ranks for item in rank.operands)
    return has_long_rank or _comparisons(pixel) >= _COMPARISONS_OF_A_WIDE_SORT * len(pixel.values)


def _comparisons(pixel: Pixel) -> int:
    return len(pixel.graph.find(pixel.values, Op.MIN, Op.MAX))


def _is_long_arithmetic(pixel: Pixel) -> bool:
    """It hides the slower stores of a wide tile, which spends less on finding its place."""
    return pixel.work in _LONG_ARITHMETIC and not pixel.graph.find(pixel.values, Op.MATH, Op.PHILOX, *FOLDS)


def _looks_up_pixels(pixel: Pixel) -> bool:
    graph = pixel.graph
    lookups = graph.find(pixel.values, Op.PICK, Op.PARAM)
    return any(node.operands and graph.nodes[node.operands[0]].op is Op.LOAD for node in lookups)
