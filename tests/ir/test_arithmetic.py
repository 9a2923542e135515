"""The evaluator and the range analysis, against arithmetic that shares no code with them."""

from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from opspec.ir import arithmetic
from opspec.ir.nodes import ROUNDINGS, Node, Op, Range, Type
from opspec.ir.ranges import range_of, to_f32

FLOATS = st.floats(width=32)
INTEGERS = st.integers(-(2**30), 2**30) | st.integers(-5, 5)


def apply(op, type, *values):
    with np.errstate(all="ignore"):
        return arithmetic.apply(Node(op, type), [np.asarray(value) for value in values]).item()


@given(*[st.floats(-(2.0**40), 2.0**40, width=32)] * 2, st.integers(-3, 3))
def test_fma_rounds_once_where_the_sum_cancels(a, b, nudge):
    c = -np.float32(a * b) + np.float32(nudge) * np.spacing(np.float32(a * b))
    got = np.float32(apply(Op.FMA, Type.F32, np.float32(a), np.float32(b), c))
    exact = Fraction(a) * Fraction(b) + Fraction(float(c))
    for neighbour in (np.nextafter(got, np.float32(side)) for side in (-np.inf, np.inf)):
        assert abs(Fraction(float(got)) - exact) <= abs(Fraction(float(neighbour)) - exact)


def test_fma_avoids_a_double_rounding():
    a, b, c = np.float32([1 + 2**-12, 1 + 2**-12, 2**-80])  # the product lies exactly between two floats
    assert apply(Op.FMA, Type.F32, a, b, c) == 1 + 2**-11 + 2**-23
    assert apply(Op.FMA, Type.F64, 1 + 2.0**-30, 1 - 2.0**-30, -1.0) == -(2.0**-60)


def test_a_long_integer_is_rounded_to_f32_once():
    assert to_f32(2**60 + 2**36 + 1) == 2**60 + 2**37


@given(
    st.sampled_from([Op.ADD, Op.SUB, Op.MUL, Op.FLOOR_DIV, Op.MOD, Op.AND, Op.OR, Op.XOR, Op.MIN, Op.MAX]),
    *[st.lists(INTEGERS, min_size=3, max_size=3).map(sorted)] * 2,
)
def test_integer_ranges_hold_every_value(op, a, b):
    bounds = range_of(Node(op, Type.INT, (0, 1)), [Range(a[0], a[2]), Range(b[0], b[2])])
    assert all(bounds.low <= apply(op, Type.INT, p, q) <= bounds.high for p in a for q in b)


@given(
    st.sampled_from([Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MIN, Op.MAX, Op.FMA, Op.SQRT, Op.FRACTION, Op.ABS, *ROUNDINGS]),
    st.lists(st.lists(FLOATS | st.sampled_from([0.0, 1.0, -1.0]), min_size=3, max_size=3), min_size=3, max_size=3),
)
def test_float_ranges_hold_every_value(op, operands):
    count = 3 if op is Op.FMA else 2 if op <= Op.MAX and op is not Op.ABS else 1
    numbers = [[value for value in values if value == value] or [0.0] for values in operands]
    ranges = [Range(min(real), max(real), len(real) < 3 or real == [0.0]) for real in numbers][:count]
    type = Type.INT if op in ROUNDINGS else Type.F32
    bounds = range_of(Node(op, type, tuple(range(count))), ranges)
    for values in zip(*operands[:count], strict=True):
        result = apply(op, type, *np.float32(values))
        assert bounds.nan if result != result else bounds.low <= result <= bounds.high
