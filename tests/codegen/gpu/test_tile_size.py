"""The shape of a GPU thread's tile, and the order of tiles, follow the spec and leave the result alone."""

from itertools import product

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.toolchain import nvrtc
from support import ON_GPU_SCHEDULE, assert_same, image, run

VARIANCE = """
    window = [[src[y + j, x + i] for i in range(-3, 4)] for j in range(-3, 4)]
    level, energy = sum(sum(line) for line in window), sum(sum(tap * tap for tap in line) for line in window)
    out = (49 * energy - level * level) / 2401
"""
LAYER = "out = [sum(sum(k[o, j, i] * src[y + j - 1, x + i - 1]) for j in range(3) for i in range(3)) for o in range(8)]"


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("channels", [1, 3])
def test_every_row_is_covered_however_steep_the_turn(backend, channels):
    frame = image(45, 52, channels)
    for degrees, height in product([10, 90, 270], [3, 33, 52]):
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        matrix = [[cos, sin, 24 - 24 * cos - 24 * sin], [-sin, cos, height / 2 + 24 * sin - 24 * cos]]
        turn = {"matrix": matrix, "height": height, "width": 48}
        assert_same(run(ops.warp_affine, backend, frame, **turn), ops.warp_affine(frame, **turn, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize(("channels", "dtype"), [(1, "uint8"), (3, "uint8"), (3, "float32")])
def test_a_quarter_turn_is_done_in_square_tiles(compile_spec, backend, channels, dtype):
    size = "output: {height: src.width, width: src.height}"
    operator = compile_spec("out = src[x, src.width - 1 - y]", size, dtypes=dtype)
    frames = [image(*shape, channels, dtype=dtype) for shape in [(32, 48), (21, 35), (2, 3)]]
    assert operator.kernels(None, frames[0], backend="emulated")[0].tile[0] == 4
    for frame in frames:
        assert_same(run(operator, backend, frame), np.rot90(frame))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_floats_from_a_view_are_stored_at_each_alignment(backend, channels):
    source = image(5, 40, channels)[:, 1:34]  # the result's rows are then 33 pixels apart
    assert_same(run(ops.normalize, backend, source), source / np.float32(255))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize(
    ("semantics", "tile"),
    [
        ("out = sum((i + 6) * src[y, x + i] for i in range(-5, 6)) >> 6", (8, 1)),
        ("out = sum((j + 6) * src[y + j, x] for j in range(-5, 6)) >> 6", (4, 8)),
        ("out = sorted([src[y + j, x + i] for j in range(5) for i in range(5)])[12]", (2, 4)),
        ("out = 255 * pow(src / 255, 0.7)", (16, 1)),
        ("out = max(src[y, i] for i in range(x // 2, x // 2 + 1 + x % 9))", (2, 4)),
    ],
)
def test_lines_sorts_and_lookups_get_tiles_of_their_own(compile_spec, backend, semantics, tile):
    operator, frame = compile_spec(semantics, channels="3"), image(21, 64, 3)
    assert operator.kernels(None, frame, backend="emulated")[-1].tile == tile
    assert_same(run(operator, backend, frame), operator(frame, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize(
    ("window", "step", "tile"),
    [
        (ops.gaussian_blur.step(ksize=7), ops.bgr_to_gray, (4, 4)),
        (ops.gaussian_blur.step(ksize=7), ops.adjust_gamma.step(gamma=0.7), (4, 4)),
        (ops.median_blur.step(ksize=5), ops.adjust_gamma.step(gamma=0.7), (2, 4)),
        (ops.dilate.step(ksize=3), ops.normalize, (1, 4)),
        (ops.morphology.step(operation="erode", shape="cross", ksize=35), ops.invert, (4, 2)),
    ],
)
def test_a_window_keeps_a_tile_of_several_rows_whatever_follows(backend, window, step, tile):
    chain, frame = opspec.fuse(window, step), image(21, 64, 3)
    assert chain.kernels(None, frame, backend="emulated")[-1].tile == tile
    assert_same(run(chain, backend, frame), chain(frame, backend="numpy"))


@pytest.mark.parametrize("channels", [3, 4])
def test_a_tile_that_multiplies_its_pixels_does_not_spill(compile_spec, channels):
    operator = compile_spec(VARIANCE, "output: {dtype: float32}")
    (kernel,) = operator.kernels(None, image(16, 96, channels), backend="emulated")
    assert nvrtc.build(kernel, 90).spilled_bytes == 0


@pytest.mark.parametrize(
    ("dtype", "ksize", "shape", "layout"), [("int16", 47, (64, 128, 3), "HWC"), ("uint16", 31, (4, 64, 128), "CHW")]
)
def test_a_long_line_of_16_bit_taps_does_not_spill(dtype, ksize, shape, layout):
    kernels = ops.gaussian_blur.kernels(None, np.zeros(shape, dtype), ksize=ksize, layout=layout, backend="emulated")
    assert nvrtc.build(kernels[0], 90).spilled_bytes == 0


@pytest.mark.parametrize(("ksize", "channels"), [(23, 3), (25, 4)])
def test_a_tile_of_many_scattered_maxima_does_not_spill(ksize, channels):
    ellipse = {"operation": "dilate", "shape": "ellipse", "ksize": ksize}
    kernels = ops.morphology.kernels(None, image(16, 96, channels), backend="emulated", **ellipse)
    assert nvrtc.build(kernels[-1], 90).spilled_bytes == 0


def test_a_tile_with_many_weights_for_each_sample_does_not_spill(compile_spec):
    extra = "params: {k: {type: float, shape: [8, 3, 3, 3]}}\noutput: {channels: 8, dtype: float16}"
    operator, frames = compile_spec(LAYER, extra, channels="3"), [image(3, 16, 96), image(3, 9, 96)]
    (kernel,) = operator.kernels(None, frames, k=1, layout="CHW", backend="emulated")
    assert nvrtc.build(kernel, 90).spilled_bytes == 0
