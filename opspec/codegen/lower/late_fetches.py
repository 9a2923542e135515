"""Fetches come first, so that all are in flight at once. Where they outnumber the registers, each waits for its use."""

from opspec.codegen.kernel import Target
from opspec.ir.graph import Graph
from opspec.ir.nodes import NodeId, Op

_MOST_IN_FLIGHT = {Target.GPU: 300, Target.CPU: 16}


def in_working_order(graph: Graph, nodes: list[NodeId], target: Target) -> list[NodeId]:
    """`nodes` are in the graph's order."""
    early = _fetches_by_position(graph, nodes) if target is Target.GPU else _loaded_vectors(graph, nodes)
    if len(early) <= _MOST_IN_FLIGHT[target]:
        return nodes
    placed = set(graph.cone(nodes)).difference(nodes)
    order: list[NodeId] = []
    for index in sorted(nodes, key=lambda index: index <= early[-1]):
        needed = graph.cone([index], placed)
        placed.update(needed)
        order += needed
    return order


def _fetches_by_position(graph: Graph, nodes: list[NodeId]) -> list[NodeId]:
    fetches = (index for index in nodes if graph.nodes[index].op is Op.FETCH)
    return [index for index in fetches if not any(graph.reads[each] for each in graph.nodes[index].operands)]


def _loaded_vectors(graph: Graph, nodes: list[NodeId]) -> list[NodeId]:
    """The wide loads, and the shuffles that take elements out of them."""
    loaded: dict[NodeId, None] = {}
    for index in nodes:
        node = graph.nodes[index]
        if node.name.startswith("vec::load") or (node.name.startswith("vec::shuffle") and node.operands[0] in loaded):
            loaded[index] = None
    return list(loaded)
