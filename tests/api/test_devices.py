"""A call runs where its arrays are. One scenario serves two real GPUs and a stand-in for them."""

import os
from pathlib import Path

import pytest

from opspec.api import gpu
from support import python

SCENARIO = """
import cupy, numpy as np, opspec
from opspec import ops

def on(device, values):
    with cupy.cuda.Device(device):
        return cupy.asarray(values)

def code_of(call, *images, **arguments):
    try:
        call(*images, **arguments)
    except opspec.InvalidArgument as error:
        return error.code

frame = np.random.default_rng(0).integers(0, 256, (9, 20, 4), np.uint8)
calls = [(ops.invert, {}), (ops.lut, {"table": np.arange(256) // 2}), (ops.equalize_hist, {})]
for device in (0, 0, 1, 1, 0):
    for operator, arguments in calls:
        result = operator(on(device, frame), **arguments)
        assert result.device.id == device and cupy.cuda.runtime.getDevice() == 0
        assert (result.get() == operator(frame, **arguments)).all()
assert code_of(ops.invert_into, on(0, frame), on(1, frame)) == "device-mismatch"
assert code_of(ops.compositor, on(0, frame), on(1, frame)) == "device-mismatch"
assert code_of(ops.flip_into, *[on(1, frame)] * 2) == "output-overlap"
with ops.Compositor(20, 9, cuda_device=1) as node:
    assert code_of(node.push, overlay=on(0, frame)) == "bad-frame"
    node.push(overlay=on(1, ~frame))
    blended = node.push(base=on(1, frame))
    assert blended.device.id == 1 and (blended.get() == ops.compositor(frame, ~frame)).all()
print("current", cupy.cuda.runtime.getDevice())
"""


@pytest.fixture
def private(tmp_path):
    """An environment whose cache no other test sees, since the stand-in's cubins are not real."""
    return os.environ | {"OPSPEC_CACHE_DIR": str(tmp_path)}


def test_two_stand_in_devices(private):
    code = f"import stand_in_cupy; stand_in_cupy.install()\n{SCENARIO}"
    assert python(code, cwd=Path(__file__).parent, env=private) == "current 0\n"


def test_threads_that_load_one_kernel_at_once_get_the_same_function(private):
    code = """
        import stand_in_cupy; stand_in_cupy.install()
        import threading, numpy as np
        from concurrent.futures import ThreadPoolExecutor
        from opspec import ops
        from opspec.api import gpu
        from opspec.toolchain import nvrtc
        both_building, build = threading.Barrier(2), nvrtc.build
        nvrtc.build = lambda *arguments: (both_building.wait(), build(*arguments))[1]
        (kernel,) = ops.invert.kernels(None, np.zeros((4, 4), np.uint8), backend="emulated")
        first, second = ThreadPoolExecutor(2).map(gpu.load, [kernel] * 2, [0] * 2)
        print(first is second is gpu.load(kernel, 0))
    """
    assert python(code, cwd=Path(__file__).parent, env=private) == "True\n"


@pytest.mark.gpu
def test_two_real_devices():
    if gpu.device_count() < 2:
        pytest.skip("needs two GPUs")
    assert python(SCENARIO) == "current 0\n"
