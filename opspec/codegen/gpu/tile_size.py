"""How many pixels and rows a GPU thread computes."""

import math
from collections import defaultdict
from dataclasses import dataclass

from opspec.codegen.analysis import read_patterns
from opspec.codegen.analysis.access import Pixel, find_borders
from opspec.codegen.gpu.preferred_tiles import preferred_tiles, sorts_widely, takes_extremes
from opspec.codegen.lower.ranks import expand_ranks
from opspec.codegen.lower.tile import Tile
from opspec.codegen.memory import Memory
from opspec.ir.expr import Expr
from opspec.ir.graph import Graph
from opspec.ir.nodes import FOLDS, INT32, Node, NodeId, Op, Type

# Past these, a tile loses more to compile time and to occupancy than it gains by sharing.
_NODE_BUDGET = 3000
_REGISTER_BUDGET = 190
_REGISTERS_OF_PREFERRED, _REGISTERS_OF_A_LINE = 204, 168
_ROOM_FOR_SORTING = 1.5  # two pixels share each comparison's register
_NODES_WORTH_A_THREAD = 400  # a row this heavy, with little to share, gains nothing from company
_NODES_PER_DIVISION = 10
_NODES_PER_FUNCTION = {Op.MATH: 100, Op.PHILOX: 100}
_TILES_OF_EXTREMES, _REGISTERS_OF_EXTREMES = ((4, 4), (4, 2), (4, 1)), 240  # pairs repay the fewer threads
_WIDEST_ROW_BYTES = 64
_FLAT_BAND, _SQUARE_BAND, _TALL_BAND = 1, 2, 3  # as `band_bits`: a warp covers 16 x 2, 8 x 4 or 4 x 8 tiles
_LOOKUP_COST = 0.5  # registers: a lookup by a pixel's value is used as soon as it is made
_UNPACKING_COST = 0.75  # registers: a byte alone takes one, not a quarter


@dataclass(frozen=True)
class _Cost:
    """`registers` holds a tile's loads and results, which are all in flight at once."""

    nodes: frozenset[NodeId]
    registers: float


def choose_tile(pixel: Pixel, memory: Memory, written: list[str], pointwise: bool, cases: int) -> tuple[int, int]:
    budget = _NODE_BUDGET // cases
    for width, height in preferred_tiles(pixel, memory, written):
        cost = _cost(pixel, memory, written, width, height)
        most_nodes = budget * _ROOM_FOR_SORTING if sorts_widely(pixel) else budget
        if height > 1:
            fits = cost.registers <= _REGISTERS_OF_PREFERRED
        else:
            fits = _line_registers(pixel.graph, memory, cost) <= _REGISTERS_OF_A_LINE
        if fits and len(cost.nodes) <= most_nodes:
            return width, height
    estimated = _estimated_tile(pixel, memory, written, pointwise, budget)
    for tile in _TILES_OF_EXTREMES if takes_extremes(pixel, memory, written) else ():
        if math.prod(tile) > math.prod(estimated):
            cost = _cost(pixel, memory, written, *tile)
            if len(cost.nodes) <= budget and cost.registers <= _REGISTERS_OF_EXTREMES:
                return tile
    return estimated


def _estimated_tile(pixel: Pixel, memory: Memory, written: list[str], pointwise: bool, budget: int) -> tuple[int, int]:
    graph = pixel.graph
    pointwise = pointwise or read_patterns.only_moves_bytes(pixel, memory, written)
    width = _natural_width(pixel, memory, written, pointwise)
    first = _cost(pixel, memory, written, width, 1)
    while width > 1 and (_work(graph, first) > budget or _row_registers(graph, memory, first) > _REGISTER_BUDGET / 2):
        width //= 2
        first = _cost(pixel, memory, written, width, 1)
    counters = {fold.operands[0] for fold in graph.find(pixel.values, *FOLDS)}
    if pointwise or not counters.isdisjoint(pixel.dependents(pixel.y)):  # then each row would need a loop of its own
        return width, 1
    if not memory.is_aligned and read_patterns.only_shifts_pixels(pixel, memory, written):
        return width, 1
    second = _cost(pixel, memory, written, width, 2)
    added = second.nodes - first.nodes
    shared = first.nodes.intersection(operand for index in added for operand in graph.nodes[index].operands)
    carried = sum(_registers(graph, index) for index in shared if graph.nodes[index].op is not Op.LOAD)
    unshared = len(added) / max(len(first.nodes), 1)  # a constant result has no nodes
    tallest = 8 if unshared < 0.6 else 4 if unshared < 0.9 or width == 1 else 2
    if read_patterns.resamples_to_planes(pixel, memory, written):
        tallest = 2 if memory.variant.per_sample else 1  # a second row repays reading the sample's record
    work = sum(_turns(graph.nodes[index]) for index in added)
    if unshared > 0.6 and work > _NODES_WORTH_A_THREAD:
        return width, 1
    for rows in (8, 4, 2):
        nodes = len(first.nodes) + (rows - 1) * len(added)
        registers = first.registers + (rows - 1) * (second.registers - first.registers) + carried
        if rows <= tallest and nodes <= budget and registers <= _REGISTER_BUDGET:
            return width, rows
    return width, 1


def band_bits(pixel: Pixel, memory: Memory, width: int, centre: tuple[Expr, Expr]) -> Expr:
    """Neighbouring threads go down 2 ** this many tiles before they go across: a patch reads few rows at any angle."""
    graph = pixel.graph
    if not read_patterns.reads_across_rows(pixel, memory):
        return graph.convert(0)
    if read_patterns.transposes(pixel, memory):
        return graph.convert(_SQUARE_BAND)
    slanted = _FLAT_BAND if width == 1 else _SQUARE_BAND
    return read_patterns.is_quarter_turn(pixel, memory, *centre).select(_TALL_BAND, slanted)


def _natural_width(pixel: Pixel, memory: Memory, written: list[str], pointwise: bool) -> int:
    """Neighbouring threads store adjacent runs of about 16 bytes; a tile of several rows, a little less."""
    stored = max(map(memory.pixel_bytes, written))
    if read_patterns.transposes(pixel, memory) and stored < 16:
        return 4
    if stored == 12 and not memory.is_aligned:
        return 1  # longer runs repay only wide stores, which the output may not allow
    if read_patterns.reads_across_rows(pixel, memory) and stored != 3:
        return 1  # adjacent pixels keep a warp's reads on few rows, which pays unless each store is three bytes
    if read_patterns.resamples_to_planes(pixel, memory, written):
        return 2
    width = _power_of_two_from(16 / stored) if pointwise else min(max(_power_of_two_from(12 / stored), 2), 8)
    widest = max(memory.pixel_bytes(name) for name in memory.buffers if memory.is_packed(name))
    if width > 4 and widest > 2 and min(read_patterns.window_extent(pixel, memory)) > 1:
        width = 4  # a window shares more between rows than a wider store saves
    while width > 1 and width * widest > _WIDEST_ROW_BYTES:
        width //= 2
    return width


def _power_of_two_from(count: float) -> int:
    return next(power for power in (1, 2, 4, 8, 16) if power >= count)


def _turns(node: Node) -> int:
    return _NODES_PER_DIVISION if node.op is Op.DIV else 2 if node.type is Type.F64 else 1


def _work(graph: Graph, cost: _Cost) -> int:
    return sum(_NODES_PER_FUNCTION.get(graph.nodes[index].op, 1) for index in cost.nodes)


def _row_registers(graph: Graph, memory: Memory, row: _Cost) -> float:
    """With the values that a row of several pixels keeps for its later ones, and that one pixel would not."""
    nodes = [graph.nodes[index] for index in row.nodes]
    products = [node.operands for node in nodes if node.op is Op.MUL]
    kept = 0.0
    if any(graph.reads[a] and graph.reads[b] for a, b in products):  # as in a variance: each load stays unpacked
        kept += _UNPACKING_COST * sum(node.op is Op.LOAD for node in nodes)
    weights = {factor for pair in products for factor in pair if graph.nodes[factor].op is Op.PARAM}
    if memory.variant.per_sample and len(weights) > _REGISTER_BUDGET / 2:  # they are loaded from the sample's record
        kept += len(weights)
    return row.registers + kept


def _line_registers(graph: Graph, memory: Memory, row: _Cost) -> float:
    """A long line's pixels all use the same elements, and those of 16 bits stay unpacked meanwhile."""
    loads = (node for node in map(graph.nodes.__getitem__, row.nodes) if node.op is Op.LOAD)
    unpacked = sum(memory.dtype(load.name).size == 2 for load in loads)
    return _row_registers(graph, memory, row) + unpacked


def _registers(graph: Graph, index: NodeId) -> int:
    type = graph.nodes[index].type
    return 2 if type is Type.F64 or (type is Type.INT and not graph.ranges[index].within(*INT32)) else 1


def _cost(pixel: Pixel, memory: Memory, written: list[str], width: int, height: int) -> _Cost:
    graph = pixel.graph
    x = graph.variable("x", int(graph.ranges[pixel.x].high), multiple=width)
    rows = Tile(pixel, find_borders(pixel, gathers=True)).rows(graph[pixel.y], x, width, height)
    results = expand_ranks(graph, [value for row in rows for values in row for value in values])
    cone = graph.cone(results)
    run_bytes: dict[tuple[object, ...], int] = defaultdict(int)
    registers = width * height * sum(memory.buffers[name].channels * memory.dtype(name).size for name in written) / 4
    for index in cone:
        node = graph.nodes[index]
        if node.op is Op.LOAD and memory.buffers[node.name].is_table and graph.reads[node.operands[1]]:
            registers += 0 if index in results else _LOOKUP_COST
        elif node.op is Op.LOAD:
            plane = 0 if memory.is_interleaved(node.name) else node.number
            run = node.name, node.operands[0], graph.split_offset(node.operands[1])[0], plane
            run_bytes[run] += memory.dtype(node.name).size
        elif node.op in FOLDS:
            registers += 2
    registers += sum(size / 4 + 2 for size in run_bytes.values())  # with an address for each run
    return _Cost(frozenset(index for index in cone if graph.varies[index]), registers)
