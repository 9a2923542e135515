"""Cheaper instructions that give the same bits, where ranges allow them."""

from functools import cache

import numpy as np

from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.kernel import Target
from opspec.codegen.lower import dot_products, narrow_positions
from opspec.codegen.lower.integer_sums import regroup_sums
from opspec.ir import arithmetic
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import INT32, MAX_SIZE, Node, NodeId, Op, Range, Type

_SMALL = 2**22
_LONGEST_SELECT_CHAIN = 4
_TO_FLOAT = {Intrinsic.UINT8_OF: Intrinsic.UINT8_TO_F32, Intrinsic.UINT16_OF: Intrinsic.UINT16_TO_F32}


def reduce_strength(graph: Builder, roots: list[NodeId], target: Target) -> list[NodeId]:
    def rule(index: NodeId, node: Node) -> NodeId | None:
        if graph.is_uniform(index):
            return None  # the prologue computes it, once
        operands = [graph[operand] for operand in node.operands]
        if target is Target.GPU and node.type is Type.INT and node.op is Op.MUL:
            cheaper = dot_products.lone_dot(graph[graph.make(node)])
        elif target is Target.GPU and node.op is Op.FOLD_ADD and not graph.ranges[index].within(*INT32):
            cheaper = _with_wide_products(node, operands)
        else:
            cheaper = _cheaper(node, operands, target)
        return cheaper.id if cheaper else None

    return graph.rewrite(regroup_sums(graph, roots) if target is Target.GPU else roots, rule)


def magic_divisor(divisor: Expr) -> tuple[Expr, Expr]:
    """The multiplier and shift that divide any 31-bit value by a positive 31-bit divisor."""
    graph = divisor.builder
    shift = graph.node(Op.BIT_LENGTH, Type.INT, divisor - 1) + 31
    return (graph.convert(1) << shift).ceil_div(divisor), shift


def _cheaper(node: Node, operands: list[Expr], target: Target) -> Expr | None:
    match node.op:
        case Op.FLOOR_DIV:
            return _quotient(operands[0], operands[1], target)
        case Op.MOD:
            return _remainder(*operands)
        case Op.ROUND:
            return _round_small(operands[0])
        case Op.MIN | Op.MAX if node.type is Type.INT:
            return _clamp_before_rounding(node.op, *operands) or _clamp_from_zero(node.op, operands, target)
        case Op.FRACTION if not operands[0].range.nan and operands[0].range.within(-(2**100), 2**100):
            fraction = Intrinsic[f"FINITE_FRACTION_{node.type.name}"]
            return fraction.call(operands[0].builder, *operands, values=Range(0, 1))
        case Op.AND if node.type is Type.BOOL and target is Target.GPU:
            return narrow_positions.interval_test(*operands) or narrow_positions.interval_test(*operands[::-1])
        case Op.BORDER if node.name == "replicate" and target is Target.GPU:
            return narrow_positions.replicated(*operands)
        case Op.PICK:
            return _select_chain(operands[0], operands[1:])
        case Op.CAST if node.type is Type.F32 and target is Target.GPU:
            return _rounded_to_float(operands[0]) or _element_to_float(operands[0])
        case Op.DIV if node.type is Type.F32 and target is Target.GPU:
            return _divide_by_constant(*operands)
    return None


def _quotient(value: Expr, divisor: Expr, target: Target) -> Expr | None:
    graph, low, high = value.builder, int(divisor.range.low), int(divisor.range.high)
    if low == high > 0 and low & (low - 1) == 0:
        return value >> low.bit_length() - 1
    if not (value.range.within(0, MAX_SIZE) and divisor.range.within(1, MAX_SIZE) and graph.is_uniform(divisor.id)):
        return None
    largest = int(value.range.high)
    bounds = Range(value.range.low // high, largest // low)
    if low != high:
        return Intrinsic.DIVIDE_BY_MAGIC.call(graph, value, *magic_divisor(divisor), values=bounds)
    for shift in range(33):
        multiplier = -(-(1 << shift) // low)
        is_exact = (multiplier * low - (1 << shift)) * largest < 1 << shift
        if is_exact and largest * multiplier <= MAX_SIZE:
            return value * multiplier >> shift
        if is_exact and shift == 32 and target is Target.GPU:
            return Intrinsic.MULTIPLY_HIGH.call(graph, value, multiplier, values=bounds)
    return None


def _with_wide_products(fold: Node, operands: list[Expr]) -> Expr | None:
    """One instruction adds a 64-bit product to a 64-bit sum; a 32-bit product takes two more to widen."""
    counter, initial, *terms = operands
    graph, wide = counter.builder, []
    for term in terms:
        factors = [graph[factor] for factor in term.node.operands]
        if term.type is not Type.INT or term.node.op is not Op.MUL:
            return None
        if not all(each.range.within(*INT32) for each in (term, *factors)):
            return None
        past_32_bits = Range(term.range.low, INT32[1] + 1)  # which is what makes the renderer hold it in 64
        wide.append(Intrinsic.WIDE_PRODUCT.call(graph, *factors, values=past_32_bits))
    return graph.node(fold.op, fold.type, counter, initial, *wide, declared=graph.range_of(fold))


def _remainder(value: Expr, divisor: Expr) -> Expr | None:
    constant = int(value.builder.constant(divisor.id) or 0)
    return value & constant - 1 if constant > 0 and constant & (constant - 1) == 0 else None


def _round_small(value: Expr) -> Expr | None:
    if value.type is not Type.F32 or value.range.nan or not value.range.within(-_SMALL, _SMALL):
        return None
    graph = value.builder
    bounds = Range(round(value.range.low), round(value.range.high))
    if bounds.within(0, 65535):  # a store takes the low bits as they are
        bits = Intrinsic.ROUNDED_BITS.call(graph, value)
        return Intrinsic.UINT16_OF.call(graph, bits, 0, values=bounds)
    return Intrinsic.ROUND_SMALL.call(graph, value, values=bounds)


def _clamp_before_rounding(op: Op, rounded: Expr, limit: Expr) -> Expr | None:
    graph = rounded.builder
    bound = graph.constant(limit.id)
    if rounded.node.op is not Op.ROUND or bound is None or abs(bound) > _SMALL:
        return None
    value = graph[rounded.node.operands[0]]
    if value.type is not Type.F32:
        return None
    low, high, nan = value.range
    if nan and (op, bound) != (Op.MAX, 0):  # there NaN becomes 0 by itself
        value, low, high = value.equals(value).select(value, 0.0), min(low, 0), max(high, 0)
    choose, clamp = (max, Intrinsic.AT_LEAST) if op is Op.MAX else (min, Intrinsic.AT_MOST)
    bounds = Range(choose(low, bound), choose(high, bound))
    clamped = clamp.call(graph, value, float(bound), values=bounds)
    return _round_small(clamped) or graph.rounded(Op.ROUND, clamped)


def _clamp_from_zero(op: Op, operands: list[Expr], target: Target) -> Expr | None:
    """Newer GPUs do both halves of `clamp(v, 0, limit)` in one instruction."""
    inner, limit = operands
    graph = inner.builder
    if target is not Target.GPU or op is not Op.MIN or inner.node.op is not Op.MAX:
        return None
    value, floor = (graph[operand] for operand in inner.node.operands)
    if limit.range.high < 2**30 and not value.range.within(*INT32):
        value = _saturating_shift(value) or value
    if graph.constant(floor.id) != 0 or not value.range.within(*INT32) or not limit.range.within(0, MAX_SIZE):
        return None
    bounds = Range(0, min(inner.range.high, limit.range.high))
    return Intrinsic.CLAMP_FROM_ZERO.call(graph, value, limit, values=bounds)


def _saturating_shift(shifted: Expr) -> Expr | None:
    """A 64-bit sum shifted down to 32 bits, for a clamp: it is exact from 0 to 2^30, and on the right side outside."""
    graph = shifted.builder
    if shifted.node.op is not Op.SHIFT_RIGHT or not 2 <= (graph.constant(shifted.node.operands[1]) or 0) <= 31:
        return None
    operands = (graph[operand] for operand in shifted.node.operands)
    return Intrinsic.SATURATING_SHIFT.call(graph, *operands, values=Range(*INT32))


def _select_chain(index: Expr, items: list[Expr]) -> Expr | None:
    """A long list that is known before the launch stays a PICK, and is rendered as a table."""
    if len(items) > _LONGEST_SELECT_CHAIN and all(index.builder.is_uniform(item.id) for item in items):
        return None
    result = items[0]
    for place, item in enumerate(items[1:], start=1):
        result = index.equals(place).select(item, result)
    return result


def _element_to_float(value: Expr) -> Expr | None:
    for element, to_float in _TO_FLOAT.items():
        operands = element.operands_in(value)
        if operands and not (operands[0].node.op is Op.FETCH and operands[0].node.number == 1):  # a lone byte is ready
            return to_float.call(value.builder, *operands, values=value.range)
    return None


def _rounded_to_float(value: Expr) -> Expr | None:
    """The sum that rounds a small float has it as a float already."""
    low_half = Intrinsic.UINT16_OF.operands_in(value)
    rounded = Intrinsic.ROUNDED_BITS.operands_in(low_half[0]) if low_half else Intrinsic.ROUND_SMALL.operands_in(value)
    return Intrinsic.ROUNDED_F32.call(value.builder, *rounded, values=value.range) if rounded else None


def _divide_by_constant(value: Expr, divisor: Expr) -> Expr | None:
    graph = value.builder
    constant = graph.constant(divisor.id)
    is_cast = value.node.op is Op.CAST and graph[value.node.operands[0]].type is Type.INT
    is_whole = is_cast or any(to_float.operands_in(value) for to_float in _TO_FLOAT.values())
    if not constant or not is_whole or not value.range.within(-65536, 65536):
        return None
    parts = _exact_reciprocal(constant, int(value.range.low), int(value.range.high))
    return parts and graph.arithmetic(Op.FMA, value, parts[0], value * parts[1])


@cache
def _exact_reciprocal(divisor: float, low: int, high: int) -> tuple[float, float] | None:
    """Split 1 / divisor in two, if a multiply and an fma then equal the division for every integer in the range."""
    with np.errstate(all="ignore"):
        head = np.float32(1 / divisor)
        tail = np.float32(1 / divisor - float(head))
        values = np.arange(low, high + 1).astype(np.float32)
        products = arithmetic.apply(Node(Op.FMA, Type.F32), (values, np.asarray(head), values * tail))
        is_exact = products.tobytes() == (values / np.float32(divisor)).tobytes()
    return (float(head), float(tail)) if is_exact else None
