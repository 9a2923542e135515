"""Tests of positions, in 32 bits on a GPU.

A position moved by an argument, such as a column of a crop, may need 64 bits. Moving the bounds the other way does
not, and the prologue does that once.
"""

from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Expr
from opspec.ir.nodes import INT32, MAX_SIZE, Op, Range, Type


def interval_test(above: Expr, below: Expr) -> Expr | None:
    """`low <= value < high` as one unsigned comparison."""
    graph = above.builder
    if above.node.op is not Op.LESS_EQUAL or below.node.op is not Op.LESS:
        return None
    (low, value), (same, high) = ([graph[operand] for operand in test.node.operands] for test in (above, below))
    if value != same or value.type is not Type.INT or not (graph.is_uniform(low.id) and graph.is_uniform(high.id)):
        return None
    if not all(each.range.within(*INT32) for each in (low, high)):
        return None
    if moved := _as_moved(value):
        value, distance = moved
        low, high = ((bound - distance).clamp(*INT32) for bound in (low, high))
    if not value.range.within(*INT32):
        return None
    return Intrinsic.IN_INTERVAL.call(graph, value, low, (high - low).maximum(0), values=Range(0, 1))


def replicated(position: Expr, size: Expr) -> Expr | None:
    """The `replicate` border of a moved position."""
    graph, moved = position.builder, _as_moved(position)
    if not moved or not graph.is_uniform(size.id):
        return None
    start, distance = moved
    distance = distance.maximum(-MAX_SIZE)  # from there down, every position is before the image
    bounds = -distance, (size - 1 - distance).minimum(MAX_SIZE)
    inside = Range(0, max(size.range.high - 1, 0))
    return Intrinsic.CLAMPED_DISTANCE.call(graph, start, *bounds, values=inside)


def _as_moved(position: Expr) -> tuple[Expr, Expr] | None:
    """A sum past 32 bits, as a 32-bit part that varies and a distance that does not."""
    graph = position.builder
    base, offset = graph.split_offset(position.id)
    if position.range.within(*INT32) or graph.nodes[base].op is not Op.ADD:
        return None
    start, distance = (graph[operand] for operand in sorted(graph.nodes[base].operands, key=graph.is_uniform))
    start += offset
    # Short of the largest value, a bound that is clamped to 32 bits compares as the true one does.
    fits = start.range.within(INT32[0], MAX_SIZE - 1) and distance.range.high <= MAX_SIZE
    return (start, distance) if fits and graph.is_uniform(distance.id) else None
