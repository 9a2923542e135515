"""A detector's boxes, from several frames, to a classifier's batch. No crop ever reaches memory."""

import numpy as np

import opspec
from opspec import ops

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@opspec.pipeline
def classifier_batch(frames, *, frame: int, box: tuple[int, int, int, int]):
    left, top, right, bottom = box
    patch = ops.padded_crop(opspec.take(frames, frame), top=top, left=left, height=bottom - top, width=right - left)
    return ops.normalize(ops.resize(patch, height=224, width=224), mean=MEAN, std=STD, dtype="float16")


if __name__ == "__main__":
    frames = np.random.default_rng(0).integers(0, 256, (3, 360, 640, 3), np.uint8)
    boxes = [[10, 20, 110, 220], [600, 300, 700, 380], [0, 0, 640, 360], [50, 60, 70, 90]]
    batch = classifier_batch(frames, frame=[0, 0, 2, 1], box=boxes, out_layout="NCHW")
    print(batch.shape, batch.dtype)
