"""The catalogue's approvals, and evidence for each waiver that blames a library's unsteady bits."""

import cv2
import numpy as np
import pytest

from opspec import ops
from opspec.spec.approval import approval_path, recorded_waivers
from opspec.spec.loader import load_spec
from opspec.spec.project import catalogue, spec_files
from support import image

SPECS = [load_spec(path) for path in spec_files(catalogue().specs)]
WEIGHTS = np.random.default_rng(0).uniform(-1, 1, (5, 5)).astype(np.float32)
TURN = cv2.getRotationMatrix2D((100, 100), 15, 1.1)
DTYPES = {"BilateralFilter": "uint8", "BoxBlur": "uint16", "HsvToRgb": "uint8"}
FILTERS = {
    "BilateralFilter": lambda src: cv2.bilateralFilter(src, 9, 80, 3),
    "HsvToRgb": lambda src: cv2.cvtColor(src, cv2.COLOR_HSV2RGB),
    "SepFilter2d": lambda src: cv2.sepFilter2D(src, -1, WEIGHTS[0], WEIGHTS[1]),
    "BoxBlur": lambda src: cv2.blur(src, (31, 31)),
    "Filter2d": lambda src: cv2.filter2D(src, -1, WEIGHTS),
    "GaussianBlur": lambda src: cv2.GaussianBlur(src, (7, 7), 1.3),
    "Laplacian": lambda src: cv2.Laplacian(src, -1, ksize=7),
    "Sobel": lambda src: cv2.Sobel(src, -1, 1, 1, ksize=7),
}


def test_every_operator_is_approved_and_most_rest_on_a_direct_oracle():
    assert [spec.name for spec in SPECS if not approval_path(spec).is_file()] == []
    indirect = [spec for spec in SPECS if not spec.definition.oracle or "test.cited" in recorded_waivers(spec)]
    assert len(indirect) * 46 <= len(SPECS) * 8


def as_on_another_processor(call):
    """Without its optimised code, OpenCV does as it would on a processor with no AVX2 or FMA."""
    cv2.setUseOptimized(False)
    try:
        return call()
    finally:
        cv2.setUseOptimized(True)


@pytest.mark.parametrize("name", FILTERS)
def test_a_filters_bits_vary_with_the_column_or_the_processor(name):
    source = image(64, 255, 3, dtype=DTYPES.get(name, "float32"))
    source = np.tile(source, (8, 1, 1))
    usual, call = FILTERS[name](source), FILTERS[name]
    narrower = (call(np.ascontiguousarray(source[:, shift:])) for shift in range(1, 8))
    by_column = any((each[:, 16:] != usual[:, -each.shape[1] + 16 :]).any() for each in narrower)
    assert by_column or (as_on_another_processor(lambda: call(source)) != usual).any()


def test_a_warps_bits_vary_with_the_column():
    source, tilt = image(200, 200, 1, dtype="uint16"), np.vstack([TURN, [1e-4, 2e-4, 1]])
    for warp, matrix in ((cv2.warpAffine, TURN), (cv2.warpPerspective, tilt)):
        assert (warp(source, matrix, (127, 200)) != warp(source, matrix, (128, 200))[:, :127]).any()


def test_a_cubic_warps_bits_vary_with_the_dtype():
    source, shift = image(400, 400, 1, dtype="uint16") // 4 + 8192, np.float64([[1, 0, 0.375], [0, 1, 0.125]])
    signed, unsigned = (
        cv2.warpAffine(source.astype(each), shift, None, flags=cv2.INTER_CUBIC) for each in ("i2", "u2")
    )
    assert (signed != unsigned)[4:-4, 4:-4].any()


def test_a_deviations_bits_vary_with_the_order_of_the_pixels():
    source = image(2000, 2000, 1, dtype="uint16") | 0xFFF0
    assert cv2.meanStdDev(source)[1] != cv2.meanStdDev(np.sort(source, axis=None).reshape(source.shape))[1]


def test_a_cubic_resizes_bits_vary_with_the_column():
    planes = image(400, 3, 4, dtype="uint16")  # as one channel, these three columns are all a row's tail
    together = cv2.resize(planes, (3, 3001), interpolation=cv2.INTER_CUBIC)
    alone = [cv2.resize(plane, (3, 3001), interpolation=cv2.INTER_CUBIC) for plane in cv2.split(planes)]
    assert (np.dstack(alone) != together).any()


def test_a_weighted_sums_bits_vary_with_the_length():
    a, b = image(2, 1, 256, 1, dtype="float32")
    alone = [cv2.addWeighted(a[:, [x]], 0.3, b[:, [x]], 0.7, 0.1).item() for x in range(256)]
    assert alone != cv2.addWeighted(a, 0.3, b, 0.7, 0.1).ravel().tolist()


def test_the_warps_are_near_opencvs_where_positions_are_not_exact():
    source, tilt = image(200, 200, 3), np.vstack([TURN, [1e-4, 2e-4, 1]])
    for own, warp, matrix in (
        (ops.warp_affine, cv2.warpAffine, TURN),
        (ops.warp_perspective, cv2.warpPerspective, tilt),
    ):
        errors = own(source, matrix=matrix, height=200, width=200).astype(int) - warp(source, matrix, (200, 200))
        assert (abs(errors).max(), np.mean(errors != 0) < 0.005) == (1, True)
