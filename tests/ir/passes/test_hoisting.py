"""A loop that is the same for every pixel runs once for each image."""

import numpy as np
import pytest

from opspec.toolchain import nvrtc
from support import BACKENDS, assert_same, image, run

COMMONEST = """
counts = histogram(src[0], 256)
most = max(counts[level] for level in range(256))
out = min(level if counts[level] == most else 255 for level in range(256)) + src % 2
"""


def test_a_search_through_a_table_leaves_the_pixels_kernel_and_does_not_spill(compile_spec):
    _, search, pixels = compile_spec(COMMONEST).kernels(None, image(8, 64, 1), backend="emulated")
    assert ("OPSPEC_LONG_LOOP" in search.source, "OPSPEC_LONG_LOOP" in pixels.source) == (True, False)
    assert (search.source.count("OPSPEC_LONG_LOOP"), pixels.tile) == (2, (16, 1))
    assert nvrtc.build(search, 90).spilled_bytes == 0


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_image_of_a_list_gets_its_own_result(compile_spec, backend):
    frames = [image(9, 40, 1) // 8, image(5, 33, 1, seed=1) // 4 + 100]
    for got, frame in zip(run(compile_spec(COMMONEST), backend, frames), frames, strict=True):
        assert_same(got, np.uint8(np.bincount(frame.ravel()).argmax()) + frame % 2)


@pytest.mark.parametrize("backend", BACKENDS)
def test_float_sums_keep_their_order(compile_spec, backend):
    operator = compile_spec("out = src - sum(src[0, i] for i in range(src.width))", dtypes="float32")
    batch = np.random.default_rng(0).random((2, 5, 37, 3), np.float32)
    assert len(operator.kernels(None, batch, backend="emulated")) == 2
    assert_same(run(operator, backend, batch), batch - np.cumsum(batch[:, :1], axis=2)[:, :, -1:])


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_pixels_second_search_over_the_same_range_uses_the_firsts_result(compile_spec, backend):
    search = """
        best = max(src[y, x + i] * (1 + i / 64) for i in range(64))
        out = min(i if src[y, x + i] * (1 + i / 64) == best else 255 for i in range(64))
    """
    frame = image(3, 80, 1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(frame[..., 0], ((0, 0), (0, 63)), "edge"), 64, axis=1)
    wanted = (windows * (1 + np.arange(64) / 64)).argmax(axis=2)[..., None]
    assert_same(run(compile_spec(search, channels="1"), backend, frame), np.uint8(wanted))
