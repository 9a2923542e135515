"""Eager torch for each step of the real loops. On a GPU it resamples only floats."""

import numpy as np
import torch
from jobs.batches import MEAN, STD
from jobs.loops import SIDE, Boxes
from torch.nn import functional

MEANS, DEVIATIONS = (255 * torch.tensor(each, device="cuda").reshape(3, 1, 1) for each in (MEAN, STD))
# From pixels to the coordinates of `grid_sample`, in which a 1080p frame spans -1 to 1.
TO_GRID = np.array([[2 / 1919, 0, -1], [0, 2 / 1079, -1], [0, 0, 1]])


def wrap_output(dst: torch.Tensor) -> torch.Tensor:
    return dst.permute(2, 0, 1) if dst.dtype == torch.uint8 else dst


def planes(image: torch.Tensor) -> torch.Tensor:
    return image.permute(2, 0, 1)[None].float()


def resized(image: torch.Tensor, size: list[int], antialias: bool = False) -> torch.Tensor:
    return functional.interpolate(planes(image), size, mode="bilinear", antialias=antialias)


def resize(dst: torch.Tensor, image: torch.Tensor) -> None:
    dst.copy_(resized(image, [SIDE, SIDE]).round_()[0])


def classifier_input(dst: torch.Tensor, image: torch.Tensor) -> None:
    size = [256 * side // min(image.shape[:2]) for side in image.shape[:2]]
    top, left = (round((side - SIDE) / 2) for side in size)
    torch.sub(resized(image, size)[0, :, top : top + SIDE, left : left + SIDE], MEANS, out=dst).div_(DEVIATIONS)


def warp(dst: torch.Tensor, frame: torch.Tensor, matrix: np.ndarray) -> None:
    backwards = TO_GRID @ np.linalg.inv(TO_GRID @ np.vstack([matrix, [0, 0, 1]]))
    theta = torch.from_numpy(backwards[None, :2]).float().cuda(non_blocking=True)
    grid = functional.affine_grid(theta, [1, 3, 1080, 1920], align_corners=True)
    dst.copy_(functional.grid_sample(planes(frame), grid, align_corners=True).round_()[0])


def crops(dst: torch.Tensor, frame: torch.Tensor, boxes: Boxes) -> None:
    small = [resized(frame[y : y + h, x : x + w], [SIDE, SIDE]) for y, x, h, w in boxes.T.tolist()]
    torch.cat(small, out=dst).mul_(4 / 255).sub_(2)


def training(dst: torch.Tensor, images: list[torch.Tensor], boxes: Boxes, flips: np.ndarray) -> None:
    batch = []
    for image, (y, x, h, w), flip in zip(images, boxes.T.tolist(), flips, strict=True):
        small = resized(image[y : y + h, x : x + w], [SIDE, SIDE], antialias=True)
        batch.append(small.flip(3) if flip else small)
    torch.cat(batch, out=dst).sub_(MEANS).div_(DEVIATIONS)
