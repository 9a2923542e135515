"""Sums of bytes times 16-bit weights as dot products, which read the bytes where they lie in a word."""

from opspec.codegen.body import intrinsic, operands_of
from opspec.ir.expr import Expr
from opspec.ir.nodes import INT32, Op, Range, Type

_NAMES = ("dot_low", "dot_high")
_HIGH_HALF = 1 << 16


def byte_times_weight(a: Expr, b: Expr, values: Range) -> Expr | None:
    for byte, weight in ((a, b), (b, a)):
        source = operands_of(byte, "uint8_of")
        if source and weight.range.within(0, _HIGH_HALF - 1) and not weight.builder.reads[weight.id]:
            half, place = divmod(source[1].node.number, 2)
            weights = weight * _HIGH_HALF if place else weight
            return intrinsic(a.builder, _NAMES[half], weights, source[0], 0, type=Type.INT, values=values)
    return None


def add_to_dot(a: Expr, b: Expr, values: Range) -> Expr | None:
    """A dot product adds its third operand for free, and takes two neighbouring bytes at once."""
    if not values.within(*INT32):
        return None
    for product, rest in ((b, a), (a, b)):
        name = product.node.name
        operands = operands_of(product, name) if name in _NAMES else None
        if not operands or product.builder.constant(operands[2].id) != 0 or not rest.range.within(*INT32):
            continue
        weights, word, _ = operands
        earlier = operands_of(rest, name)
        if earlier and earlier[1] == word and _use_different_halves(weights, earlier[0]):
            weights, rest = weights + earlier[0], earlier[2]
        return intrinsic(a.builder, name, weights, word, rest, type=Type.INT, values=values)
    return None


def _use_different_halves(a: Expr, b: Expr) -> bool:
    return any(low.range.high < _HIGH_HALF and _is_high_half(high) for low, high in ((a, b), (b, a)))


def _is_high_half(weights: Expr) -> bool:
    factor = weights.node.operands[1] if weights.node.op is Op.MUL else weights.id
    return (weights.builder.constant(factor) or 1) % _HIGH_HALF == 0
