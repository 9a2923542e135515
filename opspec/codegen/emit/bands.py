"""What both processors' bands share: the two stages of the launch, and the minimum or maximum between them."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import reduce

from opspec.codegen.emit.c_types import C_TYPES
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.schedules import Bands, Schedule
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, Node, NodeId, Op
from opspec.ir.program import Stage


@dataclass(frozen=True)
class BandParts:
    """`filler` writes the table's rows, and `reader` needs `extra` of them below its own.

    With an `extreme`, each row is first replaced by that of its window, and the reader needs only its own.
    """

    table: str
    extra: Expr
    extreme: Op | None
    filler: KernelWriter
    reader: KernelWriter

    def scheduled(self, bands: Bands) -> list[tuple[str, KernelWriter, Schedule]]:
        """Each with the name of its namespace."""
        return [("filler", self.filler, bands.filler), ("reader", self.reader, bands.reader)]

    @property
    def pixel_bytes(self) -> int:
        memory = self.filler.memory
        return memory.dtype(self.table).size * memory.buffers[self.table].channels

    @property
    def element(self) -> str:
        return C_TYPES[self.filler.memory.dtype(self.table).name]

    @property
    def combination(self) -> str:
        """The prelude's name for the extreme."""
        return "Least" if self.extreme is Op.MIN else "Greatest"


def band_parts(writer: KernelWriter, stages: tuple[Stage, ...]) -> BandParts:
    filler, reader = map(writer.beside, stages)
    band = writer.stage.band
    assert band
    if extreme := band.extreme:
        reader.pixel = replace(reader.pixel, values=_from_own_row(reader, band.table, extreme))
    return BandParts(band.table, writer.copy_of(band.extra), extreme, filler, reader)


def _from_own_row(reader: KernelWriter, table: str, extreme: Op) -> list[NodeId]:
    """The reader's values, with one load in the place of each window."""
    graph, pixel = reader.graph, reader.pixel
    taken_in = defaultdict[NodeId, frozenset[NodeId]](frozenset)  # the loads that a node is the extreme of, with others

    def combined(a: NodeId, b: NodeId) -> NodeId:
        for whole, part in ((a, b), (b, a)):
            if part in taken_in[whole]:
                return whole
        result = graph.arithmetic(extreme, graph[a], graph[b]).id
        taken_in[result] = taken_in[a] | taken_in[b]
        return result

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if node.op is Op.LOAD and node.name == table:
            load = graph.make(node.with_operands((pixel.y, pixel.x)))
            taken_in[load] = frozenset([load])
            return load
        if node.op is extreme:
            return combined(*node.operands)
        if FOLDS.get(node.op) is not extreme:
            return None
        counter, initial, *terms = node.operands
        initial = reduce(combined, (term for term in terms if term in taken_in[term]), initial)
        others = [term for term in terms if term not in taken_in[term]]
        return graph.make(node.with_operands((counter, initial, *others))) if others else initial

    return graph.rewrite(pixel.values, rule)
