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


def converted(conversion: str) -> Callable[..., object]:
    """The name is filled in with the job's options."""

    def form(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
        options = {name: str(value).upper() for name, value in given.items()}
        cv2.cvtColor(src, getattr(cv2, "COLOR_" + conversion.format(**options)), dst)

    return form


def adaptive_threshold(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    method = getattr(cv2, f"ADAPTIVE_THRESH_{given['method'].upper()}_C")
    cv2.adaptiveThreshold(src, given["value"], method, cv2.THRESH_BINARY, given["ksize"], given["offset"], dst)


def any_morphology(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    operation, shape = (getattr(cv2, f"MORPH_{given[name].upper()}") for name in ("operation", "shape"))
    cv2.morphologyEx(src, operation, cv2.getStructuringElement(shape, window(given)), dst)


def bilateral_filter(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    cv2.bilateralFilter(src, given["ksize"], given["sigma_color"], given["sigma_space"], dst)


def disk_dilate(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    rows, columns = np.ogrid[-7:8, -7:8]
    cv2.dilate(src, np.uint8(rows**2 + columns**2 <= 49), dst, borderType=cv2.BORDER_REPLICATE)


def filter2d(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    cv2.filter2D(src, -1, np.float32(given["weights"]), dst, borderType=border(given))


def histogram(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    for channel in range(src.shape[2]):
        cv2.calcHist([src], [channel], None, [256], [0, 256])


def integral(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    if dst.dtype == np.int32:
        cv2.integral(src, dst, cv2.CV_32S)
    else:
        cv2.integral(src, dst.view(np.float64), cv2.CV_64F)


def pad(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    cv2.copyMakeBorder(src, given["top"], given["bottom"], given["left"], given["right"], border(given), dst)


def rotate90(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    if turns := given["turns"] % 4:
        cv2.rotate(src, (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)[turns - 1], dst)
    else:
        cv2.copyTo(src, None, dst)


def scharr(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    cv2.Scharr(src, cv2.CV_16S, given["dx"], given["dy"], dst, borderType=border(given))


def sep_filter2d(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    cv2.sepFilter2D(src, -1, np.float32(given["across"]), np.float32(given["down"]), dst, borderType=border(given))


def threshold(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    cv2.threshold(src, given["threshold"], given["value"], getattr(cv2, f"THRESH_{given['mode'].upper()}"), dst)


def undistort(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    cv2.undistort(src, np.float64(given["camera"]), np.float64(given["coefficients"]), dst)


def rgb_to_yuv(dst: np.ndarray, src: np.ndarray, given: dict[str, Any]) -> None:
    """OpenCV writes no interleaved chroma, so its planes stand in."""
    planar = {"nv12": "i420", "nv21": "yv12"}.get(given["format"], given["format"])
    converted("RGB2YUV_{format}")(dst, src, {"format": planar})


FORMS: dict[str, Callable[..., object]] = {
    "adaptive_threshold": adaptive_threshold,
    "bilateral": lambda dst, src, given: cv2.bilateralFilter(src, 5, 30, 2, dst),
    "bilateral_filter": bilateral_filter,
    "box_blur": lambda dst, src, given: cv2.blur(src, window(given), dst, borderType=border(given)),
    "demosaic": converted("Bayer{pattern}2RGB"),
    "dilate": morphology(cv2.dilate),
    "disk_dilate": disk_dilate,
    "equalize_hist": lambda dst, src, given: cv2.equalizeHist(src, dst),
    "erode": morphology(cv2.erode),
    "filter2d": filter2d,
    "gaussian_blur": lambda dst, src, given: cv2.GaussianBlur(src, window(given), 0, dst, borderType=border(given)),
    "gray_to_rgb": converted("GRAY2RGB"),
    "histogram": histogram,
    "hsv_to_rgb": converted("HSV2RGB"),
    "in_range": lambda dst, src, given: cv2.inRange(src, (given["low"],) * 3, (given["high"],) * 3, dst),
    "integral": integral,
    "lab_to_rgb": converted("Lab2RGB"),
    "laplacian": laplacian,
    "median_blur": lambda dst, src, given: cv2.medianBlur(src, given["ksize"], dst),
    "morphology": any_morphology,
    "nv12_to_rgb": converted("YUV2RGB_NV12"),
    "otsu_threshold": lambda dst, src, given: cv2.threshold(src, 0, given["value"], cv2.THRESH_OTSU, dst),
    "pad": pad,
    "premultiply": converted("RGBA2mRGBA"),
    "pyr_down": lambda dst, src, given: cv2.pyrDown(src, dst),
    "pyr_up": lambda dst, src, given: cv2.pyrUp(src, dst),
    "resize": lambda dst, src, given: cv2.resize(src, dst.shape[1::-1], dst, interpolation=interpolation(given)),
    "rgb_to_gray": converted("RGB2GRAY"),
    "rgb_to_lab": converted("RGB2Lab"),
    "rgb_to_yuv": rgb_to_yuv,
    "rotate90": rotate90,
    "scharr": scharr,
    "sep_filter2d": sep_filter2d,
    "sobel": sobel,
    "threshold": threshold,
    "transpose": lambda dst, src, given: cv2.transpose(src, dst),
    "undistort": undistort,
    "unpremultiply": converted("mRGBA2RGBA"),
    "warp_affine": warp(cv2.warpAffine),
    "warp_perspective": warp(cv2.warpPerspective),
    "wide_median": lambda dst, src, given: cv2.medianBlur(src, 7, dst),
    "yuv_to_rgb": converted("YUV2RGB_{format}"),
}


def works(name: str, arguments: dict[str, Any], dst: np.ndarray, src: np.ndarray) -> list[Callable[[], object]]:
    cv2.setNumThreads(native.thread_count())
    return [lambda: FORMS[name](dst[0], src[0], arguments)] if name in FORMS else []
