"""Minima and maxima over windows that overlap, as in a tile, share their work by van Herk's method.

Each window is the end of the first one and the start of what follows it, and those grow by a term at a time.
"""

from functools import reduce

from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Builder
from opspec.ir.nodes import Node, NodeId, Op
from opspec.ir.trees import trees_of

_SHORTEST = 5
_OF_LANES = Intrinsic.MIN_LANES.function, Intrinsic.MAX_LANES.function

_Window = frozenset[NodeId]


def with_running_windows(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    trees = trees_of(graph, roots, _is_extreme)
    windows = {index: frozenset(terms) for index, terms in trees.items() if len(set(terms)) >= _SHORTEST}
    halves: dict[NodeId, list[list[NodeId]]] = {}
    for group in _groups(graph, windows):
        if len(group) > 1:
            halves.update(zip(group, _halves([windows[index] for index in group]), strict=True))
    made: dict[NodeId, NodeId] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        def combined(terms: list[NodeId]) -> NodeId:
            return reduce(lambda a, b: graph.make(node.with_operands((a, b))), terms)

        parts = [combined([made[term] for term in half]) for half in halves.get(index, []) if half]
        made[index] = combined(parts) if parts else graph.make(node)
        return made[index]

    return graph.rewrite(roots, rule) if halves else roots


def _is_extreme(node: Node) -> bool:
    return node.op in (Op.MIN, Op.MAX) or (node.op is Op.INTRINSIC and node.name in _OF_LANES)


def _groups(graph: Builder, windows: dict[NodeId, _Window]) -> list[list[NodeId]]:
    """In a group, each window is the one before it, moved on a little, and all overlap the first."""
    groups: list[list[NodeId]] = []
    for index, window in windows.items():
        node = graph.nodes[index]
        alike = (
            each for each in groups if (graph.nodes[each[0]].op, graph.nodes[each[0]].name) == (node.op, node.name)
        )
        group = next((each for each in alike if _moves_on(windows[each[0]], windows[each[-1]], window)), None)
        if group:
            group.append(index)
        else:
            groups.append([index])
    return groups


def _moves_on(first: _Window, last: _Window, window: _Window) -> bool:
    overlaps = len(window & last) * 2 > len(window) and not window.isdisjoint(first)
    return overlaps and window & first <= last and last - first <= window


def _halves(windows: list[_Window]) -> list[list[list[NodeId]]]:
    """Each window's terms within the first and past it. Those that most windows have come first, and so are shared."""

    def by_use(terms: _Window) -> list[NodeId]:
        return sorted(terms, key=lambda term: (-sum(term in window for window in windows), term))

    return [[by_use(window & windows[0]), by_use(window - windows[0])] for window in windows]
