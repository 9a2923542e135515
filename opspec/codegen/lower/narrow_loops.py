"""A loop between computed positions may pass 32 bits, for all that ranges say. A guard shows that it does not."""

from dataclasses import replace

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.nodes import Node, NodeId, Op, Range

_FURTHEST = 2**28  # so that sums and differences of a few positions fit too


def with_narrow_loops(pixel: Pixel) -> Pixel:
    graph = pixel.graph
    bounds = {graph.split_offset(each)[0] for loop in graph.find(pixel.values, Op.INDEX) for each in loop.operands}
    own = (each for each in bounds if graph.varies[each] and not graph.reads[each] and not graph.open_loops[each])
    wide = sorted(each for each in own if graph.ranges[each].low <= _FURTHEST < graph.ranges[each].high)
    conditions = list(pixel.conditions)

    def rule(index: NodeId, node: Node) -> NodeId | None:
        if index not in wide:
            return None
        bound = graph[graph.make(node)]
        conditions.append(((bound >= -_FURTHEST) & (bound <= _FURTHEST)).id)
        values = Range(max(bound.range.low, -_FURTHEST), min(bound.range.high, _FURTHEST))
        return Intrinsic.ASSUMED.call(graph, bound, values=values).id

    return replace(pixel, values=graph.rewrite(pixel.values, rule), conditions=tuple(conditions)) if wide else pixel
