"""A fused chain gives the bits of its separate calls, in as few kernels as pays."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import opspec
from opspec import ops
from opspec.cases.configuration import configurations
from opspec.toolchain import warm_start
from support import BACKENDS, CUDA, assert_same, calls_made, image, refusal, row, run, spec_text, to_backend

SIDES = st.integers(1, 40)
BORDERS = st.sampled_from(["constant", "replicate", "reflect", "reflect101", "wrap"])
STEPS = {
    "invert": {},
    "swap_red_blue": {},
    "rgb_to_gray": {},
    "adjust_saturation": {"factor": st.floats(0, 2)},
    "multiply": {"value": st.floats(-2, 3)},
    "convert_to": {"scale": st.floats(-2, 3), "dtype": st.sampled_from(["uint8", "int16", "float32"])},
    "normalize": {"mean": st.floats(0, 1), "dtype": st.sampled_from(["float32", "float16"])},
    "flip": {"horizontal": st.booleans(), "vertical": st.booleans()},
    "padded_crop": {
        "top": st.integers(-5, 9),
        "left": st.integers(-5, 9),
        "height": SIDES,
        "width": SIDES,
        "border": BORDERS,
    },
    "pad": dict.fromkeys(("top", "bottom", "left", "right"), st.integers(0, 6)) | {"border": BORDERS},
    "resize": {"height": SIDES, "width": SIDES, "interpolation": st.sampled_from(["linear", "nearest"])},
    "letterbox": {"height": SIDES, "width": SIDES},
    "resize_antialias": {"height": SIDES, "width": SIDES},
    "box_blur": {},
    "dilate": {},
    "auto_contrast": {},
}
CHAINS = st.lists(
    st.sampled_from(list(STEPS)).flatmap(
        lambda name: st.tuples(st.just(name), st.fixed_dictionaries(STEPS[name]), st.booleans())
    ),
    min_size=2,
    max_size=4,
)


def kernel_count(*steps, source=None, backend="emulated"):
    before = opspec.stats().launches
    opspec.fuse(*steps)(image(24, 32, 3) if source is None else source, backend=backend)
    return opspec.stats().launches - before


def test_the_cpu_stores_a_costly_step_that_a_gpu_repeats():
    steps = ops.rgb_to_hsv, ops.resize.step(height=16, width=20)
    assert (kernel_count(*steps), kernel_count(*steps, backend="cpu")) == (1, 2)


def test_the_cpu_fuses_with_a_stencil_only_what_keeps_its_loop_over_elements():
    assert kernel_count(ops.invert, ops.dilate, ops.invert, backend="cpu") == 1
    assert kernel_count(ops.swap_red_blue, ops.dilate, ops.normalize, backend="cpu") == 3
    assert kernel_count(ops.swap_red_blue, ops.dilate, ops.normalize) == 1


def test_a_costly_step_is_stored_unless_the_call_is_small_or_skips_most_of_its_pixels():
    turn = ops.adjust_hue.step(factor=0.1)
    small, large = ops.resize.step(height=160, width=160), ops.resize.step(height=640, width=640)
    assert kernel_count(turn, small) == 1
    compiled = opspec.stats().compiles
    assert kernel_count(turn, large) == kernel_count(turn, small, source=image(40, 24, 32, 3)) == 2
    assert opspec.stats().compiles == compiled
    assert kernel_count(turn, large, source=np.zeros((2000, 2400, 3), np.uint8)) == 1
    assert kernel_count(ops.invert, large) == 1
    antialiased = ops.resize_antialias.step(height=4, width=4)
    assert kernel_count(turn, antialiased) - 1 == kernel_count(ops.invert, antialiased) == kernel_count(antialiased)


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_sample_of_a_call_takes_the_way_that_suits_its_sizes(backend):
    frames, sides = [image(24, 32, 3), image(90, 70, 3), image(1, 1, 3), image(50, 52, 3)], [8000, 7, 3, 60]
    resize = ops.resize.step(height=sides, width=16)
    chain = opspec.fuse(ops.adjust_hue.step(factor=0.1), resize, ops.normalize)
    for source in (frames, frames[1]):
        apart = ops.normalize(ops.resize(ops.adjust_hue(source, factor=0.1), height=sides, width=16))
        for got, wanted in zip(run(chain, backend, source), apart, strict=True):
            assert_same(got, wanted)


def check_chain(backend, chain):
    source = current = image(21, 36, 3)
    steps, wanted = [], []
    for index, (name, arguments, tapped) in enumerate(chain):
        try:
            current = getattr(ops, name)(current, backend="numpy", **arguments)
        except opspec.InvalidArgument:
            reject()
        steps.append(getattr(ops, name).step(**arguments))
        if tapped and index % 2:
            steps.append(opspec.tap())
            wanted.append(current)
    got = run(opspec.fuse(*steps), backend, source)
    for each, expected in zip(got if wanted else [got], [current, *wanted], strict=True):
        assert_same(each, expected)


@settings(max_examples=250)
@given(CHAINS)
def test_random_chains_in_the_evaluator(chain):
    check_chain("numpy", chain)


@pytest.mark.parametrize("backend", ["cpu", "emulated", CUDA])
@settings(max_examples=20)
@given(CHAINS)
def test_random_chains_in_kernels(backend, chain):
    check_chain(backend, chain)


def test_what_fuses_and_what_is_split():
    resize, crop = ops.resize.step(height=9, width=9), ops.crop.step(top=1, left=1, height=8, width=8)
    assert kernel_count(crop, resize, ops.normalize) == 1
    assert kernel_count(ops.invert, ops.gaussian_blur, ops.normalize) == 1
    assert kernel_count(ops.lut.step(table=list(range(256))), ops.gaussian_blur) == 2
    assert kernel_count(ops.invert, opspec.tap(), ops.normalize) == 1
    assert kernel_count(ops.detector_input, source=image(24, 32, 1)) == 1
    assert kernel_count(ops.gaussian_blur, ops.salt_and_pepper.step(seed=1, rate=0.1)) == 2
    assert kernel_count(ops.invert, ops.equalize_hist, ops.normalize) == kernel_count(ops.equalize_hist)
    assert kernel_count(ops.box_blur, ops.box_blur) == 2
    assert kernel_count(resize, resize) == 2
    assert kernel_count(ops.invert, opspec.tap(), crop) == 2


@pytest.mark.parametrize(
    ("window", "takes_a_step_before"),
    [
        (ops.box_blur.step(ksize=7), True),
        (ops.gaussian_blur.step(ksize=13), True),
        (ops.box_blur.step(ksize=15), False),
        (ops.gaussian_blur.step(ksize=7), False),
        (ops.median_blur, False),
        (ops.morphology.step(operation="dilate", shape="ellipse", ksize=15), False),
        (ops.bilateral_filter.step(ksize=5, sigma_color=30, sigma_space=2), False),
    ],
)
def test_a_window_that_arithmetic_limits_reads_stored_pixels(window, takes_a_step_before):
    assert kernel_count(ops.invert, window) == kernel_count(window) + (not takes_a_step_before)


def test_a_sliding_sum_stores_no_wide_pixels():
    box = ops.box_blur.step(ksize=15)
    assert kernel_count(box, ops.normalize.step(dtype="float16")) == 1
    assert kernel_count(box, ops.normalize) == 2


def test_the_gate_judges_one_way_of_a_pipeline_that_has_two():
    (configuration,) = configurations(ops.detector_input.specs[0])
    assert len(ops.detector_input.check(image(24, 32, 1), backend="emulated").plan.stages) == 3
    assert len(configuration.program.stages) == 1


def test_work_that_all_crops_share_is_done_once():
    chain, frame = opspec.fuse(ops.box_blur, ops.resize.step(height=[4, 5] * 50, width=4)), image(500, 500, 3)
    chain(frame)
    tracemalloc.start()
    chain(frame)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert frame.nbytes < peak < 2 * frame.nbytes  # one blurred frame is stored, and not a hundred


@pytest.mark.parametrize("backend", BACKENDS)
def test_fusing_contracts_no_floats(backend):
    chain = opspec.fuse(ops.multiply.step(value=1 + 2**-12), ops.subtract.step(value=1 + 2**-11))
    assert run(chain, backend, row([1 + 2**-12], "float32")).tolist() == [[0]]


@pytest.mark.parametrize("backend", BACKENDS)
def test_taps_second_images_and_chains_as_steps(backend):
    frame, logo = image(12, 20, 4), image(6, 8, 4, seed=1)
    shrink = opspec.fuse(opspec.tap(), ops.resize.step(height=6, width=8))
    small = ops.resize(frame, height=6, width=8)
    bound = opspec.fuse(shrink.step(), ops.compositor.step(overlay=to_backend(logo, backend)), opspec.tap(), ops.invert)
    for got in (
        run(bound, backend, frame),
        run(opspec.fuse(shrink, ops.compositor, opspec.tap(), ops.invert), backend, frame, logo),
    ):
        for each, wanted in zip(got, (~ops.compositor(small, logo), frame, ops.compositor(small, logo)), strict=True):
            assert_same(each, wanted)
    assert refusal(bound.into, small, to_backend(frame, backend)).code == "output-mismatch"


def test_a_hundred_pointwise_steps_take_little_work_and_give_short_kernels():
    steps = [(ops.add if number % 2 else ops.multiply).step(value=1 + number / 999) for number in range(100)]
    source = wanted = image(8, 32, 3)
    for step in steps:
        wanted = opspec.fuse(step)(wanted)
    chain, kernels = opspec.fuse(*steps), []
    with warm_start.bypassed():
        for backend in ("emulated", "cpu"):
            work = calls_made(lambda: kernels.extend(chain.kernels(None, source, backend=backend)))  # noqa: B023
            assert work < 6_000_000
    assert [kernel.source.count("\n") < 8000 for kernel in kernels] == [True, True]
    assert_same(chain(source), wanted)


def test_a_step_that_does_not_fit_is_named():
    assert "step 2, Invert: dtype float32" in str(refusal(opspec.fuse(ops.normalize, ops.invert), image(4, 4, 3)))
    assert refusal(opspec.fuse, ops.invert, "resize").code == "bad-step"
    assert refusal(ops.resize.step, hieght=3).code == "unknown-argument"


def test_reports_need_no_launch():
    before = opspec.stats().launches
    assert ops.letterbox.report(image(10, 40, 3), height=20, width=20) == {"scale": 0.5, "top": 7, "left": 0}
    assert ops.detector_input.report([image(6, 8, 1), image(12, 4, 1)], height=8, width=8)["left"].tolist() == [0, 2]
    assert opspec.stats().launches == before


def write_pipeline(folder, name, pipeline, extra=""):
    path = folder / f"{name.lower()}.yaml"
    path.write_text(spec_text("", f"{extra}\npipeline: {pipeline}", name=name, channels="3"))
    return path


def test_a_pipeline_may_use_the_catalogue_and_its_neighbours(tmp_path):
    (tmp_path / "halve.yaml").write_text(spec_text("out = src // 2", name="Halve"))
    extra = "inputs: {src: {}, other: {}}\nparams: {weight: {type: float}}"
    path = write_pipeline(
        tmp_path, "Mix", "[Halve, ./halve.yaml, AddWeighted: {b: other, alpha: 1, beta: weight * 2}]", extra
    )
    assert opspec.load(path)(np.full((1, 1, 3), 40, np.uint8), np.full((1, 1, 3), 7, np.uint8), weight=1).tolist() == [
        [[24] * 3]
    ]


@pytest.mark.parametrize(
    ("pipeline", "words"),
    [
        ("[Second]", "cycle: First -> Second -> First"),
        ("[Normalize, Invert]", "step 2 does not fit: Invert: dtype float32"),
        ("[Resize: {height: 4}]", "step 1 (Resize) needs `width`"),
        ("[Invert, Flip: {vertcal: true}]", "step 2 (Flip) takes no `vertcal`"),
        ("[Resize: {height: 0, width: 4}]", "`height` must lie between 1"),
        ("[Normalize: {dtype: flaot16}]", "did you mean `float16`?"),
    ],
)
def test_a_broken_pipeline_names_its_step(tmp_path, pipeline, words):
    write_pipeline(tmp_path, "Second", "[First]")
    with pytest.raises(opspec.SpecError) as caught:
        opspec.load(write_pipeline(tmp_path, "First", pipeline))
    assert words in str(caught.value)
