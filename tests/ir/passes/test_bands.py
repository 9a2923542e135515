"""A window's row pass never reaches a GPU's memory, and a minimum down it costs the same however tall it is."""

import cv2
import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.codegen.gpu import bands
from opspec.codegen.schedules import Bands
from opspec.toolchain import warm_start
from support import COMPILED, ON_GPU_SCHEDULE, assert_same, image, run

OWN_TABLE = """
@table(src.height, src.width)
def rows(row, column):
    return src[row, column - 1] * 0.25 + src[row, column + 2]

out = {}
"""
EXTRA = "params: {r: {type: int, min: 0, max: 12, default: 2}}\noutput: {dtype: float32}"
ROW = "min(src[y + j, x + i] for i in range(-3, 4))"
EXTREMES = {
    "a bounded radius": "max(src[y + j, x + i] for j in range(-r, r + 1) for i in range(-r, r + 1))",
    "with other terms": f"min(200, *[{ROW} for j in range(-2, 20)]) + src[y - 1, x]",
    "from its centre": f"min(src, *[{ROW} for j in range(-10, 11)])",
    "a table of the spec's own": OWN_TABLE.format("min(rows[y + j, x] for j in range(-20, 3))"),
}
OTHERS = {
    "weighted": OWN_TABLE.format("sum(rows[y + j, x] * j for j in (-3, 1, 2))"),
    "with a gap": OWN_TABLE.format("min(rows[y + j, x] for j in (-3, -2, 0, 1))"),
    "both extremes": OWN_TABLE.format("max(rows[y + j, x] for j in range(3)) - min(rows[y + j, x] for j in range(3))"),
    "a row on its own too": OWN_TABLE.format("min(rows[y + j, x] for j in range(3)) + rows[y + 1, x]"),
    "a loop that may be empty": OWN_TABLE.format("sum(rows[y + j, x] for j in range(-2, r - 2))"),
}


def last_kernel(operator, backend, source, **arguments):
    return operator.kernels(None, source, backend="cpu" if backend == "cpu" else "emulated", **arguments)[-1]


def slopes(*shape, dtype="uint8"):
    """Noise alone has the same minimum in every wide window."""
    rows, columns = np.indices(shape[:2])[..., None]
    return (image(*shape) // 16 + (np.sin(rows / 23 + columns / 41) + 1) * 115).astype(dtype)


@pytest.fixture
def several_steps(monkeypatch):
    """Only a large call leaves a GPU enough blocks that take more than one."""
    monkeypatch.setattr(bands, "_BLOCKS_TO_FILL_GPU", 1)
    with warm_start.bypassed():
        yield


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("name", EXTREMES | OTHERS)
def test_a_band_has_the_bits_of_the_spec_as_written(compile_spec, as_written, several_steps, backend, name):
    semantics = (EXTREMES | OTHERS)[name]
    operator = compile_spec(semantics if "out =" in semantics else f"out = {semantics}", EXTRA, channels="3")
    kernel = last_kernel(operator, backend, image(8, 8, 3))
    assert isinstance(kernel.schedule, Bands)
    assert ("slide_extremes" in kernel.source) == (name in EXTREMES)
    for size, radius in (((203, 136), 3), ((150, 8), 12), ((2, 2104), 1), ((1, 8), 0)):
        source = slopes(*size, 3)
        assert_same(run(operator, backend, source, r=radius), as_written(operator, source, r=radius))


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize(("dtype", "ksize"), [("uint8", 99), ("int16", 21), ("float32", 23)])
def test_a_wide_minimum_is_opencvs_on_any_arrays(backend, dtype, ksize):
    whole = slopes(230, 141, 3, dtype=dtype)
    sources = [whole[:, 1:], whole[:9, :5], whole[::2, 40:]]
    assert "slide_extremes" in last_kernel(ops.erode, backend, sources[0], ksize=ksize).source
    for given in (sources, [whole[:, ::2]]):
        for got, source in zip(run(ops.erode, backend, given, ksize=ksize), given, strict=True):
            assert_same(got, cv2.erode(source, np.ones((ksize, ksize), np.uint8)))


@pytest.mark.parametrize("backend", COMPILED)
def test_a_slid_minimum_skips_nans_and_knows_the_sign_of_zero(backend):
    source = np.random.default_rng(0).choice(np.float32([np.nan, 0.0, -0.0]), (90, 40, 1), p=[0.996, 0.002, 0.002])
    wanted = ops.erode(source, ksize=21, border="replicate", backend="numpy")
    assert_same(run(ops.erode, backend, source, ksize=21, border="replicate"), wanted)


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize(
    ("border", "flag"), [("reflect101", cv2.BORDER_REFLECT_101), ("constant", cv2.BORDER_CONSTANT)]
)
def test_a_blur_of_nine_rows_is_one_kernel(backend, border, flag):
    for source in (image(137, 64, 3), image(37, 165, 3)[:, 1:], image(3, 40, 3)):
        assert len(ops.gaussian_blur.kernels(None, source, ksize=9, border=border, backend="emulated")) == 1
        wanted = cv2.GaussianBlur(source, (9, 9), 1.5, borderType=flag)
        assert_same(run(ops.gaussian_blur, backend, source, ksize=9, sigma=1.5, border=border), wanted)


@pytest.mark.parametrize("taps", [1, 3, 40])
def test_the_cpu_keeps_a_band_of_any_height_that_a_call_gives(taps):
    source, down = image(300, 1100, 1), np.linspace(-0.1, 0.2, taps)
    assert isinstance(last_kernel(ops.sep_filter2d, "cpu", source, across=[1.0], down=down).schedule, Bands)
    results = (ops.sep_filter2d(source, across=[0.5, 0.4], down=down, backend=each) for each in ("cpu", "numpy"))
    assert_same(*results)


@pytest.mark.parametrize("backend", COMPILED)
def test_steps_before_and_after_keep_the_band(backend):
    steps = [ops.invert.step(), ops.dilate.step(ksize=21), ops.solarize.step(threshold=99), ops.erode.step(ksize=21)]
    chain, source = opspec.fuse(*steps), slopes(70, 136, 3)
    kernels = chain.kernels(None, source, backend="cpu" if backend == "cpu" else "emulated")
    assert sum(isinstance(kernel.schedule, Bands) for kernel in kernels) == 2
    wanted = source
    for step in steps:
        wanted = run(opspec.fuse(step), "numpy", wanted)
    assert_same(run(chain, backend, source), wanted)


def test_the_border_of_a_narrower_step_between_still_holds(compile_spec):
    table = "@table(src.height, 64)\ndef rows(row, column):\n    return src[row, column + 1] * 0.25\n"
    narrow = compile_spec(f"{table}out = rows[y - 1, x] + rows[y + 1, x]", "output: {width: 32}")
    wide, source = compile_spec("out = src", "output: {width: 64}", name="Wide"), image(20, 72, 1)
    assert_same(opspec.fuse(narrow.step(), wide.step())(source, backend="numpy"), wide(narrow(source)))
