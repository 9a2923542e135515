"""The CPU benchmark's jobs: a call of each catalogue operator on 1080p, and OpenCV's way to do the same."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

Peer = Callable[..., object]

RNG = np.random.default_rng(0)
HEIGHT, WIDTH = 1080, 1920
FRAME, OTHER = RNG.integers(0, 256, (2, HEIGHT, WIDTH, 3), np.uint8)
BASE, OVERLAY = RNG.integers(0, 256, (2, HEIGHT, WIDTH, 4), np.uint8)
GREY = RNG.integers(0, 256, (HEIGHT, WIDTH), np.uint8)
NV12 = RNG.integers(0, 256, (HEIGHT * 3 // 2, WIDTH), np.uint8)
TABLE = RNG.permutation(256).astype(np.uint8)
WEIGHTS = np.float32(RNG.random((3, 3)) / 4.5)
TWIST = np.float32(RNG.random((3, 4)) / 1.5)
ROTATION = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), 15, 1)
TILT = np.vstack([ROTATION, [2e-5, 1e-5, 1]])
RIPPLE = np.float32(np.dstack(np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))))
RIPPLE += 8 * np.sin(RIPPLE[..., ::-1] / 50)
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
GAINS = (1.25, 1.5, 0.75)
CLAHE = cv2.createCLAHE()
SAME_SIZE = {"height": HEIGHT, "width": WIDTH}
WINDOW = {"height": 720, "width": 1280}


@dataclass(frozen=True)
class Job:
    """`peer` takes the images and `dst`. Its result is within `tolerance` of ours, if the two compute the same."""

    operator: str
    peer: Peer
    arguments: dict[str, Any] = field(default_factory=dict)
    images: tuple[np.ndarray, ...] = (FRAME,)
    tolerance: float | None = 0


def converted(code: int) -> Peer:
    return lambda src, dst: cv2.cvtColor(src, code, dst)


def with_gains(function: Peer) -> Peer:
    return lambda src, dst: function(src, (*GAINS, 0), dst)


def padded(
    src: np.ndarray, dst: np.ndarray | None, top: int, bottom: int, left: int, right: int, fill: int = 0
) -> np.ndarray:
    return cv2.copyMakeBorder(src, top, bottom, left, right, cv2.BORDER_CONSTANT, dst, (fill,) * 3)


def composite(base: np.ndarray, overlay: np.ndarray, dst: np.ndarray) -> None:
    alpha = np.float32(cv2.extractChannel(overlay, 3))
    cv2.blendLinear(overlay, base, alpha, 255 - alpha, dst)
    dst[..., 3] = 255


def histogram(src: np.ndarray, dst: np.ndarray) -> None:
    dst.flat = cv2.calcHist([src], [0], None, [256], [0, 256])


def normalize(src: np.ndarray, dst: np.ndarray) -> None:
    cv2.multiply(src, (*(1 / (255 * STD)).tolist(), 0), dst, dtype=cv2.CV_32F)
    cv2.subtract(dst, (*(MEAN / STD).tolist(), 0), dst)


def solarize(src: np.ndarray, dst: np.ndarray) -> None:
    levels = np.arange(256, dtype=np.uint8)
    cv2.LUT(src, np.where(levels < 128, levels, 255 - levels), dst)


def detector_chain(src: np.ndarray, dst: np.ndarray) -> None:
    small = cv2.resize(cv2.cvtColor(src, cv2.COLOR_YUV2RGB_NV12), (640, 360))
    dst[...] = padded(small, None, 140, 140, 0, 0, fill=114) / np.float32(255)


def classifier_chain(src: np.ndarray, dst: np.ndarray) -> None:
    dst[...] = (cv2.resize(src, (455, 256))[16:240, 116:340] / np.float32(255) - MEAN) / STD


POINTWISE = [
    Job("add", with_gains(cv2.add), {"value": GAINS}, tolerance=1),
    Job("add_weighted", lambda a, b, dst: cv2.addWeighted(a, 0.5, b, 0.5, 0, dst), images=(FRAME, OTHER)),
    Job("bgr_to_gray", converted(cv2.COLOR_BGR2GRAY)),
    Job("color_twist", lambda src, dst: cv2.transform(src, TWIST, dst), {"matrix": TWIST}, tolerance=1),
    Job("compositor", composite, images=(BASE, OVERLAY), tolerance=1),
    Job(
        "convert_to",
        lambda src, dst: cv2.convertScaleAbs(src, dst, 1.25, 3),
        {"dtype": "uint8", "scale": 1.25, "offset": 3},
    ),
    Job("divide", with_gains(cv2.divide), {"value": GAINS}, tolerance=1),
    Job("invert", cv2.bitwise_not),
    Job("lut", lambda src, dst: cv2.LUT(src, TABLE, dst), {"table": TABLE}),
    Job("multiply", with_gains(cv2.multiply), {"value": GAINS}),
    Job("normalize", normalize, {"mean": MEAN, "std": STD}, tolerance=1e-5),
    Job("posterize", lambda src, dst: cv2.bitwise_and(src, (240,) * 4, dst)),
    Job("rgb_to_gray", converted(cv2.COLOR_RGB2GRAY)),
    Job("rgb_to_hsv", converted(cv2.COLOR_RGB2HSV)),
    Job("rgb_to_ycrcb", converted(cv2.COLOR_RGB2YCrCb)),
    Job("solarize", solarize),
    Job("subtract", with_gains(cv2.subtract), {"value": GAINS}, tolerance=1),
    Job("swap_red_blue", converted(cv2.COLOR_RGB2BGR)),
    Job("threshold", lambda src, dst: cv2.threshold(src, 99, 255, cv2.THRESH_BINARY, dst), {"threshold": 99}),
    Job("ycrcb_to_rgb", converted(cv2.COLOR_YCrCb2RGB)),
]
GEOMETRY = [
    Job("center_crop", lambda src, dst: cv2.copyTo(src[180:900, 320:1600], None, dst), WINDOW),
    Job("crop", lambda src, dst: cv2.copyTo(src[9:729, 33:1313], None, dst), {"top": 9, "left": 33, **WINDOW}),
    Job("flip", lambda src, dst: cv2.flip(src, 1, dst)),
    Job(
        "letterbox",
        lambda src, dst: padded(cv2.resize(src, (640, 360)), dst, 140, 140, 0, 0),
        {"height": 640, "width": 640},
    ),
    Job("nv12_to_rgb", converted(cv2.COLOR_YUV2RGB_NV12), images=(NV12,)),
    Job("pad", lambda src, dst: padded(src, dst, 8, 8, 16, 16), {"top": 8, "bottom": 8, "left": 16, "right": 16}),
    Job(
        "padded_crop",
        lambda src, dst: padded(src[:700, :1250], dst, 20, 0, 30, 0),
        {"top": -20, "left": -30, **WINDOW},
    ),
    Job("remap", lambda src, map, dst: cv2.remap(src, map, None, cv2.INTER_LINEAR, dst), images=(FRAME, RIPPLE)),
    Job("resize", lambda src, dst: cv2.resize(src, (1280, 720), dst), WINDOW),
    Job(
        "resize_antialias",
        lambda src, dst: cv2.resize(src, (1280, 720), dst, interpolation=cv2.INTER_AREA),
        WINDOW,
        tolerance=None,  # OpenCV's antialiased resize has a box filter
    ),
    Job(
        "warp_affine",
        lambda src, dst: cv2.warpAffine(src, ROTATION, (WIDTH, HEIGHT), dst),
        {"matrix": ROTATION, **SAME_SIZE},
        tolerance=1,
    ),
    Job(
        "warp_perspective",
        lambda src, dst: cv2.warpPerspective(src, TILT, (WIDTH, HEIGHT), dst),
        {"matrix": TILT, **SAME_SIZE},
        tolerance=1,
    ),
]
FILTERS = [
    Job("box_blur", lambda src, dst: cv2.blur(src, (5, 5), dst), {"ksize": 5}),
    Job("dilate", lambda src, dst: cv2.dilate(src, None, dst)),
    Job("erode", lambda src, dst: cv2.erode(src, None, dst)),
    Job("filter2d", lambda src, dst: cv2.filter2D(src, -1, WEIGHTS, dst), {"weights": WEIGHTS}, tolerance=1),
    Job("gaussian_blur", lambda src, dst: cv2.GaussianBlur(src, (5, 5), 1.1, dst), {"sigma": 1.1}),
    Job("laplacian", lambda src, dst: cv2.Laplacian(src, cv2.CV_16S, dst, 3), {"ksize": 3}),
    Job("median_blur", lambda src, dst: cv2.medianBlur(src, 3, dst)),
    Job("sobel", lambda src, dst: cv2.Sobel(src, cv2.CV_16S, 1, 0, dst)),
]
STATISTICS = [
    Job("auto_contrast", lambda src, dst: cv2.normalize(src, dst, 0, 255, cv2.NORM_MINMAX), images=(GREY,)),
    Job("clahe", CLAHE.apply, images=(GREY,)),
    Job("equalize_hist", cv2.equalizeHist, images=(GREY,)),
    Job("histogram", histogram, images=(GREY,)),
]
PIPELINES = [
    Job("classifier_input", classifier_chain, tolerance=1e-5),
    Job("detector_input", detector_chain, images=(NV12,), tolerance=1e-3),
]
JOBS = [*POINTWISE, *GEOMETRY, *FILTERS, *STATISTICS, *PIPELINES]
