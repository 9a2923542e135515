"""An integral is one stage on the CPU and two on a GPU, and the same sums on both."""

import numpy as np
import pytest

import opspec
from opspec import ops
from support import BACKENDS, assert_same, image, run

SUMS = "@integral(src.height, src.width)\ndef sums(row, column):\n    return src[row, column] - 100\n"
WIDE = "output: {dtype: int64}"


def summed(source):
    return (source.astype(np.int64) - 100).cumsum(-3).cumsum(-2)


@pytest.mark.parametrize("backend", BACKENDS)
def test_running_sums_along_both_axes(compile_spec, backend):
    operator, frames = compile_spec(SUMS + "out = sums[y, x]", WIDE), image(2, 13, 300, 3)
    assert_same(run(operator, backend, frames), summed(frames))
    for view in (frames[0, :1], frames[0, :, :1], frames[1, ::-2, ::3]):
        assert_same(run(operator, backend, view), summed(view))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_read_outside_takes_the_nearest_sum_along_its_own_axis(compile_spec, backend):
    source = image(5, 41, 1)
    rows, columns = np.minimum(np.arange(5) + 2, 4), np.maximum(np.arange(41) - 7, 0)
    wanted = summed(source)[rows][:, columns] - summed(source)[-1, -1]
    assert_same(run(compile_spec(SUMS + "out = sums[y + 2, x - 7] - sums[99, 99]", WIDE), backend, source), wanted)


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_integral_of_an_integral_in_a_chain(compile_spec, backend):
    twice = "@integral(src.height, src.width)\ndef again(row, column):\n    return sums[row, column] % 7\n"
    chain = opspec.fuse(ops.invert.step(), compile_spec(SUMS + twice + "out = again[y, x]", WIDE).step())
    source = image(9, 37, 3)
    assert_same(run(chain, backend, source), (summed(255 - source) % 7).cumsum(0).cumsum(1))


def test_the_cpu_stores_one_table_where_a_gpu_stores_two():
    counts = [len(ops.integral.kernels(None, image(9, 37, 3), backend=backend)) for backend in ("cpu", "emulated")]
    assert counts == [2, 3]
