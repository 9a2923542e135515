"""A resampler walks down a strip, and reduces each source row once."""

import numpy as np
import pytest

import opspec
from opspec import ops
from support import ON_GPU_SCHEDULE, assert_same, image, run

SIZES = [(90, 128), (20, 24), (37, 51), (7, 300), (3, 9)]
RESAMPLERS = {
    "upside down": "src[floor((src.height - y) * 0.4) + j, x // 2 + i]",
    "the pixel's own columns": "src[y // 3 + j, x + i]",
    "there and back": "src[abs(y - 9) // 2 + j, (x * 3 >> 1) + i]",
}


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("uint8", 1), ("float32", 4)])
def test_a_cubic_resize_has_the_evaluators_bits(backend, dtype, channels):
    source = image(37, 52, channels, dtype=dtype, kind="wild")
    for height, width in SIZES:
        arguments = {"height": height, "width": width, "interpolation": "cubic"}
        assert_same(run(ops.resize, backend, source, **arguments), ops.resize(source, **arguments, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("name", RESAMPLERS)
def test_rows_may_be_wanted_in_any_order(compile_spec, backend, name):
    tap = RESAMPLERS[name]
    operator = compile_spec(f"out = sum((y % 5 + j) * sum({tap} for i in (-1, 0, 2)) for j in (-1, 0, 1)) // 30")
    for source in (image(30, 64, 3), image(30, 65, 3)[:, 1:]):
        assert "bool strip" in operator.kernels(None, source, backend="emulated")[0].source
        assert_same(run(operator, backend, source), operator(source, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_a_large_batch_takes_longer_strips(backend):
    batch, arguments = image(6, 150, 400, 1), {"height": 701, "width": 1000, "interpolation": "cubic"}
    assert np.array_equal(run(ops.resize, backend, batch, **arguments), ops.resize(batch, **arguments, backend="cpu"))


def test_two_rows_are_not_worth_keeping():
    assert "bool strip" not in ops.resize.kernels(None, image(8, 8, 3), height=9, width=9, backend="emulated")[0].source


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("channels", [1, 3])
def test_a_loop_along_a_row_takes_its_turns_in_groups_up_to_the_rows_ends(backend, channels):
    source = image(9, 96, channels)
    for left, kept, width in ((0, 96, 40), (1, 95, 9), (90, 6, 40), (30, 3, 24), (0, 96, 2)):
        chain = opspec.fuse(
            ops.crop.step(top=0, left=left, height=9, width=kept), ops.resize_antialias.step(height=8, width=width)
        )
        for each in (source, np.hstack([source[:, :1], source])[:, 1:]):
            assert_same(run(chain, backend, each), chain(each, backend="numpy"))
