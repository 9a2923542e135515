"""Overlapping minima share their comparisons, and each still takes exactly its own terms."""

import random
from functools import reduce

import pytest

from opspec.codegen.lower.running_windows import with_running_windows
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Op, Range, Type


def minima(windows):
    graph = Builder()
    row, x = graph.variable("y"), graph.variable("x")

    def load(place):
        return graph.node(Op.LOAD, Type.INT, row, x + place, name="src", declared=Range(0, 255))

    return graph, [reduce(Expr.minimum, map(load, window)).id for window in windows]


@pytest.mark.parametrize(("count", "length"), [(8, 31), (16, 9), (40, 40)])
def test_each_further_window_takes_about_three_comparisons(count, length):
    graph, roots = minima([range(first, first + length) for first in range(count)])
    assert len(graph.find(with_running_windows(graph, roots), Op.MIN)) <= length + 3 * count


@pytest.mark.parametrize("seed", range(20))
def test_any_windows_keep_their_terms(seed):
    pick = random.Random(seed)
    starts = sorted(pick.choices(range(14), k=8), reverse=seed % 2)
    graph, roots = minima([[start + each for each in range(12) if pick.random() < 0.95] for start in starts])
    shared = with_running_windows(graph, roots)
    assert [graph.find([each], Op.LOAD) for each in shared] == [graph.find([each], Op.LOAD) for each in roots]
