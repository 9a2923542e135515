"""Bytes times 16-bit weights as dot products, which take two bytes where they lie in a word and add for free."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.lower.permutes import permute_unshifted, selector_of
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import NodeId, Op, Range

_BY_HALF = (Intrinsic.DOT_LOW, Intrinsic.DOT_HIGH)
_HIGH_HALF = 1 << 16
_RECENT_PERMUTES = 8  # only these are searched for a free half


class _Byte(NamedTuple):
    word: NodeId
    place: int


class _Product(NamedTuple):
    byte: _Byte
    weight: NodeId
    term: NodeId


def weighted(term: Expr) -> tuple[Expr, Expr] | None:
    """A product's factor that is read from memory, and its other factor, which is not."""
    graph = term.builder
    if term.node.op is not Op.MUL:
        return None
    weight, value = sorted(term.node.operands, key=graph.reads.__getitem__)
    return (graph[value], graph[weight]) if graph.reads[value] and not graph.reads[weight] else None


def lone_dot(product: Expr) -> Expr | None:
    """One byte times its weight: that still saves taking the byte out of its word."""
    found = _product(product)
    graph = product.builder
    return found and _dot_of_one(graph[found.byte.word], found.byte.place, graph[found.weight], graph.convert(0))


class Dots:
    """Pairs up the bytes of all the sums, so that they share the permutes that bring two bytes side by side."""

    def __init__(self, graph: Builder, sums: list[list[NodeId]]) -> None:
        self.graph = graph
        self._products = {term: found for terms in sums for term in terms if (found := _product(graph[term]))}
        self._gathered: dict[tuple[_Byte, _Byte], list[_Byte]] = {}  # a pair, and the bytes of its permute
        self._half_full: list[list[_Byte]] = []
        self._groups = {tuple(terms): self._grouped(terms) for terms in sums}

    def takes(self, term: NodeId) -> bool:
        return term in self._products

    def add(self, terms: list[NodeId], total: Expr, made: Mapping[NodeId, Expr]) -> Expr:
        """Add those terms that it takes to the total. `made` gives what has become of each node."""
        for first, *others in self._groups[tuple(terms)]:
            if not others:
                total = _dot_of_one(made[first.byte.word], first.byte.place, made[first.weight], total)
                continue
            word, half = self._side_by_side(first.byte, others[0].byte, made)
            low, high = made[first.weight], made[others[0].weight]
            total = _dot(half, low + high * _HIGH_HALF, word, total, low.range.high + high.range.high)
        return total

    def _grouped(self, terms: list[NodeId]) -> list[tuple[_Product, ...]]:
        """Pairs that cost nothing first. Then from the end, where the next pixel's window overlaps this one's."""
        left = sorted(self._products[term] for term in terms if self.takes(term))
        groups: list[tuple[_Product, ...]] = []
        for a, b in combinations(left, 2):
            is_free = _are_adjacent(a.byte, b.byte) or (a.byte, b.byte) in self._gathered
            if is_free and a in left and left.count(b) > (a == b):
                groups.append((a, b))
                left.remove(a)
                left.remove(b)
        while len(left) > 1:
            b, a = left.pop(), left.pop()
            self._gather(a.byte, b.byte)
            groups.append((a, b))
        return [*groups, *((product,) for product in left)]

    def _gather(self, a: _Byte, b: _Byte) -> None:
        """A permute reads two words, and has room for two pairs."""
        if (a, b) in self._gathered or _are_adjacent(a, b):
            return
        fitting = (held for held in self._half_full[-_RECENT_PERMUTES:] if self._can_join(held, [a, b]))
        shared = next(fitting, None)
        if shared is None:
            self._gathered[a, b] = [a, b]
            self._half_full.append(self._gathered[a, b])
        else:
            self._half_full.remove(shared)
            shared += [a, b]
            self._gathered[a, b] = shared

    def _can_join(self, held: list[_Byte], pair: list[_Byte]) -> bool:
        """The pair must bring no new word, and must not come to depend on a loop that it is outside of."""
        theirs, ours = {each.word for each in held}, {each.word for each in pair}
        return ours == theirs or (ours < theirs and len({self.graph.open_loops[word] for word in theirs}) == 1)

    def _side_by_side(self, a: _Byte, b: _Byte, made: Mapping[NodeId, Expr]) -> tuple[Expr, int]:
        if _are_adjacent(a, b):
            return made[a.word], a.place // 2
        held = self._gathered[a, b]
        words = sorted({each.word for each in held})
        selector = selector_of(4 * words.index(each.word) + each.place for each in (held * 2)[:4])
        operands = made[words[0]], made[words[-1]], self.graph.convert(selector)
        permuted = permute_unshifted(*operands) or Intrinsic.PERMUTE.call(self.graph, *operands)
        return permuted, 0 if held[:2] == [a, b] else 1


def _product(term: Expr) -> _Product | None:
    factors = weighted(term)
    source = Intrinsic.UINT8_OF.operands_in(factors[0]) if factors else None
    if not factors or not source or not factors[1].range.within(0, _HIGH_HALF - 1):
        return None
    return _Product(_Byte(source[0].id, source[1].node.number), factors[1].id, term.id)


def _are_adjacent(a: _Byte, b: _Byte) -> bool:
    return a.word == b.word and a.place % 2 == 0 and b.place == a.place + 1


def _dot_of_one(word: Expr, place: int, weight: Expr, total: Expr) -> Expr:
    return _dot(place // 2, weight * _HIGH_HALF if place % 2 else weight, word, total, weight.range.high)


def _dot(half: int, weights: Expr, word: Expr, total: Expr, most_weight: float) -> Expr:
    values = Range(total.range.low, total.range.high + 255 * most_weight)
    return _BY_HALF[half].call(word.builder, weights, word, total, values=values)
