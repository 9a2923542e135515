"""A choice between a pixel's bytes and a fill, as outside a warped image, is made once for the word that holds them."""

from collections import defaultdict

from opspec.codegen.intrinsics import ANY_WORD, Intrinsic
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op, Type

_Choice = tuple[NodeId, NodeId, int]
"""A condition, a word, and which of the select's operands the word's byte is."""


def with_word_selects(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    found = {index: each for index in graph.cone(roots) if (each := _byte_or_fill(graph, graph.nodes[index]))}
    fills: dict[_Choice, dict[int, Expr]] = defaultdict(dict)
    for choice, place, fill in found.values():
        fills[choice].setdefault(place, fill)
    made: dict[NodeId, NodeId] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        made[index] = graph.make(node)
        if index in found:
            choice, place, fill = found[index]
            if len(fills[choice]) > 1 and fills[choice][place] == fill:
                condition, word, side = choice
                sides = graph[made[word]], _packed(graph, fills[choice])
                operands = graph[made[condition]], *(sides if side == 1 else sides[::-1])
                chosen = graph.node(Op.SELECT, Type.WORD, *operands, declared=ANY_WORD)
                made[index] = Intrinsic.UINT8_OF.call(graph, chosen, place, values=graph.ranges[index]).id
        return made[index]

    return graph.rewrite(roots, rule) if any(len(each) > 1 for each in fills.values()) else roots


def _byte_or_fill(graph: Builder, node: Node) -> tuple[_Choice, int, Expr] | None:
    if node.op is not Op.SELECT or node.type is not Type.INT:
        return None
    for side in (1, 2):
        source, fill = Intrinsic.UINT8_OF.operands_in(graph[node.operands[side]]), graph[node.operands[3 - side]]
        if source and graph.is_uniform(fill.id) and fill.range.within(0, 255):
            return (node.operands[0], source[0].id, side), source[1].node.number, fill
    return None


def _packed(graph: Builder, fills: dict[int, Expr]) -> Expr:
    word = sum((fill << 8 * place for place, fill in fills.items()), start=graph.convert(0))
    return Intrinsic.AS_WORD.call(graph, word)
