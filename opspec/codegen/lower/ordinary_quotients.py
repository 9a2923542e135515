"""Division of floats that are provably 0 or of ordinary size, which needs no test for overflow or underflow."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.lower.conversions import is_whole
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op, Range, Type

_ORDINARY = 2.0**100  # with operands and quotient between this and its reciprocal, the remainder is exact
_MODERATE = 2.0**50
_LAST_BIT = {Type.F32: 2.0**-24, Type.F64: 2.0**-53}


class _Size(NamedTuple):
    """Of any value but 0: it is at least `least` in magnitude, and a multiple of a power of two from `step` up."""

    least: float
    step: float


def with_ordinary_quotients(pixel: Pixel) -> Pixel:
    graph = pixel.graph
    if not graph.find(pixel.values, Op.DIV):
        return pixel
    sizes: dict[NodeId, _Size] = {}
    in_positions = set(graph.cone(each for load in pixel.loads() for each in load.operands if not graph.reads[each]))
    conditions = list(pixel.conditions)

    def rule(before: NodeId, node: Node) -> NodeId:
        index = graph.make(node)
        for each in graph.cone([index], sizes):
            sizes[each] = _size_of(graph, each, sizes)
        if graph.nodes[index].op is Op.DIV and not graph.is_uniform(index):
            value, divisor = map(graph.__getitem__, graph.nodes[index].operands)
            if quotient := _quotient(value, divisor, sizes, graph.ranges[index]):
                sizes.update({each: _Size(0, 0) for each in graph.cone([quotient.id], sizes)})
                sizes[quotient.id] = sizes[index]
                return quotient.id
            if before in in_positions and _can_be_guarded(value, divisor):
                conditions.extend(_is_moderate(each).id for each in (value, divisor))
                return _guarded_quotient(value, divisor).id
        return index

    return replace(pixel, values=graph.rewrite(pixel.values, rule), conditions=tuple(conditions))


def _can_be_guarded(value: Expr, divisor: Expr) -> bool:
    """As in a perspective. The branch in each pixel's own division would keep a tile's loads apart."""
    graph = value.builder
    is_possible = graph.constant(_is_moderate(value).id) != 0
    is_outside_loops = not graph.open_loops[value.id] and not graph.open_loops[divisor.id]
    return value.type is Type.F32 and graph.varies[divisor.id] and is_possible and is_outside_loops


def _is_moderate(value: Expr) -> Expr:
    magnitude = value.builder.arithmetic(Op.ABS, value)
    return (magnitude >= 1 / _MODERATE) & (magnitude <= _MODERATE)


def _guarded_quotient(value: Expr, divisor: Expr) -> Expr:
    graph, values = value.builder, Range(-2 * _ORDINARY, 2 * _ORDINARY)
    reciprocal = Intrinsic.RECIPROCAL.call(graph, divisor, values=values)
    return Intrinsic.REFINED_QUOTIENT_F32.call(graph, value, divisor, reciprocal, values=values)


def _quotient(value: Expr, divisor: Expr, sizes: dict[NodeId, _Size], known: Range) -> Expr | None:
    graph = value.builder
    least, most = sizes[value.id].least, _most(value)
    least_divisor, most_divisor = sizes[divisor.id].least, _most(divisor)
    if value.range.nan or divisor.range.nan or not 0 < least_divisor <= most_divisor:
        return None
    if min(least, least_divisor, least / most_divisor) < 1 / _ORDINARY:
        return None
    if max(most, most_divisor, most / least_divisor) > _ORDINARY:
        return None
    is_single, constant = value.type is Type.F32, graph.constant(divisor.id)
    if not _is_positive(divisor):
        is_needed = is_single and graph.varies[divisor.id]
        return Intrinsic.ORDINARY_QUOTIENT.call(graph, value, divisor, values=known) if is_needed else None
    if is_single and graph.varies[divisor.id]:
        reciprocal = Intrinsic.RECIPROCAL.call(graph, divisor, values=Range(0, 2 * _ORDINARY))
    elif constant and (not is_whole(value) if is_single else _has_close_reciprocal(constant)):
        reciprocal = graph.arithmetic(Op.DIV, 1.0, divisor)
    else:
        return None
    largest = 2 * most / least_divisor
    bounds = Range(max(known.low, 0 if _is_not_negative(value) else -largest), min(known.high, largest))
    return Intrinsic[f"REFINED_QUOTIENT_{value.type.name}"].call(graph, value, divisor, reciprocal, values=bounds)


def _most(value: Expr) -> float:
    return max(-value.range.low, value.range.high)


def _has_close_reciprocal(divisor: float) -> bool:
    """A product with it is then within one last place of the quotient, and by Markstein's theorem one step ends it."""
    return abs(Fraction(1 / divisor) * Fraction(divisor) - 1) <= Fraction(1, 2**54)


def _is_positive(value: Expr) -> bool:
    """Also in the usual way of avoiding 0: `1 if d == 0 else d`, where `d` cannot be negative."""
    graph, node = value.builder, value.node
    if value.range.low > 0 or node.op is not Op.SELECT:
        return value.range.low > 0
    test, instead, own = map(graph.__getitem__, node.operands)
    return test == own.equals(0) and instead.range.low > 0 and _is_not_negative(own)


def _is_not_negative(value: Expr) -> bool:
    if value.node.op is Op.CAST:
        return _is_not_negative(value.builder[value.node.operands[0]])
    if value.range.low >= 0 or value.node.op is not Op.SUB:
        return value.range.low >= 0
    graph, (high, low) = value.builder, value.node.operands
    between = _extremes_of(graph, high, Op.MAX) & _extremes_of(graph, low, Op.MIN)
    return any(not graph.ranges[each].nan for each in between)


def _extremes_of(graph: Builder, index: NodeId, op: Op) -> set[NodeId]:
    """The value, and those of which it is the largest or the smallest."""
    node = graph.nodes[index]
    return {index}.union(*(_extremes_of(graph, each, op) for each in node.operands if node.op is op))


def _size_of(graph: Builder, index: NodeId, known: dict[NodeId, _Size]) -> _Size:
    node, (low, high, _) = graph.nodes[index], graph.ranges[index]
    if not node.type.is_float:
        return _Size(1, 1)
    operands = [known[operand] for operand in node.operands]
    least, step = 0.0, 0.0
    match node.op:
        case Op.CONST if node.constant == 0:
            least = step = math.inf
        case Op.CAST:
            least, step = operands[0].least / 2, operands[0].step
        case Op.NEG | Op.ABS | Op.MIN | Op.MAX | Op.SELECT:
            least, step = map(min, zip(*operands[node.op is Op.SELECT :], strict=True))
        case Op.ADD | Op.SUB:
            least = step = min(each.step for each in operands)
        case Op.MUL if all(each.least for each in operands):
            least = operands[0].least * operands[1].least / 2
        case Op.DIV if 0 < _most(graph[node.operands[1]]) < math.inf:
            least = operands[0].least / _most(graph[node.operands[1]]) / 2
    if low > 0 or high < 0:
        least = max(least, min(abs(low), abs(high)))
    return _Size(least, max(step, least * _LAST_BIT[node.type]))
