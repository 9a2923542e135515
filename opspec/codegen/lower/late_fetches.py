"""Fetches come first, so that all are in flight at once. Where they outnumber the registers, each waits for its use."""

from opspec.ir.graph import Graph
from opspec.ir.nodes import NodeId, Op

_MOST_IN_FLIGHT = 300


def in_working_order(graph: Graph, nodes: list[NodeId]) -> list[NodeId]:
    """`nodes` are in the graph's order."""
    fetches = [index for index in nodes if graph.nodes[index].op is Op.FETCH]
    by_position = [index for index in fetches if not any(graph.reads[each] for each in graph.nodes[index].operands)]
    if len(by_position) <= _MOST_IN_FLIGHT:
        return nodes
    placed = set(graph.cone(nodes)).difference(nodes)
    order: list[NodeId] = []
    for index in sorted(nodes, key=lambda index: index <= by_position[-1]):
        needed = graph.cone([index], placed)
        placed.update(needed)
        order += needed
    return order
