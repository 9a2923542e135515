"""Sums, minima and maxima that give the same bits in any order, each as the list of its terms."""

from collections import Counter

from opspec.ir.graph import Graph
from opspec.ir.nodes import NodeId, Op, Type


def is_exact_in_any_order(op: Op, type: Type) -> bool:
    return op in (Op.MIN, Op.MAX) or (op is Op.ADD and type is Type.INT)


def trees_of(graph: Graph, roots: list[NodeId]) -> dict[NodeId, list[NodeId]]:
    """Those that read memory, by their last node. A part that is used twice counts as one term."""
    order = graph.cone(roots)
    uses = Counter([*roots, *(operand for index in order for operand in graph.nodes[index].operands)])
    trees: dict[NodeId, list[NodeId]] = {}
    for index in order:
        node = graph.nodes[index]
        if is_exact_in_any_order(node.op, node.type) and graph.reads[index]:
            terms: list[NodeId] = []
            for each in node.operands:
                is_inner = uses[each] == 1 and graph.nodes[each].op is node.op
                terms += trees.pop(each, [each]) if is_inner else [each]
            trees[index] = terms
    return trees
