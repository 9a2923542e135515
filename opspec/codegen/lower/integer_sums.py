"""Integer sums of products, regrouped to take fewer multiplications. Integer addition is exact in any order."""

from collections import Counter, defaultdict

from opspec.codegen.lower.dot_products import Dots, weighted
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import INT32, Node, NodeId, Op, Type

_FEWEST_TERMS = 3


def regroup_sums(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    """Bytes times weights become dot products, and other terms with equal weights share one multiplication."""
    sums = sums_in(graph, roots)
    dots = Dots(graph, list(sums.values()))
    made: dict[NodeId, Expr] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        terms = sums.get(index, [])
        others = [term for term in terms if not dots.takes(term)]
        factored = _with_constant_inside(_factored(graph, [made[term] for term in others]))
        if len(factored) < len(terms):
            made[index] = dots.add(terms, sum(factored, start=graph.convert(0)), made)
        else:
            made[index] = graph[graph.make(node)]
        return made[index].id

    return graph.rewrite(roots, rule)


def factor_sums(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    """In a sum, such as a symmetric filter's, terms with equal weights share one multiplication."""
    sums = {index: terms for index, terms in sums_in(graph, roots).items() if len(terms) >= _FEWEST_TERMS}
    made: dict[NodeId, Expr] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        factored = _factored(graph, [made[term] for term in sums.get(index, [])])
        is_shorter = len(factored) < len(sums.get(index, [])) and any(map(weighted, factored))
        made[index] = sum(factored[1:], start=factored[0]) if is_shorter else graph[graph.make(node)]
        return made[index].id

    return graph.rewrite(roots, rule) if sums else roots


def sums_in(graph: Builder, roots: list[NodeId]) -> dict[NodeId, list[NodeId]]:
    """The terms of each sum that fits 32 bits in any order. A partial sum that is used twice counts as one term."""
    cone = graph.cone(roots)
    uses = Counter([*roots, *(operand for index in cone for operand in graph.nodes[index].operands)])
    sums: dict[NodeId, list[NodeId]] = {}
    for index in cone:
        node = graph.nodes[index]
        if node.op is Op.ADD and node.type is Type.INT and graph.reads[index]:
            parts = (sums.pop(each, [each]) if uses[each] == 1 else [each] for each in node.operands)
            sums[index] = [term for part in parts for term in part]
    return {index: terms for index, terms in sums.items() if _fits(graph, terms)}


def _fits(graph: Builder, terms: list[NodeId]) -> bool:
    return sum(max(-graph.ranges[term].low, graph.ranges[term].high) for term in terms) <= INT32[1]


def _factored(graph: Builder, terms: list[Expr]) -> list[Expr]:
    by_weight: dict[Expr, list[Expr]] = defaultdict(list)
    for term in terms:
        value, weight = weighted(term) or (term, graph.convert(1))
        by_weight[weight].append(value)
    plain = by_weight.pop(graph.convert(1), [])
    return [*plain, *(sum(values[1:], start=values[0]) * weight for weight, values in by_weight.items())]


def _with_constant_inside(terms: list[Expr]) -> list[Expr]:
    """A multiplication adds for free, so `(a * b >> k) + c` is cheaper as `a * b + (c << k) >> k`."""
    constant = next((term for term in terms if term.node.op is Op.CONST), None)
    for term in terms:
        if constant is None or term.node.op is not Op.SHIFT_RIGHT:
            continue
        product, bits = (term.builder[operand] for operand in term.node.operands)
        if product.node.op is not Op.MUL or not bits.range.within(0, 30) or bits.node.op is not Op.CONST:
            continue
        if product.range.within(*INT32) and (raised := product + (constant << bits)).range.within(*INT32):
            others = list(terms)
            others.remove(term)
            others.remove(constant)
            return [raised >> bits, *others]
    return terms
