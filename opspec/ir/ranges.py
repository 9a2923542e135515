"""The range of a node, from its operands' ranges. A range may be too wide, never too narrow."""

import math
import operator
import struct
from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import numpy as np

from opspec.dtypes import dtype_named, saturate
from opspec.ir.nodes import INT32, Node, Op, Range, Type

ANY_FLOAT = Range(-math.inf, math.inf, nan=True)
ANY_BOOL = Range(0, 1)
_NARROW_INTEGERS = ("uint8", "int8", "uint16", "int16", "int32")
_ROUNDERS: dict[Op, Callable[[float], int]] = {
    Op.ROUND: round,
    Op.FLOOR: math.floor,
    Op.CEIL: math.ceil,
    Op.TRUNC: math.trunc,
}
_FLOAT_OPERATORS: dict[Op, Callable[[float, float], float]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: operator.truediv,
}


def range_of(node: Node, operands: Sequence[Range]) -> Range:
    if node.declared is not None:
        return node.declared
    match node.op:
        case Op.CONST:
            value = node.constant
            return Range(value, value) if value == value else ANY_FLOAT
        case Op.SELECT | Op.PICK:
            return hull(operands[1:])
        case Op.RANK:
            return hull(operands)
        case Op.MIN | Op.MAX | Op.MAX_OR_NAN:
            return _extreme(node.op, *operands)
        case Op.FOLD_MIN | Op.FOLD_MAX:
            op = Op.MIN if node.op is Op.FOLD_MIN else Op.MAX
            return hull([operands[1], reduce(lambda a, b: _extreme(op, a, b), operands[1:])])
    if node.type is Type.BOOL:
        return _bool_range(node.op, operands)
    return _integer_range(node.op, operands) if node.type is Type.INT else _float_range(node, operands)


def dtype_range(name: str) -> Range:
    dtype = dtype_named(name)
    return ANY_FLOAT if dtype.is_float else Range(dtype.lowest, dtype.highest)


def narrowest_integer(values: Range, at_least_bytes: int = 1) -> str:
    """The smallest dtype that holds every value."""
    candidates = (dtype for dtype in map(dtype_named, _NARROW_INTEGERS) if dtype.size >= at_least_bytes)
    return next((dtype.name for dtype in candidates if values.within(dtype.lowest, dtype.highest)), "int64")


def table_dtype(type: Type, values: Range, at_least_bytes: int = 1) -> str:
    if type.is_float:
        return "float32" if type is Type.F32 else "float64"
    return narrowest_integer(values, at_least_bytes)


def hull(ranges: Sequence[Range]) -> Range:
    return Range(min(r.low for r in ranges), max(r.high for r in ranges), any(r.nan for r in ranges))


def sums_of(terms: Range, most: float) -> Range:
    """Of up to so many terms."""
    return Range(min(terms.low, 0) * most, max(terms.high, 0) * most)


def to_f32(value: float) -> float:
    """Round once to float32, also from an integer that a double cannot hold."""
    if isinstance(value, int) and abs(value) > 2**53:
        dropped = abs(value).bit_length() - 52
        sticky = abs(value) % (1 << dropped) != 0
        value = math.copysign((abs(value) >> dropped | sticky) << dropped, value)
    try:
        return float(struct.unpack("<f", struct.pack("<f", float(value)))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def _span(values: Iterable[float]) -> Range:
    ordered = sorted(values)
    return Range(ordered[0], ordered[-1])


def _magnitude(a: Range) -> Range:
    return Range(max(a.low, -a.high, 0), max(-a.low, a.high), a.nan)


def _extreme(op: Op, a: Range, b: Range) -> Range:
    choose = min if op is Op.MIN else max
    result = Range(choose(a.low, b.low), choose(a.high, b.high))
    if op is Op.MAX_OR_NAN:
        return result._replace(nan=a.nan or b.nan)
    # A NaN operand lets the other one through whole.
    passed = [other for operand, other in ((a, b), (b, a)) if operand.nan]
    return hull([result, *passed])._replace(nan=a.nan and b.nan) if passed else result


def _bool_range(op: Op, operands: Sequence[Range]) -> Range:
    a, b = operands[0], operands[-1]
    ordered = not (a.nan or b.nan)
    match op:
        case Op.LESS:
            always, possible = ordered and a.high < b.low, a.low < b.high
        case Op.LESS_EQUAL:
            always, possible = ordered and a.high <= b.low, a.low <= b.high
        case Op.EQUAL:
            always, possible = ordered and a.low == a.high == b.low == b.high, a.low <= b.high and b.low <= a.high
        case Op.INSIDE:
            always, possible = a.low >= 0 and a.high < b.low, a.high >= 0 and a.low < b.high
        case _:
            return ANY_BOOL
    return Range(int(always), int(possible))


def _integer_range(op: Op, operands: Sequence[Range]) -> Range:
    a, b = operands[0], operands[-1]
    match op:
        case Op.ADD:
            return Range(a.low + b.low, a.high + b.high)
        case Op.SUB:
            return Range(a.low - b.high, a.high - b.low)
        case Op.MUL:
            return _span(p * q for p in a[:2] for q in b[:2])
        case Op.CAST:
            return a
        case Op.NEG:
            return Range(-a.high, -a.low)
        case Op.ABS:
            return _magnitude(a)
        case Op.FLOOR_DIV:
            divisors = [d for d in (b.low, b.high, -1, 0, 1) if b.low <= d <= b.high]
            return _span(p // d if d else 0 for p in a[:2] for d in divisors)
        case Op.MOD:
            high = min(b.high - 1, a.high) if a.low >= 0 else b.high - 1
            return Range(min(b.low + 1, 0), max(high, 0))
        case Op.SHIFT_LEFT | Op.SHIFT_RIGHT:
            counts = [min(max(int(q), 0), 64) for q in b[:2]]  # the gate's mutants may lose a count's clamp
            return _span(int(p) << q if op is Op.SHIFT_LEFT else int(p) >> q for p in a[:2] for q in counts)
        case Op.AND | Op.OR | Op.XOR:
            return _bitwise_range(op, a, b)
        case Op.BORDER:
            high = min(b.high - 1, a.high) if a.low >= 0 else b.high - 1
            return Range(0, max(high, 0))
        case Op.INDEX:
            return Range(a.low, max(b.high - 1, a.low))
        case Op.FOLD_ADD:
            turns = a.high - a.low + 1
            lowest = sum(min(term.low, 0) for term in operands[2:])
            highest = sum(max(term.high, 0) for term in operands[2:])
            return Range(operands[1].low + turns * lowest, operands[1].high + turns * highest)
        case Op.BIT_LENGTH:
            return Range(max(int(a.low), 0).bit_length(), max(int(a.high), 0).bit_length())
        case Op.PHILOX:
            return Range(0, 2**32 - 1)
        case Op.ORDER_KEY:
            return Range(*INT32)
    ends = [_ROUNDERS[op](min(max(end, INT32[0]), INT32[1])) for end in a[:2]]
    return _span([*ends, 0] if a.nan else ends)


def _bitwise_range(op: Op, a: Range, b: Range) -> Range:
    non_negative = [operand.high for operand in (a, b) if operand.low >= 0]
    if op is Op.AND and non_negative:
        return Range(0, min(non_negative))
    bits = max(int(end if end >= 0 else -end - 1).bit_length() for end in (*a[:2], *b[:2]))
    return Range(0 if len(non_negative) == 2 else -(1 << bits), (1 << bits) - 1)


def _float_range(node: Node, operands: Sequence[Range]) -> Range:
    a = operands[0]
    match node.op:
        case Op.CAST:
            exact = a
        case Op.NEG:
            exact = Range(-a.high, -a.low, a.nan)
        case Op.ABS:
            exact = _magnitude(a)
        case Op.ADD | Op.SUB | Op.MUL | Op.DIV:
            exact = _float_arithmetic(node.op, a, operands[1], squared=node.operands[0] == node.operands[1])
        case Op.FMA:
            product = _widened(_float_arithmetic(Op.MUL, a, operands[1]))
            exact = _widened(_float_arithmetic(Op.ADD, product, operands[2]))
        case Op.SQRT:
            exact = Range(math.sqrt(max(a.low, 0)), math.sqrt(max(a.high, 0)), a.nan or a.low < 0)
        case Op.FRACTION:
            exact = Range(0, 1)
        case Op.NARROW:
            low, high = saturate(np.array(a[:2]), dtype_named(node.name)).astype(np.float64).tolist()
            exact = Range(low, high, a.nan)
        case Op.MATH:
            exact = _math_range(node.name, a)
        case _:
            exact = ANY_FLOAT
    # Rounding keeps order, so rounding the two ends bounds every rounded value.
    rounded = to_f32 if node.type is Type.F32 else float
    return Range(rounded(exact.low), rounded(exact.high), exact.nan)


def _widened(a: Range) -> Range:
    return Range(math.nextafter(a.low, -math.inf), math.nextafter(a.high, math.inf), a.nan)


def _float_arithmetic(op: Op, a: Range, b: Range, squared: bool = False) -> Range:
    if op is Op.MUL and squared:
        a = _magnitude(a)
        return Range(a.low * a.low, a.high * a.high, a.nan)
    if op is Op.DIV and b.low <= 0 <= b.high:
        return ANY_FLOAT
    combine = _FLOAT_OPERATORS[op]
    corners = [combine(float(p), float(q)) for p in a[:2] for q in b[:2]]
    if any(map(math.isnan, corners)):
        return ANY_FLOAT
    zero_times_infinity = op is Op.MUL and any(map(math.isinf, (*a[:2], *b[:2])))
    return Range(min(corners), max(corners), a.nan or b.nan or zero_times_infinity)


def _math_range(name: str, a: Range) -> Range:
    """Loose by more than their last bits."""
    if name in ("sin", "cos"):
        return Range(-1.001, 1.001, a.nan or math.isinf(a.low) or math.isinf(a.high))
    if name == "tanh":
        return Range(-1, 1, a.nan)
    if name == "exp":
        return Range(0, math.exp(a.high) * 1.001 + 1e-37 if a.high < 700 else math.inf, a.nan)
    return Range(-3.15, 3.15, nan=True) if name == "atan2" else ANY_FLOAT
