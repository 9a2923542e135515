"""Calls that are captured in CUDA graphs."""

from contextlib import nullcontext

import numpy as np
import pytest

import opspec
from opspec import ops
from support import OnlyDlpack, assert_same, image, refusal

pytestmark = pytest.mark.gpu
SOURCE = image(64, 64, 3) // 2


@pytest.fixture
def stream(cupy):
    with cupy.cuda.Stream(non_blocking=True) as current:
        yield current


@pytest.mark.parametrize(
    ("name", "arguments"), [("invert", {}), ("lut", {"table": np.arange(256)[::-1]}), ("clahe", {})]
)
@pytest.mark.parametrize("wrap", [lambda array: array, OnlyDlpack], ids=["cupy", "dlpack"])
def test_a_call_is_captured_and_replayed_on_new_data(cupy, stream, name, arguments, wrap):
    operator = getattr(ops, name)
    source, dst = cupy.zeros(SOURCE.shape, np.uint8), cupy.zeros(SOURCE.shape, np.uint8)
    stream.begin_capture()
    operator.into(dst, wrap(source), **arguments)
    graph = stream.end_capture()
    source.set(SOURCE)
    graph.launch()
    assert_same(dst.get(), operator(SOURCE, **arguments))


@pytest.mark.parametrize("names_another_stream", [False, True])
@pytest.mark.parametrize("has_async_pool", [False, True])
def test_a_graph_owns_its_workspace(cupy, stream, names_another_stream, has_async_pool):
    source, dst = cupy.asarray(SOURCE), cupy.zeros(SOURCE.shape, np.uint8)
    other = cupy.cuda.Stream(non_blocking=True) if names_another_stream else None
    with cupy.cuda.using_allocator(cupy.cuda.MemoryAsyncPool().malloc) if has_async_pool else nullcontext():
        stream.begin_capture()
        ops.equalize_hist_into(dst, source, stream=other)
        graph = stream.end_capture()
        bystanders = [cupy.full(size, 7, np.uint8) for size in (512, 4096, 8192, 16384) * 4]
        for frame in (SOURCE, ~SOURCE):
            source.set(frame)
            graph.launch()
            assert_same(dst.get(), ops.equalize_hist(frame))
        assert all((each.get() == 7).all() for each in bystanders)
        del graph, bystanders
        assert_same(ops.equalize_hist(source, stream=other).get(), ops.equalize_hist(~SOURCE))


def test_a_graph_owns_its_records(cupy, stream):
    source, dst = cupy.asarray(SOURCE), cupy.zeros((300, 2, 2, 3), np.uint8)
    boxes = {"top": np.arange(300) % 60, "left": np.arange(300) // 5, "height": 2, "width": 2}
    stream.begin_capture()
    ops.crop_into(dst, source, **boxes)
    graph = stream.end_capture()
    for _ in range(50):
        ops.crop(source, **boxes | {"top": np.zeros(300, int)}).get()
    graph.launch()
    assert_same(dst.get(), ops.crop(SOURCE, **boxes))


def test_a_push_is_refused_and_the_capture_goes_on(cupy, stream):
    frame, dst = cupy.asarray(image(6, 8, 4)), cupy.zeros((6, 8, 4), np.uint8)
    with ops.Compositor(8, 6) as node:
        node.push(overlay=frame)
        stream.begin_capture()
        refused = refusal(node.push, base=frame)
        ops.invert_into(dst, frame)
        graph = stream.end_capture()
    graph.launch()
    assert refused.code == "bad-state"
    assert_same(dst.get(), ~frame.get())


def test_the_default_stream_is_refused_and_the_capture_goes_on(cupy, stream):
    source, dst = cupy.asarray(SOURCE), cupy.zeros(SOURCE.shape, np.uint8)
    stream.begin_capture()
    refused = refusal(ops.flip_into, dst, source, stream=0)
    ops.invert_into(dst, source)
    graph = stream.end_capture()
    graph.launch()
    assert refused.code == "bad-stream"
    assert_same(dst.get(), ~SOURCE)


def test_a_captured_pipeline_follows_a_seed_on_the_device(cupy, stream):
    @opspec.pipeline
    def augment(x, *, seed: opspec.Seed):
        draw = opspec.random(seed)
        side = draw.integers(8, x.height + 1)
        small = ops.resize_antialias(ops.crop(x, top=0, left=0, height=side, width=side), height=12, width=12)
        return opspec.switch(draw.integers(2), [ops.invert, ops.auto_contrast], small)

    frames = np.stack([SOURCE, ~SOURCE, SOURCE])
    source, seed, dst = cupy.asarray(frames), cupy.zeros((), np.int64), cupy.zeros((3, 12, 12, 3), np.uint8)
    stream.begin_capture()
    augment.into(dst, source, seed=seed)
    graph, seen = stream.end_capture(), set()
    for value in range(4):
        seed.set(np.array(value))
        graph.launch()
        assert_same(dst.get(), augment(frames, seed=value))
        seen.add(dst.get().tobytes())
    assert len(seen) == 4
