"""A sort of pixel pairs keeps a GPU's comparing unit busy, and its multiplier idle. Half its exchanges move there."""

from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Builder
from opspec.ir.nodes import Node, NodeId, Op

_EXTREMES = Intrinsic.MIN_LANES.function, Intrinsic.MAX_LANES.function
_FEWEST_EXCHANGES = 16
_MOST_WIDE_EXCHANGES = 400  # their form is longer, so a long sort gains nothing by it
_LARGEST_HALF = 2047  # up to here, the bits of a float16 count its smallest steps


def with_exchanges_by_adding(graph: Builder, roots: list[NodeId], largest: float) -> list[NodeId]:
    """No lane that is compared holds more than `largest`."""
    calls, are_small = graph.find(roots, Op.INTRINSIC), largest <= _LARGEST_HALF
    minima, maxima = ({node.operands for node in calls if node.name == each} for each in _EXTREMES)
    exchanges = sorted(minima & maxima)
    if len(exchanges) < _FEWEST_EXCHANGES or (len(exchanges) > _MOST_WIDE_EXCHANGES and not are_small):
        return roots
    moved = set(exchanges[::2])

    def rule(index: NodeId, node: Node) -> NodeId | None:
        if node.name not in _EXTREMES or graph.nodes[index].operands not in moved:
            return None
        a, b = map(graph.__getitem__, node.operands)
        is_greater = node.name == Intrinsic.MAX_LANES.function
        if are_small:
            excess = Intrinsic.EXCESS_LANES.call(graph, a, b)
            step, start = (Intrinsic.ADD_LANES, b) if is_greater else (Intrinsic.SUBTRACT_LANES, a)
            return step.call(graph, start, excess).id
        return Intrinsic.OTHER_LANES.call(graph, a, b, Intrinsic.MIN_LANES.call(graph, a, b)).id if is_greater else None

    return graph.rewrite(roots, rule)
