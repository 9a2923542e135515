"""How a stage's pixel reads its neighbours, and which borders a tile can assume away."""

from collections import defaultdict
from dataclasses import dataclass, replace

from opspec.ir.expr import Builder
from opspec.ir.nodes import COLUMNS, Node, NodeId, Op, Type
from opspec.ir.passes.costs import instructions

_TURNS = 4  # of a usual loop
_LONGEST_SWEEP = 64  # each column of reach is one that no tile covers


@dataclass(frozen=True)
class Pixel:
    """A stage's values at the position (`y`, `x`), in the case where some conditions are settled.

    The conditions keep the `guarded` columns a word away from the ends of their rows. Those `after_loops` test
    what the loops have summed, so they come last.
    """

    graph: Builder
    values: list[NodeId]
    y: NodeId
    x: NodeId
    conditions: tuple[NodeId, ...] = ()
    guarded: tuple[NodeId, ...] = ()
    after_loops: tuple[NodeId, ...] = ()

    def settled(self, outcomes: dict[NodeId, bool]) -> "Pixel":
        graph = self.graph
        values = graph.substitute(self.values, {key: graph.number(v, Type.BOOL) for key, v in outcomes.items()})
        conditions = tuple(key if outcome else (~graph[key]).id for key, outcome in outcomes.items())
        return replace(self, values=values, conditions=self.conditions + conditions)

    @property
    def work(self) -> int:
        """About how many instructions it takes."""
        graph = self.graph
        varying = (index for index in graph.cone(self.values) if graph.varies[index])
        return sum(instructions(graph, each) * _TURNS ** len(graph.open_loops[each]) for each in varying)

    def work_of_turn(self, counter: NodeId) -> int:
        graph = self.graph
        return sum(instructions(graph, each) for each in graph.cone(self.values) if counter in graph.open_loops[each])

    def loads(self) -> list[Node]:
        return self.graph.find(self.values, Op.LOAD)

    def dependents(self, variable: NodeId) -> set[NodeId]:
        found = {variable}
        for index in self.graph.cone(self.values):
            if not found.isdisjoint(self.graph.nodes[index].operands):
                found.add(index)
        return found


@dataclass(frozen=True)
class Borders:
    """The BORDER and INSIDE nodes that a tile handles by a guard.

    `idle` ones are assumed to change nothing; `near` ones, to reach less than one image outside. `reach` is how many
    columns at each side are expected to fail the guards.
    """

    idle: frozenset[NodeId]
    near: frozenset[NodeId]
    reach: int


def image_addresses(graph: Builder, roots: list[NodeId]) -> set[NodeId]:
    """All that decides where images are read. A lookup in a table's one row is only more arithmetic."""
    loads = (load for load in graph.find(roots, Op.LOAD) if graph.varies[load.operands[0]])
    return set(graph.cone(operand for load in loads for operand in load.operands))


def sweep_of(pixel: Pixel, position: NodeId) -> tuple[int, int] | None:
    """How far from `x` a position may lie, if it is `x` plus a loop's counter that stays small."""
    graph = pixel.graph
    base, offset = graph.split_offset(position)
    if not graph.open_loops[base] or graph.nodes[base].op is not Op.ADD:
        return None
    step, start = sorted(graph.nodes[base].operands, key=graph.varies.__getitem__)
    low, high, _ = graph.ranges[step]
    if graph.varies[step] or start != pixel.x or max(-low - offset, high + offset) > _LONGEST_SWEEP:
        return None
    return int(low) + offset, int(high) + offset


def find_borders(pixel: Pixel, gathers: bool) -> Borders:
    """Without `gathers`, only columns that rise or fall with `x` are assumed, so a run is checked at its two ends."""
    graph = pixel.graph
    follows_x, follows_y = pixel.dependents(pixel.x), pixel.dependents(pixel.y)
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
        if sweep := sweep_of(pixel, position):
            idle.add(index)
            reach = max(reach, -sweep[0], sweep[1])
        if graph.open_loops[index] or not graph.varies[position] or not taps[base, size]:
            continue
        # A row that follows the column alone is a tap's place in a table of weights, and may often lie past its end.
        is_slanted = position in follows_x and position in follows_y
        is_window = gathers and len(taps[base, size]) > 1 and (is_slanted or node.number == COLUMNS)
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
