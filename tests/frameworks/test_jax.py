"""JAX arrays in and out."""

import os

import numpy as np
import pytest

from opspec import ops
from support import CUDA, assert_same, image, refusal

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
SOURCE = image(12, 20, 3)


@pytest.mark.parametrize("platform", ["cpu", CUDA])
def test_a_jax_array_gives_one_on_the_same_device(platform):
    import jax

    source = jax.device_put(SOURCE, jax.devices(platform)[0])
    result = ops.normalize(source, dtype=jax.numpy.bfloat16)
    assert isinstance(result, jax.Array)
    assert result.device == source.device
    assert_same(np.asarray(result), ops.normalize(SOURCE, dtype="bfloat16"))
    assert_same(np.asarray(ops.convert_to([result])[0]), np.asarray(result).astype(np.float32))
    assert refusal(ops.invert_into, source, source + 0).code == "output-read-only"


@pytest.mark.gpu
def test_a_jax_input_is_refused_in_a_capture_which_goes_on():
    import cupy
    import jax

    foreign, source, dst = jax.numpy.asarray(SOURCE), cupy.asarray(SOURCE), cupy.zeros(SOURCE.shape, np.uint8)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        refused = refusal(ops.flip_into, dst, foreign)
        ops.invert_into(dst, source)
        stream.end_capture().launch()
        assert_same(dst.get(), ~SOURCE)
    assert refused.code == "unsupported-array"


@pytest.mark.gpu
def test_a_jax_frame_that_passes_an_empty_latch_on_a_busy_stream():
    import cupy
    import jax

    frame, busy = image(600, 800, 4), cupy.cuda.Stream(non_blocking=True)
    base, square = jax.numpy.asarray(frame), cupy.ones((8192, 8192), np.float32)
    with ops.Compositor(800, 600) as node:
        with busy:
            for _ in range(5):
                square @ square
        assert_same(np.asarray(node.push(base=base, stream=busy)), frame)
