"""CV-CUDA's fewest calls for each step of the real loops. It wraps each new input, and allocates nothing."""

import cvcuda
import numpy as np
import torch
from jobs.batches import LINEAR, MEAN, STD
from jobs.loops import SIDE, Boxes

RGB8 = cvcuda.Format.RGB8
_means, _deviations = (255 * torch.tensor(each, device="cuda").reshape(1, 1, 1, 3) for each in (MEAN, STD))
BASE, SCALE = cvcuda.as_tensor(_means, "NHWC"), cvcuda.as_tensor(_deviations, "NHWC")
RECTANGLES = cvcuda.as_tensor(torch.tensor([0, 0, SIDE, SIDE], device="cuda").int().repeat(256, 1, 1, 1), "NHWC")
RESIZED = cvcuda.as_images(list(torch.empty(256, SIDE, SIDE, 3, dtype=torch.uint8, device="cuda")), RGB8)


def wrap_output(dst: torch.Tensor) -> cvcuda.Tensor:
    return cvcuda.as_tensor(dst, "HWC" if dst.dtype == torch.uint8 else "NCHW"[-dst.ndim :])


def resize(dst: cvcuda.Tensor, image: torch.Tensor) -> None:
    cvcuda.resize_into(dst, cvcuda.as_tensor(image, "HWC"), LINEAR)


def classifier_input(dst: cvcuda.Tensor, image: torch.Tensor) -> None:
    """Its fused operator has one scale for all channels, so it leaves out the mean and the deviation."""
    height, width = (256 * side // min(image.shape[:2]) for side in image.shape[:2])
    corner = round((width - SIDE) / 2), round((height - SIDE) / 2)
    source = cvcuda.as_tensor(image, "HWC")
    cvcuda.resize_crop_convert_reformat_into(dst, source, (width, height), LINEAR, corner, scale=1 / 255)


def warp(dst: cvcuda.Tensor, frame: torch.Tensor, matrix: np.ndarray) -> None:
    cvcuda.warp_affine_into(dst, cvcuda.as_tensor(frame, "HWC"), matrix, LINEAR)


def crops(dst: cvcuda.Tensor, frame: torch.Tensor, boxes: Boxes) -> None:
    views = cvcuda.as_images([frame[y : y + h, x : x + w] for y, x, h, w in boxes.T.tolist()], RGB8)
    cvcuda.resize_crop_convert_reformat_into(dst, views, (SIDE, SIDE), LINEAR, (0, 0), scale=4 / 255, offset=-2.0)


def training(dst: cvcuda.Tensor, images: list[torch.Tensor], boxes: Boxes, flips: np.ndarray) -> None:
    regions = [(y, x, y + h, x + w) for y, x, h, w in boxes.T.tolist()]
    cvcuda.hq_resize_into(RESIZED, cvcuda.as_images(images, RGB8), antialias=True, roi=regions, interpolation=LINEAR)
    codes = cvcuda.as_tensor(torch.from_numpy(np.where(flips, 1, 2).astype(np.int32)).cuda(non_blocking=True), "N")
    flags = cvcuda.NormalizeFlags.SCALE_IS_STDDEV
    cvcuda.crop_flip_normalize_reformat_into(dst, RESIZED, RECTANGLES, codes, BASE, SCALE, flags=flags)
