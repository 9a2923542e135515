"""A border that is written by hand, as a clamp or as a test, becomes the node that schedules can assume away."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from opspec.ir.expr import Expr
from opspec.ir.nodes import COLUMNS, ROWS, Node, NodeId, Op, Type
from opspec.ir.program import Program, Stage

_Literal = tuple[NodeId, bool]


@dataclass(frozen=True)
class _Side:
    """That a position is not before the start of an axis or, with a `size`, that it is before the end."""

    position: NodeId
    size: NodeId | None = None


def recognise_borders(program: Program) -> None:
    for place, stage in enumerate(program.stages):
        if program.is_pointwise(stage) or not program.graph.find(stage.values, Op.MIN, Op.MAX, Op.LESS, Op.LESS_EQUAL):
            continue
        values = program.graph.rewrite(stage.values, _Borders(program, stage).rule)
        if values != stage.values:
            program.stages[place] = program.without_idle_borders(stage.with_values(values))


class _Borders:
    def __init__(self, program: Program, stage: Stage) -> None:
        self.graph = program.graph
        self.own = {program.y.id: (stage.height, ROWS), program.x.id: (stage.width, COLUMNS)}
        self.axes = {node.operands: node.number for node in self.graph.find(stage.values, Op.BORDER)}
        self.taps = Counter(self.graph.split_offset(position)[0] for position, _ in self.axes)

    def rule(self, _: NodeId, node: Node) -> NodeId | None:
        if node.op is Op.BORDER:
            return self._unclamped(node)
        if node.op not in (Op.SELECT, Op.CAST) or self.graph.reads[node.operands[0]]:
            return None
        condition, *arms = node.operands
        for holds in (True, False):
            if inside := self._as_inside(list(self._conjuncts(condition, holds))):
                if node.op is Op.CAST:
                    return self._as_number(inside if holds else ~inside, node.type)
                return inside.select(*map(self.graph.__getitem__, arms if holds else arms[::-1])).id
        return None

    def _as_number(self, test: Expr, type: Type) -> NodeId | None:
        """As in a count of the taps that lie inside. It gains only if something is read there."""
        is_of_reads = all(node.operands in self.axes for node in self.graph.find([test.id], Op.INSIDE))
        return self.graph.convert(test, type).id if is_of_reads else None

    def _unclamped(self, node: Node) -> NodeId | None:
        graph, (position, size) = self.graph, node.operands
        limits, clamps = {Op.MAX: graph.number(0), Op.MIN: (graph[size] - 1).id}, 0
        while (inner := graph.nodes[position]).op in limits and limits[inner.op] in inner.operands:
            position = inner.operands[inner.operands[0] == limits.pop(inner.op)]
            clamps += 1
        is_whole = not limits or (Op.MAX in limits and graph.ranges[position].low >= 0)
        is_whole |= Op.MIN in limits and self._is_before_end(position, size)
        if not clamps or not (is_whole or node.name == "replicate") or not self._is_shifted(position):
            return None
        return graph.border("replicate", graph[position], graph[size], node.number).id

    def _is_shifted(self, position: NodeId) -> bool:
        """Whether it is near the pixel's own position, or one of several taps. Schedules gain nothing from others."""
        base = self.graph.split_offset(position)[0]
        node = self.graph.nodes[base]
        is_a_tap = self.taps[base] > 1
        return is_a_tap or base in self.own or (node.op is Op.ADD and not self.own.keys().isdisjoint(node.operands))

    def _is_before_end(self, position: NodeId, size: NodeId) -> bool:
        base, offset = self.graph.split_offset(position)
        return offset <= 0 and base in self.own and self.own[base][0] == size

    def _conjuncts(self, condition: NodeId, holds: bool) -> Iterator[_Literal]:
        node = self.graph.nodes[condition]
        if node.op is Op.NOT:
            yield from self._conjuncts(node.operands[0], not holds)
        elif node.op is (Op.AND if holds else Op.OR) and node.type is Type.BOOL:
            for operand in node.operands:
                yield from self._conjuncts(operand, holds)
        else:
            yield condition, holds

    def _side(self, condition: NodeId, holds: bool) -> _Side | None:
        graph, node = self.graph, self.graph.nodes[condition]
        if node.op not in (Op.LESS, Op.LESS_EQUAL) or graph.nodes[node.operands[0]].type is not Type.INT:
            return None
        low, high = map(graph.__getitem__, node.operands if holds else node.operands[::-1])
        gap = int((node.op is Op.LESS) == holds)  # low + gap <= high
        if (start := graph.constant(low.id)) is not None and self._is_shifted(high.id):
            return _Side((high - int(start + gap)).id)
        if not graph.is_uniform(high.id) or not self._is_shifted(low.id):
            return None
        size, beyond = graph.split_offset(high.id)
        return _Side((low + (gap - beyond - 1)).id, size)

    def _as_inside(self, conjuncts: list[_Literal]) -> Expr | None:
        """Their conjunction, if each of them tests a side of an image."""
        graph, sides = self.graph, [self._side(*each) for each in conjuncts]
        tests: dict[NodeId, None] = {}
        for side in sides:
            if side is None:
                return None
            position, base = side.position, graph.split_offset(side.position)[0]
            size = side.size or next(
                (each.size for each in sides if each and each.position == position and each.size), None
            )
            size = size or self.own.get(base, (None,))[0]
            axis = self.axes.get((position, size or 0), self.own.get(base, (0, None))[1])
            if size is None or axis is None or side.size not in (None, size):
                return None
            has_start = _Side(position) in sides or graph.ranges[position].low >= 0
            if not has_start or not (_Side(position, size) in sides or self._is_before_end(position, size)):
                return None
            tests[graph.node(Op.INSIDE, Type.BOOL, graph[position], graph[size], number=axis).id] = None
        return graph.all(map(graph.__getitem__, tests))
