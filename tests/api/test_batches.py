"""Lists, per-sample params and params on the device: many samples, one launch."""

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.api.libraries import InMemory
from support import BACKENDS, COMPILED, assert_same, image, refusal, run, to_backend, to_host


def in_memory(array, backend):
    return to_backend(array, backend) if backend == "cuda" else InMemory(array)


def crops(rng, count):
    return {
        name: rng.integers(low, low + 20, count) for name, low in (("top", 0), ("left", 0), ("height", 1), ("width", 1))
    }


def one_by_one(frame, boxes):
    cut = (ops.crop(frame, **dict(zip(boxes, box, strict=True))) for box in zip(*boxes.values(), strict=True))
    return np.stack([ops.resize(each, height=8, width=16) for each in cut])


@pytest.mark.parametrize("backend", COMPILED)
def test_a_hundred_crop_lists_take_one_launch_each_and_compile_nothing(backend):
    rng, frame = np.random.default_rng(0), image(40, 48, 3)
    for number in range(101):
        boxes = crops(rng, 1 + number % 9)
        chain = opspec.fuse(ops.crop.step(**boxes), ops.resize.step(height=8, width=16))
        before = opspec.stats()
        got = run(chain, backend, frame)
        after = opspec.stats()
        assert after.launches - before.launches == 1
        assert after.compiles == before.compiles or number == 0
        assert_same(got, one_by_one(frame, boxes))


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_result_is_a_list_exactly_when_its_size_follows_something_per_sample(backend):
    frame = image(6, 8, 3)
    same_twice = run(ops.flip, backend, [frame, frame])
    assert isinstance(same_twice, list)
    assert_same(same_twice[1], frame[:, ::-1])
    assert run(ops.resize, backend, [frame, frame[:2]], height=3, width=4).shape == (2, 3, 4, 3)
    assert isinstance(run(ops.crop, backend, frame, top=0, left=0, height=[2, 2], width=2), list)
    assert run(ops.crop, backend, frame, top=[0, 1], left=0, height=2, width=2).shape == (2, 2, 2, 3)
    assert run(ops.crop, backend, frame, top=np.zeros(0), left=0, height=2, width=2).shape == (0, 2, 2, 3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_one_overlay_serves_a_whole_batch(backend):
    frames, logo = image(3, 4, 5, 4), image(4, 5, 4, seed=1)
    assert_same(run(ops.compositor, backend, frames, logo), np.stack([ops.compositor(each, logo) for each in frames]))


@pytest.mark.parametrize("backend", COMPILED)
def test_params_too_many_for_the_argument_block(backend):
    frames, tables = image(300, 2, 20, 1), image(300, 256, 1, seed=1)[..., 0]
    wanted = np.stack([table[frame] for frame, table in zip(frames, tables, strict=True)])
    assert_same(run(ops.lut, backend, frames, table=tables), wanted)


@pytest.mark.parametrize("backend", BACKENDS)
def test_params_on_the_device_may_set_an_inner_size(backend):
    frame, boxes = image(40, 48, 3), crops(np.random.default_rng(1), 5)
    placed = {name: in_memory(values.astype(np.int32), backend) for name, values in boxes.items()}
    chain = opspec.fuse(ops.crop.step(**placed), ops.resize.step(height=8, width=16))
    assert_same(run(chain, backend, frame), one_by_one(frame, boxes))
    assert refusal(ops.crop, to_backend(frame, backend), **placed).code == "param-on-device"


@pytest.mark.parametrize("backend", BACKENDS)
def test_params_on_the_device_are_clamped_whatever_they_hold(backend):
    frame = image(6, 8, 3)
    tops = in_memory(np.array([-(2**40), 2**40]), backend)
    got = run(ops.crop, backend, frame, top=tops, left=0, height=1, width=8)
    assert_same(got[:, 0], frame[[0, -1]])
    gains = in_memory(np.array([np.nan, np.inf, 2.0]), backend)
    largest = np.finfo(np.float32).max
    assert run(ops.multiply, backend, np.ones((1, 1, 3), np.float32), value=gains).tolist() == [
        [[-largest, largest, 2]]
    ]


@pytest.mark.parametrize("backend", BACKENDS)
def test_into_takes_the_form_that_a_call_returns(backend):
    sources = [image(3, 9, 3), image(20, 40, 3)]
    dst = [to_backend(np.zeros_like(each), backend) for each in sources]
    assert ops.invert_into(dst, to_backend(sources, backend), backend=backend) is dst
    assert all((got == ~source).all() for got, source in zip(to_host(dst), sources, strict=True))
    assert refusal(ops.invert_into, dst[0], to_backend(sources, backend), backend=backend).code == "output-mismatch"


def test_samples_that_do_not_fit_together_are_refused():
    frames = image(3, 4, 4, 3)
    assert refusal(ops.flip, frames, vertical=[True, False]).code == "batch-mismatch"
    assert refusal(ops.flip, [frames[0], image(4, 4, 4)]).code == "input-mismatch"
    assert refusal(ops.flip, [frames]).code == "bad-rank"
    assert "in sample 1" in str(refusal(ops.crop, frames[0], top=[0, 4], left=0, height=1, width=1))


@pytest.mark.parametrize("backend", COMPILED)
def test_clahe_on_a_list_equals_one_by_one_calls(backend):
    sources = [image(17, 23, 1), image(64, 64, 1, kind="narrow"), image(1, 1, 1), image(130, 301, 1)]
    for got, source in zip(run(ops.clahe, backend, sources), sources, strict=True):
        assert_same(got, ops.clahe(source, backend="numpy"))


@pytest.mark.parametrize("tops", [[2, 1, 0], (2, 1, 0), [2, True, 0], [2, 1, 0.0], [2.0, 1, 0], [2, np.int8(1), 0]])
def test_a_list_of_integers_may_turn_to_other_numbers_part_way(tops):
    source = image(4, 3, 1)
    assert_same(ops.crop(source, top=tops, left=0, height=1, width=3), source[2::-1, None])


@pytest.mark.parametrize(("tops", "code"), [([1, 2**70], "param-range"), ([1, [1]], "param-shape")])
def test_a_list_that_starts_as_integers_is_still_checked_to_its_end(tops, code):
    assert refusal(ops.crop, image(4, 3, 1), top=tops, left=0, height=1, width=3).code == code
