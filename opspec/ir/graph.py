"""A program's table of nodes, with what is known about each."""

import math
from collections.abc import Container, Iterable

from opspec.ir.nodes import FOLDS, INT64, Node, NodeId, Op, Range, Type
from opspec.ir.ranges import range_of

NO_LOOPS: frozenset[NodeId] = frozenset()
_VARYING_OPS = (Op.VARIABLE, Op.LOAD, *(op for op in Op if op >= Op.OFFSET))  # the prologue runs no machine operation
_READING_OPS = (Op.LOAD, Op.FETCH, Op.HELD)
_LARGEST_MULTIPLE = 1024


class IntegerOverflow(Exception):
    """An integer may not fit 64 bits."""


class Graph:
    """Nodes refer to earlier nodes by index, so ascending order is a topological order."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.ranges: list[Range] = []
        self.varies: list[bool] = []  # between pixels
        self.reads: list[bool] = []  # depends on a buffer's contents
        self.open_loops: list[frozenset[NodeId]] = []  # the loop counters that it depends on
        self.multiples: list[int] = []  # a power of two that divides it
        self.labels: dict[NodeId, str] = {}  # the author's name for it
        self.lone_values: dict[str, NodeId] = {}  # what each symbol about the batch is when there is one sample
        self._ids: dict[Node, NodeId] = {}

    def intern(self, node: Node, bounds: Range | None = None) -> NodeId:
        known = self._ids.get(node)
        if known is not None:
            return known
        bounds = bounds or self.range_of(node)
        if node.type is Type.INT and not bounds.within(*INT64):
            raise IntegerOverflow
        index = self._ids[node] = len(self.nodes)
        self.nodes.append(node)
        self.ranges.append(bounds)
        self.varies.append(node.op in _VARYING_OPS or any([self.varies[i] for i in node.operands]))  # noqa: C419
        self.reads.append(node.op in _READING_OPS or any([self.reads[i] for i in node.operands]))  # noqa: C419
        self.open_loops.append(self._open_loops(node, index))
        self.multiples.append(self._multiple(node) if node.type is Type.INT else 1)
        return index

    def range_of(self, node: Node) -> Range:
        return range_of(node, [self.ranges[operand] for operand in node.operands])

    def constant(self, index: NodeId) -> float | None:
        node = self.nodes[index]
        return node.constant if node.op is Op.CONST else None

    def is_uniform(self, index: NodeId) -> bool:
        """Whether the value is known before the launch."""
        return not self.varies[index] and not self.open_loops[index]

    def split_offset(self, index: NodeId) -> tuple[NodeId, int]:
        """Read an integer in normal form as a base plus a constant."""
        node = self.nodes[index]
        if node.op is Op.ADD and node.type is Type.INT and self.nodes[node.operands[1]].op is Op.CONST:
            return node.operands[0], self.nodes[node.operands[1]].number
        return index, 0

    def split_position(self, index: NodeId) -> tuple[NodeId, int]:
        """The same for a row or a column that is read, as it was before its border."""
        node = self.nodes[index]
        return self.split_offset(node.operands[0] if node.op is Op.BORDER else index)

    def cone(self, roots: Iterable[NodeId], known: Container[NodeId] = ()) -> list[NodeId]:
        """The nodes that the roots need, in order, without those that are `known`."""
        seen: set[NodeId] = set()
        pending = list(roots)
        while pending:
            index = pending.pop()
            if index not in seen and index not in known:
                seen.add(index)
                pending.extend(self.nodes[index].operands)
        return sorted(seen)

    def turns_of(self, fold: Node) -> range | None:
        """None unless its bounds are constants."""
        begin, end = map(self.constant, self.nodes[fold.operands[0]].operands)
        return None if begin is None or end is None else range(int(begin), int(end))

    def find(self, roots: Iterable[NodeId], *ops: Op) -> list[Node]:
        """The nodes of the given operations that the roots need."""
        return [node for index in self.cone(roots) if (node := self.nodes[index]).op in ops]

    def _open_loops(self, node: Node, index: NodeId) -> frozenset[NodeId]:
        loops = NO_LOOPS
        for operand in node.operands:
            if self.open_loops[operand]:
                loops |= self.open_loops[operand]
        if node.op is Op.INDEX:
            return loops | {index}
        return loops - {node.operands[0]} if node.op in FOLDS else loops

    def _multiple(self, node: Node) -> int:
        match node.op:
            case Op.CONST:
                return math.gcd(node.number, _LARGEST_MULTIPLE)
            case Op.ADD | Op.SUB | Op.NEG | Op.MIN | Op.MAX:
                return min(self.multiples[operand] for operand in node.operands)
            case Op.MUL:
                return min(self.multiples[node.operands[0]] * self.multiples[node.operands[1]], _LARGEST_MULTIPLE)
            case Op.VARIABLE | Op.SYMBOL | Op.INTRINSIC:
                return node.number or 1  # these state their multiple
        return 1
