"""Whole pipelines: the examples and the drop-ins, each with what a user would otherwise run."""

import runpy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torchvision.transforms import v2

import opspec

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
Step = Callable[..., object]


@dataclass(frozen=True)
class Job:
    """`draw` gives one step's arguments. `peers` makes each rival's step, and may fail if it is not installed."""

    title: str
    draw: Callable[[], tuple[Any, ...]]
    step: Step
    peers: dict[str, Callable[[], Step]]


def example(stem: str, name: str) -> opspec.Operator:
    return runpy.run_path(str(EXAMPLES / f"{stem}.py"))[name]


def with_cvcuda(name: str, *arguments: Any) -> Callable[[], Step]:
    return lambda: getattr(import_module("peers.cvcuda_pipelines"), name)(*arguments)


class Jobs:
    def __init__(self, device: str, images: int) -> None:
        self.device, self.images, self.rng = device, images, np.random.default_rng(0)

    def __iter__(self) -> Iterator[Job]:
        yield from (self.detector_crops(), self.labels(21), self.labels(150), self.image_and_mask(), self.video())
        recipe = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()]
        ending = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
        plain = v2.Compose([*recipe, *ending])
        yield self.drop_in("the ImageNet recipe", plain, {"CV-CUDA": with_cvcuda("imagenet", self.images)})
        rich = v2.Compose([*recipe, v2.RandAugment(), *ending, v2.RandomErasing(0.25)])
        yield self.drop_in("with RandAugment and RandomErasing", rich, {"CV-CUDA": with_cvcuda("composed", rich)})

    def noise(self, *shape: int) -> torch.Tensor:
        return torch.randint(0, 256, shape, dtype=torch.uint8, device=self.device)

    def photos(self) -> list[torch.Tensor]:
        """Interleaved in memory, as decoders leave them."""
        return [self.noise(*size, 3) for size in self.rng.integers(300, 601, (self.images, 2)).tolist()]

    def boxes(self, count: int, height: int, width: int) -> np.ndarray:
        sizes = self.rng.integers(64, 400, (count, 2))
        corners = self.rng.integers(0, np.array([width, height]) - sizes)
        return np.hstack([corners, corners + sizes])

    def normalised(self, batch: torch.Tensor) -> torch.Tensor:
        return v2.functional.normalize(batch / 255, MEAN, STD, inplace=True)

    def detector_crops(self) -> Job:
        pipeline = example("detector_crops", "classifier_batch")

        def eager(frames: torch.Tensor, places: np.ndarray, boxes: np.ndarray) -> torch.Tensor:
            patches = (frames[n, t:b, left:r] for n, (left, t, r, b) in zip(places, boxes.tolist(), strict=True))
            small = [functional.interpolate(p.permute(2, 0, 1)[None].float(), 224, mode="bilinear") for p in patches]
            return self.normalised(torch.cat(small)).half()

        return Job(
            "64 boxes of 8 frames to a classifier's batch",
            lambda: (self.noise(8, 1080, 1920, 3), self.rng.integers(8, size=64), self.boxes(64, 1080, 1920)),
            lambda frames, places, boxes: pipeline(frames, frame=places, box=boxes, out_layout="NCHW"),
            {"torch": lambda: eager},
        )

    def labels(self, classes: int) -> Job:
        pipeline = example("segmentation_labels", "labels")
        return Job(
            f"Logits of {classes} classes, 4 of 128x128, to labels at 512x512",
            lambda: (torch.randn(4, classes, 128, 128, device=self.device),),
            lambda logits: pipeline(logits, height=512, width=512, layout="NCHW"),
            {"torch": lambda: lambda logits: functional.interpolate(logits, 512, mode="bilinear").argmax(1).byte()},
        )

    def image_and_mask(self) -> Job:
        pipeline = example("augment_with_mask", "augment")

        def draw() -> tuple[Any, ...]:
            images = self.photos()
            return images, [image[..., 0].long() for image in images], int(self.rng.integers(2**31))

        def eager(images: list[torch.Tensor], masks: list[torch.Tensor], seed: int) -> tuple[torch.Tensor, ...]:
            pictures, labels, rng = [], [], np.random.default_rng(seed)
            for image, mask in zip(images, masks, strict=True):
                side = int(rng.integers(min(mask.shape) // 2, min(mask.shape) + 1))
                top, left = (int(rng.integers(each - side + 1)) for each in mask.shape)
                box, axes = np.s_[top : top + side, left : left + side], [3] * int(rng.integers(2))
                small = functional.interpolate(image[box].permute(2, 0, 1)[None].float(), 256, mode="bilinear")
                pictures.append(small.flip(axes).mul_(rng.uniform(0.7, 1.3)).clamp_(0, 255))
                labels.append(functional.interpolate(mask[box][None, None].float(), 256).flip(axes))
            return self.normalised(torch.cat(pictures)), torch.cat(labels).long()

        return Job(
            f"{self.images} images and masks under one random crop, flip and gain",
            draw,
            lambda images, masks, seed: pipeline(images, masks, seed=seed, out_layout="NCHW"),
            {"torch": lambda: eager},
        )

    def video(self) -> Job:
        pipeline, logo = example("annotate_video", "annotate"), self.noise(80, 240, 4)

        def step(frame: torch.Tensor, faces: np.ndarray, objects: np.ndarray) -> object:
            return pipeline(frame[:1080], frame[1080:].view(540, 960, 2), logo, faces=faces, objects=objects)

        return Job(
            "A 1080p NV12 frame: 5 boxes blurred, 20 drawn, a logo",
            lambda: (self.noise(1620, 1920), self.boxes(5, 1080, 1920), self.boxes(20, 1080, 1920)),
            step,
            {"CV-CUDA": with_cvcuda("video", logo)},
        )

    def drop_in(self, title: str, transform: v2.Compose, peers: dict[str, Callable[[], Step]]) -> Job:
        def original(images: list[torch.Tensor]) -> torch.Tensor:
            return torch.stack([transform(image) for image in images])

        return Job(
            f"`from_torchvision`, {self.images} images: {title}",
            lambda: ([image.permute(2, 0, 1) for image in self.photos()],),
            opspec.from_torchvision(transform),
            {"torch": lambda: original, **peers},
        )
