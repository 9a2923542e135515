"""Cheaper instructions that give the same bits, where ranges allow them."""

from functools import cache

import numpy as np

from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.kernel import Target
from opspec.codegen.lower import conversions, dot_products, narrow_positions
from opspec.codegen.lower.byte_distances import with_byte_distances
from opspec.codegen.lower.byte_sums import with_byte_sums
from opspec.codegen.lower.integer_sums import regroup_sums
from opspec.codegen.lower.word_selects import with_word_selects
from opspec.ir import arithmetic
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import INT32, MAX_SIZE, Node, NodeId, Op, Range, Type

_LONGEST_SELECT_CHAIN = 4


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

    if target is Target.GPU:
        for lower in (with_word_selects, with_byte_distances, with_byte_sums, regroup_sums):
            roots = lower(graph, roots)
    return graph.rewrite(roots, rule)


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
            return _remainder(operands[0], operands[1], target)
        case Op.ROUND | Op.FLOOR | Op.TRUNC:
            return conversions.by_adding(node.op, operands[0], target) or conversions.of_number(
                node.op, operands[0], target
            )
        case Op.MIN | Op.MAX if node.type is Type.INT:
            early = conversions.clamp_before_rounding(node.op, operands[0], operands[1], target)
            return early or _clamp_from_zero(node.op, operands, target)
        case Op.MIN | Op.MAX if node.type is Type.F64 and target is Target.GPU:
            return _beside_nonzero(node.op, *operands)
        case Op.ABS if node.type is Type.INT and target is Target.GPU:
            return _distance(operands[0])
        case Op.FRACTION if not operands[0].range.nan and operands[0].range.within(-(2**100), 2**100):
            fraction = Intrinsic[f"FINITE_FRACTION_{node.type.name}"]
            return fraction.call(operands[0].builder, *operands, values=Range(0, 1))
        case Op.AND if node.type is Type.BOOL and target is Target.GPU:
            return narrow_positions.interval_test(*operands) or narrow_positions.interval_test(*operands[::-1])
        case Op.BORDER if node.name == "replicate" and target is Target.GPU:
            return narrow_positions.replicated(*operands)
        case Op.PICK:
            return _select_chain(operands[0], operands[1:], target)
        case Op.EQUAL if target is Target.GPU:
            return _clamped_equals(*operands) or _clamped_equals(*operands[::-1])
        case Op.CAST if node.type is Type.F32 and target is Target.GPU:
            return conversions.to_single(operands[0])
        case Op.CAST if node.type is Type.F64 and target is Target.GPU:
            return conversions.to_double(operands[0])
        case Op.DIV if node.type is Type.F32 and target is Target.GPU:
            return _divide_by_constant(*operands)
    return None


def _quotient(value: Expr, divisor: Expr, target: Target) -> Expr | None:
    graph, low, high = value.builder, int(divisor.range.low), int(divisor.range.high)
    if low == high > 0 and low & (low - 1) == 0:
        return value >> low.bit_length() - 1
    if not (value.range.within(0, MAX_SIZE) and low >= 0 and high > 0 and graph.is_uniform(divisor.id)):
        return None
    largest = int(value.range.high)
    bounds = Range(value.range.low // high if low else 0, largest // max(low, 1))
    if low != high:
        magic, its_shift = magic_divisor(divisor.clamp(1, MAX_SIZE))
        magic = ((divisor > 0) & (divisor <= MAX_SIZE)).select(magic, 0)  # any other divisor gives 0
        return Intrinsic.DIVIDE_BY_MAGIC.call(graph, value, magic, its_shift, values=bounds)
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


def _remainder(value: Expr, divisor: Expr, target: Target) -> Expr | None:
    graph = value.builder
    constant = graph.constant(divisor.id)
    if constant is not None:
        return value & int(constant) - 1 if constant > 0 and int(constant) & (int(constant) - 1) == 0 else None
    quotient = _quotient(value, divisor, target)
    if not quotient:
        return None
    bounds = Range(0, min(value.range.high, max(divisor.range.high - 1, 0)))
    rest = Intrinsic.REMAINDER.call(graph, value, quotient, divisor.minimum(MAX_SIZE), values=bounds)
    return divisor.equals(0).select(0, rest)


def _beside_nonzero(op: Op, value: Expr, limit: Expr) -> Expr | None:
    """Where one double is neither 0 nor NaN, a minimum or a maximum is a single comparison."""
    low, high, nan = limit.range
    if nan or low <= 0 <= high:
        return None
    graph = value.builder
    bounds = graph.range_of(Node(op, Type.F64, (value.id, limit.id)))
    clamp = Intrinsic.DOUBLE_AT_LEAST if op is Op.MAX else Intrinsic.DOUBLE_AT_MOST
    return clamp.call(graph, value, limit, values=bounds)


def _distance(difference: Expr) -> Expr | None:
    if difference.node.op is not Op.SUB:
        return None
    graph, (low, high, _) = difference.builder, difference.range
    operands = [graph[operand] for operand in difference.node.operands]
    if not all(each.range.within(-(2**29), 2**29) for each in operands):
        return None
    return Intrinsic.DISTANCE.call(graph, *operands, values=Range(max(low, -high, 0), max(-low, high)))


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


def _clamped_equals(clamped: Expr, other: Expr) -> Expr | None:
    """CUDA 13.0 folds such a test into Hopper's clamp from zero, and gets it wrong. So it is asked of the operands."""
    graph = clamped.builder
    if operands := Intrinsic.CLAMP_FROM_ZERO.operands_in(clamped):
        value, limit = operands
        is_at_an_end = (value <= 0) & other.equals(0) | (value >= limit) & other.equals(limit)
        return is_at_an_end | (value > 0) & (value < limit) & other.equals(value)
    if clamped.type is Type.INT and clamped.node.op is Op.MAX and graph.constant(clamped.node.operands[1]) == 0:
        value = graph[clamped.node.operands[0]]
        return (value <= 0) & other.equals(0) | (value > 0) & other.equals(value)
    return None


def _select_chain(index: Expr, items: list[Expr], target: Target) -> Expr | None:
    """A long list that is known before the launch stays a PICK, and is rendered as a table."""
    if len(items) > _LONGEST_SELECT_CHAIN and all(index.builder.is_uniform(item.id) for item in items):
        return None
    result = items[0]
    for place, item in enumerate(items[1:], start=1):
        unclamped = _clamped_equals(index, index.builder.convert(place)) if target is Target.GPU else None
        result = (unclamped or index.equals(place)).select(item, result)
    return result


def _divide_by_constant(value: Expr, divisor: Expr) -> Expr | None:
    graph = value.builder
    constant = graph.constant(divisor.id)
    if not constant or not conversions.is_whole(value) or not value.range.within(-65536, 65536):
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
