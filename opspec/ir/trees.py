"""Sums, minima and maxima that give the same bits in any order, each as the list of its terms."""

from collections import Counter
from collections.abc import Callable

from opspec.ir.graph import Graph
from opspec.ir.nodes import Node, NodeId, Op, Type


def is_exact_in_any_order(op: Op, type: Type) -> bool:
    return op in (Op.MIN, Op.MAX) or (op is Op.ADD and type is Type.INT)


def _is_any_kind(node: Node) -> bool:
    return is_exact_in_any_order(node.op, node.type)


def trees_of(
    graph: Graph, roots: list[NodeId], is_wanted: Callable[[Node], bool] = _is_any_kind
) -> dict[NodeId, list[NodeId]]:
    """Those that read memory, by their last node. A part that is used twice counts as one term."""
    order = graph.cone(roots)
    uses = Counter([*roots, *(operand for index in order for operand in graph.nodes[index].operands)])
    trees: dict[NodeId, list[NodeId]] = {}
    for index in order:
        node = graph.nodes[index]
        if is_wanted(node) and graph.reads[index]:
            terms: list[NodeId] = []
            for each in node.operands:
                inner = graph.nodes[each]
                is_inner = uses[each] == 1 and (inner.op, inner.name) == (node.op, node.name)
                terms += trees.pop(each, [each]) if is_inner else [each]
            trees[index] = terms
    return trees
