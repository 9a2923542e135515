"""A tile: the pixel's IR once per position. Hash-consing then shares whatever neighbours have in common."""

from dataclasses import dataclass, field

from opspec.codegen.analysis.access import Borders, Pixel, sweep_of
from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.kernel import MAX_TILED_SIDE
from opspec.codegen.lower import pixel_pairs
from opspec.ir.expr import Expr
from opspec.ir.nodes import MAX_SIZE, Node, NodeId, Op, Range, Type

NO_BORDERS = Borders(frozenset(), frozenset(), 0)
_GUARDED_RANGE = Range(-(2**22), MAX_TILED_SIDE + 2**22)


@dataclass
class Tile:
    """`slack` is how many pixels each guarded read must keep from its row's ends, for loads of whole words.

    `given` has the nodes that the schedule holds already, with what stands for each in each column.
    """

    pixel: Pixel
    borders: Borders = NO_BORDERS
    slack: int = 0
    narrows: bool = True
    paired: frozenset[NodeId] = frozenset()
    given: dict[NodeId, list[NodeId]] = field(default_factory=dict)
    guarded_columns: set[NodeId] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.graph = self.pixel.graph
        roots = [*self.pixel.values, *self.pixel.conditions, *self.pixel.after_loops]
        self._order = [index for index in self.graph.cone(roots, self.given) if self.graph.varies[index]]
        self._conditions: dict[NodeId, None] = {}
        self._after_loops: dict[NodeId, None] = {}
        self._offsets: dict[tuple[NodeId, NodeId, bool], list[int]] = {}

    def rows(self, y: Expr, x: Expr, width: int, height: int) -> list[list[list[NodeId]]]:
        """The stage's values by row and column."""
        step = 2 if self.paired else 1
        return [
            [values for column in range(0, width, step) for values in self._instantiate(y + row, x, column, step)]
            for row in range(height)
        ]

    def guards(self) -> list[NodeId]:
        """What must hold for the rows made so far to be right, in an order that is safe to test."""
        graph = self.graph
        guards = [graph.all(map(graph.__getitem__, self._conditions))]
        for (base, size, is_idle), offsets in self._offsets.items():
            limit = graph[size].minimum(MAX_TILED_SIDE)
            low, high = (graph.convert(self.slack), limit - self.slack) if is_idle else (-limit + 1, limit * 2 - 1)
            guards.append((graph[base] >= low - min(offsets)) & (graph[base] < high - max(offsets)))
        guards.append(graph.all(map(graph.__getitem__, self._after_loops)))
        return [guard.id for guard in guards if graph.constant(guard.id) != 1]

    def _instantiate(self, y: Expr, x: Expr, first: int, count: int) -> list[list[NodeId]]:
        """Copy the pixel to `count` neighbouring positions, in step, so that two can share registers."""
        graph = self.graph
        copies = []
        for column in range(first, first + count):
            copies.append(_Copy({index: each[column] for index, each in self.given.items()}))
            copies[-1].update({self.pixel.y: y.id, self.pixel.x: (x + column).id})
        for index in self._order:
            if index in self.paired:
                pixel_pairs.compute_pair(graph, index, *copies)
            elif index not in (self.pixel.y, self.pixel.x):
                old = graph.nodes[index]
                for copy in copies:
                    node = old.with_operands(tuple([copy[each] for each in old.operands]))
                    is_swept = index in self.borders.idle and graph.open_loops[index]
                    copy[index] = self._swept(old, node, copy[self.pixel.x]) if is_swept else self._made(index, node)
                    if index in graph.labels:
                        graph.labels.setdefault(copy[index], graph.labels[index])
        self.guarded_columns.update(graph.split_offset(copy[each])[0] for copy in copies for each in self.pixel.guarded)
        self._conditions.update((copy[condition], None) for copy in copies for condition in self.pixel.conditions)
        self._after_loops.update((copy[test], None) for copy in copies for test in self.pixel.after_loops)
        return [[copy[value] for value in self.pixel.values] for copy in copies]

    def _made(self, index: NodeId, node: Node) -> NodeId:
        graph = self.graph
        is_idle = index in self.borders.idle
        if not is_idle and index not in self.borders.near:
            return graph.make(node)
        position, size = node.operands
        base, offset = graph.split_offset(position)
        if abs(offset) > 2**21 or not graph.varies[base]:
            return graph.make(node)
        self._offsets.setdefault((base, size, is_idle), []).append(offset)
        if not is_idle:
            inside = Range(0, MAX_SIZE - 1)
            return Intrinsic[f"{node.name.upper()}_NEAR"].call(graph, graph[position], graph[size], values=inside).id
        if node.op is Op.INSIDE:
            return graph.number(True, Type.BOOL)
        if self.narrows and not graph.ranges[base].within(_GUARDED_RANGE.low, _GUARDED_RANGE.high):
            base = Intrinsic.ASSUMED.call(graph, graph[base], values=_GUARDED_RANGE, multiple=graph.multiples[base]).id
        self.guarded_columns.add(base)
        return (graph[base] + offset).id

    def _swept(self, old: Node, node: Node, x: NodeId) -> NodeId:
        """A border inside a loop, which is guarded for all of its turns at once."""
        graph, (position, size) = self.graph, node.operands
        sweep, (base, offset) = sweep_of(self.pixel, old.operands[0]), graph.split_offset(x)
        assert sweep
        self._offsets.setdefault((base, size, True), []).extend(offset + end for end in sweep)
        self.guarded_columns.add(graph.split_offset(position)[0])
        return graph.number(True, Type.BOOL) if node.op is Op.INSIDE else position


class _Copy(dict[NodeId, NodeId]):
    """A node that does not vary between pixels is its own copy."""

    def __missing__(self, index: NodeId) -> NodeId:
        return index
