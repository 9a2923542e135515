"""`sorted(...)[k]` as minima and maxima. What the wanted place does not depend on is never rendered."""

import math
from collections.abc import Iterator

from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op


def expand_ranks(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    def rule(index: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.RANK or graph.is_uniform(index):
            return None
        return select_rank([graph[item] for item in node.operands], node.number).id

    return graph.rewrite(roots, rule) if graph.find(roots, Op.RANK) else roots


def select_rank(items: list[Expr], place: int) -> Expr:
    """A square window is sorted along its rows, which neighbouring pixels share, and then down its columns.

    Most items then have too many others below or above them to be the one wanted.
    """
    side = math.isqrt(len(items))
    if side * side != len(items) or side < 3:
        return _sorted(items)[place]
    rows = [_sorted(items[start : start + side]) for start in range(0, len(items), side)]
    columns = [_sorted(list(column)) for column in zip(*rows, strict=True)]
    candidates = []
    known_below = 0
    for j, column in enumerate(columns):
        for i, item in enumerate(column):
            if (side - i) * (side - j) > len(items) - place:
                known_below += 1
            elif (i + 1) * (j + 1) <= place + 1:
                candidates.append(item)
    return _sorted(candidates)[place - known_below]


def _sorted(items: list[Expr]) -> list[Expr]:
    items = list(items)
    larger = Op.MAX_OR_NAN if any(item.range.nan for item in items) else Op.MAX
    for i, j in _merge_exchange(len(items)):
        a, b = items[i], items[j]
        items[i], items[j] = a.minimum(b), a.builder.arithmetic(larger, a, b)
    return items


def _merge_exchange(count: int) -> Iterator[tuple[int, int]]:
    """Batcher's network, for any count (Knuth, The Art of Computer Programming, 5.2.2, algorithm M)."""
    top = 1 << max(count - 1, 1).bit_length() - 1
    bit = top
    while bit:
        merge, wanted, distance = top, 0, bit
        while True:
            yield from ((i, i + distance) for i in range(count - distance) if i & bit == wanted)
            if merge == bit:
                break
            merge, wanted, distance = merge // 2, bit, merge - bit
        bit //= 2
