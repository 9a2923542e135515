"""OpenCV on the jobs of `cliffs.py`, on as many threads as opspec has."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from opspec.core import native

NAME = "OpenCV"


def border(given: dict[str, Any]) -> int:
    return getattr(cv2, f"BORDER_{given['border'].upper()}")


def interpolation(given: dict[str, Any]) -> int:
    return getattr(cv2, f"INTER_{given['interpolation'].upper().replace('LANCZOS', 'LANCZOS4')}")


def window(given: dict[str, Any]) -> tuple[int, int]:
    return given["ksize"], given["ksize"]


def morphology(function: Callable[..., object]) -> Callable[..., object]:
    return lambda dst, src, given: function(src, np.ones(window(given), np.uint8), dst, borderType=border(given))


def warp(function: Callable[..., object]) -> Callable[..., object]:
    return lambda dst, src, given: function(
        src, np.float64(given["matrix"]), dst.shape[1::-1], dst, interpolation(given), border(given)
    )


def sobel(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    depth = cv2.CV_16S if dst.dtype == np.int16 else cv2.CV_32F
    cv2.Sobel(src, depth, given["dx"], given["dy"], dst, given["ksize"], borderType=border(given))


def laplacian(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    depth = cv2.CV_16S if dst.dtype == np.int16 else cv2.CV_32F
    cv2.Laplacian(src, depth, dst, given["ksize"], borderType=border(given))


FORMS: dict[str, Callable[..., object]] = {
    "bilateral": lambda dst, src, given: cv2.bilateralFilter(src, 5, 30, 2, dst),
    "box_blur": lambda dst, src, given: cv2.blur(src, window(given), dst, borderType=border(given)),
    "dilate": morphology(cv2.dilate),
    "erode": morphology(cv2.erode),
    "gaussian_blur": lambda dst, src, given: cv2.GaussianBlur(src, window(given), 0, dst, borderType=border(given)),
    "laplacian": laplacian,
    "median_blur": lambda dst, src, given: cv2.medianBlur(src, given["ksize"], dst),
    "resize": lambda dst, src, given: cv2.resize(src, dst.shape[1::-1], dst, interpolation=interpolation(given)),
    "sobel": sobel,
    "warp_affine": warp(cv2.warpAffine),
    "warp_perspective": warp(cv2.warpPerspective),
}


def works(name: str, arguments: dict[str, Any], dst: np.ndarray, src: np.ndarray) -> list[Callable[[], object]]:
    cv2.setNumThreads(native.thread_count())
    return [lambda: FORMS[name](dst[0], src[0], arguments)] if name in FORMS else []
