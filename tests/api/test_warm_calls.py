"""A repeated call skips its checks, and must still notice whatever has changed."""

import os
from pathlib import Path

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.api.operands import Operands
from support import CUDA, assert_same, image, python, refusal, to_backend, to_host

SHORT = ["cpu", CUDA]
LISTS = """
import cupy, gc, weakref, numpy as np, opspec
from opspec import ops

def frame(level, height=4, width=6):
    return cupy.asarray(np.full((height, width, 3), level, np.uint8))

def inverted(frames):
    return [(each.shape[0], int(each.get().min())) for each in ops.invert(frames)]

frames = [frame(0), frame(1), frame(2)]
assert inverted(frames) == inverted(frames) == [(4, 255), (4, 254), (4, 253)]
frames[1] = frame(9)
assert inverted(frames) == [(4, 255), (4, 246), (4, 253)]
assert inverted(frames[:2]) == [(4, 255), (4, 246)]
assert inverted(frames) == [(4, 255), (4, 246), (4, 253)]
frames[2].shape = (6, 4, 3)
assert inverted(frames) == [(4, 255), (4, 246), (6, 253)]
for level in range(20):  # a new array is likely to take the identity of the last
    frames.pop()
    frames.append(frame(level))
    assert inverted(frames)[2] == (4, 255 - level)
frames[2] = None
try:
    inverted(frames)
except opspec.InvalidArgument as error:
    print(error.code)
first = weakref.ref(frames[0])
del frames
gc.collect()
print(first())
"""
OUTCOME = "unsupported-array\nNone\n"


@pytest.mark.parametrize("backend", SHORT)
@pytest.mark.parametrize("name", ["invert", "equalize_hist", "clahe"])
def test_a_repeated_call_takes_the_shortcut_and_reads_the_new_image(backend, name, monkeypatch):
    operator = opspec.fuse(getattr(ops, name))
    frames = [image(16, 32, 1, seed=seed) for seed in range(3)]
    wanted = [operator(frame, backend="numpy") for frame in frames]
    frames = [to_backend(frame.copy(), backend) for frame in frames]
    dst = operator.into(operator(frames[0]), frames[0])
    monkeypatch.setattr(Operands, "add", None)
    for frame, expected in zip(frames, wanted, strict=True):
        assert_same(to_host(operator(frame)), expected)
        assert_same(to_host(operator.into(dst, frame)), expected)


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


def test_a_list_of_stand_in_arrays_is_read_again_when_it_changes(tmp_path):
    code = f"import stand_in_cupy; stand_in_cupy.install()\n{LISTS}"
    assert python(code, cwd=Path(__file__).parent, env=os.environ | {"OPSPEC_CACHE_DIR": str(tmp_path)}) == OUTCOME


@pytest.mark.gpu
def test_a_list_of_cupy_arrays_is_read_again_when_it_changes():
    assert python(LISTS) == OUTCOME


@pytest.mark.parametrize("is_bound", [False, True])
def test_a_call_that_overwrites_its_own_argument_is_not_remembered_under_the_new_value(is_bound):
    frame = np.ones((4, 8, 3), np.uint8)
    arguments = {"dtype": "uint8", "scale": 1, "offset": frame[0, 0]}
    operator = opspec.fuse(ops.convert_to.step(**arguments if is_bound else {}))
    levels = [operator.into(frame, frame, **{} if is_bound else arguments).max() for _ in range(4)]
    assert levels == [2, 4, 8, 16]
