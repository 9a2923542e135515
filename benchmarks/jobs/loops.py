"""Real loops: each step has a new image, size, box or matrix. A step takes its output tensor, and then those."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import opspec
from jobs.batches import MEAN, STD, rotation
from opspec import ops

SIDE = 224
BOX_BATCH = opspec.load(Path(__file__).with_name("box_batch.yaml"))
Values = tuple[Any, ...]
Boxes = np.ndarray  # rows of tops, lefts, heights and widths


@dataclass(frozen=True)
class Loop:
    """`draw` gives one step's values, as NumPy arrays and torch tensors. Each peer has a function called `peer`."""

    title: str
    draw: Callable[[np.random.Generator], Values]
    step: Callable[..., None]
    peer: str
    steps: int  # in a round
    output: tuple[tuple[int, ...], torch.dtype]


def noise(height: int, width: int) -> torch.Tensor:
    return torch.randint(0, 256, (height, width, 3), dtype=torch.uint8, device="cuda")


def one_photo(rng: np.random.Generator) -> Values:
    return (noise(*rng.integers(300, 601, 2).tolist()),)


def frame_and_matrix(rng: np.random.Generator) -> Values:
    return noise(1080, 1920), np.array(rotation(rng.uniform(-15, 15)))


def boxes_inside(rng: np.random.Generator, sizes: np.ndarray, limits: np.ndarray) -> Boxes:
    return np.vstack([rng.integers(0, limits - sizes + 1), sizes])


def frame_and_boxes(rng: np.random.Generator) -> Values:
    return noise(2160, 3840), boxes_inside(rng, rng.integers(64, 513, (2, 50)), np.array([[2160], [3840]]))


def training_batch(rng: np.random.Generator) -> Values:
    sizes = rng.integers(300, 601, (2, 256))
    kept = (sizes * np.sqrt(rng.uniform(0.08, 1, 256))).astype(np.int64)
    return [noise(*size) for size in sizes.T.tolist()], boxes_inside(rng, kept, sizes), rng.random(256) < 0.5


def resize(dst: torch.Tensor, image: torch.Tensor) -> None:
    ops.resize_into(dst, image, height=SIDE, width=SIDE)


def classifier_input(dst: torch.Tensor, image: torch.Tensor) -> None:
    ops.classifier_input_into(dst, image, out_layout="CHW")


def warp(dst: torch.Tensor, frame: torch.Tensor, matrix: np.ndarray) -> None:
    ops.warp_affine_into(dst, frame, matrix=matrix, height=1080, width=1920)


def crops_by_operator(dst: torch.Tensor, frame: torch.Tensor, boxes: Boxes) -> None:
    BOX_BATCH.into(dst, frame, top=boxes[0], left=boxes[1], height=boxes[2], width=boxes[3], out_layout="NCHW")


def crops_by_chain(dst: torch.Tensor, frame: torch.Tensor, boxes: Boxes) -> None:
    chain = opspec.fuse(
        ops.crop.step(top=boxes[0], left=boxes[1], height=boxes[2], width=boxes[3]),
        ops.resize.step(height=SIDE, width=SIDE),
        ops.normalize.step(mean=0.5, std=0.25),
    )
    chain.into(dst, frame, out_layout="NCHW")


def training(dst: torch.Tensor, images: list[torch.Tensor], boxes: Boxes, flips: np.ndarray) -> None:
    chain = opspec.fuse(
        ops.crop.step(top=boxes[0], left=boxes[1], height=boxes[2], width=boxes[3]),
        ops.resize_antialias.step(height=SIDE, width=SIDE),
        ops.flip.step(horizontal=flips),
        ops.normalize.step(mean=MEAN, std=STD),
    )
    chain.into(dst, images, out_layout="NCHW")


SMALL, FRAME = ((SIDE, SIDE, 3), torch.uint8), ((1080, 1920, 3), torch.uint8)
PLANES, CROPS, BATCH = (((*count, 3, SIDE, SIDE), torch.float32) for count in ([], [50], [256]))
LOOPS = [
    Loop("One new image resized to 224", one_photo, resize, "resize", 1000, SMALL),
    Loop("The same through ClassifierInput", one_photo, classifier_input, "classifier_input", 1000, PLANES),
    Loop("A 1080p frame warped by a new matrix", frame_and_matrix, warp, "warp", 300, FRAME),
    Loop("50 new boxes of a 4K frame, as one operator", frame_and_boxes, crops_by_operator, "crops", 200, CROPS),
    Loop("The same, with `fuse` for each frame", frame_and_boxes, crops_by_chain, "crops", 200, CROPS),
    Loop("256 new images: crop, antialiased resize, flip, normalise", training_batch, training, "training", 20, BATCH),
]
