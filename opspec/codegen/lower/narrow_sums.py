"""A loop's sum of weighted bytes may need 64 bits, for all that ranges say. Its weights show that it seldom does."""

from dataclasses import replace

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, INT32, Node, NodeId, Op, Range, Type

_LARGEST_SUM = 2**31 - 2**24  # with room to round it
_LARGEST_VALUE = 255
_CAPPED = Range(0, 2**30)


def with_narrow_sums(pixel: Pixel) -> Pixel:
    """Such a sum is taken in 32 bits, beside that of its weights' magnitudes, which a guard then tests."""
    graph = pixel.graph
    tests: dict[NodeId, None] = {}

    def rule(index: NodeId, node: Node) -> NodeId | None:
        is_wide_sum = node.op is Op.FOLD_ADD and node.type is Type.INT and not graph.ranges[index].within(*INT32)
        if not is_wide_sum or graph.open_loops[index] or graph.find(node.operands, *FOLDS):
            return None
        counter, initial, *terms = map(graph.__getitem__, node.operands)
        weights = [weight for term in terms if (weight := _weight_of(term))]
        if len(weights) < len(terms) or not graph.varies[index] or not initial.range.within(-(2**24), 2**24):
            return None
        magnitudes = (graph.arithmetic(Op.ABS, weight) for weight in weights)
        capped = Intrinsic.CAPPED_ADD.function
        total = graph.node(Op.FOLD_ADD, Type.INT, counter, graph.convert(0), *magnitudes, name=capped, declared=_CAPPED)
        room = _LARGEST_SUM - max(-initial.range.low, initial.range.high)
        tests[(total <= int(room) // _LARGEST_VALUE).id] = None
        held = Range(max(graph.ranges[index].low, -_LARGEST_SUM), min(graph.ranges[index].high, _LARGEST_SUM))
        return graph.intern(node._replace(name=Intrinsic.WRAPPING_ADD.function, declared=held))

    if not graph.find(pixel.values, Op.FOLD_ADD):
        return pixel
    return replace(pixel, values=graph.rewrite(pixel.values, rule), after_loops=tuple(tests))


def _weight_of(term: Expr) -> Expr | None:
    if term.node.op is not Op.MUL or not term.range.within(*INT32):
        return None
    factors = map(term.builder.__getitem__, term.node.operands)
    value, weight = sorted(factors, key=lambda each: each.range.high - each.range.low)
    is_small = value.range.within(-_LARGEST_VALUE, _LARGEST_VALUE) and weight.range.within(-(2**24), 2**24)
    return weight if is_small else None
