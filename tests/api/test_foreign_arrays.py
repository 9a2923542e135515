"""Arrays known only by the protocol that they speak."""

from types import SimpleNamespace

import numpy as np
import pytest

from opspec import ops
from opspec.api import gpu
from support import CUDA, assert_same, image, refusal, to_backend, to_host

SOURCE = image(6, 8, 3)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("backend", ["cpu", CUDA])
def test_a_dlpack_producer_is_read_and_written_without_a_copy(backend):
    source, dst = to_backend([SOURCE, np.zeros_like(SOURCE)], backend)
    ops.invert_into(OnlyDlpack(dst), OnlyDlpack(source[::2].repeat(2, axis=0)))
    assert_same(to_host(dst), ~SOURCE[::2].repeat(2, axis=0))
    assert_same(to_host(ops.invert(OnlyDlpack(source))), ~SOURCE)


@pytest.mark.gpu
def test_a_cuda_array_interfaces_stream_flag_and_mask_are_honoured(stall):
    cupy = gpu.cupy()
    data, source = cupy.asarray(SOURCE), cupy.zeros(SOURCE.shape, np.uint8)
    ops.invert(source).get()

    def described(**changes):
        return SimpleNamespace(__cuda_array_interface__=source.__cuda_array_interface__ | changes)

    with cupy.cuda.Stream(non_blocking=True) as producer:
        stall()
        source[...] = data
    result = ops.invert(described(stream=producer.ptr))
    assert not producer.done
    assert_same(result.get(), ~SOURCE)
    assert refusal(ops.invert_into, described(data=(source.data.ptr, True)), data).code == "output-read-only"
    assert refusal(ops.invert, described(mask=source)).code == "unsupported-array"
