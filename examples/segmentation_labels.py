"""A segmentation's logits to a label map at the picture's size, in one kernel for any number of classes."""

import numpy as np

import opspec
from opspec import ops


@opspec.pipeline
def labels(logits, *, height: int, width: int):
    return ops.arg_max(ops.resize(logits, height=height, width=width), dtype="uint8")


if __name__ == "__main__":
    logits = np.random.default_rng(0).standard_normal((2, 150, 32, 32), np.float32)
    found = labels(logits, height=128, width=128, layout="NCHW")
    print(found.shape, found.dtype)
