"""Cheaper ways between floats and integers. A GPU converts at an eighth of the rate at which it adds."""

import math

import numpy as np

from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.kernel import Target
from opspec.ir.expr import Expr
from opspec.ir.nodes import INT32, ROUNDINGS, Node, Op, Range, Type

_SMALL = 2**22
_TO_FLOAT = {Intrinsic.UINT8_OF: Intrinsic.UINT8_TO_F32, Intrinsic.UINT16_OF: Intrinsic.UINT16_TO_F32}


def by_adding(op: Op, value: Expr, target: Target) -> Expr | None:
    """Round a small float by adding a large one, which leaves the integer in the sum's low bits."""
    graph, (low, high, nan) = value.builder, value.range
    is_floor = target is Target.GPU and (op is Op.FLOOR or (op is Op.TRUNC and low >= 0))
    if nan or value.type is not Type.F32 or not value.range.within(-_SMALL, _SMALL) or not (is_floor or op is Op.ROUND):
        return None
    bounds = Range(math.floor(low), math.floor(high)) if is_floor else Range(round(low), round(high))
    bits = (Intrinsic.FLOORED_BITS if is_floor else Intrinsic.ROUNDED_BITS).call(graph, value)
    if bounds.within(0, 65535):  # a store takes the low bits as they are
        return Intrinsic.UINT16_OF.call(graph, bits, 0, values=bounds)
    return Intrinsic.WHOLE_OF.call(graph, bits, values=bounds)


def of_number(op: Op, value: Expr, target: Target) -> Expr | None:
    """A GPU's rounding of a double needs a test for NaN after it, unless it cannot be one."""
    if target is not Target.GPU or value.type is not Type.F64 or value.range.nan:
        return None
    graph = value.builder
    if cheaper := _floored_product(op, value) or _clamped_afterwards(op, value):
        return cheaper
    return Intrinsic[f"{op.name}_OF_NUMBER"].call(graph, value, values=graph.range_of(Node(op, Type.INT, (value.id,))))


def _floored_product(op: Op, product: Expr) -> Expr | None:
    """Two floats multiply exactly as doubles, as C's `value * 255.0` has them, and also inside an fma."""
    graph, (low, high, _) = product.builder, product.range
    is_floor = op is Op.FLOOR or (op is Op.TRUNC and low >= 0)
    if product.node.op is not Op.MUL or not is_floor or not product.range.within(-_SMALL, _SMALL):
        return None
    factors = [single for each in product.node.operands if (single := _as_single(graph[each]))]
    if len(factors) < 2:
        return None
    bits = Intrinsic.FLOORED_PRODUCT_BITS.call(graph, *factors)
    return Intrinsic.WHOLE_OF.call(graph, bits, values=Range(math.floor(low), math.floor(high)))


def _as_single(value: Expr) -> Expr | None:
    """The float that a double equals."""
    graph, constant = value.builder, value.builder.constant(value.id)
    if constant is not None:
        is_single = abs(constant) <= _SMALL and float(np.float32(constant)) == constant
        return graph.convert(value, Type.F32) if is_single else None
    widened = graph[value.node.operands[0]] if value.node.op is Op.CAST else None
    return widened if widened and widened.type is Type.F32 else None


def _clamped_afterwards(op: Op, clamped: Expr) -> Expr | None:
    """A whole limit takes one instruction on the integer, and three on the double."""
    graph = clamped.builder
    for clamp, choose in ((Intrinsic.DOUBLE_AT_LEAST, Op.MAX), (Intrinsic.DOUBLE_AT_MOST, Op.MIN)):
        if operands := clamp.operands_in(clamped):
            value, limit = operands[0], graph.constant(operands[1].id)
            is_whole_limit = limit is not None and abs(limit) < 2**31 and limit == int(limit)
            if is_whole_limit and value.range.within(*INT32) and (rounded := of_number(op, value, Target.GPU)):
                return graph.arithmetic(choose, rounded, graph.rounded(op, operands[1]))
    return None


def sum_behind(value: Expr) -> Expr | None:
    """The bits that `by_adding` took this integer from."""
    operands = Intrinsic.UINT16_OF.operands_in(value) or Intrinsic.WHOLE_OF.operands_in(value)
    sums = Intrinsic.ROUNDED_BITS, Intrinsic.FLOORED_BITS
    return operands[0] if operands and any(each.operands_in(operands[0]) for each in sums) else None


def rounding_behind(value: Expr) -> Expr | None:
    """The plain rounding that `by_adding` replaced, for a store that rounds and saturates at once."""
    bits = sum_behind(value)
    operands = Intrinsic.ROUNDED_BITS.operands_in(bits) if bits else None
    return value.builder.rounded(Op.ROUND, operands[0]) if operands else None


def clamp_before_rounding(op: Op, rounded: Expr, limit: Expr, target: Target) -> Expr | None:
    graph, rounding = rounded.builder, rounded.node.op
    bound = graph.constant(limit.id)
    if rounding not in ROUNDINGS or bound is None or abs(bound) > _SMALL:
        return None
    value = graph[rounded.node.operands[0]]
    if value.type is not Type.F32 or rounding is Op.CEIL or (rounding is not Op.ROUND and target is Target.CPU):
        return None
    low, high, nan = value.range
    if nan and (op, bound) != (Op.MAX, 0):  # there NaN becomes 0 by itself
        if rounding is not Op.ROUND:
            return None
        value, low, high = value.equals(value).select(value, 0.0), min(low, 0), max(high, 0)
    choose, clamp = (max, Intrinsic.AT_LEAST) if op is Op.MAX else (min, Intrinsic.AT_MOST)
    bounds = Range(choose(low, bound), choose(high, bound))
    clamped = clamp.call(graph, value, float(bound), values=bounds)
    return by_adding(rounding, clamped, target) or graph.rounded(rounding, clamped)


def to_single(value: Expr) -> Expr | None:
    graph = value.builder
    if bits := sum_behind(value):
        return Intrinsic.WHOLE_AS_F32.call(graph, bits, values=value.range)
    for element, to_float in _TO_FLOAT.items():
        if operands := element.operands_in(value):
            if operands[0].node.op is Op.FETCH and operands[0].node.number == 1:
                return Intrinsic.WORD_TO_F32.call(graph, value, values=value.range)
            return to_float.call(graph, *operands, values=value.range)
    return None


def to_double(value: Expr) -> Expr | None:
    """Of a pixel's value. Positions and differences are left to the converter, which would otherwise be idle."""
    graph = value.builder
    if value.type is not Type.INT or not graph.reads[value.id] or not value.range.within(0, _SMALL):
        return None
    return Intrinsic.SMALL_TO_F64.call(graph, value, values=value.range)


def is_whole(value: Expr) -> bool:
    """Whether the float was converted from an integer."""
    is_cast = value.node.op is Op.CAST and value.builder[value.node.operands[0]].type is Type.INT
    conversions = (*_TO_FLOAT.values(), Intrinsic.WORD_TO_F32, Intrinsic.WHOLE_AS_F32)
    return is_cast or any(each.operands_in(value) for each in conversions)


def before_byte_clamps(value: Expr) -> Expr | None:
    """A rounding that saturates to this byte. A GPU rounds, clamps and packs two values in one instruction."""
    graph, bits = value.builder, sum_behind(value)
    if not bits:
        return None
    clamped = graph[bits.node.operands[0]]
    below = _without_limit(clamped, Intrinsic.AT_MOST, Op.MIN, 255)
    if not below:
        return None
    rounding = Op.ROUND if Intrinsic.ROUNDED_BITS.operands_in(bits) else Op.TRUNC  # what is negative ends as 0
    return graph.rounded(rounding, _without_limit(below, Intrinsic.AT_LEAST, Op.MAX, 0) or below)


def _without_limit(value: Expr, clamp: Intrinsic, op: Op, limit: int) -> Expr | None:
    graph, operands = value.builder, clamp.operands_in(value)
    if value.node.op is op and not graph[value.node.operands[0]].range.nan:
        operands = [graph[operand] for operand in value.node.operands]
    return operands[0] if operands and graph.constant(operands[1].id) == limit else None
