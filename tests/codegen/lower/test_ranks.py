"""A rank of a window has the evaluator's bits, and the pixels of a tile sort what they have in common once."""

import random
from itertools import product

import numpy as np
import pytest

from opspec.codegen.lower.ranks import expand_ranks
from opspec.ir.expr import Builder
from opspec.ir.nodes import Op, Range, Type
from support import COMPILED, ON_GPU_SCHEDULE, assert_same, image, run

SQUARE = "[src[y + j, x + i] for j in range(-2, 3) for i in range(-2, 3)]"
DISK = "[src[y + j, x + i] for j in range(-2, 3) for i in range(-2, 3) if j * j + i * i <= 4]"
RANKS = {
    "a median": (f"out = sorted({SQUARE})[12]", "uint8", 3),
    "columns first": ("out = sorted(src[y + j, x + i] for i in range(-1, 3) for j in range(-2, 1))[4]", "uint8", 1),
    "a disk": (f"out = sorted({DISK})[10]", "uint16", 1),
    "a trimmed mean": (f"out = sum(sorted({DISK})[3:10]) // 7", "uint8", 4),
    "a heavy centre": (f"out = sorted([*{DISK}, src, src, 99])[8]", "uint8", 3),
    "floats": (f"out = sorted({DISK})[11]", "float32", 1),
    "a rank as a position": (f"out = src[y + sorted({DISK})[6] % 3, x]", "uint8", 1),
    "a rank that is looked up": (f"out = 255 * pow(sorted({DISK})[6] / 255, 0.7)", "uint8", 3),
}


def ranks_of(windows):
    """Each window is a place, and the numbers of its items."""
    graph = Builder()
    row, x = graph.variable("y"), graph.variable("x")

    def load(number):
        return graph.node(Op.LOAD, Type.INT, row, x + number, name="src", declared=Range(0, 255))

    ranks = [graph.node(Op.RANK, Type.INT, *map(load, items), number=place).id for place, items in windows]
    return graph, expand_ranks(graph, ranks)


def results_for(graph, roots, values):
    known = {}
    for index in graph.cone(roots):
        node = graph.nodes[index]
        if node.op is Op.LOAD:
            known[index] = values[graph.split_offset(node.operands[1])[1]]
        elif node.op in (Op.MIN, Op.MAX):
            known[index] = (np.minimum if node.op is Op.MIN else np.maximum)(*map(known.get, node.operands))
    return [known[root] for root in roots]


@pytest.mark.parametrize("count", range(2, 14))
def test_each_place_is_right_for_all_zeros_and_ones(count):
    """Which, by the zero-one principle, proves it for all values."""
    values = np.array(list(product((0, 1), repeat=count))).T
    for place in range(count):
        assert_same(results_for(*ranks_of([(place, range(count))]), values)[0], np.sort(values, axis=0)[place])


@pytest.mark.parametrize("seed", range(30))
def test_any_windows_that_overlap_keep_their_ranks(seed):
    pick, values = random.Random(seed), np.random.default_rng(seed).integers(0, 40, (60, 300))
    length, step, windows = pick.randint(10, 30), pick.randint(0, 4), []
    for number in range(pick.randint(1, 8)):
        items = [number * step + each for each in range(length) if seed % 2 or pick.random() < 0.9]
        items += pick.choices(items, k=seed % 3)
        windows += [(place, items) for place in pick.sample(range(len(items)), pick.choice([1, 1, 3]))]
    for got, (place, items) in zip(results_for(*ranks_of(windows), values), windows, strict=True):
        assert_same(got, np.sort(values[items], axis=0)[place])


@pytest.mark.parametrize(("side", "most"), [(5, 90), (7, 200)])
def test_four_medians_one_below_another_take_under_half_the_comparisons_of_one_alone(side, most):
    windows = [(side**2 // 2, range(row * side, (row + side) * side)) for row in range(4)]
    alone, together = (len(graph.find(roots, Op.MIN, Op.MAX)) for graph, roots in map(ranks_of, (windows[:1], windows)))
    assert together / 4 <= min(most, alone / 2)


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("name", RANKS)
def test_a_rank_keeps_its_bits(compile_spec, name, backend):
    semantics, dtype, channels = RANKS[name]
    operator = compile_spec(semantics, dtypes=dtype)
    frame = image(21, 72, channels, dtype=dtype, kind="wild" if dtype == "float32" else "random")
    assert_same(run(operator, backend, frame), operator(frame, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize(("largest", "function"), [(2047, "excess_lanes"), (2048, "other_lanes")])
def test_lanes_are_compared_as_halves_only_where_that_is_exact(compile_spec, backend, largest, function):
    semantics = f"out = sorted((src[y + j, x + i] >> 5) + {largest - 2047} for j in range(3) for i in range(3))[4]"
    operator, frame = compile_spec(semantics, dtypes="uint16"), image(64, 256, 1, dtype="uint16")
    assert function in operator.kernels(None, frame, backend="emulated")[0].source
    assert_same(run(operator, backend, frame), operator(frame, backend="numpy"))
