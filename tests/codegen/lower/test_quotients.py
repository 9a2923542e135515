"""Divisions without their test for extreme exponents give the bits of IEEE division, with the sign of 0."""

from itertools import product

import numpy as np
import pytest

from support import ON_GPU_SCHEDULE, assert_same, image, run

TO_FLOATS = "output: {dtype: '\"float32\"'}"
SPREAD = "a, b = src[0] * 0.37, src[1] * 0.11\nspread = max(a, b) - min(a, b)\n"
QUOTIENTS = {
    "by a positive value": "out = (src[0] - 99) * -0.3 / (src[1] * 0.7 + 0.2)",
    "by a spread that avoids 0": SPREAD + "out = -(a - 3.7) / (1 if spread == 0 else spread)",
    "of a quotient, by a constant": SPREAD + "out = -(a / (1 if spread == 0 else spread)) / 6",
    "of doubles": """
        exact = -f64(src[0] * 0.37 - src[1]) / 6
        rest = exact - f32(exact)
        out = f32([exact, rest, rest - f32(rest)])
    """,
}
ALL_PAIRS = np.uint8(np.indices((256, 256))).transpose(1, 2, 0)[..., [0, 1, 0]].copy()


def source_of(operator, frame, **arguments):
    return operator.kernels(None, frame, backend="emulated", **arguments)[-1].source


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("name", QUOTIENTS)
def test_every_pair_of_bytes(compile_spec, name, backend):
    operator = compile_spec(QUOTIENTS[name], TO_FLOATS, channels="3")
    assert "refined_quotient" in source_of(operator, ALL_PAIRS)
    assert_same(run(operator, backend, ALL_PAIRS), operator(ALL_PAIRS, backend="numpy"))


@pytest.mark.parametrize(
    "semantics",
    [
        "out = src[0] * 1e-35 / (src[1] + 1.5)",
        "out = src[0] * 1e20 / (src[1] * 1e-20 + 1e-20)",
        "d = src[0] * 0.5 - src[1]\nout = src[0] * 0.5 / (1 if d == 0 else d)",
        "n = sqrt(src[0] - 1.0) + 1\nd = max(n, src[2]) - min(n, src[2] + 3)\nout = src / (1 if d == 0 else d)",
        "out = f32(f64(src[0] * 0.37) / 49)",
    ],
)
def test_what_is_not_proved_is_not_refined(compile_spec, semantics):
    assert "refined_quotient" not in source_of(compile_spec(semantics, TO_FLOATS, channels="3"), ALL_PAIRS)


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_a_position_is_divided_under_a_guard(compile_spec, backend):
    semantics = "at = (x - 8) * a / (b * y - b * 4)\nout = src[y, floor(clamp(at, -9, 99))] * 0.0 + at"
    operator = compile_spec(semantics, f"params: {{a: {{type: float}}, b: {{type: float}}}}\n{TO_FLOATS}")
    frame = image(16, 40, 3)
    assert "refined_quotient" in source_of(operator, frame, a=1, b=1)
    for a, b in product([0, 0.7, -3, 1e-15, 1e-40, 1e13, 1e37], repeat=2):
        assert_same(run(operator, backend, frame, a=a, b=b), operator(frame, a=a, b=b, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_a_rounded_float_is_divided_by_a_constant_as_a_byte_is(compile_spec, backend):
    operator = compile_spec("out = floor(min(src * 1.01, 255)) / 255", "output: {dtype: float32}")
    source = np.arange(256, dtype=np.uint8).reshape(4, 64, 1)
    assert "/ 255" not in operator.kernels(None, source, backend="emulated")[0].source.partition("\n")[2]
    assert_same(run(operator, backend, source), operator(source, backend="numpy"))
