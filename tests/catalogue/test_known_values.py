"""Inputs on which libraries of this kind have gone wrong."""

import cv2
import numpy as np
import pytest

from opspec import ops
from support import BACKENDS, assert_same, image, refusal, row, run

pytestmark = pytest.mark.parametrize("backend", BACKENDS)
IDENTITY = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]


def test_resize_samples_where_opencv_does(backend):
    assert run(ops.resize, backend, row([0, 100]), height=1, width=4).tolist() == [[0, 25, 75, 100]]
    assert run(ops.resize, backend, row(range(26)), height=1, width=22, interpolation="nearest")[0, 11] == 13
    cubic = run(ops.resize, backend, row([0, 0, 255, 255]), height=1, width=8, interpolation="cubic")
    assert cubic.tolist() == [[0, 0, 0, 58, 197, 255, 255, 255]]


def test_resize_to_720p_equals_opencv(backend):
    frame = image(1080, 1920, 3)
    assert_same(run(ops.resize, backend, frame, height=720, width=1280), cv2.resize(frame, (1280, 720)))


def test_only_the_antialiased_resize_sees_every_pixel(backend):
    assert run(ops.resize, backend, row([240, 0, 0, 0]), height=1, width=1).tolist() == [[0]]
    assert run(ops.resize_antialias, backend, row([240, 0, 0, 0]), height=1, width=1).tolist() == [[50]]
    assert run(ops.resize_antialias, backend, np.ones((941, 941), np.uint8), height=1, width=1).tolist() == [[1]]


@pytest.mark.parametrize("interpolation", ["linear", "nearest"])
def test_the_identity_warp_changes_nothing(backend, interpolation):
    source, size = image(9, 20, 3), {"height": 9, "width": 20, "interpolation": interpolation}
    assert_same(run(ops.warp_affine, backend, source, matrix=IDENTITY[:2], **size), source)
    assert_same(run(ops.warp_perspective, backend, source, matrix=IDENTITY, **size), source)
    positions = np.dstack(np.meshgrid(np.arange(20), np.arange(9))).astype(np.float32)
    assert_same(run(ops.remap, backend, source, positions, interpolation=interpolation), source)


@pytest.mark.parametrize(("border", "mode"), [("wrap", cv2.BORDER_WRAP), ("replicate", cv2.BORDER_REPLICATE)])
def test_cubic_remap_is_opencvs_far_outside_the_image(backend, border, mode):
    source = image(5, 20, 1, dtype="float32")
    positions = np.random.default_rng(0).uniform(-90, 90, (8, 16, 2)).astype(np.float32)
    wanted = cv2.remap(source, positions, None, cv2.INTER_CUBIC, borderMode=mode)[..., None]
    assert_same(run(ops.remap, backend, source, positions, interpolation="cubic", border=border), wanted)


def test_linear_warps_are_within_one_of_opencvs_own(backend):
    source = image(60, 80, 3)
    matrix = np.vstack([cv2.getRotationMatrix2D((40, 30), 15, 1.1), [0.001, 0, 1]])
    for ours, theirs, given in (
        (ops.warp_affine, cv2.warpAffine, matrix[:2]),
        (ops.warp_perspective, cv2.warpPerspective, matrix),
    ):
        got = run(ours, backend, source, matrix=given, height=50, width=90)
        assert np.abs(got.astype(int) - theirs(source, given, (90, 50))).max() <= 1


def test_a_warp_far_away_gives_the_fill_and_a_nan_is_refused(backend):
    source, size = image(4, 4, 3), {"height": 4, "width": 4}
    assert (run(ops.warp_affine, backend, source, matrix=[[1, 0, 5e9], [0, 1, 0]], fill=7, **size) == 7).all()
    assert (
        refusal(run, ops.warp_affine, backend, source, matrix=[[1, 0, np.nan], [0, 1, 0]], **size).code == "param-range"
    )


def test_nv12_black_depends_on_the_range(backend):
    frame = np.array([[16, 16], [16, 16], [128, 128]], np.uint8)
    assert (run(ops.nv12_to_rgb, backend, frame) == 0).all()
    assert (run(ops.nv12_to_rgb, backend, frame, range="full") == 16).all()


def test_images_smaller_than_the_window(backend):
    for size in ((1, 1), (2, 3)):
        source = image(*size, 3)
        assert_same(run(ops.gaussian_blur, backend, source, ksize=7, sigma=1.5), cv2.GaussianBlur(source, (7, 7), 1.5))


def test_clahe_where_the_grid_does_not_divide_the_image(backend):
    source = cv2.GaussianBlur(image(541, 960), (5, 5), 0)
    assert_same(run(ops.clahe, backend, source, clip_limit=2.5), cv2.createCLAHE(2.5, (8, 8)).apply(source))


def test_compositor_keeps_replaces_and_makes_opaque(backend):
    base, overlay = np.uint8([[[10, 20, 30, 7]] * 2]), np.uint8([[[200, 100, 0, 0], [200, 100, 0, 255]]])
    assert run(ops.compositor, backend, base, overlay).tolist() == [[[10, 20, 30, 255], [200, 100, 0, 255]]]


def test_a_mask_is_padded_with_false_or_true(backend):
    padded = run(ops.pad, backend, np.ones((1, 40, 4), bool), top=1, fill=[0, 1, 0, -0.5], layout="HWC")
    assert padded[0].tolist() == [[False, True, False, True]] * 40
