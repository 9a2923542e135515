"""The sum of two pixels' absolute differences, as a bilateral filter takes it, is one instruction."""

from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.lower.integer_sums import sums_in
from opspec.codegen.lower.permutes import selector_of
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op, Range

_FEWEST_BYTES, _WORD = 3, 4
_MOST_DIFFERENCES = 200  # past that, the CUDA compiler keeps every packed pixel in a register, and spills
_A_ZERO = 4  # in a selector, the first byte of the second word


def with_byte_distances(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    if not 0 < len(graph.find(roots, Op.ABS)) <= _MOST_DIFFERENCES:
        return roots
    sums, made = sums_in(graph, roots), dict[NodeId, Expr]()

    def rule(index: NodeId, node: Node) -> NodeId:
        made[index] = _distance([made[term] for term in sums.get(index, [])]) or graph[graph.make(node)]
        return made[index].id

    return graph.rewrite(roots, rule)


def _distance(terms: list[Expr]) -> Expr | None:
    if not _FEWEST_BYTES <= len(terms) <= _WORD or any(term.node.op is not Op.ABS for term in terms):
        return None
    graph = terms[0].builder
    differences = [graph.nodes[term.node.operands[0]] for term in terms]
    if any(each.op is not Op.SUB for each in differences):
        return None
    first, second = (_packed([graph[each.operands[side]] for each in differences]) for side in (0, 1))
    return first and second and Intrinsic.BYTE_DISTANCE.call(graph, first, second, values=Range(0, 255 * len(terms)))


def _packed(values: list[Expr]) -> Expr | None:
    """With 0 after them. None unless they are bytes of at most two words."""
    graph, sources = values[0].builder, [source for each in values if (source := Intrinsic.UINT8_OF.operands_in(each))]
    words = list(dict.fromkeys(word for word, _ in sources))
    if len(sources) < len(values) or len(words) > 2:
        return None
    places = [_WORD * words.index(word) + byte.node.number for word, byte in sources]
    if len(words) == 2:
        words, places = [Intrinsic.PERMUTE.call(graph, *words, selector_of(places))], list(range(len(places)))
    return Intrinsic.PERMUTE.call(graph, words[0], 0, selector_of(places + [_A_ZERO] * (_WORD - len(places))))
