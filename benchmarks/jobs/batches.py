"""The scoreboard's jobs: an opspec call, and CV-CUDA's best way to do the same into preallocated tensors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cupy
import cvcuda
import numpy as np

import opspec

Work = Callable[[], object]

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
FRAMES = (64, 1080, 1920, 3)
GREY_FRAMES = (64, 1080, 1920, 1)
ON_STREAM = {"stream": cvcuda.Stream.default}  # the stream that CuPy's events are recorded on
LINEAR, REFLECT101, Conversion = cvcuda.Interp.LINEAR, cvcuda.Border.REFLECT101, cvcuda.ColorConversion


@dataclass(frozen=True)
class Job:
    """`peer` takes CV-CUDA's output and input tensors, and returns the work to time.

    A job with `steps` is the chain of those operators, each with its arguments. One that does not `read_all` of its
    input has no meaningful share of copy.
    """

    title: str
    operator: str
    peer: Callable[..., Work] | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    shape: tuple[int, ...] = FRAMES
    inputs: int = 1
    steps: dict[str, dict[str, Any]] = field(default_factory=dict)
    reads_all: bool = True

    @property
    def out_layout(self) -> str:
        return self.arguments.get("out_layout", "NHWC")

    def build(self) -> opspec.Operator:
        if not self.steps:
            return getattr(opspec.ops, self.operator)
        steps = []
        for name, arguments in self.steps.items():
            given = {key: np.array(value) if isinstance(value, list) else value for key, value in arguments.items()}
            steps.append(getattr(opspec.ops, name).step(**given))
        return opspec.fuse(*steps)


def tensor(shape: tuple[int, ...], dtype: str = "uint8", layout: str = "NHWC") -> cvcuda.Tensor:
    return cvcuda.as_tensor(cupy.empty(shape, dtype), layout)


def one_call(function: Callable[..., object], *arguments: Any, **keywords: Any) -> Callable[..., Work]:
    return lambda dst, src: lambda: function(dst, src, *arguments, **keywords, **ON_STREAM)


def normalize_to_planar(dst: cvcuda.Tensor, src: cvcuda.Tensor) -> Work:
    count, channels, height, width = dst.shape
    floats, scaled = (tensor((count, height, width, channels), "float32") for _ in range(2))

    def work() -> None:
        cvcuda.convertto_into(floats, src, 1 / 255, **ON_STREAM)
        cvcuda.normalize_into(scaled, floats, MEAN, STD, cvcuda.NormalizeFlags.SCALE_IS_STDDEV, **ON_STREAM)
        cvcuda.reformat_into(dst, scaled, **ON_STREAM)

    return work


def detector_input(dst: cvcuda.Tensor, src: cvcuda.Tensor) -> Work:
    count = src.shape[0]
    rgb, small = tensor((count, 1080, 1920, 3)), tensor((count, 360, 640, 3))
    boxed, halves = tensor((count, 640, 640, 3)), tensor((count, 640, 640, 3), "float16")

    def work() -> None:
        cvcuda.cvtcolor_into(rgb, src, Conversion.YUV2RGB_NV12, **ON_STREAM)
        cvcuda.resize_into(small, rgb, LINEAR, **ON_STREAM)
        cvcuda.copymakeborder_into(boxed, small, cvcuda.Border.CONSTANT, [114] * 3, top=140, left=0, **ON_STREAM)
        cvcuda.convertto_into(halves, boxed, 1 / 255, **ON_STREAM)
        cvcuda.reformat_into(dst, halves, **ON_STREAM)

    return work


def rotation(degrees: float, width: int = 1920, height: int = 1080) -> list[list[float]]:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    x, y = width / 2, height / 2
    return [[cos, sin, x - cos * x - sin * y], [-sin, cos, y + sin * x - cos * y]]


def random_boxes(count: int, height: int, width: int) -> dict[str, list[int]]:
    """Boxes such as a detector finds in a frame, from 64 to 512 pixels a side."""
    rng = np.random.default_rng(0)
    heights, widths = rng.integers(64, 513, (2, count))
    tops, lefts = rng.integers(0, height - heights), rng.integers(0, width - widths)
    return {"top": tops.tolist(), "left": lefts.tolist(), "height": heights.tolist(), "width": widths.tolist()}


def select(names: list[str]) -> list[Job]:
    """The jobs of the named operators, or all of them if none is named."""
    known = dict.fromkeys(job.operator for job in ALL_JOBS)
    if unknown := [name for name in names if name not in known]:
        raise SystemExit(f"no job is named {unknown[0]}; choose from {', '.join(known)}")
    return [job for job in ALL_JOBS if job.operator in names or not names]


JOBS = [
    Job("Compositor", "compositor", shape=(64, 1080, 1920, 4), inputs=2),
    Job("BgrToGray", "bgr_to_gray", one_call(cvcuda.cvtcolor_into, Conversion.BGR2GRAY)),
    Job(
        "ConvertTo uint8, gain per channel",
        "convert_to",
        one_call(cvcuda.normalize_into, [0.0] * 3, [1.1, 1.0, 0.9]),
        {"dtype": "uint8", "scale": [1.1, 1.0, 0.9]},
    ),
    Job("Normalize to NCHW", "normalize", normalize_to_planar, {"mean": MEAN, "std": STD, "out_layout": "NCHW"}),
    Job("Flip, horizontal", "flip", one_call(cvcuda.flip_into, 1)),
    Job("RgbToHsv", "rgb_to_hsv", one_call(cvcuda.cvtcolor_into, Conversion.RGB2HSV)),
    Job("Resize to 720p", "resize", one_call(cvcuda.resize_into, LINEAR), {"height": 720, "width": 1280}),
    Job(
        "Resize 720p to 1080p",
        "resize",
        one_call(cvcuda.resize_into, LINEAR),
        {"height": 1080, "width": 1920},
        shape=(64, 720, 1280, 3),
    ),
    Job(
        "ClassifierInput to NCHW, 256 images",
        "classifier_input",
        one_call(cvcuda.resize_crop_convert_reformat_into, (455, 256), LINEAR, (116, 16), scale=1 / 255),
        {"mean": 0, "std": 1, "out_layout": "NCHW"},
        shape=(256, 1080, 1920, 3),
        reads_all=False,
    ),
    Job("DetectorInput to NCHW", "detector_input", detector_input, {"out_layout": "NCHW"}, shape=(64, 1620, 1920, 1)),
    Job(
        "WarpAffine, 15 degrees",
        "warp_affine",
        one_call(cvcuda.warp_affine_into, rotation(15), LINEAR),
        {"matrix": rotation(15), "height": 1080, "width": 1920},
    ),
    Job(
        "ResizeAntialias to 256x455",
        "resize_antialias",
        one_call(cvcuda.pillowresize_into, cvcuda.Format.RGB8, LINEAR),
        {"height": 256, "width": 455},
    ),
    Job(
        "GaussianBlur 5x5",
        "gaussian_blur",
        one_call(cvcuda.gaussian_into, (5, 5), (1.1, 1.1), REFLECT101),
        {"sigma": 1.1},
    ),
    Job("BoxBlur 5x5", "box_blur", one_call(cvcuda.averageblur_into, (5, 5), border=REFLECT101), {"ksize": 5}),
    Job("MedianBlur 3x3", "median_blur", one_call(cvcuda.median_blur_into, (3, 3))),
    Job("Dilate 3x3", "dilate", one_call(cvcuda.morphology_into, cvcuda.MorphologyType.DILATE, (3, 3), (-1, -1))),
    Job("EqualizeHist, 1 channel", "equalize_hist", one_call(cvcuda.histogrameq_into), shape=GREY_FRAMES),
    Job("Clahe 8x8, 1 channel", "clahe", one_call(cvcuda.clahe_into), shape=GREY_FRAMES),
]

# The Fused Kernel Library's showcase. One mean and deviation serve all channels, as CV-CUDA's fused operator needs.
CROPS = Job(
    "50 crops of a 4K frame to NCHW",
    "crops",
    arguments={"out_layout": "NCHW"},
    shape=(2160, 3840, 3),
    steps={
        "crop": random_boxes(50, 2160, 3840),
        "resize": {"height": 224, "width": 224},
        "normalize": {"mean": 0.5, "std": 0.25},
    },
    reads_all=False,
)
ALL_JOBS = [*JOBS, CROPS]
