"""Pipelines that are written as Python functions."""

import inspect
import math
import pickle
import pydoc
import random
from typing import Annotated, Literal

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.api.libraries import InMemory
from support import BACKENDS, assert_same, image, python, refusal, run, to_backend, to_host

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
PHOTOS = [image(70 + 3 * n, 90 - 2 * n, 3, seed=n) // 2 + 9 for n in range(7)]


@opspec.pipeline
def train(image, *, seed: opspec.Seed, size: int = 224):
    """Augment one image."""
    draw = opspec.random(seed)
    side = draw.integers(64, opspec.min(image.height, image.width) + 1)
    patch = ops.crop(image, top=draw.integers(0, image.height - side + 1), left=0, height=side, width=side)
    small = ops.resize_antialias(patch, height=size, width=size)
    small = opspec.switch(draw.integers(0, 3), [ops.invert, ops.auto_contrast, lambda same: same], small)
    return ops.normalize(ops.flip(small, horizontal=draw.bernoulli(0.5)), mean=MEAN, std=STD)


@opspec.pipeline
def pair(image, mask, *, seed: opspec.Seed):
    draw = opspec.random(seed)
    box = {"top": draw.integers(image.height - 7, name="top"), "left": draw.integers(9), "height": 8, "width": 16}
    return {"image": ops.invert(ops.crop(image, **box)), "mask": ops.crop(mask, **box)}


@opspec.pipeline
def boxes(frames, *, frame: int, top: int):
    return ops.resize(ops.crop(opspec.take(frames, frame), top=top, left=1, height=9, width=7), height=4, width=6)


def launches(call):
    before = opspec.stats().launches
    call()
    return opspec.stats().launches - before


def mistake(function, *images, **arguments):
    with pytest.raises((opspec.SpecError, opspec.InvalidArgument)) as caught:
        opspec.pipeline(function)(*images or [PHOTOS[0]], **arguments)
    return str(caught.value)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_random_pipeline_equals_its_calls_at_the_values_that_it_reports(backend):
    batch = run(train, backend, PHOTOS, seed=5, size=24, out_layout="NCHW")
    drawn = train.report(PHOTOS, seed=5, size=24)
    assert set(drawn["draw_2"]) == {0, 1, 2}
    for n, photo in enumerate(PHOTOS):
        side = drawn["crop_height"][n]
        small = ops.resize_antialias(photo[drawn["crop_top"][n] :][:side, :side], height=24, width=24)
        small = [ops.invert, ops.auto_contrast, np.copy][drawn["draw_2"][n]](small)
        flipped = ops.flip(small, horizontal=drawn["flip_horizontal"][n])
        assert_same(batch[n], ops.normalize(flipped, mean=MEAN, std=STD, out_layout="CHW"))


def test_with_a_seed_each_a_sample_does_not_depend_on_its_batch():
    seeds = np.array([3, -1, 2**62, 9, 9, 0, 7])
    batch = train(PHOTOS, seed=seeds, size=16)
    for photo, seed, result in zip(PHOTOS, seeds.tolist(), batch, strict=True):
        assert_same(result, train(photo, seed=seed, size=16))
    assert_same(train(PHOTOS[1], seed=2**64 - 1, size=16), batch[1])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", [np.array(11), np.arange(7) * 3], ids=["shared", "each"])
def test_a_seed_in_memory_gives_what_the_host_would(backend, seed):
    placed = to_backend(seed, backend) if backend == "cuda" else InMemory(seed)
    assert_same(run(train, backend, PHOTOS, seed=placed, size=24), train(PHOTOS, seed=seed, size=24))


@pytest.mark.parametrize("backend", BACKENDS)
def test_floats_in_memory_fill_int64_images_at_full_range(backend):
    fill = np.array([2.0**62 + 1024, -(2.0**40) - 0.5, 2.0**31 + 1.5, -0.5000001, 1e30, -1e30, -(2.0**63)])
    placed = to_backend(fill, backend) if backend == "cuda" else InMemory(fill)
    box = {"top": -1, "left": 0, "height": 1, "width": 1}
    filled = run(ops.padded_crop, backend, np.zeros((1, 1, 7), np.int64), fill=placed, layout="HWC", **box)
    assert filled.ravel().tolist() == [2**62 + 1024, -(2**40), 2**31 + 2, -1, 2**63 - 1, -(2**63), -(2**63)]


def test_no_channels_are_refused_after_a_plan_for_any_count():
    ops.arg_max(np.zeros((2, 2, 21), np.float32), layout="HWC", backend="numpy")
    empty = np.zeros((2, 2, 0), np.float32)
    assert refusal(ops.arg_max, empty, layout="HWC", backend="numpy").code == "unsupported-channels"


def test_launches_follow_the_branches_and_not_the_batch():
    counts = {launches(lambda n=n: train(PHOTOS * n, seed=5, size=24, backend="emulated")) for n in (1, 4, 30)}
    assert len(counts) == 1


def test_successive_switches_add_up_and_do_not_multiply():
    def size(count):
        @opspec.pipeline
        def repeated(x, *, seed: opspec.Seed):
            draw = opspec.random(seed)
            for _ in range(count):
                x = opspec.switch(draw.integers(3), [ops.invert, ops.box_blur, ops.flip], x)
            return x

        program = repeated.check(PHOTOS[0], seed=0).plan.program
        return sum(len(program.graph.cone(stage.values)) for stage in program.stages)

    assert size(8) <= 4.4 * size(2)


def test_a_branch_checks_only_the_samples_that_take_it():
    @opspec.pipeline
    def maybe(x, *, cut: bool):
        def shrink(each):
            return ops.resize(each, height=4, width=4)

        return opspec.switch(cut, [shrink, lambda each: shrink(ops.center_crop(each, height=80, width=9))], x)

    assert maybe(PHOTOS, cut=[0, 0, 0, 0, 1, 0, 1]).shape == (7, 4, 4, 3)
    error = refusal(maybe, PHOTOS, cut=[0, 1, 0, 0, 1, 0, 1])
    assert error.code == "requires" and "test_pipelines.py:" in error.message and "sample 1" in error.message


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", ["uint8", "int64", "bool"])
def test_an_image_and_its_mask_share_a_draw_and_a_launch(backend, dtype):
    pictures, masks = image(3, 20, 30, 3), image(3, 20, 30, 1, dtype=dtype)
    placed = [to_backend(each, backend) for each in (pictures, masks)]
    assert launches(lambda: pair(*placed, seed=1, backend=backend)) == 1
    dst = pair(*placed, seed=1, backend=backend)
    assert pair.into(dst, *placed, seed=2, backend=backend) is dst
    drawn = pair.report(pictures, masks, seed=2)
    for n, (top, left) in enumerate(zip(drawn["top"], drawn["draw_1"], strict=True)):
        assert_same(to_host(dst["image"])[n], ~pictures[n, top : top + 8, left : left + 16])
        assert_same(to_host(dst["mask"])[n], masks[n, top : top + 8, left : left + 16])


@pytest.mark.parametrize("backend", BACKENDS)
def test_three_scales_of_a_frame_take_one_launch(backend):
    scales = opspec.pipeline(
        lambda x: tuple(ops.resize(x, height=x.height // n, width=x.width // n) for n in (2, 3, 5))
    )
    frame = to_backend(PHOTOS[0], backend)
    assert launches(lambda: scales(frame, backend=backend)) == 1
    for n, got in zip((2, 3, 5), run(scales, backend, PHOTOS[0]), strict=True):
        assert_same(got, ops.resize(PHOTOS[0], height=70 // n, width=90 // n))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("form", ["list", "array", "index in memory"])
def test_take_chooses_each_samples_image(backend, form):
    frames = PHOTOS[:3] if form == "list" else image(3, 20, 20, 3)
    index, tops = np.array([2, 0, 0, 1, 2]), [0, 3, 5, 7, 9]
    placed = (
        index if form != "index in memory" else to_backend(index, backend) if backend == "cuda" else InMemory(index)
    )
    for got, frame, top in zip(run(boxes, backend, frames, frame=placed, top=tops), index, tops, strict=True):
        assert_same(got, ops.resize(frames[frame][top : top + 9, 1:8], height=4, width=6))
    assert refusal(boxes, frames, frame=[0, 3], top=0).code == "param-range"


@pytest.mark.parametrize("backend", BACKENDS)
def test_mixup_takes_from_an_intermediate(backend):
    @opspec.pipeline
    def mixup(x, *, partner: int):
        small = ops.resize(x, height=8, width=12)
        return ops.add_weighted(small, opspec.take(small, partner), alpha=0.25, beta=0.75)

    small, order = ops.resize(PHOTOS, height=8, width=12), [3, 3, 0, 6, 1, 2, 4]
    assert_same(
        run(mixup, backend, PHOTOS, partner=order), ops.add_weighted(small, small[order], alpha=0.25, beta=0.75)
    )


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_logits_of_any_count_become_labels_in_one_kernel(backend, layout):
    labels = opspec.fuse(ops.resize.step(height=17, width=22), ops.arg_max)
    for count in (21, 150, 300):
        logits = image(5, 6, count, dtype="float32", seed=count)
        placed = to_backend(np.moveaxis(logits, 2, 0).copy() if layout == "CHW" else logits, backend)
        written = opspec.stats()
        got = to_host(labels(placed, layout=layout, out_layout="HWC", backend=backend))
        assert opspec.stats().launches == written.launches + 1
        assert_same(got[..., 0], ops.resize(logits, height=17, width=22).argmax(2).astype(np.int32))
    plans = {labels.check(image(2, 2, count, dtype="float32")).plan for count in (21, 150)}
    assert len(plans) == 1


def test_arithmetic_means_what_it_does_in_python():
    def values(a, b, c):
        return [
            a / 3,
            a // -b,
            a % 7,
            b * 0.1 + c,
            c % 0.3,
            c // 0.25,
            round(c * 9),
            math.floor(-c),
            a**2,
            abs(-c),
            a > c,
        ]

    @opspec.pipeline
    def computed(x, *, a: int, b: int, c: float):
        opspec.report(found=values(a, b, c), least=opspec.min(a, c), either=opspec.where((a > 1) & ~(b > 1), a, 0.5))
        return x

    for a, b, c in [(2**24 + 1, 3, 1.1), (-5, 1, -0.7), (9, -2, 2.5)]:
        wanted = {"found": values(a, b, c), "least": min(a, c), "either": a if a > 1 and not b > 1 else 0.5}
        assert computed.report(PHOTOS[0], a=a, b=b, c=c) == wanted


@opspec.pipeline
def adaptive(
    x,
    *,
    gain: Annotated[float, opspec.Param(shape="channels", min=0, max=2)] = 1,
    size: tuple[int, int] = (6, 8),
    mode: Literal["plain", "negative"] = "plain",
):
    x = ops.rgb_to_gray(x) if x.channels == 3 and mode == "negative" else ops.multiply(x, value=gain)
    small = ops.resize(x, height=size[0], width=size[1])
    return (ops.invert(small) if small.dtype == np.uint8 else small), x


def test_options_and_pixel_types_are_plain_values_and_params_have_bounds():
    assert_same(adaptive(PHOTOS[0], mode="negative")[0], ~ops.resize(ops.rgb_to_gray(PHOTOS[0]), height=6, width=8))
    assert_same(adaptive(PHOTOS[0], gain=[0, 1, 2])[1], ops.multiply(PHOTOS[0], value=[0, 1, 2]))
    assert refusal(adaptive, PHOTOS[0], gain=3).code == "param-range"
    assert refusal(adaptive, PHOTOS[0], mode="other").code == "bad-option"
    assert refusal(adaptive, PHOTOS[0].astype(np.int64)).code == "unsupported-dtype"


def test_the_function_runs_once_and_not_at_each_call():
    runs = []

    @opspec.pipeline
    def counted(x, *, top: int):
        runs.append(top)
        return ops.crop(x, top=top, left=0, height=2, width=2)

    for top, photo in enumerate([*PHOTOS, PHOTOS[0][..., :1], PHOTOS[0].astype(np.float32)]):
        assert_same(counted(photo, top=top), photo[top : top + 2, :2])
    assert len(runs) == 1


def test_pipelines_nest_and_are_steps_of_chains():
    chain = opspec.fuse(ops.flip, train.step(seed=4, size=8), ops.multiply.step(value=2))
    nested = opspec.pipeline(lambda x: ops.multiply(train(ops.flip(x), seed=4, size=8), value=2))
    wanted = train(ops.flip(PHOTOS), seed=4, size=8) * 2
    assert_same(chain(PHOTOS), wanted)
    assert_same(nested(PHOTOS), wanted)
    assert_same(opspec.pipeline(lambda x: chain(x))(PHOTOS), wanted)


def test_it_has_its_functions_signature_and_help():
    assert list(inspect.signature(train).parameters)[:4] == ["image", "seed", "size", "layout"]
    assert "train(image, *, seed" in pydoc.render_doc(train, renderer=pydoc.plaintext)
    assert train.__doc__.startswith("Augment one image.")


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: x if x.height > 3 else ops.flip(x), "opspec.switch"),
        (lambda x: ops.resize(x, height=int(x.height / 2), width=2), "math.trunc"),
        (lambda x: ops.resize(x, height=x.height / 2, width=2), "must be an integer"),
        (lambda x: ops.resize(x, heigth=2, width=2), "did you mean `height`"),
        (lambda x: ops.resize(x, width=2), "needs `height`"),
        (lambda x: ops.resize(x, height=0, width=2), "between"),
        (lambda x: ops.flip(x, out_layout="CHW"), "when you call the pipeline"),
        (lambda x: x * 2, "never sees pixels"),
        (lambda x: ops.add_weighted(x, PHOTOS[0]), "one of the pipeline's images"),
        (lambda x: ops.equalize_hist(ops.convert_to(x)), "float32 is not supported"),
        (lambda x: x.height, "one of the pipeline's images"),
        (lambda x: opspec.switch(x.height % 2, [ops.flip, ops.rgb_to_gray], x), "uint8x3 and with uint8x1"),
        (lambda x: opspec.switch(x.height % 2, [ops.flip, ops.pad.step(top=1)], x), "size"),
        (lambda x: opspec.switch(x.height, [ops.flip, ops.invert], x), "that of a branch"),
        (lambda x: ops.pad(x, top=opspec.random(1).integers(x.width, x.height)), "range is empty"),
        (lambda x, size=3: x, "put a `*` before `size`"),
    ],
)
def test_a_mistake_is_reported_at_the_users_line(function, words):
    message = mistake(function)
    assert f"test_pipelines.py:{function.__code__.co_firstlineno}" in message and words in message


def test_what_a_branch_made_cannot_leave_it():
    def leaky(x):
        kept = []
        opspec.switch(x.height % 2, [lambda each: kept.append(ops.flip(each)) or each, ops.invert], x)
        return ops.invert(kept[0])

    assert "a branch or a pipeline that has ended" in mistake(leaky)


def test_a_pickle_works_in_a_process_that_lacks_the_function(tmp_path):
    (tmp_path / "train.pickle").write_bytes(pickle.dumps((train, PHOTOS, train(PHOTOS, seed=2, size=8))))
    code = """
        import pickle
        train, photos, wanted = pickle.load(open("train.pickle", "rb"))
        print((train(photos, seed=2, size=8) == wanted).all())
    """
    assert python(code, cwd=tmp_path) == "True\n"


@pytest.mark.parametrize(
    ("operator", "images", "calls"),
    [
        (train, [PHOTOS], [{"seed": 3, "size": 9}]),
        (pair, [PHOTOS[0], image(70, 90, 1, dtype="int64")], [{"seed": 3}]),
        (boxes, [PHOTOS], [{"frame": [1, 4], "top": 2}]),
        (adaptive, [PHOTOS[0]], [{"gain": 1.5}, {"mode": "negative", "size": (3, 4)}]),
        (adaptive, [image(9, 9, 1, dtype="float32")], [{"mode": "negative"}]),
        (opspec.fuse(ops.flip, opspec.tap(), ops.normalize.step(mean=np.array(MEAN), dtype="float16")), [PHOTOS], [{}]),
    ],
)
def test_a_saved_spec_loses_nothing(tmp_path, operator, images, calls):
    opspec.save(operator, tmp_path / "kept.yaml")
    loaded = opspec.load(tmp_path / "kept.yaml")
    for arguments in calls:
        np.testing.assert_equal(loaded(*images, **arguments), operator(*images, **arguments))
        np.testing.assert_equal(loaded.report(*images, **arguments), operator.report(*images, **arguments))


def test_a_saved_step_of_the_users_own_is_found_again(tmp_path, compile_spec):
    own = compile_spec("out = src + 1")
    opspec.save(opspec.pipeline(lambda x: own(ops.flip(x))), tmp_path / "kept.yaml")
    assert_same(opspec.load(tmp_path / "kept.yaml")(PHOTOS[0]), ops.flip(PHOTOS[0]) + 1)


def _random_function(rng):
    """It serves both as a pipeline's function and as separate calls."""

    def move(x, draw):
        top, left = draw.integers(0, 3), draw.integers(0, 3)
        return ops.crop(ops.pad(x, top=2, left=2, fill=9), top=top, left=left, height=x.shape[0], width=x.shape[1])

    keeping_size = [
        move,
        lambda x, draw: ops.flip(x, horizontal=draw.bernoulli(), vertical=draw.bernoulli(0.3)),
        lambda x, draw: ops.multiply(x, value=draw.uniform(0.5, 1.5)),
        lambda x, draw: ops.add(x, value=draw.normal(0, 20)),
        lambda x, draw: ops.box_blur(x),
        lambda x, draw: ops.auto_contrast(x),
        lambda x, draw: ops.add_weighted(x, ops.flip(x), alpha=draw.uniform(), beta=0.5),
    ]

    def resize(x, draw):
        return ops.resize(x, height=draw.integers(5, 20), width=opspec.max(x.shape[1] * 2 // 3, 4))

    def switch(depth):
        branches = [switch(depth - 1) if depth and rng.random() < 0.2 else rng.choice(keeping_size) for _ in range(3)]
        offset = rng.randrange(1000)

        def chosen(x, draw):
            seed = draw.integers(0, 2**20)
            bound = [lambda x, n=n: branches[n](x, opspec.random(seed + offset + n)) for n in range(3)]
            return opspec.switch(draw.integers(0, 3), bound, x)

        return chosen

    steps = [rng.choice([*keeping_size, resize, switch(1), switch(1)]) for _ in range(rng.randint(2, 5))]
    kept = rng.randrange(len(steps))

    def function(x, *, seed: opspec.Seed):
        draw, images = opspec.random(seed), [x]
        for step in steps:
            images.append(step(images[-1], draw))
        return images[-1], images[kept]

    return function


@pytest.mark.parametrize("number", range(8))
def test_random_pipelines_equal_their_separate_calls(number):
    function, seeds = _random_function(random.Random(number)), list(range(number, number + 6))
    photos = [each[: 12 + n, : 30 - n] for n, each in enumerate(PHOTOS[:6])]
    results = run(opspec.pipeline(function), ["emulated", "cpu", "numpy", "emulated"][number % 4], photos, seed=seeds)
    for n, photo in enumerate(photos):
        for got, wanted in zip(results, function(photo, seed=seeds[n]), strict=True):
            assert_same(got[n], wanted)
