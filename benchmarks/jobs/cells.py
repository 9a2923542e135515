"""The rows of `cells.py`: each operator's arguments in a cell, and CV-CUDA's way to do the same."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cupy
import cvcuda
import numpy as np

from jobs.batches import LINEAR, ON_STREAM, REFLECT101, Conversion, Work, one_call, rotation

HEIGHT = 1080
GAINS, MEAN, STD = [1.1, 1.0, 0.9, 0.8], [0.485, 0.456, 0.406, 0.5], [0.229, 0.224, 0.225, 0.25]
IS_STDDEV, DILATE = cvcuda.NormalizeFlags.SCALE_IS_STDDEV, cvcuda.MorphologyType.DILATE


@dataclass(frozen=True)
class Cell:
    """A form of input. `left` makes it a view that starts at that column of wider frames."""

    title: str
    dtype: str = "uint8"
    channels: int = 3
    layout: str = "NHWC"
    width: int = 1920
    left: int = 0
    is_list: bool = False
    frame_by_frame: bool = False

    @property
    def full_scale(self) -> int:
        return 1 if self.dtype == "float32" else int(np.iinfo(self.dtype).max)


@dataclass(frozen=True)
class Row:
    """`peer` takes the cell, then CV-CUDA's output and input, and returns the work to time."""

    title: str
    operator: str
    peer: Callable[[Cell, Any, Any], Work]
    arguments: Callable[[Cell], dict[str, Any]] = lambda cell: {}


def per_image(batch: cvcuda.ImageBatchVarShape, values: Any, dtype: str = "int32") -> cvcuda.Tensor:
    """A variable-shape batch takes its arguments as tensors with a row for each image."""
    return cvcuda.as_tensor(cupy.asarray(np.tile(np.ravel(values), (len(batch), 1)), dtype), "NC")


def per_channel(cell: Cell, values: Any) -> Any:
    values = [float(value) for value in values[: cell.channels]]
    return cvcuda.as_tensor(cupy.asarray([[[values]]], "float32"), "NHWC") if cell.is_list else values


def convert_to(cell: Cell, dst: Any, src: Any) -> Work:
    return one_call(cvcuda.normalize_into, per_channel(cell, [0] * 4), per_channel(cell, GAINS))(dst, src)


def normalize(cell: Cell, dst: Any, src: Any) -> Work:
    mean, std = (per_channel(cell, np.multiply(values, cell.full_scale)) for values in (MEAN, STD))
    scale = one_call(cvcuda.normalize_into, mean, std, IS_STDDEV)
    if cell.is_list or cell.dtype == "float32":
        return scale(dst, src)
    # On tensors, `normalize` keeps the dtype.
    floats = cvcuda.as_tensor(cupy.empty(tuple(dst.shape), "float32"), cell.layout)
    finish = scale(dst, floats)

    def work() -> None:
        cvcuda.convertto_into(floats, src, **ON_STREAM)
        finish()

    return work


def rgb_to_gray(cell: Cell, dst: Any, src: Any) -> Work:
    return one_call(cvcuda.cvtcolor_into, Conversion.RGBA2GRAY if cell.channels == 4 else Conversion.RGB2GRAY)(dst, src)


def flip(cell: Cell, dst: Any, src: Any) -> Work:
    return one_call(cvcuda.flip_into, per_image(src, 1) if cell.is_list else 1)(dst, src)


def resize(cell: Cell, dst: Any, src: Any) -> Work:
    return one_call(cvcuda.resize_into, LINEAR)(dst, src)


def gaussian_blur(cell: Cell, dst: Any, src: Any) -> Work:
    size, sigma = (5, 5), (1.1, 1.1)
    window = (per_image(src, size), per_image(src, sigma, "float64")) if cell.is_list else (sigma,)
    return one_call(cvcuda.gaussian_into, size, *window, REFLECT101)(dst, src)


def box_blur(cell: Cell, dst: Any, src: Any) -> Work:
    size, anchor = (5, 5), (-1, -1)
    window = (per_image(src, size), per_image(src, anchor)) if cell.is_list else (anchor,)
    return one_call(cvcuda.averageblur_into, size, *window, REFLECT101)(dst, src)


def median_blur(cell: Cell, dst: Any, src: Any) -> Work:
    return one_call(cvcuda.median_blur_into, per_image(src, (3, 3)) if cell.is_list else (3, 3))(dst, src)


def dilate(cell: Cell, dst: Any, src: Any) -> Work:
    window = [per_image(src, pair) if cell.is_list else pair for pair in ((3, 3), (-1, -1))]
    return one_call(cvcuda.morphology_into, DILATE, *window)(dst, src)


def equalize_hist(cell: Cell, dst: Any, src: Any) -> Work:
    return one_call(cvcuda.histogrameq_into)(dst, src)


def warp_row(title: str, arguments: Callable[[Cell], dict[str, Any]]) -> Row:
    def peer(cell: Cell, dst: Any, src: Any) -> Work:
        matrix = np.float32(arguments(cell)["matrix"])
        given = per_image(src, matrix, "float32") if cell.is_list else matrix
        return one_call(cvcuda.warp_affine_into, given, LINEAR, border_value=np.zeros(4, np.float32))(dst, src)

    return Row(title, "warp_affine", peer, arguments)


def slight_turn(cell: Cell) -> dict[str, Any]:
    return {"matrix": rotation(15), "height": HEIGHT, "width": cell.width}


def quarter_turn(cell: Cell) -> dict[str, Any]:
    return {"matrix": [[0, 1, 0], [-1, 0, cell.width - 1]], "height": cell.width, "width": HEIGHT}


CELLS = [
    Cell("Base"),
    Cell("Planar", layout="NCHW"),
    Cell("1 channel", channels=1),
    Cell("4 channels", channels=4),
    Cell("uint16", dtype="uint16"),
    Cell("float32", dtype="float32"),
    Cell("Width 1919", width=1919),
    Cell("Odd offset", left=1),
    Cell("List", layout="HWC", is_list=True),
    Cell("One frame", frame_by_frame=True),
]
ROWS = [
    Row("ConvertTo", "convert_to", convert_to, lambda cell: {"dtype": cell.dtype, "scale": GAINS[: cell.channels]}),
    Row("Normalize", "normalize", normalize, lambda cell: {"mean": MEAN[: cell.channels], "std": STD[: cell.channels]}),
    Row("RgbToGray", "rgb_to_gray", rgb_to_gray),
    Row("Flip", "flip", flip),
    Row("Resize to 720p", "resize", resize, lambda cell: {"height": 720, "width": 1280}),
    warp_row("WarpAffine, 15 degrees", slight_turn),
    warp_row("WarpAffine, 90 degrees", quarter_turn),
    Row("GaussianBlur 5x5", "gaussian_blur", gaussian_blur, lambda cell: {"sigma": 1.1}),
    Row("BoxBlur 5x5", "box_blur", box_blur, lambda cell: {"ksize": 5}),
    Row("MedianBlur 3x3", "median_blur", median_blur),
    Row("Dilate 3x3", "dilate", dilate),
    Row("EqualizeHist", "equalize_hist", equalize_hist),
]
