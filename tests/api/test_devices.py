"""A call runs where its arrays are."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opspec import ops
from opspec.api import gpu
from opspec.toolchain import nvrtc
from support import OnlyDlpack, assert_same, image, refusal

pytestmark = pytest.mark.gpu
FRAME = image(9, 20, 4)


@pytest.fixture
def on(cupy):
    if gpu.device_count() < 2:
        pytest.skip("needs two GPUs")

    def place(device, values):
        with cupy.cuda.Device(device):
            return cupy.asarray(values)

    yield place
    assert cupy.cuda.runtime.getDevice() == 0


@pytest.mark.parametrize(
    ("name", "arguments"), [("invert", {}), ("lut", {"table": np.arange(256) // 2}), ("equalize_hist", {})]
)
def test_a_call_runs_where_its_arrays_are(on, name, arguments):
    operator = getattr(ops, name)
    for device in (0, 0, 1, 1, 0):
        for source in (on(device, FRAME), OnlyDlpack(on(device, FRAME))):
            result = operator(source, **arguments)
            assert result.device.id == device
            assert_same(result.get(), operator(FRAME, **arguments))


def test_arrays_on_two_gpus_are_refused(on):
    assert refusal(ops.invert_into, on(0, FRAME), on(1, FRAME)).code == "device-mismatch"
    assert refusal(ops.compositor, on(0, FRAME), on(1, FRAME)).code == "device-mismatch"
    assert refusal(ops.invert, [on(0, FRAME), on(1, FRAME)]).code == "device-mismatch"
    assert refusal(ops.flip_into, *[on(1, FRAME)] * 2).code == "output-overlap"


def test_a_latch_on_the_second_gpu(on):
    with ops.Compositor(20, 9, cuda_device=1) as node:
        assert refusal(node.push, overlay=on(0, FRAME)).code == "bad-frame"
        node.push(overlay=on(1, ~FRAME))
        blended = node.push(base=on(1, FRAME))
        assert blended.device.id == 1
        assert_same(blended.get(), ops.compositor(FRAME, ~FRAME))


def test_threads_that_load_one_kernel_at_once_both_run_it(cupy, compile_spec, monkeypatch):
    operator, source = compile_spec("out = src ^ 77"), cupy.asarray(FRAME)
    both_building, build = threading.Barrier(2, timeout=60), nvrtc.build
    monkeypatch.setattr(nvrtc, "build", lambda *arguments: (both_building.wait(), build(*arguments))[1])
    with ThreadPoolExecutor(2) as pool:
        for result in [*pool.map(operator, [source] * 2), operator(source)]:
            assert_same(result.get(), FRAME ^ 77)
