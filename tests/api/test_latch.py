"""Compositor's stateful form."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.api import gpu
from support import CUDA, assert_same, image, refusal, to_backend, to_host

BASE, OVERLAY = image(6, 8, 4), image(6, 8, 4, seed=1)


@pytest.fixture(params=["cpu", CUDA])
def backend(request):
    return request.param


@pytest.fixture
def node(backend):
    with ops.Compositor(8, 6, cuda_device=0 if backend == "cuda" else None) as started:
        yield started


def test_the_base_passes_until_an_overlay_is_latched_as_a_copy(node, backend):
    base, overlay = to_backend([BASE, OVERLAY.copy()], backend)
    first = node.push(base=base)
    assert first is not base
    assert_same(to_host(first), BASE)
    assert node.push(overlay=overlay) is None
    overlay.fill(0)
    before = opspec.stats().launches
    blended = node.push(base=base)
    assert opspec.stats().launches == before + 1
    assert_same(to_host(blended), ops.compositor(BASE, OVERLAY))
    assert_same(to_host(node.push(base=base, overlay=base)), ops.compositor(BASE, BASE))
    assert_same(to_host(blended), ops.compositor(BASE, OVERLAY))


@pytest.mark.parametrize(
    "bad", [BASE[:5], BASE[..., :3], BASE.astype(np.int8), BASE[::-1], BASE[None], image(6, 16, 4)[:, ::2], [BASE]]
)
def test_a_bad_frame_is_refused_and_leaves_the_latch(node, backend, bad):
    base, overlay, bad = to_backend([BASE, OVERLAY, bad], backend)
    node.push(overlay=overlay)
    assert refusal(node.push, overlay=bad).code == "bad-frame"
    assert refusal(node.push, overlay=base, base=bad).code == "bad-frame"
    assert_same(to_host(node.push(base=base)), ops.compositor(BASE, OVERLAY))


def test_start_and_stop(node, backend):
    base, overlay = to_backend([BASE, OVERLAY], backend)
    assert refusal(node.start).code == "bad-state"
    assert refusal(node.push).code == "missing-argument"
    node.push(overlay=overlay)
    node.stop()
    node.stop()
    assert refusal(node.push, base=base).code == "bad-state"
    node.start()
    assert_same(to_host(node.push(base=base)), BASE)


@pytest.mark.parametrize("size", [(0, 4), (4, -1), (4.5, 4), ("4", 4), (True, 4)])
def test_sizes_must_be_positive_integers(size):
    assert refusal(ops.Compositor, *size).code == "bad-size"


def test_start_says_why_a_device_cannot_be_used():
    with pytest.raises(opspec.BackendUnavailable, match=r"no GPU 99|no CUDA device"):
        ops.Compositor(8, 6, cuda_device=99).start()


def test_threads_never_see_half_an_overlay():
    def work(level):
        overlay = np.full((256, 512, 4), (level, level, level, 255), np.uint8)
        return all((node.push(base=overlay // 2, overlay=overlay) == overlay).all() for _ in range(30))

    with ops.Compositor(512, 256, cuda_device=None) as node, ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, (10, 20, 30, 40)))


@pytest.mark.gpu
def test_pushes_take_effect_in_order_across_streams(stall):
    cupy = gpu.cupy()
    slow, fast = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    base, overlay = to_backend([BASE, OVERLAY], "cuda")
    with ops.Compositor(8, 6) as node:
        assert refusal(node.push, base=BASE).code == "bad-frame"
        node.push(base=base, overlay=base)
        cupy.cuda.Device().synchronize()
        with slow:
            stall()
            node.push(overlay=overlay)
        with fast:
            sees_earlier = node.push(base=base)
        with slow:
            stall()
            in_flight = node.push(base=base)
        with fast:
            node.push(overlay=base)
    cupy.cuda.Device().synchronize()
    assert_same(sees_earlier.get(), ops.compositor(BASE, OVERLAY))
    assert_same(in_flight.get(), ops.compositor(BASE, OVERLAY))
