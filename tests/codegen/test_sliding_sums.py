"""An integer sum down a tall window costs two rows for each pixel, however tall it is."""

import cv2
import pytest

import opspec
from opspec import ops
from opspec.codegen.schedules import LineOfSums, Slides
from support import COMPILED, ON_GPU_SCHEDULE, assert_same, image, run

RADIUS = "params: {r: {type: int, min: 0, max: 20, default: 6}}\noutput: {dtype: int32}"
SLIDING = {
    "a column": "sum(src[y + j, x] for j in range(-3, 9))",
    "a flat square": "sum(src[y + j, x + i] for i in range(-4, 5) for j in range(-4, 5))",
    "a bounded radius": "sum(src[y + j, x + i] for j in range(-r, r + 1) for i in range(-r, r + 1))",
    "signed terms and a neighbour": "src[y, x + 2] + sum(src[y + j, x - 1] - 2 * src[y + j, x] for j in range(12))",
    "a variance": "9 * sum(src[y + j, x] ** 2 for j in range(9)) - sum(src[y + j, x] for j in range(9)) ** 2",
}


def slides(operator, backend, source, **arguments):
    last = operator.kernels(None, source, backend="cpu" if backend == "cpu" else "emulated", **arguments)[-1]
    return isinstance(last.schedule, LineOfSums | Slides)


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("name", SLIDING)
def test_it_slides_and_has_the_evaluators_bits(compile_spec, backend, name):
    operator = compile_spec(f"out = {SLIDING[name]}", RADIUS, channels="3")
    assert slides(operator, backend, image(8, 8, 3))
    for source, radius in ((image(150, 48, 3), 3), (image(5, 2100, 3), 0), (image(20, 4, 3), 20)):
        assert_same(run(operator, backend, source, r=radius), operator(source, r=radius, backend="numpy"))


@pytest.mark.parametrize("term", ["src[y + j, x] * j", "src[y + 2 * j, x]", "src[y + j, x] * y", "src[y + j, x + j]"])
def test_rows_that_differ_do_not_slide(compile_spec, term):
    operator = compile_spec(f"out = sum({term} for j in range(-r, r + 1))", RADIUS)
    assert not slides(operator, "emulated", image(8, 8, 1))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("ksize", [41, 99])
def test_a_wide_box_slides_over_a_few_stored_pieces_of_each_row(backend, ksize):
    for source in (image(130, 256, 3), image(7, 31, 3)):
        assert len(ops.box_blur.kernels(None, source, ksize=ksize, backend="emulated")) == 2
        assert_same(run(ops.box_blur, backend, source, ksize=ksize), cv2.blur(source, (ksize, ksize)))


def test_a_flip_that_follows_does_not_undo_it():
    chain = opspec.fuse(ops.box_blur.step(ksize=15), ops.flip.step(vertical=True))
    assert isinstance(chain.kernels(None, image(8, 8, 3), backend="emulated")[0].schedule, Slides)
