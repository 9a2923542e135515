"""The columns at which something holds of a position that rises or falls along a row."""

from dataclasses import dataclass

from opspec.codegen.analysis.access import Pixel
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op, Type

MODEST = (-(2**40), 2**40)  # sums of such positions cannot overflow
_STEEPEST = 2**20


@dataclass(frozen=True)
class Span:
    """The columns from `first` up to `end`, both known before the launch."""

    first: Expr
    end: Expr


def intersection(parts: list[Span | None]) -> Span | None:
    result = parts[0] if parts else None
    for part in parts[1:]:
        result = result and part and Span(result.first.maximum(part.first), result.end.minimum(part.end))
    return result


def columns_where(pixel: Pixel, condition: Expr) -> Span | None:
    """Exactly those at which a comparison of integers, or an INSIDE, holds."""
    op, operands = condition.node.op, [pixel.graph[operand] for operand in condition.node.operands]
    if op not in (Op.INSIDE, Op.LESS, Op.LESS_EQUAL):
        return None
    a, b = operands
    if op is Op.INSIDE:
        return columns_inside(pixel, a, b)
    return _not_negative(pixel, b - a - int(op is Op.LESS)) if _are_modest(a, b) else None


def columns_inside(pixel: Pixel, position: Expr, size: Expr) -> Span | None:
    if not _are_modest(position, size):
        return None
    return intersection([_not_negative(pixel, position), _not_negative(pixel, size - position - 1)])


def is_steady(pixel: Pixel, position: Expr) -> bool:
    """Whether it only rises or only falls along a row, alike in all rows."""
    return _are_modest(position) and _not_negative(pixel, position) is not None


def _are_modest(*values: Expr) -> bool:
    return all(value.type is Type.INT and value.range.within(*MODEST) for value in values)


def _not_negative(pixel: Pixel, value: Expr) -> Span | None:
    """Solve `value >= 0` for `x`, an operation at a time. `is_floor` turns false where that becomes `value < bound`."""
    graph, bound, is_floor = pixel.graph, pixel.graph.convert(0), True
    while value.id != pixel.x:
        operands = [graph[operand] for operand in value.node.operands]
        moving = [operand for operand in operands if not graph.is_uniform(operand.id)]
        if len(moving) != 1 or not _are_modest(*operands):
            return None
        low, high, _ = value.range
        inverse = _inverse(value.node.op, operands, moving[0], bound.clamp(int(low), int(high) + 1))
        if inverse is None:
            return None
        value, bound, is_floor = moving[0], inverse[0], is_floor == inverse[1]
    end = graph.convert(int(graph.ranges[pixel.x].high) + 1)
    column = bound.clamp(0, end)
    return Span(column, end) if is_floor else Span(graph.convert(0), column)


def _inverse(op: Op, operands: list[Expr], moving: Expr, bound: Expr) -> tuple[Expr, bool] | None:
    """The moving operand's own bound, and whether the result rises with it."""
    if op is Op.NEG:
        return -bound + 1, False
    if len(operands) != 2:
        return None
    is_first = moving.id == operands[0].id
    other = operands[1] if is_first else operands[0]
    if op is Op.ADD:
        return bound - other, True
    if op is Op.SUB:
        return (bound + other, True) if is_first else (other - bound + 1, False)
    factor = int(bound.builder.constant(other.id) or 0)
    if not is_first or not 0 < abs(factor) <= _STEEPEST:
        return None
    if op is Op.MUL:
        return (-(-bound // factor), True) if factor > 0 else (-bound // -factor + 1, False)
    return (bound * factor, True) if op is Op.FLOOR_DIV and factor > 0 else None
