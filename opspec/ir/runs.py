"""Terms of a sum, a minimum or a maximum that are all alike but for their place along a row or a column."""

from collections import defaultdict

from opspec.ir.expr import Builder, Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import NodeId, Op, Type

FEWEST_SLID_ROWS, _MOST_SLID_ROWS = 7, 2**20


def runs_along(position: Expr, terms: list[NodeId], shortest: int) -> list[tuple[NodeId, ...]]:
    """In a run, each term is the one before it at the next position. All these runs cover the same positions."""
    graph = position.builder
    alike: dict[NodeId, dict[int, NodeId]] = defaultdict(dict)
    for term in terms:
        if (offset := offset_from(graph, term, position.id)) is not None:
            # Far from 0, so that no term simplifies in a way of its own.
            (moved,) = graph.substitute([term], {position.id: (position - offset - len(terms)).id})
            alike[moved][offset] = term
    runs = [found for found in alike.values() if shortest <= len(found) == max(found) - min(found) + 1]
    return [tuple(found[offset] for offset in sorted(found)) for found in runs if found.keys() == runs[0].keys()]


def offset_from(graph: Builder, term: NodeId, position: NodeId) -> int | None:
    """The one distance from the position at which the term uses it."""
    users = (graph.split_offset(index) for index in graph.cone([term]) if position in graph.nodes[index].operands)
    offsets = {offset if base == position else 0 for base, offset in users}
    return offsets.pop() if len(offsets) == 1 else None


def sliding_sums(y: Expr, values: list[NodeId]) -> list[NodeId]:
    """The integer sums down a tall window, all over the same rows. Each differs from the one above by two rows."""
    graph = y.builder
    sums = [index for index in graph.cone(values) if _slides(y, graph[index])]
    is_nested = any(len(set(sums).intersection(graph.cone([index]))) > 1 for index in sums)
    return sums if len({graph.nodes[index].operands[0] for index in sums}) == 1 and not is_nested else []


def _slides(y: Expr, fold: Expr) -> bool:
    graph = y.builder
    if fold.node.op is not Op.FOLD_ADD or fold.type is not Type.INT:
        return False
    if graph.open_loops[fold.id] or not graph.reads[fold.id]:
        return False
    counter, _, *terms = fold.node.operands
    begin, end = (graph[bound] for bound in graph.nodes[counter].operands)
    if graph.varies[begin.id] or graph.varies[end.id]:
        return False
    try:
        count = (end - begin).range
        if count.low < 1 or not FEWEST_SLID_ROWS <= count.high <= _MOST_SLID_ROWS:
            return False
        next_turn = graph.substitute(terms, {counter: (graph[counter] + 1).id})
        return next_turn != terms and next_turn == graph.substitute(terms, {y.id: (y + 1).id})
    except IntegerOverflow:
        return False
