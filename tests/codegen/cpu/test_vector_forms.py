"""Doubles, wide integers, divisions and borders stay in vectors, and give the evaluator's bits."""

import numpy as np
import pytest

from opspec import ops
from support import check_on_cpu, cpu_sources, image

# The gather of `b` keeps the loop from being left to the compiler.
OF_FLOATS = """
    a, b, c = f64(src[0]), f64(src[y, x * x % 7][1]), f64(src[2])
    out = [{}]
"""
DOUBLES = {
    "arithmetic": "a * b - c, a / b + gain, fma(a, b, -c), sqrt(abs(a * b))",
    "extremes": "min(a, b), max(a, b), clamp(a * b, -3, 5), max(a * c, 0)",
    "comparisons": "a if a < b else c, b if a <= c else gain, f64(a == c) * b, a if gain > 0 else b",
    "roundings": "round(a * b) % 999, floor(a + b) % 999, ceil(a - c) % 999, trunc(c * gain) % 999",
    "saturation": "round(a * b) >> 8, floor(a * 1e9) >> 8, ceil(clamp(c, -9, 9)), trunc(b * 1e9) & 255",
    "sums": "sum(a * i + b for i in range(turns)), min(c * i for i in range(turns)), a, b",
    "ragged sums": "sum(a * i for i in range(x % 5)), max(b * i for i in range(1 + x % 3)), a, b",
}
OF_INTEGERS = """
    a, b, c = src[0], src[y, x * x % 7][1], src[2]
    out = [{}]
"""
INTEGERS = {
    "products": "a * b >> 32, (a * b) & 65535, (a * turns * 99991 >> 20) & 65535, abs(a) * abs(c) >> 31",
    "sums": "(a + b) >> 1, (a - c) >> 2, -(a + b) >> 3, ((a << 20) ^ (b << 9) | c) >> 24",
    "comparisons": "a * b < c, a + b <= a * c, a + c == b + c, min(a * b, c * c) > max(a + b, 7)",
    "choices": "(a * b if a < c else c) >> 33, (a + b if turns > 2 else b * c) >> 40, a, b",
    "quotients": "(a >> 1) // b, a % b, (c & 255) // (b % 5 - 2), (c >> 7) % (a >> 20)",
    "by an argument": "(a & 0xFFFFFFF) // turns, (b & 0x7FFFFFFF) % turns, c % 6, c // 7",
    "folds": "sum(a * i for i in range(turns)) >> 8, max(b * i for i in range(1 + x % 3)) >> 3, a, b",
}
PARAMS = "params: {gain: {type: double, default: 0.3}, turns: {type: int, min: 1, max: 9, default: 7}}"


def check_in_vectors(operator, source, **arguments):
    text = "".join(cpu_sources(operator, source, **arguments))
    assert "vec::store" in text
    assert "vec::lane_" not in text
    check_on_cpu(operator, source, **arguments)


def every_kind(dtype):
    return np.concatenate([image(6, 48, 3, dtype=dtype, kind=kind) for kind in ("random", "extreme", "ties", "wild")])


@pytest.mark.parametrize("lines", DOUBLES.values(), ids=DOUBLES)
def test_doubles(compile_spec, lines):
    extra = f"{PARAMS}\noutput: {{channels: 4}}"
    check_in_vectors(compile_spec(OF_FLOATS.format(lines), extra, dtypes="float32", channels=3), every_kind("float32"))


@pytest.mark.parametrize("lines", INTEGERS.values(), ids=INTEGERS)
def test_integers(compile_spec, lines):
    extra = f"{PARAMS}\noutput: {{channels: 4}}"
    check_in_vectors(compile_spec(OF_INTEGERS.format(lines), extra, dtypes="int32", channels=3), every_kind("int32"))


def test_quotients_on_both_sides_of_what_a_float_holds(compile_spec):
    operator = compile_spec("out = [src[0] % src[1], (src[0] >> 1) // src[1]]", dtypes="int32", channels=2)
    for middle in (2**23, 2**24, 2**25, -(2**24), -(2**25)):
        values, divisors = np.meshgrid(np.arange(middle - 32, middle + 32), [-3, -1, 0, 1, 3, 7, middle - 1, middle])
        check_in_vectors(operator, np.dstack([values, divisors]).astype(np.int32))


@pytest.mark.parametrize("border", ["reflect", "reflect101", "wrap", "replicate", "constant"])
def test_borders_of_gathered_rows(compile_spec, border):
    operator = compile_spec("out = src[y + x // 3 - 5, x]", f"inputs: {{src: {{border: {border}}}}}", channels=3)
    check_in_vectors(operator, image(4, 48, 3))


@pytest.mark.parametrize("border", ["replicate", "constant"])
def test_borders_of_wide_positions(compile_spec, border):
    extra = f"inputs: {{src: {{border: {border}}}}}\nparams: {{far: {{type: int}}}}"
    for far in (1, 2**30):
        check_in_vectors(compile_spec("out = src[y + (x - 20) * far, x]", extra, channels=3), image(9, 48, 3), far=far)


@pytest.mark.parametrize(
    "line", ["(a * b // 7 + c) >> 30", "round(sin(f64(a) / 3) * b) + c", "round(f64(a * b) / 1e9)"]
)
def test_what_has_no_vector_form_goes_lane_by_lane(compile_spec, line):
    lines = f"{line}, a * 3 >> 2, b * 5 >> 3, c * 7 >> 4"
    operator = compile_spec(OF_INTEGERS.format(lines), "output: {channels: 4}", dtypes="int32", channels=3)
    source = every_kind("int32")
    assert "vec::lane_" in cpu_sources(operator, source)[0]
    check_on_cpu(operator, source)


@pytest.mark.parametrize("name", ["gaussian_noise", "salt_and_pepper"])
def test_random_draws(name):
    arguments = {"sigma": 20} if name == "gaussian_noise" else {"rate": 0.4}
    check_in_vectors(getattr(ops, name), image(5, 43, 3), seed=2**63 - 12345, **arguments)
