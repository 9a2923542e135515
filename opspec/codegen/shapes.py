"""How many pixels and rows a GPU thread computes."""

from opspec.codegen.access import Pixel, find_borders
from opspec.codegen.memory import Memory
from opspec.codegen.tile import Tile
from opspec.ir.nodes import FOLDS

# Past this many nodes, a tile loses more to registers and compile time than it gains by sharing.
NODE_BUDGET = 3000
_WIDEST_ROW_BYTES = 64


def choose_tile(pixel: Pixel, memory: Memory, written: list[str], pointwise: bool, cases: int) -> tuple[int, int]:
    graph = pixel.graph
    stored = max(map(memory.pixel_bytes, written))
    packed = [name for name in memory.buffers if memory.is_packed(name)]
    images = {name for name in packed if not memory.buffers[name].is_table and name not in written}
    widest, read = max(map(memory.pixel_bytes, packed)), sum(map(memory.pixel_bytes, images))
    # Neighbouring threads store adjacent runs of about 16 bytes; other work trades some of that for more rows.
    width = _power_of_two_from(16 / stored) if pointwise else min(max(_power_of_two_from(12 / stored), 2), 8)
    if width > 1 and stored > 8 and stored > 2 * read:
        width = 1  # where stores dominate, 8-byte ones with gaps between threads halve the speed
    if any(load.operands[0] in pixel.dependents(pixel.x) for load in pixel.loads() if load.name in images):
        width = 1  # a warp's reads stay on few rows only if its pixels are adjacent
    while width > 1 and width * widest > _WIDEST_ROW_BYTES:
        width //= 2
    budget = NODE_BUDGET // cases
    while width > 1 and _size(pixel, width, 1) > budget:
        width //= 2
    if pointwise:
        return width, 1
    counters = {fold.operands[0] for fold in graph.find(pixel.values, *FOLDS)}
    if not counters.isdisjoint(pixel.dependents(pixel.y)):
        return width, 1  # each row would need a loop of its own
    first, second = _size(pixel, width, 1), _size(pixel, width, 2)
    per_row = second - first
    tallest = 8 if per_row < 0.6 * first else 4 if per_row < 0.9 * first else 2
    return width, next(
        rows for rows in (8, 4, 2, 1) if rows == 1 or (rows <= tallest and first + (rows - 1) * per_row <= budget)
    )


def _power_of_two_from(count: float) -> int:
    return next(power for power in (1, 2, 4, 8, 16) if power >= count)


def _size(pixel: Pixel, width: int, height: int) -> int:
    graph = pixel.graph
    x = graph.variable("x", int(graph.ranges[pixel.x].high), multiple=width)
    rows = Tile(pixel, find_borders(pixel, gathers=True)).rows(graph[pixel.y], x, width, height)
    return sum(graph.varies[index] for index in graph.cone(value for row in rows for values in row for value in values))
