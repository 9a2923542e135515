"""How a stage's pixel reads its neighbours: which borders a tile can assume away, and which cases it should split."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product

from opspec.ir.expr import Builder
from opspec.ir.nodes import COLUMNS, Node, NodeId, Op, Type

_MAX_SPLIT_CONDITIONS = 2


@dataclass(frozen=True)
class Pixel:
    """A stage's values at the position (`y`, `x`), in the case where some conditions are settled."""

    graph: Builder
    values: list[NodeId]
    y: NodeId
    x: NodeId
    conditions: tuple[NodeId, ...] = ()

    def settled(self, outcomes: dict[NodeId, bool]) -> "Pixel":
        graph = self.graph
        values = graph.substitute(self.values, {key: graph.number(v, Type.BOOL) for key, v in outcomes.items()})
        conditions = tuple(key if outcome else (~graph[key]).id for key, outcome in outcomes.items())
        return Pixel(graph, values, self.y, self.x, conditions)

    def loads(self) -> list[Node]:
        return self.graph.find(self.values, Op.LOAD)

    def dependents(self, variable: NodeId) -> set[NodeId]:
        found = {variable}
        for index in self.graph.cone(self.values):
            if not found.isdisjoint(self.graph.nodes[index].operands):
                found.add(index)
        return found


def column_cases(pixel: Pixel) -> list[Pixel]:
    """Split on params that choose between column formulas, such as a flip's, so that each case can load wide."""
    graph = pixel.graph
    columns = graph.cone(load.operands[1] for load in pixel.loads())
    selects = [graph.nodes[i] for i in columns if graph.nodes[i].op is Op.SELECT and graph.varies[i]]
    conditions = sorted({node.operands[0] for node in selects if graph.is_uniform(node.operands[0])})
    if not 0 < len(conditions) <= _MAX_SPLIT_CONDITIONS:
        return [pixel]
    outcomes = product((True, False), repeat=len(conditions))
    return [pixel.settled(dict(zip(conditions, outcome, strict=True))) for outcome in outcomes]


def empty_case(pixel: Pixel) -> Pixel | None:
    """A region, such as a letterbox's bands, in which nothing is read at all."""
    graph = pixel.graph
    conditions = {node.operands[0] for node in graph.find(pixel.values, Op.SELECT) if graph.reads[node.operands[1]]}
    conditions |= {node.operands[0] for node in graph.find(pixel.values, Op.SELECT) if graph.reads[node.operands[2]]}
    regions = [
        key for key in sorted(conditions) if graph.varies[key] and not graph.reads[key] and not graph.open_loops[key]
    ]
    for condition, outcome in product(regions[-3:], (False, True)):
        case = pixel.settled({condition: outcome})
        if not case.loads():
            return case
    return None


@dataclass(frozen=True)
class Borders:
    """The BORDER and INSIDE nodes that a tile handles by a guard.

    `idle` ones are assumed to change nothing; `near` ones, to reach less than one image outside. `reach` is how many
    columns at each side are expected to fail the guards.
    """

    idle: frozenset[NodeId]
    near: frozenset[NodeId]
    reach: int


def find_borders(pixel: Pixel, gathers: bool) -> Borders:
    """Without `gathers`, only columns that rise or fall with `x` are assumed, so a run is checked at its two ends."""
    graph = pixel.graph
    follows_x = pixel.dependents(pixel.x)
    cone = graph.cone(pixel.values)
    taps: dict[tuple[NodeId, NodeId], set[int]] = defaultdict(set)
    for index in cone:
        if (node := graph.nodes[index]).op is Op.BORDER:
            base, offset = graph.split_offset(node.operands[0])
            taps[base, node.operands[1]].add(offset)

    monotonic, idle, near, reach = {pixel.x}, set(), set(), 0
    for index in cone:
        node = graph.nodes[index]
        if node.op not in (Op.BORDER, Op.INSIDE):
            if index in follows_x and _keeps_order(graph, node, follows_x, monotonic):
                monotonic.add(index)
            continue
        position, size = node.operands
        base, offset = graph.split_offset(position)
        if graph.open_loops[index] or not graph.varies[position] or not taps[base, size]:
            continue
        is_window = gathers and len(taps[base, size]) > 1 and (position in follows_x or node.number == COLUMNS)
        if abs(offset) < 2**20 and (is_window or (node.number == COLUMNS and position in monotonic)):
            idle.add(index)
            monotonic.update([index] if node.op is Op.BORDER else [])
            reach = max(reach, abs(offset) if base == pixel.x else int(is_window))
        elif gathers and base == pixel.y and node.name in ("reflect", "reflect101", "wrap") and abs(offset) < 2**20:
            near.add(index)
    return Borders(frozenset(idle), frozenset(near), reach)


def _keeps_order(graph: Builder, node: Node, follows_x: set[NodeId], monotonic: set[NodeId]) -> bool:
    moving = [operand for operand in node.operands if operand in follows_x]
    if node.type is not Type.INT or len(moving) != 1 or moving[0] not in monotonic:
        return False
    if node.op in (Op.MUL, Op.FLOOR_DIV, Op.SHIFT_RIGHT):
        return graph.constant(node.operands[1]) is not None
    return node.op in (Op.ADD, Op.SUB, Op.NEG)
