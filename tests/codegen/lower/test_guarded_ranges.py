"""Where a tile assumes a range that the compiler cannot prove, a guard sends all other values the slow way."""

from itertools import product

import numpy as np
import pytest

from opspec import ops
from support import ON_GPU_SCHEDULE, assert_same, image, run

WEIGHTS = """
@table(9, src.width)
def weights(tap, column):
    return clamp(weight - tap * step * (column % 3), -2**23, 2**23)
"""
LOOPS = {
    "across": "sum(weights[at - x, x] * src[y, at] for at in range(x, min(x + 2 + x % 7, src.width)))",
    "across, counting taps": "sum(weights[tap, x] * src[y, x // 2 + tap] for tap in range(2 + x % 7))",
    "down": "sum(weights[tap, y] * src[y + tap, x] for tap in range(2 + y % 7))",
    "computed weights": "sum(clamp(weight - tap, -2**23, 2**23) * src[y + tap, x - 1] for tap in range(y % 7))",
}


def source_of(operator, frame, **arguments):
    return operator.kernels(None, frame, backend="emulated", **arguments)[-1].source


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("loop", LOOPS)
def test_a_weighted_sum_is_right_on_both_sides_of_32_bits(compile_spec, loop, backend):
    extra = "params: {weight: {type: int}, step: {type: int, min: 0, max: 9999999}}\noutput: {dtype: '\"int32\"'}"
    operator = compile_spec(f"{WEIGHTS}out = {LOOPS[loop]} >> 8", extra)
    frames = [image(14, 48, 3), image(14, 45, 3, kind="bright"), image(14, 45, 1, kind="bright")]
    assert "wrapping_add" in source_of(operator, frames[0], weight=0, step=0)
    for frame, weight, step in product(frames, [77, 2**20, 2_088_000, 2_106_000, 2**23, -(2**23)], [0, 3_000_000]):
        wanted = operator(frame, weight=weight, step=step, backend="numpy")
        assert_same(run(operator, backend, frame, weight=weight, step=step), wanted)


PLANES = {
    "int": ("(a * x + b * y) >> 16", "assumed(", [0, 65536, -70000, 2**25, 2**26, 2**31 - 1, -(2**31)]),
    "float": ("floor((a * x + y) * b)", "assumed_real(", [0, 0.7, -1.2, 1e-38, 9e4, 2e5, 3e38, -3e38]),
    "double": ("floor(a * x - b * y + 0.5)", "assumed_real(", [0, 0.7, -1.2, 2e7, 6e7, 1e308, -1e308]),
}


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("kind", PLANES)
def test_a_position_on_a_plane_is_right_at_any_slope(compile_spec, kind, backend):
    position, function, slopes = PLANES[kind]
    operator = compile_spec(
        f"at = {position}\nout = src[at, x] // 2 + at % 7", f"params: {{a: {{type: {kind}}}, b: {{type: {kind}}}}}"
    )
    frame = image(21, 40, 3)
    assert function in source_of(operator, frame, a=0, b=0)
    for a, b in product(slopes, repeat=2):
        assert_same(run(operator, backend, frame, a=a, b=b), operator(frame, a=a, b=b, backend="numpy"))


def test_a_hash_of_the_position_has_no_guard_to_fail(compile_spec):
    operator = compile_spec("out = src ^ (x * 73856093 + y * salt) >> 9 & 255", "params: {salt: {type: int}}")
    assert "assumed" not in source_of(operator, image(9, 40, 3), salt=1)


@pytest.mark.parametrize("compat", ["pillow", "torchvision"])
def test_a_resampler_takes_several_taps_across_at_once(compat):
    frame = np.zeros((40, 48, 3), np.uint8)
    across = ops.resize_antialias.kernels(None, frame, height=30, width=20, compat=compat, backend="emulated")
    assert any("in_interval" in kernel.source and "wrapping_add" in kernel.source for kernel in across)
