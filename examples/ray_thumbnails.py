"""Make thumbnails of images of many sizes on a Ray cluster, with one actor for each GPU, or on CPUs if it has none."""

import numpy as np
import ray

import opspec
from opspec import ops
from opspec.integrations.ray import map_images


def main():
    rng = np.random.default_rng(0)
    photos = [{"image": rng.integers(0, 256, (200 + 10 * n, 300, 3), np.uint8)} for n in range(8)]
    thumbnail = opspec.fuse(ops.resize_antialias.step(height=32, width=48), ops.auto_contrast.step())
    rows = map_images(ray.data.from_items(photos), thumbnail, batch_size=4).take_all()
    print(len(rows), "thumbnails of", rows[0]["image"].shape)


if __name__ == "__main__":
    main()
