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
