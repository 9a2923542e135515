"""A pixel as sums down a window, and the rest."""

from dataclasses import dataclass, replace
from functools import reduce

from opspec.codegen.analysis.access import Pixel
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op, Range, Type
from opspec.ir.ranges import hull, sums_of
from opspec.ir.runs import sliding_sums

SUMS = "<sums>"


@dataclass(frozen=True)
class Sliding:
    """The sums of the pixel in row `y` add up `term` over `rows` rows from `y` down.

    `rest` has them as `loads` of the buffer `SUMS`, whose rows are all one. They lie in `values` at every step.
    """

    term: Pixel
    rows: Expr
    rest: Pixel
    loads: list[NodeId]
    values: Range

    @property
    def has_wide_rows(self) -> bool:
        """Whether a row's share of each sum takes several reads."""
        return len(self.term.loads()) > len(self.loads)


def sliding_of(pixel: Pixel) -> Sliding | None:
    graph, y = pixel.graph, pixel.graph[pixel.y]
    folds = [graph[index] for index in sliding_sums(y, pixel.values)]
    if not folds:
        return None
    counter = folds[0].node.operands[0]
    begin, end = (graph[bound] for bound in graph.nodes[counter].operands)
    rows = end - begin
    row = graph.variable("row", int(y.range.high + rows.range.high))
    terms = [reduce(Expr.__add__, map(graph.__getitem__, fold.node.operands[2:])) for fold in folds]
    first = graph.substitute([term.id for term in terms], {counter: begin.id, y.id: row.id})
    values = sums_of(hull([term.range for term in terms]), rows.range.high)
    if not values.within(-(2**61), 2**61):
        return None
    loads = {
        fold.id: graph.node(Op.LOAD, Type.INT, y, graph[pixel.x], name=SUMS, number=place, declared=values)
        for place, fold in enumerate(folds)
    }

    def rule(index: NodeId, node: Node) -> NodeId | None:
        return (loads[index] + graph[node.operands[1]]).id if index in loads else None

    rest = replace(pixel, values=graph.rewrite(pixel.values, rule))
    return Sliding(Pixel(graph, first, row.id, pixel.x), rows, rest, [load.id for load in loads.values()], values)
