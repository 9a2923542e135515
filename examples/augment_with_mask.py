"""A training augmentation. The mask follows the image's random crop and flip, and each sample has its own."""

import numpy as np

import opspec
from opspec import ops

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@opspec.pipeline
def augment(image, mask, *, seed: opspec.Seed, size: int = 256):
    draw = opspec.random(seed)
    shortest = opspec.min(image.height, image.width)
    side = draw.integers(shortest // 2, shortest + 1, name="side")
    top = draw.integers(image.height - side + 1, name="top")
    left = draw.integers(image.width - side + 1, name="left")
    mirrored = draw.bernoulli(0.5, name="mirrored")

    def moved(picture, interpolation):
        patch = ops.crop(picture, top=top, left=left, height=side, width=side)
        return ops.flip(ops.resize(patch, height=size, width=size, interpolation=interpolation), horizontal=mirrored)

    lit = ops.multiply(moved(image, "linear"), value=draw.uniform(0.7, 1.3, name="gain"))
    return {"image": ops.normalize(lit, mean=MEAN, std=STD), "mask": moved(mask, "nearest")}


if __name__ == "__main__":
    rng, sizes = np.random.default_rng(0), [(300, 400), (500, 375), (333, 500)]
    images = [rng.integers(0, 256, (*size, 3), np.uint8) for size in sizes]
    masks = [rng.integers(0, 21, size) for size in sizes]
    batch = augment(images, masks, seed=0, out_layout="NCHW")
    print(batch["image"].shape, batch["mask"].shape, batch["mask"].dtype)
    print("sides:", augment.report(images, masks, seed=0)["side"])
