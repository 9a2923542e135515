"""A call notices whatever has changed since the last, and a new value costs no more Python than an old one."""

import gc
import weakref

import numpy as np
import pytest

import opspec
from opspec import ops
from support import CUDA, assert_same, calls_made, image, refusal, to_backend, to_host

SHORT = ["cpu", CUDA]


def test_new_sizes_boxes_and_lists_run_no_python():
    frame, rng = image(40, 50, 3), np.random.default_rng(0)
    for form in (
        lambda side: (ops.resize, [frame[:side, :side]], {"height": side, "width": 7}),
        lambda side: (ops.resize, [[frame[: side - n] for n in range(side // 2)]], {"height": 5, "width": 7}),
        lambda side: (
            ops.crop,
            [frame],
            {"top": rng.integers(0, 9, side), "left": [1] * side, "height": 4, "width": 4},
        ),
    ):
        counts = []
        for side in (11, 23, 39):
            operator, images, arguments = form(side)
            counts.append(calls_made(lambda: operator(*images, **arguments)))  # noqa: B023
        assert counts[1] == counts[2] <= 8


def test_a_param_that_is_changed_in_place_is_read_again():
    frames, values = np.zeros((1001, 1, 1, 1), np.uint8), np.ones((1001, 1), object)
    for level in (1, 2, 3):
        values[500] = level
        assert ops.add(frames, value=values)[500] == level


@pytest.mark.parametrize("backend", SHORT)
def test_a_repeated_call_still_refuses_an_overlap(backend):
    frames = to_backend(image(3, 8, 16, 4), backend)
    for _ in range(2):
        ops.flip_into(frames[0], frames[1])
    assert refusal(ops.flip_into, frames[1], frames[1]).code == "output-overlap"


def test_a_repeated_call_still_refuses_a_read_only_output():
    source, dst = image(2, 8, 16, 4)
    for _ in range(2):
        ops.flip_into(dst, source)
    dst.flags.writeable = False
    assert refusal(ops.flip_into, dst, source).code == "output-read-only"


@pytest.mark.parametrize("backend", SHORT)
def test_an_array_bound_to_a_step_is_read_on_each_call(backend):
    tops, frame = np.array([0, 1]), image(8, 16, 3)
    crops, source = opspec.fuse(ops.crop.step(top=tops, left=0, height=2, width=16)), to_backend(frame, backend)
    for first in (0, 0, 0, 5, 5, 0):
        tops[0] = first
        assert_same(to_host(crops(source)), np.stack([frame[first : first + 2], frame[1:3]]))


@pytest.mark.gpu
def test_device_params_that_replace_bound_numbers_keep_their_places():
    operator = opspec.fuse(ops.convert_to.step(dtype="uint8", scale=1, offset=0))
    frame = image(8, 16, 3)
    source, offset, scale = (to_backend(each, "cuda") for each in (frame, np.float32([7] * 3), np.float32([0.5] * 3)))
    for _ in range(3):
        assert_same(operator(source, offset=offset, scale=scale).get(), operator(frame, offset=7, scale=0.5))


@pytest.mark.parametrize("backend", SHORT)
def test_a_list_is_read_again_when_it_changes_and_is_not_kept(backend):
    def frame(level):
        return to_backend(np.full((4, 6, 3), level, np.uint8), backend)

    def inverted(frames):
        return [(each.shape[0], each.min()) for each in to_host(ops.invert(frames))]

    frames = [frame(0), frame(1), frame(2)]
    assert inverted(frames) == inverted(frames) == [(4, 255), (4, 254), (4, 253)]
    frames[1] = frame(9)
    assert inverted(frames[:2]) == [(4, 255), (4, 246)]
    frames[2] = frames[2][:3]
    assert inverted(frames) == [(4, 255), (4, 246), (3, 253)]
    for level in range(20):  # a new array is likely to take the identity of the last
        frames.pop()
        frames.append(frame(level))
        assert inverted(frames)[2] == (4, 255 - level)
    first = weakref.ref(frames[0])
    assert refusal(inverted, [*frames, None]).code == "unsupported-array"
    del frames
    gc.collect()
    assert first() is None


@pytest.mark.parametrize("is_bound", [False, True])
def test_a_call_that_overwrites_its_own_argument_is_not_remembered_under_the_new_value(is_bound):
    frame = np.ones((4, 8, 3), np.uint8)
    arguments = {"dtype": "uint8", "scale": 1, "offset": frame[0, 0]}
    operator = opspec.fuse(ops.convert_to.step(**arguments if is_bound else {}))
    levels = [operator.into(frame, frame, **{} if is_bound else arguments).max() for _ in range(4)]
    assert levels == [2, 4, 8, 16]
