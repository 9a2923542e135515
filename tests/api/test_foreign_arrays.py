"""Arrays known only by the protocol that they speak."""

import ctypes
import gc
import weakref
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

from opspec import ops
from support import CUDA, OnlyDlpack, assert_same, image, refusal, to_backend, to_host

SOURCE = image(6, 8, 3)
FLAGS, TYPE_CODE = 24, 52  # their offsets in a versioned DLPack tensor
capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Altered:
    """A producer whose tensor has another byte at one offset."""

    def __init__(self, array, offset, byte):
        self.array, self.offset, self.byte, self.__dlpack_device__ = array, offset, byte, array.__dlpack_device__

    def __dlpack__(self, **keywords):
        capsule = self.array.__dlpack__(**keywords)
        ctypes.c_uint8.from_address(capsule_pointer(capsule, b"dltensor_versioned") + self.offset).value = self.byte
        return capsule


@pytest.mark.parametrize("backend", ["cpu", CUDA])
def test_a_dlpack_producer_is_read_and_written_without_a_copy(backend):
    source, dst = to_backend([SOURCE, np.zeros_like(SOURCE)], backend)
    ops.invert_into(OnlyDlpack(dst[:3]), OnlyDlpack(source[::2]))
    assert_same(to_host(dst)[:3], ~SOURCE[::2])
    assert_same(to_host(ops.invert(OnlyDlpack(source))), ~SOURCE)


@pytest.mark.parametrize("backend", ["cpu", CUDA])
def test_a_dst_whose_dlpack_flag_says_read_only_is_refused(backend):
    source, dst = to_backend([SOURCE, np.zeros_like(SOURCE)], backend)
    assert refusal(ops.invert_into, Altered(dst, FLAGS, 1), source).code == "output-read-only"
    assert not to_host(dst).any()
    assert_same(to_host(ops.invert(Altered(source, FLAGS, 1))), ~SOURCE)


def test_a_host_producer_in_bfloat16_is_taken():
    values = np.array([[1.5, -2, 3e30]], ml_dtypes.bfloat16)
    producer = Altered(values.view(np.uint16), TYPE_CODE, 4)
    assert_same(ops.convert_to(producer, dtype="float32"), values.astype(np.float32))


def test_a_producer_that_would_have_to_copy_is_refused():
    def export(*, copy=None, **keywords):
        if copy is False:
            raise BufferError("it is compressed")
        return SOURCE.copy().__dlpack__(**keywords)

    for producer in (
        SimpleNamespace(__dlpack__=export, __dlpack_device__=SOURCE.__dlpack_device__),
        Altered(SOURCE, FLAGS, 2),
    ):
        assert "without a copy" in refusal(ops.invert, producer).message


def test_a_masked_array_is_refused_wherever_it_stands():
    masked, gains = np.ma.masked_array(SOURCE.copy(), SOURCE > 9), np.ma.masked_array([1.0, 2, 3], [0, 1, 0])
    refusals = [
        refusal(ops.invert, masked),
        refusal(ops.invert, [SOURCE, masked]),
        refusal(ops.invert_into, masked, SOURCE),
        refusal(ops.multiply, SOURCE, value=gains),
        refusal(ops.multiply, SOURCE, value=[gains, gains]),
        refusal(ops.multiply, SOURCE, value=[1, np.ma.masked, 2]),
    ]
    assert {(each.code, "has a mask" in each.message) for each in refusals} == {("unsupported-array", True)}


@pytest.mark.gpu
def test_a_busy_producer_with_dlpack_and_an_old_interface_is_waited_for(cupy, stall):
    data, source = cupy.asarray(SOURCE), cupy.zeros(SOURCE.shape, np.uint8)
    ops.invert(source).get()
    with cupy.cuda.Stream(non_blocking=True) as busy:
        stall()
        source[...] = data

    def export(**keywords):
        with busy:
            return source.__dlpack__(**keywords)

    interface = {key: value for key, value in source.__cuda_array_interface__.items() if key != "stream"}
    producer = OnlyDlpack(source)
    producer.__dlpack__, producer.__cuda_array_interface__ = export, interface | {"version": 2}
    assert_same(ops.invert(producer).get(), ~SOURCE)


@pytest.mark.gpu
def test_a_foreign_input_is_held_while_its_call_is_queued_and_no_longer(cupy, stall):
    producer = OnlyDlpack(cupy.asarray(SOURCE))
    watched = weakref.ref(producer)
    with cupy.cuda.Stream(non_blocking=True) as busy:
        ops.invert(producer).get()
        gc.collect()
        for _ in range(8):
            stall()
        result = ops.invert(producer)
        del producer
        gc.collect()
        assert (watched() is None) <= busy.done
        assert_same(result.get(), ~SOURCE)
    gc.collect()
    assert watched() is None


@pytest.mark.gpu
def test_a_foreign_frame_that_passes_an_empty_latch_is_ordered(cupy, stall):
    frame, busy = image(6, 8, 4), cupy.cuda.Stream(non_blocking=True)
    base = OnlyDlpack(cupy.asarray(frame))
    base.__array_namespace__ = lambda: SimpleNamespace(from_dlpack=lambda result: result.get())
    with ops.Compositor(8, 6) as node:
        with busy:
            stall()
        assert_same(node.push(base=base, stream=busy), frame)


@pytest.mark.gpu
def test_a_cuda_array_interfaces_stream_flag_and_mask_are_honoured(cupy, stall):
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
