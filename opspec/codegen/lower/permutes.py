"""Selectors of permutes, and a permute of realigned words as one of the words as they were loaded."""

from collections.abc import Iterable

from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op

_EVERY_PLACE = 0x1111


def selector_of(places: Iterable[int]) -> int:
    """Each byte of the result comes from its place, of which the second word has 4 to 7."""
    return sum(place << 4 * position for position, place in enumerate(places))


def permute_unshifted(low: Expr, high: Expr, selector: Expr) -> Expr | None:
    """It applies to a run of up to six bytes, such as two RGB pixels, where the shifts would double the work."""
    graph = low.builder
    first, second = Intrinsic.FUNNEL.operands_in(low), Intrinsic.FUNNEL.operands_in(high)
    if not first or not second or selector.node.op is not Op.CONST or first[2].node.op is not Op.MUL:
        return None
    word, next_word, bits = first
    misalignment = graph[bits.node.operands[0]]
    places = [selector.node.number >> 4 * position & 7 for position in range(4)]
    moved = misalignment * _EVERY_PLACE + selector
    if low == high:
        return Intrinsic.PERMUTE.call(graph, word, next_word, moved) if max(places) < 4 else None
    if second[0] != next_word or second[2] != bits or min(places) < 1 or max(places) > 5:
        return None
    # Only at the last misalignment is the third word needed, and then the first is not.
    is_loaded = second[1].node.op is not Op.CONST  # a run that never reaches it has 0 in its place
    outer = (misalignment > 2).select(second[1], word) if is_loaded else word
    return Intrinsic.PERMUTE.call(graph, outer, next_word, moved & 0x7777)
