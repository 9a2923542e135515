"""The ways of reading an image that call for a tile of their own shape."""

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.memory import Memory
from opspec.ir.expr import Expr
from opspec.ir.nodes import ROUNDINGS, Node, NodeId, Op

_LIGHT_PIXEL_NODES = 12
_SHIFTING = (Op.VARIABLE, Op.ADD, Op.SUB, Op.NEG, Op.SELECT, Op.BORDER)
_QUARTER_TURN_SLOPE = 100  # a few degrees from upright, a tall patch is twice as slow as a flat one


def reads_across_rows(pixel: Pixel, memory: Memory) -> bool:
    follows_x = pixel.dependents(pixel.x)
    return any(load.operands[0] in follows_x for load in image_loads(pixel, memory))


def transposes(pixel: Pixel, memory: Memory) -> bool:
    """The column that is read follows the row alone, so a square tile's loads merge as well as its stores."""
    follows_x, follows_y = pixel.dependents(pixel.x), pixel.dependents(pixel.y)
    columns = {load.operands[1] for load in image_loads(pixel, memory) if load.operands[0] in follows_x}
    return bool(columns) and columns <= follows_y - follows_x


def is_quarter_turn(pixel: Pixel, memory: Memory, y: Expr, x: Expr) -> Expr:
    """Whether a row reads straight down a column at that place. False unless the prologue can tell."""
    graph, follows_x = pixel.graph, pixel.dependents(pixel.x)
    position = next(load.operands[:2] for load in image_loads(pixel, memory) if load.operands[0] in follows_x)
    here, there = (graph.substitute(position, {pixel.y: y.id, pixel.x: at.id}) for at in (x, x // 2))
    if not all(map(graph.is_uniform, (*here, *there))):
        return graph.convert(False)
    down, across = (graph.arithmetic(Op.ABS, graph[a] - graph[b]) for a, b in zip(here, there, strict=True))
    return down > across * _QUARTER_TURN_SLOPE


def resamples_to_planes(pixel: Pixel, memory: Memory, written: list[str]) -> bool:
    """Such 32-bit pixels share little, and run fastest in small tiles, of which many are in flight."""
    is_resampled = bool(pixel.graph.find((load.operands[1] for load in image_loads(pixel, memory)), *ROUNDINGS))
    return is_resampled and all(memory.pixel_bytes(name) == 4 and not memory.is_interleaved(name) for name in written)


def only_moves_bytes(pixel: Pixel, memory: Memory, written: list[str]) -> bool:
    """As in a flip or a lookup: rows have nothing to share, so the tile of a pointwise stage suits it."""
    graph, loads = pixel.graph, image_loads(pixel, memory)
    if len({load.operands for load in loads}) != 1 or any(memory.pixel_bytes(name) != 1 for name in written):
        return False
    # A column that a param shifts may leave the image, where a wide tile would fall back for more pixels.
    is_direct = not graph.find(loads[0].operands[1:], Op.PARAM, *ROUNDINGS) and not reads_across_rows(pixel, memory)
    return is_direct and sum(graph.varies[index] for index in graph.cone(pixel.values)) <= _LIGHT_PIXEL_NODES


def only_shifts_pixels(pixel: Pixel, memory: Memory, written: list[str]) -> bool:
    """As in a flip or a pad of a colour image. Realigned, its rows are stored fastest one to a thread."""
    graph, positions = pixel.graph, {load.operands for load in image_loads(pixel, memory)}
    if len(positions) != 1 or min(map(memory.pixel_bytes, written)) < 3 or reads_across_rows(pixel, memory):
        return False
    return all(graph.nodes[index].op in _SHIFTING for index in graph.cone(*positions) if graph.varies[index])


def counters_along_row(pixel: Pixel, memory: Memory) -> list[NodeId]:
    loops = (pixel.graph.open_loops[load.operands[1]] for load in image_loads(pixel, memory))
    return sorted(frozenset().union(*loops))


def loops_along_scaled_row(pixel: Pixel, memory: Memory) -> bool:
    """As a resampler's pass across does: each column has a loop of its own, over a stretch of one row."""
    graph, loads = pixel.graph, image_loads(pixel, memory)
    follows_x, follows_y = pixel.dependents(pixel.x), pixel.dependents(pixel.y)
    counters = set(counters_along_row(pixel, memory))
    is_one_row = all(not graph.open_loops[load.operands[0]] and load.operands[0] not in follows_x for load in loads)
    return bool(counters) and is_one_row and counters <= follows_x - follows_y


def loops_down_bytes(pixel: Pixel, memory: Memory) -> bool:
    """As a resampler's pass down does: a row has one loop, with weights that all its columns share."""
    graph, follows_x = pixel.graph, pixel.dependents(pixel.x)
    looped = [load for load in pixel.loads() if graph.open_loops[load.operands[0]] and load.operands[1] in follows_x]
    is_light = all(memory.is_interleaved(load.name) and memory.dtype(load.name).size == 1 for load in looped)
    is_shared = all(load.operands[0] not in follows_x and not graph.open_loops[load.operands[1]] for load in looped)
    return bool(pixel.after_loops) and 0 < len(looped) <= 4 and is_light and is_shared


def window_extent(pixel: Pixel, memory: Memory) -> tuple[int, int]:
    """How many rows and columns it reads around its own place. 0 along an axis that it reads in another way."""
    loads = image_loads(pixel, memory)
    rows, columns = ({load.operands[axis] for load in loads} for axis in (0, 1))
    row_offsets, column_offsets = _offsets(pixel, rows, pixel.y), _offsets(pixel, columns, pixel.x)
    has_gaps = bool(row_offsets) and max(row_offsets) - min(row_offsets) >= len(row_offsets)
    return 0 if has_gaps else len(row_offsets), len(column_offsets)


def _offsets(pixel: Pixel, positions: set[NodeId], own: NodeId) -> set[int]:
    split = [pixel.graph.split_position(each) for each in positions]
    return {offset for _, offset in split} if all(base == own for base, _ in split) else set()


def image_loads(pixel: Pixel, memory: Memory) -> list[Node]:
    return [load for load in pixel.loads() if memory.is_packed(load.name) and not memory.buffers[load.name].is_table]
