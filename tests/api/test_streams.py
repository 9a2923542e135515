"""Streams and threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opspec import ops
from support import assert_same, image, refusal

pytestmark = pytest.mark.gpu
SOURCE = image(64, 64, 3)


def test_a_call_on_another_stream_sees_what_a_slow_producer_wrote(cupy, stall):
    data, source = cupy.asarray(SOURCE), cupy.zeros(SOURCE.shape, np.uint8)
    ops.invert(source).get()
    producer, consumer = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    with producer:
        stall()
        source[...] = data
        result = ops.invert(source, stream=consumer)
        assert not consumer.done  # the host did not wait
        assert_same(result.get(), ~SOURCE)


def test_an_input_dropped_while_the_call_is_queued_stays_intact(cupy, stall):
    busy = cupy.cuda.Stream(non_blocking=True)
    source = cupy.asarray(SOURCE)
    ops.invert(source).get()
    with busy:
        stall()
    result = ops.invert(source, stream=busy)
    del source
    cupy.full(SOURCE.shape, 7, np.uint8).get()
    busy.synchronize()
    assert_same(result.get(), ~SOURCE)


def test_stages_and_lists_need_no_wait_on_the_host(cupy, stall):
    source = cupy.asarray(SOURCE)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        ops.clahe([source, source[:32]])
        stream.synchronize()
        stall()
        result = ops.clahe([source, source[:32]])
        assert not stream.done
        assert_same(result[0].get(), ops.clahe(SOURCE))


def test_two_threads_on_two_streams_never_share_a_workspace(cupy):
    def work(limit):
        with cupy.cuda.Stream(non_blocking=True):
            source = cupy.asarray(SOURCE // limit)
            results = [ops.clahe(source, clip_limit=limit) for _ in range(200)]
            return (np.stack([each.get() for each in results]) == ops.clahe(SOURCE // limit, clip_limit=limit)).all()

    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(work, (2, 9)))


def test_a_call_from_a_thread_that_has_never_used_the_gpu(cupy):
    source, dst = cupy.asarray(SOURCE), cupy.zeros(SOURCE.shape, np.uint8)
    ops.invert_into(dst, source).fill(0)
    with ThreadPoolExecutor(1) as pool:
        assert_same(pool.submit(ops.invert_into, dst, source).result().get(), ~SOURCE)


def test_arrays_in_two_places_are_refused(cupy):
    assert refusal(ops.invert_into, SOURCE.copy(), cupy.asarray(SOURCE)).code == "device-mismatch"
    assert refusal(ops.invert, SOURCE, backend="cuda").code == "device-mismatch"
    assert refusal(ops.invert, cupy.asarray(SOURCE), stream="fast").code == "bad-stream"


def test_running_out_of_memory_leaves_the_operator_usable(cupy):
    source = cupy.asarray(SOURCE)
    with pytest.raises(MemoryError):
        ops.resize(source, height=2**21, width=2**21)
    assert_same(ops.resize(source, height=5, width=5).get(), ops.resize(SOURCE, height=5, width=5))


@pytest.mark.parametrize("count", [3, 500, 60_000])
def test_the_records_of_calls_in_flight_stay_apart_and_the_host_does_not_wait(cupy, stall, count):
    source = cupy.asarray(SOURCE)
    boxes = [{"top": (np.arange(count) + call) % 64, "left": call, "height": 1, "width": 1} for call in range(3)]
    busy, idle = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    with busy:
        late = [ops.crop(source, **boxes[0]) for _ in boxes]  # which loads the kernel, and fills the pools
        busy.synchronize()
        stall()
        for dst, box in zip(late, boxes, strict=True):
            ops.crop_into(dst, source, **box)
        assert not busy.done
    with idle:
        assert_same(ops.crop(source, **boxes[1]).get(), ops.crop(SOURCE, **boxes[1]))
    with busy:
        for result, box in zip(late, boxes, strict=True):
            assert_same(result.get(), ops.crop(SOURCE, **box))


def test_records_are_whole_on_both_sides_of_what_a_kernels_arguments_hold(cupy):
    source = cupy.asarray(SOURCE)
    (kernel,) = ops.crop.kernels(None, source, top=[0], left=0, height=1, width=1)
    for room in (3 * 1024, 13 * 1024):
        for count in range(room // kernel.record_dtype.itemsize - 1, room // kernel.record_dtype.itemsize + 2):
            box = {"top": np.arange(count) % 61, "left": np.arange(count) % 7, "height": 1, "width": 1}
            assert_same(ops.crop(source, **box).get(), ops.crop(SOURCE, **box))


def test_a_call_reads_the_device_param_that_it_is_given(cupy):
    source = cupy.asarray(SOURCE)
    for level in (1.0, 2.0, 3.0, 4.0):
        result = ops.add(source, value=cupy.full(3, level, np.float32))
        assert_same(result.get(), ops.add(SOURCE, value=level))
