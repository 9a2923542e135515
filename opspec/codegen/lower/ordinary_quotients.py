"""Division of floats that are provably 0 or of ordinary size, which needs no test for overflow or underflow."""

import math
from dataclasses import replace

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.graph import Graph
from opspec.ir.nodes import Node, NodeId, Op, Type

_ORDINARY = 2.0**50  # with operands between this and its reciprocal, the quotient and the remainder stay normal
_LAST_BIT = 2.0**-24


def with_ordinary_quotients(pixel: Pixel) -> Pixel:
    graph = pixel.graph
    if not graph.find(pixel.values, Op.DIV):
        return pixel
    least: dict[NodeId, float] = {}
    for index in graph.cone(pixel.values):
        least[index] = _least_magnitude(graph, index, least)

    def is_ordinary(index: NodeId) -> bool:
        values = graph.ranges[index]
        return least[index] >= 1 / _ORDINARY and values.within(-_ORDINARY, _ORDINARY) and not values.nan

    def rule(index: NodeId, node: Node) -> NodeId | None:
        before = graph.nodes[index].operands
        if node.op is not Op.DIV or node.type is not Type.F32 or not graph.varies[before[1]]:
            return None
        if not all(map(is_ordinary, before)):
            return None
        operands = (graph[operand] for operand in node.operands)
        return Intrinsic.ORDINARY_QUOTIENT.call(graph, *operands, values=graph.ranges[index]).id

    return replace(pixel, values=graph.rewrite(pixel.values, rule))


def _least_magnitude(graph: Graph, index: NodeId, known: dict[NodeId, float]) -> float:
    """Of any value but 0."""
    node, (low, high, _) = graph.nodes[index], graph.ranges[index]
    if not node.type.is_float:
        return 1
    if low > 0 or high < 0:
        return min(abs(low), abs(high))
    operands = [known[operand] for operand in node.operands]
    match node.op:
        case Op.CONST if node.constant == 0:
            return math.inf
        case Op.CAST:
            return operands[0] / 2
        case Op.NEG | Op.ABS | Op.MIN | Op.MAX:
            return min(operands)
        case Op.SELECT:
            return min(operands[1:])
        case Op.ADD | Op.SUB:
            return min(operands) * _LAST_BIT
        case Op.MUL if all(operands):
            return operands[0] * operands[1] / 2
        case Op.DIV if graph.constant(node.operands[1]):
            return operands[0] / abs(graph.ranges[node.operands[1]].low) / 2
    return 0
