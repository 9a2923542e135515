"""What one of the CPU's loops along a row computes, before it is decided how."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from opspec.codegen.memory import Memory
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import FOLDS, Node, NodeId, Op, Type


@dataclass(frozen=True)
class Loop:
    """On each turn of the counter `x`, the values for that column of the rows from `y` down."""

    memory: Memory
    outputs: tuple[str, ...]
    y: Expr
    x: Expr
    values: list[NodeId]  # by row, then output, then channel

    @property
    def graph(self) -> Builder:
        return self.memory.graph

    @property
    def bounds(self) -> tuple[Expr, Expr]:
        begin, end = self.x.node.operands
        return self.graph[begin], self.graph[end]

    @cached_property
    def work(self) -> list[NodeId]:
        """The nodes that differ between turns."""
        return [index for index in self.graph.cone(self.values) if self.moves(index) and index != self.x.id]

    @property
    def loads(self) -> list[Node]:
        return [node for index in self.work if (node := self.graph.nodes[index]).op is Op.LOAD]

    @property
    def folds(self) -> list[Expr]:
        return [self.graph[index] for index in self.work if self.graph.nodes[index].op in FOLDS]

    def moves(self, index: NodeId) -> bool:
        return self.x.id in self.graph.open_loops[index]

    def stores(self) -> Iterator[tuple[str, Expr, list[Expr]]]:
        """Each output, the row of it, and the pixel's values."""
        pending, row = list(self.values), self.y
        while pending:
            for name in self.outputs:
                channels = self.memory.buffers[name].channels
                yield name, row, [self.graph[value] for value in pending[:channels]]
                del pending[:channels]
            row += 1

    def at(self, index: NodeId, column: Expr) -> Expr:
        return self.graph[self.graph.substitute([index], {self.x.id: column.id})[0]]

    def advances(self, load: Node, columns: int = 1) -> bool:
        """Whether the load keeps to one row, and moves by so many columns on each turn."""
        row, column = load.operands
        return not self.moves(row) and self.at(column, self.x + 1) == self.graph[column] + columns


def over_elements(loop: Loop) -> Loop | None:
    """Where all channels are computed alike, each from its own, a row is one run of elements, with no shuffles."""
    graph, memory = loop.graph, loop.memory
    channels = memory.buffers[loop.outputs[0]].channels
    streamed = {*loop.outputs, *(load.name for load in loop.loads)}  # unlike, say, a filter's weights
    is_alike = (memory.is_interleaved(name) and memory.buffers[name].channels == channels for name in streamed)
    if channels == 1 or len(loop.outputs) > 1 or not all(is_alike):
        return None
    loads = [load for load in graph.find(loop.values, Op.LOAD) if load.name in streamed]
    if not loads or not all(map(loop.advances, loads)):
        return None
    begin, end = loop.bounds
    element = graph.node(Op.INDEX, Type.INT, begin * channels, end * channels, number=-2).named("element")

    def on_elements(channel: int) -> tuple[NodeId, ...]:
        def rule(_: NodeId, node: Node) -> NodeId | None:
            if node.op is not Op.LOAD or node.name not in streamed or node.number != channel:
                return None
            row, column = node.operands
            offset = loop.at(column, graph.convert(0))
            if not offset.range.within(-(2**40), 2**40):
                return None
            return graph.make(node._replace(operands=(row, (element + offset * channels).id), number=0))

        return tuple(graph.rewrite(loop.values[channel::channels], rule))

    values, *different = set(map(on_elements, range(channels)))
    if different or any(map(loop.moves, values)):
        return None
    flat = {name: replace(memory.buffers[name], channels=1) for name in streamed}
    return replace(loop, memory=replace(memory, buffers=memory.buffers | flat), x=element, values=list(values))
