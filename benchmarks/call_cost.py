"""The host time of one call on tiny images, beside its budget and CV-CUDA. Needs torch and CV-CUDA."""

import statistics
import time
from collections.abc import Callable
from itertools import cycle

import cupy
import cvcuda
import numpy as np
import report
import torch
from jobs.batches import LINEAR, ON_STREAM, Work

from opspec import ops

ROUNDS, CALLS = 21, 100
DRAWS = 16  # nothing is remembered between calls, and more would only measure misses of the processor's cache
SIDE, BOXES, LIST_LENGTH = 8, 50, 64
Pair = tuple[Work, Work]  # opspec's call, and CV-CUDA's


def microseconds(*calls: Work) -> list[float]:
    """They take turns, so that a busy moment slows them all."""
    rounds: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for times, call in zip(rounds, calls, strict=True):
            call()
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                call()
            times.append((time.perf_counter() - start) / CALLS * 1e6)
    return [statistics.median(times) for times in rounds]


def cupy_images(*shape: int) -> list[cupy.ndarray]:
    """Of different sizes."""
    sizes = np.random.default_rng(0).integers(SIDE, 4 * SIDE, (*shape, 2))
    return [cupy.zeros((*size, 3), "uint8") for size in sizes.reshape(-1, 2).tolist()]


def resize_one(draws: int) -> Pair:
    images, dst = cycle(cupy_images(draws)), cupy.zeros((SIDE, SIDE, 3), "uint8")
    their_dst = cvcuda.as_tensor(dst, "HWC")

    def peer() -> None:
        cvcuda.resize_into(their_dst, cvcuda.as_tensor(next(images), "HWC"), LINEAR, **ON_STREAM)

    return lambda: ops.resize_into(dst, next(images), height=SIDE, width=SIDE), peer


def flip_torch(draws: int) -> Pair:
    tensors = cycle([torch.as_tensor(image) for image in cupy_images(draws)])

    def peer() -> torch.Tensor:
        return torch.from_dlpack(cvcuda.flip(cvcuda.as_tensor(next(tensors), "HWC"), 1).cuda())

    return lambda: ops.flip(next(tensors)), peer


def resize_list(draws: int) -> Pair:
    images = cupy_images(draws, LIST_LENGTH)
    lists = cycle([images[start::draws] for start in range(draws)])
    dst = cupy.zeros((LIST_LENGTH, SIDE, SIDE, 3), "uint8")
    their_dst = cvcuda.as_images(list(dst), cvcuda.Format.RGB8)

    def peer() -> None:
        cvcuda.resize_into(their_dst, cvcuda.as_images(next(lists), cvcuda.Format.RGB8), LINEAR, **ON_STREAM)

    return lambda: ops.resize_into(dst, next(lists), height=SIDE, width=SIDE), peer


def crops(draws: int) -> Pair:
    frame, dst = cupy.zeros((512, 512, 3), "uint8"), cupy.zeros((BOXES, SIDE, SIDE, 3), "uint8")
    drawn = cycle([list(boxes) for boxes in np.random.default_rng(0).integers(0, 256, (draws, 2, BOXES))])
    their_dst = cvcuda.as_tensor(dst, "NHWC")

    def ours() -> None:
        top, left = next(drawn)
        ops.crop_into(dst, frame, top=top, left=left, height=SIDE, width=SIDE)

    def peer() -> None:
        corners = np.transpose(next(drawn)).tolist()
        views = cvcuda.as_images([frame[y : y + SIDE, x : x + SIDE] for y, x in corners], cvcuda.Format.RGB8)
        cvcuda.resize_crop_convert_reformat_into(their_dst, views, (SIDE, SIDE), LINEAR, (0, 0), **ON_STREAM)

    return ours, peer


def bare_launch() -> Work:
    source, dst = cupy.zeros((2, 16), "uint8")
    bare = cupy.RawKernel('extern "C" __global__ void bare(char* source, char* dst) {}', "bare")
    return lambda: bare((1,), (1,), (source, dst))


# Each with its listed images and its samples.
ROWS: list[tuple[str, Callable[[int], Pair], int, int]] = [
    ("`resize_into`", resize_one, 0, 1),
    ("`flip`, torch in and out", flip_torch, 0, 1),
    (f"`crop_into`, {BOXES} boxes", crops, 0, BOXES),
    (f"`resize_into`, a list of {LIST_LENGTH}", resize_list, LIST_LENGTH, LIST_LENGTH),
]


def main() -> None:
    lines = []
    for title, prepare, listed, samples in ROWS:
        (new, peer), (repeated, _) = prepare(DRAWS), prepare(1)
        bare, *own = microseconds(bare_launch(), new, repeated)
        budget = 2 * bare + 0.5 * listed + 0.1 * samples
        lines.append([title, *(f"{each:,.1f}" for each in (*own, bare, budget, *microseconds(peer)))])
    print(report.cpu_name(), end="\n\n")
    print(report.markdown(["Call, in µs", "New values", "The same again", "Bare launch", "Budget", "CV-CUDA"], lines))


if __name__ == "__main__":
    main()
