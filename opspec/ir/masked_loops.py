"""A rolled-up minimum or maximum that skips some turns by its counters alone, as the terms that it does take."""

from collections.abc import Iterator

from opspec.ir.expr import Builder
from opspec.ir.nodes import FOLDS, NodeId, Op

_MOST_TERMS = 64 * 64


def masked_extremes(graph: Builder, roots: list[NodeId]) -> dict[NodeId, list[NodeId]]:
    """By their outermost loop."""
    found = {}
    for index in graph.cone(roots):
        op = graph.nodes[index].op
        is_outermost = op in (Op.FOLD_MIN, Op.FOLD_MAX) and not graph.open_loops[index]
        if is_outermost and _is_masked(graph, index) and _count(graph, index, FOLDS[op]) <= _MOST_TERMS:
            found[index] = list(dict.fromkeys(_terms(graph, index, FOLDS[op])))
    return found


def _is_masked(graph: Builder, fold: NodeId) -> bool:
    conditions = (node.operands[0] for node in graph.find([fold], Op.SELECT))
    by_turn = (each for each in conditions if graph.open_loops[each] and not graph.varies[each])
    return any(not graph.find([each], Op.PARAM, Op.SYMBOL) for each in by_turn)


def _turns(graph: Builder, index: NodeId, op: Op) -> range | None:
    """If it is a loop of that operation, with fixed bounds."""
    node = graph.nodes[index]
    return graph.turns_of(node) if FOLDS.get(node.op) is op else None


def _count(graph: Builder, index: NodeId, op: Op) -> int:
    node, turns = graph.nodes[index], _turns(graph, index, op)
    if turns is not None:
        return len(turns) * sum(_count(graph, term, op) for term in node.operands[2:])
    return sum(_count(graph, term, op) for term in node.operands) if node.op is op else 1


def _terms(graph: Builder, index: NodeId, op: Op) -> Iterator[NodeId]:
    node, turns = graph.nodes[index], _turns(graph, index, op)
    if turns is not None:
        counter, initial, *terms = node.operands
        yield initial
        for turn in turns:
            on_turn = graph.copy_in_loop(counter, terms, {counter: graph.number(turn)})
            for term in terms:
                yield from _terms(graph, on_turn[term], op)
    elif node.op is op:
        for term in node.operands:
            yield from _terms(graph, term, op)
    else:
        yield index
