"""CV-CUDA on the jobs of `cliffs.py`, where it has the operator and the option's value."""

from collections.abc import Callable
from typing import Any

import cupy
import cvcuda
import numpy as np
from jobs.batches import ON_STREAM, Work
from jobs.cliffs import FULL_HD, Job

NAME = "CV-CUDA"
Tail = tuple[Any, ...]


def border(arguments: dict[str, Any]) -> cvcuda.Border:
    return getattr(cvcuda.Border, arguments["border"].upper())


def interpolation(arguments: dict[str, Any]) -> cvcuda.Interp:
    return getattr(cvcuda.Interp, arguments["interpolation"].upper())


def window(arguments: dict[str, Any]) -> tuple[int, int]:
    return arguments["ksize"], arguments["ksize"]


def morphology(kind: cvcuda.MorphologyType) -> Callable[[dict[str, Any]], list[Tail]]:
    return lambda given: [(cvcuda.morphology_into, kind, window(given), (-1, -1), {"border": border(given)})]


def warp(function: Callable[..., object]) -> Callable[[dict[str, Any]], list[Tail]]:
    def ways(given: dict[str, Any]) -> list[Tail]:
        keywords = {"border_mode": border(given), "border_value": np.zeros(4, np.float32)}
        return [(function, np.float32(given["matrix"]), interpolation(given), keywords)]

    return ways


def converted(code: str) -> Callable[[dict[str, Any]], list[Tail]]:
    return lambda given: [(cvcuda.cvtcolor_into, getattr(cvcuda.ColorConversion, code), {})]


def with_factor(function: Callable[..., object], name: str = "factor") -> Callable[[dict[str, Any]], list[Tail]]:
    return lambda given: [(function, given[name], {})]


def adaptive_threshold(given: dict[str, Any]) -> list[Tail]:
    method = getattr(cvcuda.AdaptiveThresholdType, f"{given['method'].upper()}_C")
    return [(cvcuda.adaptivethreshold_into, 255.0, method, cvcuda.ThresholdType.BINARY, given["ksize"], 2.0, {})]


def bilateral_filter(given: dict[str, Any]) -> list[Tail]:
    sigmas = float(given["sigma_color"]), float(given["sigma_space"])
    return [(cvcuda.bilateral_filter_into, given["ksize"], *sigmas, cvcuda.Border.REFLECT101, {})]


def on_device(value: float, dtype: type) -> cvcuda.Tensor:
    return cvcuda.as_tensor(cupy.full(Job.images, value, dtype), "N")


def threshold(mode: int, level: float) -> list[Tail]:
    return [(cvcuda.threshold_into, on_device(level, np.float64), on_device(255, np.float64), mode, {})]


def resize(given: dict[str, Any]) -> list[Tail]:
    if given.get("compat") == "torchvision":
        return [(cvcuda.tvresize_into, interpolation(given), False, {})]
    return [(cvcuda.resize_into, interpolation(given), {})]


def rotate(given: dict[str, Any]) -> list[Tail]:
    """CV-CUDA turns about the corner, so the shift brings the centre to the result's."""
    cosine, sine = np.cos(np.radians(given["angle"])), np.sin(np.radians(given["angle"]))
    turn, centre = np.array([[cosine, sine], [-sine, cosine]]), np.array(FULL_HD[1::-1]) / 2
    shift = (abs(turn) @ centre if given["expand"] else centre) - turn @ centre
    return [(cvcuda.rotate_into, given["angle"], tuple(shift), interpolation(given), {})]


def erase(given: dict[str, Any]) -> list[Tail]:
    fill = cvcuda.as_tensor(cupy.zeros((1, 1, 1), np.uint8), "CHW")
    return [(cvcuda.erase_into, *(given[name] for name in ("top", "left", "height", "width")), fill, {})]


def extents(given: dict[str, Any]) -> list[tuple[int, ...]]:
    corners = np.asarray(given["boxes"]).tolist()
    return [(left, top, right - left + 1, bottom - top + 1) for left, top, right, bottom in corners]


def draw_boxes(given: dict[str, Any]) -> list[Tail]:
    boxes = [cvcuda.BndBoxI(box, given["thickness"], (0, 255, 0, 255), (0, 0, 0, 0)) for box in extents(given)]
    return [(cvcuda.bndbox_into, cvcuda.BndBoxesI([boxes] * Job.images), {})]


def blur_boxes(given: dict[str, Any]) -> list[Tail]:
    boxes = [cvcuda.BlurBoxI(box, given["ksize"]) for box in extents(given)]
    return [(cvcuda.boxblur_into, cvcuda.BlurBoxesI([boxes] * Job.images), {})]


def compound_morphology(given: dict[str, Any]) -> list[Tail]:
    kind = getattr(cvcuda.MorphologyType, given["operation"].upper(), None)
    if kind is None or given["shape"] != "rect":
        return []
    between = cvcuda.Tensor((Job.images, *FULL_HD), np.uint8, "NHWC")
    keywords = {"workspace": between} if given["operation"] in ("open", "close") else {}
    return [(cvcuda.morphology_into, kind, window(given), (-1, -1), keywords)]


def video_format(code: str) -> Callable[[dict[str, Any]], list[Tail]]:
    def ways(given: dict[str, Any]) -> list[Tail]:
        conversion = getattr(cvcuda.ColorConversion, code + given["format"].upper())
        if given["matrix"] == "bt601":
            return [(cvcuda.cvtcolor_into, conversion, {})]
        return [(cvcuda.advcvtcolor_into, conversion, getattr(cvcuda.ColorSpec, given["matrix"].upper()), {})]

    return ways


# Each way is a function, its arguments after the output and the input, and its keywords. The quickest counts.
WAYS: dict[str, Callable[[dict[str, Any]], list[Tail]]] = {
    "adaptive_threshold": adaptive_threshold,
    "adjust_brightness": lambda given: [(cvcuda.brightness_contrast_into, on_device(given["factor"], np.float32), {})],
    "adjust_contrast": with_factor(cvcuda.adjust_contrast_into),
    "adjust_gamma": with_factor(cvcuda.gamma_contrast_into, "gamma"),
    "adjust_hue": with_factor(cvcuda.adjust_hue_into),
    "adjust_saturation": with_factor(cvcuda.adjust_saturation_into),
    "adjust_sharpness": with_factor(cvcuda.adjust_sharpness_into),
    "auto_contrast": lambda given: [(cvcuda.autocontrast_into, {})],
    "bilateral": lambda given: [(cvcuda.bilateral_filter_into, 5, 30.0, 2.0, cvcuda.Border.REFLECT101, {})],
    "bilateral_filter": bilateral_filter,
    "blur_boxes": blur_boxes,
    "box_blur": lambda given: [(cvcuda.averageblur_into, window(given), (-1, -1), border(given), {})],
    "dilate": morphology(cvcuda.MorphologyType.DILATE),
    "draw_boxes": draw_boxes,
    "equalize_hist": lambda given: [(cvcuda.histogrameq_into, {})],
    "erase": erase,
    "erode": morphology(cvcuda.MorphologyType.ERODE),
    "gamma": lambda given: [(cvcuda.gamma_contrast_into, 0.45, {})],
    "gaussian_blur": lambda given: [(cvcuda.gaussian_into, window(given), (1.1, 1.1), border(given), {})],
    "gaussian_noise": lambda given: [(cvcuda.gaussiannoise_into, 0.0, float(given["sigma"]), True, {"seed": 1})],
    "gray_to_rgb": converted("GRAY2RGB"),
    "hsv_to_rgb": converted("HSV2RGB"),
    "invert": lambda given: [(cvcuda.invert_into, {})],
    "lab_to_rgb": converted("Lab2RGB"),
    "median_blur": lambda given: [(cvcuda.median_blur_into, window(given), {})],
    "morphology": compound_morphology,
    "otsu_threshold": lambda given: threshold(cvcuda.ThresholdType.OTSU | cvcuda.ThresholdType.BINARY, 0),
    "pad": lambda given: [(cvcuda.copymakeborder_into, border(given), {"top": given["top"], "left": given["left"]})],
    "posterize": with_factor(cvcuda.posterize_into, "bits"),
    "reorder_channels": with_factor(cvcuda.channelreorder_into, "order"),
    "resize": resize,
    "resize_antialias": lambda given: [
        (cvcuda.pillowresize_into, cvcuda.Format.RGB8, interpolation(given), {}),
        (cvcuda.hq_resize_into, {"antialias": True, "interpolation": interpolation(given)}),
    ],
    "rgb_to_lab": converted("RGB2Lab"),
    "rgb_to_yuv": video_format("RGB2YUV_"),
    "rotate": rotate,
    "solarize": with_factor(cvcuda.solarize_into, "threshold"),
    "threshold": lambda given: threshold(getattr(cvcuda.ThresholdType, given["mode"].upper()), 100),
    "warp_affine": warp(cvcuda.warp_affine_into),
    "warp_perspective": warp(cvcuda.warp_perspective_into),
    "yuv_to_rgb": video_format("YUV2RGB_"),
}


def works(name: str, arguments: dict[str, Any], dst: cupy.ndarray, src: cupy.ndarray) -> list[Work]:
    def work(function: Callable[..., object], *tail: Any) -> Work:
        tensors = cvcuda.as_tensor(dst, "NHWC"), cvcuda.as_tensor(src, "NHWC")
        return lambda: function(*tensors, *tail[:-1], **tail[-1], **ON_STREAM)

    cvcuda.clear_cache()  # which would keep every job's arrays alive
    return [work(*way) for way in WAYS[name](arguments)] if name in WAYS else []
