"""Division by a value that is known before the launch, as a multiplication and two fused ones.

With r the rounded 1 / d, and q the rounded x * r, rounding q + (x - q * d) * r gives the rounded x / d for every pair
of float32 significands. That leaves overflow, underflow and -0, which the numerator's form and a guard rule out.
"""

from dataclasses import replace
from typing import NamedTuple

from opspec.codegen.analysis.access import Pixel
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op, Type

_ORDINARY = 2.0**30  # the guard keeps an argument's magnitude between this and its reciprocal
_SAFE = 2.0**70  # likewise for a numerator: the quotient and the remainder then stay normal
_LAST_BIT = 2.0**-24


class _Bounds(NamedTuple):
    """Where the conditions hold, the value is +0 or has a magnitude from `least` to `most`."""

    least: float
    most: float
    conditions: tuple[Expr, ...] = ()


def with_reciprocals(pixel: Pixel) -> Pixel:
    """The same pixel in the case where the arguments of its divisions are of ordinary size."""
    graph = pixel.graph
    conditions = dict.fromkeys(pixel.conditions)
    bounds: dict[Expr, _Bounds] = {}

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if node.type is not Type.F32:
            return None
        value = graph[graph.make(node)]
        if found := _bounds_of(value, bounds):
            bounds[value] = found
        if value.node.op is not Op.DIV:
            return None
        numerator, divisor = (graph[operand] for operand in value.node.operands)
        known = bounds.get(numerator)
        if (
            not known
            or found
            or not graph.is_uniform(divisor.id)
            or not 1 / _SAFE <= known.least <= known.most <= _SAFE
        ):
            return None
        conditions.update(dict.fromkeys(each.id for each in (*known.conditions, _is_ordinary(divisor))))
        reciprocal = graph.arithmetic(Op.DIV, 1.0, divisor)
        estimate = numerator * reciprocal
        remainder = graph.arithmetic(Op.FMA, -divisor, estimate, numerator)
        return graph.arithmetic(Op.FMA, remainder, reciprocal, estimate).id

    values = graph.rewrite(pixel.values, rule)
    is_possible = all(graph.constant(condition) != 0 for condition in conditions)
    return replace(pixel, values=values, conditions=tuple(conditions)) if is_possible else pixel


def _is_ordinary(value: Expr) -> Expr:
    magnitude = value.builder.arithmetic(Op.ABS, value)
    return (magnitude >= 1 / _ORDINARY) & (magnitude <= _ORDINARY)


def _bounds_of(value: Expr, known: dict[Expr, _Bounds]) -> _Bounds | None:
    graph, op = value.builder, value.node.op
    operands = [graph[operand] for operand in value.node.operands]
    if op is Op.CAST and operands[0].type is Type.INT and graph.varies[value.id]:
        return _Bounds(1, max(-value.range.low, value.range.high))
    if op in (Op.ADD, Op.MUL) and operands[1] in known:
        operands.reverse()
    if op not in (Op.ADD, Op.SUB, Op.MUL, Op.DIV) or operands[0] not in known or not graph.is_uniform(operands[1].id):
        return None
    (least, most, conditions), other = known[operands[0]], operands[1]
    if op in (Op.ADD, Op.SUB):
        condition = other.equals(0.0) | _is_ordinary(other)
        return _Bounds(min(least, 1 / _ORDINARY) * _LAST_BIT, 2 * max(most, _ORDINARY), (*conditions, condition))
    constant = graph.constant(other.id)
    if constant is None or not 1 / _ORDINARY <= constant <= _ORDINARY:
        return None
    factor = constant if op is Op.MUL else 1 / constant
    scaled = _Bounds(least * factor / 2, most * factor * 2, conditions)
    return scaled if scaled.least >= 1 / _SAFE and scaled.most <= _SAFE else None
