"""A loop along a row is unrolled while it is short, and gives the evaluator's bits at every length."""

import numpy as np
import pytest

from opspec import ops
from opspec.codegen.schedules import ByLength
from support import COMPILED, ON_GPU_SCHEDULE, assert_same, image, run

DECLARATIONS = "params: {taps: {type: int, min: 0, max: 99}}\noutput: {dtype: '\"float32\"'}"
WINDOW = """
@table(100, src.width)
def weights(tap, column):
    return (tap * 7 + column) % 5 * 0.3 - 0.6

first = x * 2 // 3
end = min(first + taps + x % 2, src.width)
"""
SUMS = {
    "integers": "out = sum(src[y, at] * round(weights[at - first, x] * 9000) for at in range(first, end))",
    "floats": "out = sum(src[y, at] * weights[at - first, x] for at in range(first, end))",
    "floats from -0": "out = -0.0\nfor at in range(first, end):\n    out += src[y, at] * -abs(weights[at - first, x])",
    "signed terms": "out = -0.0\nfor at in range(first, end):\n    out += (src[y, at] - 9) * weights[at - first, x]",
    "inside a loop down": """
def across(row):
    return sum(src[row, at] * weights[at - first, x] for at in range(first, end))
out = sum(across(row) * 0.7 for row in range(y // 2, y // 2 + y % 4))
""",
}


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("name", SUMS)
def test_a_sum_along_a_row_at_every_length(compile_spec, name, backend):
    operator = compile_spec(WINDOW + SUMS[name], DECLARATIONS)
    frame = image(13, 100, 3)
    frame[:, 40:70] = 0
    schedule = operator.kernels(None, frame, taps=1, backend="emulated")[-1].schedule
    longest = max((schedule.narrow if isinstance(schedule, ByLength) else schedule).unrolled_turns)
    for taps in [*range(longest + 2), 60]:
        for source in (frame, frame[:, 1:], frame[:, :4]):
            assert_same(run(operator, backend, source, taps=taps), operator(source, taps=taps, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_a_batch_large_enough_for_tall_stacks(backend):
    frames = np.stack([image(203, 1500, 3, seed=seed) for seed in range(8)])
    for operator, options in [(ops.resize_antialias, {}), (ops.resize, {"interpolation": "area"})]:
        arguments = options | {"height": 181, "width": 1300}
        assert_same(run(operator, backend, frames, **arguments), operator(frames, **arguments, backend="cpu"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_a_loop_at_far_positions_takes_the_slow_way(compile_spec, backend):
    semantics = """
        first = min(x * far, 2**31 - 4)
        out = sum(src[y, at] + (at - first) % 7 for at in range(first, first + x % 3))
    """
    operator, frame = compile_spec(semantics, "params: {far: {type: int, min: 0}}"), image(5, 40, 3)
    for far in (1, 2**23, 2**26):
        assert_same(run(operator, backend, frame, far=far), operator(frame, far=far, backend="numpy"))


@pytest.mark.parametrize("backend", COMPILED)
def test_area_sums_a_block_of_bytes_past_the_whole_numbers_of_float32(backend):
    frame = np.full((1000, 1000), 201, np.uint8)
    assert run(ops.resize, backend, frame, height=1, width=1, interpolation="area").tolist() == [[201]]


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_a_weight_waits_for_a_guard_that_follows_the_row(compile_spec, backend):
    semantics = "first = x * 100000\nout = sum(src[y, at] * w[at] for at in range(first, min(first + 1 + y % 2, 8)))"
    operator, frame = compile_spec(semantics, "params: {w: {type: float, shape: [8]}}"), image(8, 64, 1)
    weights = np.linspace(0.1, 0.8, 8)
    assert_same(run(operator, backend, frame, w=weights), operator(frame, w=weights, backend="numpy"))


@pytest.mark.parametrize(
    "weight", ["cos(at * 0.1 + y) * cos(at * 0.3)", "(at * y % 7 + at * x % 5 + at % 3) / (y + 1)"]
)
def test_costly_weights_are_not_copied_without_limit(compile_spec, weight):
    operator = compile_spec(f"out = sum(src[y, at] * {weight} for at in range(x // 2, x // 2 + x % 9))")
    (kernel,) = operator.kernels(None, image(8, 64, 1), backend="emulated")
    assert kernel.source.count("\n") < 5000


def test_a_light_loop_beside_a_heavy_one_is_not_unrolled(compile_spec):
    semantics = """
        light = sum(sum(src[y + j, at] for at in range(x // 3, x // 3 + x % 5)) for j in range(y % 3))
        heavy = max(sum(cos(src[y, at] * f64(x + k)) for k in range(12)) for at in range(x // 2, x // 2 + 1 + x % 3))
        out = light // 9 + heavy
    """
    operator, frame = compile_spec(semantics, channels="1"), image(8, 64, 1)
    assert operator.kernels(None, frame, backend="emulated")[-1].schedule.wide.unrolled_turns == ()
    assert_same(operator(frame, backend="emulated"), operator(frame, backend="numpy"))
