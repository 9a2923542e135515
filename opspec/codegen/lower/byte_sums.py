"""A long sum of bytes, as in a box, takes them a word at a time, and starts from its neighbour's sum."""

from collections import Counter, defaultdict

from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.lower.integer_sums import sums_in
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op, Range

_FEWEST_BYTES, _MOST_BYTES = 7, 127  # so that a byte's count fits a signed one
_RECENT_SUMS = 8

_Bytes = Counter[tuple[NodeId, int]]
"""How often each place of each word is added."""


def with_byte_sums(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    sums = {index: terms for index, terms in sums_in(graph, roots).items() if _is_long(graph, terms)}
    made: dict[NodeId, Expr] = {}
    recent: list[tuple[_Bytes, Expr]] = []

    def rule(index: NodeId, node: Node) -> NodeId:
        if index not in sums:
            made[index] = graph[graph.make(node)]
            return made[index].id
        terms = [made[term] for term in sums[index]]
        own = Counter(place for term in terms if (place := _place_of(term)))
        starts = [each for each in recent[-_RECENT_SUMS:] if graph.open_loops[each[1].id] <= graph.open_loops[index]]
        held, start = min([(Counter(), graph.convert(0)), *starts], key=lambda each: len(_masks(own, each[0])))
        recent.append((own, _added(start, _masks(own, held), 255 * own.total())))
        made[index] = sum((term for term in terms if not _place_of(term)), start=recent[-1][1])
        return made[index].id

    return graph.rewrite(roots, rule) if sums else roots


def _is_long(graph: Builder, terms: list[NodeId]) -> bool:
    words = [place[0] for term in terms if (place := _place_of(graph[term]))]
    are_lone = all(graph.nodes[word].op is Op.FETCH and graph.nodes[word].number == 1 for word in words)
    return _FEWEST_BYTES <= len(words) <= _MOST_BYTES and not are_lone


def _place_of(term: Expr) -> tuple[NodeId, int] | None:
    source = Intrinsic.UINT8_OF.operands_in(term)
    return (source[0].id, source[1].node.number) if source else None


def _masks(wanted: _Bytes, held: _Bytes) -> dict[NodeId, int]:
    """For each word, the signed bytes to multiply it by."""
    masks: dict[NodeId, int] = defaultdict(int)
    for word, place in sorted(wanted.keys() | held.keys()):
        if change := wanted[word, place] - held[word, place]:
            masks[word] |= (change & 255) << 8 * place
    return masks


def _added(total: Expr, masks: dict[NodeId, int], largest: int) -> Expr:
    graph, on_the_way = total.builder, Range(-255 * _MOST_BYTES, 2 * 255 * _MOST_BYTES)
    for count, (word, mask) in enumerate(masks.items(), start=1):
        values = Range(0, largest) if count == len(masks) else on_the_way
        total = Intrinsic.DOT_OF_FOUR.call(graph, graph[word], mask, total, values=values)
    return total
