"""Sorting, merging and selecting by minima and maxima. What the wanted place does not depend on is never rendered."""

from functools import reduce
from itertools import zip_longest

from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op, Type


def in_order(items: list[Expr]) -> list[Expr]:
    return all_merged([[item] for item in items])


def all_merged(runs: list[list[Expr]]) -> list[Expr]:
    if len(runs) <= 1:
        return runs[0] if runs else []
    return merged(all_merged(runs[: len(runs) // 2]), all_merged(runs[len(runs) // 2 :]))


def merged(first: list[Expr], second: list[Expr]) -> list[Expr]:
    """Batcher's odd-even merge, for any two lengths (Knuth, The Art of Computer Programming, 5.3.4)."""
    if not first or not second:
        return first + second
    if len(first) == len(second) == 1:
        return [_less(*first, *second), _greater(*first, *second)]
    least, *evens = merged(first[::2], second[::2])
    result = [least]
    for pair in zip_longest(merged(first[1::2], second[1::2]), evens):
        result += in_order([item for item in pair if item is not None])
    return result


def place_among(first: list[Expr], second: list[Expr], place: int) -> Expr:
    """Of two sorted runs: each way to take `place + 1` from their starts has a greatest. It is the least one."""
    counts = range(max(place + 1 - len(second), 0), min(place + 1, len(first)) + 1)
    ends = (first[:count][-1:] + second[: place + 1 - count][-1:] for count in counts)
    return reduce(_less, (reduce(_greater, each) for each in ends))


def place_among_nine(items: list[Expr], place: int) -> Expr:
    """Three rows of three are sorted, which neighbouring pixels share, and then their columns.

    Most items then have too many others below or above them to be the one wanted.
    """
    rows = [in_order(items[start : start + 3]) for start in (0, 3, 6)]
    columns = [in_order(list(column)) for column in zip(*rows, strict=True)]
    candidates = []
    known_below = 0
    for j, column in enumerate(columns):
        for i, item in enumerate(column):
            if (3 - i) * (3 - j) > len(items) - place:
                known_below += 1
            elif (i + 1) * (j + 1) <= place + 1:
                candidates.append(item)
    return in_order(candidates)[place - known_below]


def _less(a: Expr, b: Expr) -> Expr:
    return Intrinsic.MIN_LANES.call(a.builder, a, b) if a.type is Type.WORD else a.minimum(b)


def _greater(a: Expr, b: Expr) -> Expr:
    """NaN sorts last."""
    if a.type is Type.WORD:
        return Intrinsic.MAX_LANES.call(a.builder, a, b)
    return a.builder.arithmetic(Op.MAX_OR_NAN if a.range.nan or b.range.nan else Op.MAX, a, b)
