"""Drawing, in the ways that the gate's cases leave out: in place, with many boxes, and through a latch."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import opspec
from opspec import ops
from support import CUDA, assert_same, image

BACKENDS = ["cpu", "emulated", CUDA]


def boxes(count):
    corners = np.random.default_rng(count).integers(-9, 60, (count, 2))
    return np.hstack([corners, corners + np.array([12, 9])])


def placed(array, backend):
    return pytest.importorskip("cupy").asarray(array) if backend == "cuda" else array.copy()


def fetched(array):
    return array if isinstance(array, np.ndarray) else array.get()


@pytest.mark.parametrize("backend", BACKENDS)
def test_any_number_of_boxes_is_drawn_in_place_with_no_compile(backend):
    source, compiles = image(50, 67, 3), []
    for count in (1, 0, 31, 32, 130):
        frame, picture = placed(source, backend), Image.fromarray(source)
        ops.draw_boxes_into(frame, frame, boxes=boxes(count), colors=[[255, 0, 9]], backend=backend)
        for box in boxes(count).tolist():
            ImageDraw.Draw(picture).rectangle(box, outline=(255, 0, 9), width=2)
        assert_same(fetched(frame), np.asarray(picture))
        compiles.append(opspec.stats().compiles)
    assert len(set(compiles)) == 1


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_mask_is_laid_over_in_place(backend):
    source, labels, colors = image(21, 67, 3), image(21, 67, 1) % 3, [[0, 0, 0], [255, 0, 0], [0, 99, 255]]
    frame = placed(source, backend)
    ops.overlay_mask_into(frame, frame, placed(labels, backend), colors=colors, backend=backend)
    assert_same(fetched(frame), ops.overlay_mask(source, labels, colors=colors, backend="numpy"))


def test_a_latched_overlay_may_change_its_size():
    base = image(20, 30, 3)
    with ops.Overlay(30, 20, cuda_device=None, pixel=("uint8", 3), top=4, left=25) as node:
        for size in ((3, 9), (40, 50), (2, 2)):
            logo = image(*size, 4)
            node.push(overlay=logo)
            assert_same(node.push(base=base), ops.overlay(base, logo, top=4, left=25))
